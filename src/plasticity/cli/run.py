"""`plasticity run`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plasticity.cli import short_form
from plasticity.cli.options import BaseUrl, Effort, KeyName, Price, agent_settings
from plasticity.cli.streams import outlast_terminal
from plasticity.errors import InputError, StoppedError

if TYPE_CHECKING:
    from plasticity.analysis.results.overview import Results
    from plasticity.study import Study


def run(
    study: Annotated[Path | None, typer.Argument(help="A study file.")] = None,
    out: Annotated[Path | None, typer.Option(help="The run folder. [default: runs/NAME]")] = None,
    model: Annotated[str | None, typer.Option(help="In place of a file: provider/name.")] = None,
    task: Annotated[str | None, typer.Option(help="In place of a file: a task.")] = None,
    budget: Annotated[float | None, typer.Option(help="The cap on all spend, in dollars.")] = None,
    rounds: Annotated[int | None, typer.Option(help="The rounds; if adaptive, the most.")] = None,
    precision: Annotated[
        float | None, typer.Option(help="Stop once P_sat is known to within this share, as 0.3.")
    ] = None,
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
    from plasticity.study import Study, load_study, parse

    given = {"budget_usd": budget, "rounds": rounds, "precision": precision}
    top = {key: value for key, value in given.items() if value is not None}
    access = {"base_url": base_url, "api_key_env": api_key_env, "effort": effort}
    agent = agent_settings(price, model=model, harness=harness, learner=learner, **access)
    if study and not (agent or task or options):
        design = parse(Study, dict(load_study(study)) | top, "")
        execute(design, out or Path("runs", study.stem), ray)
    elif model and task and not study:
        design, out = short_form.short_study(agent, task, options or [], top, out)
        execute(design, out, ray)
    else:
        raise InputError(
            "give either a study file, or --model, --task and --budget; "
            "with a file, the agent's and the task's settings go in the file"
        )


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
