"""`plasticity run`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plasticity.cli.streams import outlast_terminal
from plasticity.errors import InputError, StoppedError

if TYPE_CHECKING:
    from plasticity.study import Study


def run(
    study: Annotated[Path | None, typer.Argument(help="A study file.")] = None,
    out: Annotated[Path | None, typer.Option(help="The run folder. [default: runs/NAME]")] = None,
    model: Annotated[str | None, typer.Option(help="In place of a file: provider/name.")] = None,
    task: Annotated[str | None, typer.Option(help="In place of a file: a task.")] = None,
    budget: Annotated[float | None, typer.Option(help="The cap on all spend, in dollars.")] = None,
    ray: Annotated[str | None, typer.Option(help="Play on the Ray cluster at HOST:PORT.")] = None,
) -> None:
    """Run a study. The same command resumes it."""
    from plasticity.cli import plan
    from plasticity.study import Study, load_study, parse, slug

    if study and not (model or task):
        design = load_study(study)
        if budget is not None:
            design = parse(Study, dict(design) | {"budget_usd": budget}, "--budget")
        execute(design, out or Path("runs", study.stem), ray)
    elif model and task and not study:
        agents, tasks = [{"model": model}], [{"name": task}]
        design = parse(Study, {"agent": agents, "task": tasks, "budget_usd": budget}, "")
        out = out or Path("runs", slug(f"{design.agents[0].name}-{design.tasks[0].title}"))
        design = _sized(design, out)
        plan.show(design)
        execute(design, out, ray)
    else:
        raise InputError("give either a study file, or --model, --task and --budget")


def _sized(study: "Study", out: Path) -> "Study":
    """Fit the short form to its budget. A run that has begun keeps its design."""
    from plasticity.analysis.planning.plan import size_to_budget
    from plasticity.store.run import Run

    if study.budget_usd is None:
        raise InputError("--budget: say how many dollars the run may spend")
    if not Run(out).exists() or Run(out).blank():
        return size_to_budget(study.agents, study.tasks, study.budget_usd)
    begun = Run(out).study
    tasks = [study.tasks[0].model_copy(update={"games": begun.tasks[0].games})]
    given = {"agents": study.agents, "tasks": tasks, "budget_usd": study.budget_usd}
    return begun.model_copy(update=given)


def execute(study: "Study", out: Path, ray: str | None = None) -> None:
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
    _conclude(out)


def _conclude(out: Path) -> None:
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
