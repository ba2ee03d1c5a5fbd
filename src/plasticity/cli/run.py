"""`plasticity run`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plasticity.cli import short_form
from plasticity.cli.options import BaseUrl, Budget, Effort, KeyName, Price, agent_settings
from plasticity.cli.streams import outlast_terminal
from plasticity.errors import InputError, StoppedError

if TYPE_CHECKING:
    from plasticity.analysis.results.overview import Results
    from plasticity.study import Study


def run(
    study: short_form.StudyFile = None,
    out: Annotated[Path | None, typer.Option(help="The run folder. [default: runs/NAME]")] = None,
    model: short_form.Model = None,
    task: short_form.Task = None,
    budget: Budget = None,
    rounds: short_form.Rounds = None,
    precision: short_form.Precision = None,
    harness: short_form.Harness = None,
    learner: short_form.Learner = None,
    base_url: BaseUrl = None,
    api_key_env: KeyName = None,
    price: Price = None,
    effort: Effort = None,
    options: short_form.TaskOptions = None,
    ray: Annotated[str | None, typer.Option(help="Play on the Ray cluster at HOST:PORT.")] = None,
) -> None:
    """Run a study. The same command resumes it."""
    access = {"base_url": base_url, "api_key_env": api_key_env, "effort": effort}
    agent = agent_settings(price, model=model, harness=harness, learner=learner, **access)
    top = {"budget_usd": budget, "rounds": rounds, "precision": precision}
    execute(*short_form.chosen_study(study, agent, task, options, out, **top), ray)


def execute(study: "Study", out: Path, ray: str | None = None) -> "Results":
    """Run with live progress, and show what there is, even after a stop."""
    from plasticity.cli.progress import Progress
    from plasticity.running import start

    try:
        with Progress() as progress:
            start.run(study, out, ray=ray, observer=progress)
    except StoppedError:
        with suppress(InputError, OSError):  # the reason for the stop matters more
            _conclude(out)
        raise
    return _conclude(out)


def _conclude(out: Path) -> "Results":
    outlast_terminal()  # before the imports, which take a second
    from plasticity.analysis.history import Snapshot
    from plasticity.analysis.results.overview import results
    from plasticity.cli.report import announce
    from plasticity.cli.summary import print_results
    from plasticity.report import write_report

    run = Snapshot(out)
    found = results(run, draws=0)  # the paper's bootstrap takes half a second a curve
    print_results(found)
    announce(write_report(run, results=found))
    return found
