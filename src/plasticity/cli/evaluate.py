"""`plasticity evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from plasticity.cli.options import (
    BaseUrl,
    Budget,
    Checkpoint,
    Effort,
    Games,
    Json,
    KeyName,
    Lineage,
    Price,
    agent_settings,
)


def evaluate(
    inventory: Annotated[
        Path, typer.Argument(help="A run, a checkpoint's folder, or your own files or repository.")
    ],
    against: Annotated[
        Path | None,
        typer.Option(help="What to compare with. Exit 1 if this one is clearly better."),
    ] = None,
    from_agent: Annotated[str | None, typer.Option(help="In a run: whose inventory.")] = None,
    from_task: Annotated[str | None, typer.Option(help="In a run: the task it learnt.")] = None,
    lineage: Lineage = None,
    checkpoint: Checkpoint = None,
    study: Annotated[Path | None, typer.Option(help="A file whose agents and tasks play.")] = None,
    agent: Annotated[str | None, typer.Option(help="Who plays, from the run or study.")] = None,
    model: Annotated[str | None, typer.Option(help="Or a new agent: provider/name.")] = None,
    harness: Annotated[str | None, typer.Option(help="Such as chat or claude-code.")] = None,
    task: Annotated[str | None, typer.Option(help="What is played: any task.")] = None,
    autoload: Annotated[bool | None, typer.Option(help="Put the notes in its prompt.")] = None,
    games: Games = None,
    budget: Budget = None,
    base_url: BaseUrl = None,
    api_key_env: KeyName = None,
    price: Price = None,
    effort: Effort = None,
    out: Annotated[
        Path | None, typer.Option(help="Where to store it. [default: its run, or runs/evaluations]")
    ] = None,
    json: Json = False,
) -> None:
    """Score a prompt or an inventory against another, or against none."""
    from plasticity.cli import experiment
    from plasticity.cli.output import print_json
    from plasticity.experiments import commands
    from plasticity.experiments.subjects import Choice

    found = commands.evaluate(
        inventory,
        Choice(from_agent, from_task, lineage, checkpoint),
        against=against,
        agent=agent,
        task=task,
        study=study,
        out=out,
        games=games,
        budget_usd=budget,
        settings=agent_settings(
            price,
            model=model,
            harness=harness,
            autoload=autoload,
            base_url=base_url,
            api_key_env=api_key_env,
            effort=effort,
        ),
        observer=experiment.GameCounter(),
    )
    if json:
        print_json(found)
    else:
        experiment.show(found, games)
    if any(trial.verdict == "worse" for trial in found.trials):
        raise typer.Exit(1)
