"""`plasticity suite`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from plasticity.cli import short_form
from plasticity.cli.options import BaseUrl, Budget, Effort, KeyName, Price, agent_settings

if TYPE_CHECKING:
    from plasticity.analysis.results.overview import Results
    from plasticity.study import Study

VERSION = 1
"""Raised with any change to `DESIGN` or to one of its tasks' versions."""
DESIGN: dict[str, Any] = {
    "schedule": "adaptive",
    "rounds": 30,
    "seed": 0,
    "task": [
        {"name": name, "games": {"train": 6, "id": 12, "ood": 4}}
        for name in ("sql-hard", "desk", "extract")
    ],
}


def suite(
    model: Annotated[str, typer.Option(help="provider/name.")],
    budget: Budget = None,
    out: Annotated[Path | None, typer.Option(help="[default: runs/MODEL-suite-1]")] = None,
    harness: short_form.Harness = None,
    learner: short_form.Learner = None,
    base_url: BaseUrl = None,
    api_key_env: KeyName = None,
    price: Price = None,
    effort: Effort = None,
) -> None:
    """Run the standard suite, for one figure that compares between people."""
    from plasticity.cli import plan
    from plasticity.cli.run import execute
    from plasticity.cli.terminal import say
    from plasticity.study import Study, parse

    access = {"base_url": base_url, "api_key_env": api_key_env, "effort": effort}
    agent = agent_settings(price, model=model, harness=harness, learner=learner, **access)
    study = parse(Study, DESIGN | {"agent": [agent], "budget_usd": budget}, "")
    short_form.require_budget(study)
    plan.show(study)
    found = execute(study, out or short_form.folder_for(study, agent, f"suite-{VERSION}"))
    say(f"\n{_figure(study, found)}", "bold")


def _figure(study: "Study", found: "Results") -> str:
    from plasticity.report import headline

    (agent,) = study.agents
    curve = found.curve(agent.name)
    effort = f", effort {agent.effort}" if agent.effort else ""
    who = f"Suite {VERSION}, {agent.model} ({agent.harness}, {agent.learner}{effort})"
    if curve.best.p_sat is None:
        return f"{who}: no figure. It needs a price above 0, and a budget for a few rounds a task."
    return (
        f"{who}: P_sat {headline.p_sat(curve.best)} points per $1,000 "
        f"(90% interval {headline.p_sat_range(curve.best)}; {headline.status(curve)})"
    )
