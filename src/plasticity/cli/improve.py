"""`plasticity improve`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plasticity.cli.options import BaseUrl, Effort, Json, KeyName, Price, agent_settings
from plasticity.cli.short_form import TaskOptions
from plasticity.cli.streams import outlast_terminal
from plasticity.errors import InputError

if TYPE_CHECKING:
    from plasticity.improving.records import Improvement


def improve(
    study: Annotated[Path | None, typer.Argument(help="A study file, whose agents race.")] = None,
    model: Annotated[str | None, typer.Option(help="In place of a file: provider/name.")] = None,
    task: Annotated[str | None, typer.Option(help="In place of a file: a task.")] = None,
    budget: Annotated[float | None, typer.Option(help="The cap on all spend, in dollars.")] = None,
    start: Annotated[
        Path | None,
        typer.Option("--from", help="What you have now: a prompt, skills or a repository."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The run folder. [default: runs/NAME]")] = None,
    harness: Annotated[str | None, typer.Option(help="Who plays. [default: what suits it]")] = None,
    options: TaskOptions = None,
    base_url: BaseUrl = None,
    api_key_env: KeyName = None,
    price: Price = None,
    effort: Effort = None,
    ray: Annotated[str | None, typer.Option(help="Play on the Ray cluster at HOST:PORT.")] = None,
    json: Json = False,
) -> None:
    """Find a better prompt or better instructions, and test them on new games.

    The same command resumes it.
    """
    from plasticity.cli.output import print_json
    from plasticity.cli.progress import Progress
    from plasticity.improving import command
    from plasticity.study import slug
    from plasticity.study.task import task_table

    if study and options:
        raise InputError("--set goes with --task; in a study file, put the key under [[task]]")
    name = study.stem if study else f"{(model or '').rpartition('/')[2]}-{Path(task or '').name}"
    out = out or Path("runs", slug(f"improve-{name}"))
    access = {"base_url": base_url, "api_key_env": api_key_env}
    settings = agent_settings(price, harness=harness, effort=effort, **access)
    with Progress() as progress:
        found = command.improve(
            study,
            out,
            model=model,
            task=task and task_table(task, options or []),
            budget_usd=budget,
            start=start,
            settings=settings,
            ray=ray,
            observer=progress,
        )
    outlast_terminal()
    from plasticity.report import write_report

    if json:
        print_json(found)
    else:
        _show(found)
    report = write_report(out)
    if not json:
        from plasticity.cli.report import announce

        announce(report)


def _show(found: "Improvement") -> None:
    from plasticity.cli.terminal import print_table, say, say_unbroken
    from plasticity.improving import note

    print_table("The race", note.RACE_HEADINGS, map(note.race_row, found.race))
    say(note.RACE_CAVEAT, "dim")
    say(f"\n{note.headline(found)}", "bold")
    for fact in note.facts(found):
        say(f"- {fact}")
    if found.regressions:
        say(f"- {len(found.regressions):,} of the {found.games:,} cases got worse.")
    say("")
    if found.handover and (patch := found.handover.with_suffix(".patch")).exists():
        say("To use it, run this in your repository:")
        say_unbroken(f"    git apply {shlex.quote(str(patch.resolve()))}")
    elif found.handover:
        say(found.how_to_use)
    if found.handover:
        say_unbroken(f"The files to take home: {found.handover}")
    say_unbroken(f"The note: {found.note}")
