"""`plasticity ablate`."""

from pathlib import Path
from typing import Annotated

import typer

from plasticity.cli.options import (
    BaseUrl,
    Budget,
    Checkpoint,
    Games,
    Json,
    KeyName,
    Lineage,
    agent_settings,
)


def ablate(
    run: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")],
    agent: Annotated[str | None, typer.Option(help="Only this agent.")] = None,
    task: Annotated[str | None, typer.Option(help="Only this task.")] = None,
    lineage: Lineage = None,
    checkpoint: Checkpoint = None,
    artifact: Annotated[
        list[str] | None, typer.Option(help="Take out only these; give it once for each.")
    ] = None,
    placebo: Annotated[
        bool, typer.Option("--placebo", help="Also try filler of the same size in its place.")
    ] = False,
    forced: Annotated[
        bool, typer.Option("--forced", help="Also try ordering the agent to use them.")
    ] = False,
    games: Games = None,
    budget: Budget = None,
    base_url: BaseUrl = None,
    api_key_env: KeyName = None,
    json: Json = False,
) -> None:
    """Measure what each artifact is worth, by replaying games without it."""
    from plasticity.cli import experiment
    from plasticity.cli.output import print_json
    from plasticity.experiments import commands
    from plasticity.experiments.subjects import Choice

    found = commands.ablate(
        run,
        Choice(agent, task, lineage, checkpoint),
        artifacts=artifact or (),
        placebo=placebo,
        forced=forced,
        games=games,
        budget_usd=budget,
        settings=agent_settings(base_url=base_url, api_key_env=api_key_env),
        observer=experiment.GameCounter(),
    )
    if json:
        print_json(found)
    else:
        experiment.show(found, games)
