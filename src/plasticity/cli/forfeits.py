"""`plasticity forfeits`."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plasticity.errors import InputError
from plasticity.wording import counted

if TYPE_CHECKING:
    from plasticity.running.forfeits import Forfeited

GO_ON = "Repeat the run's command to go on."
Replay = typer.Option(
    metavar="KIND", help="Play these again: calls, timeout, time, refusal, quit or all."
)


def forfeits(
    run: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")],
    accept: Annotated[
        bool, typer.Option("--accept", help="Count the forfeits that stopped the run as real.")
    ] = False,
    replay: Annotated[list[str] | None, Replay] = None,
    agent: Annotated[str | None, typer.Option(help="List or replay only this agent's.")] = None,
    task: Annotated[str | None, typer.Option(help="Only this task's.")] = None,
    checkpoint: Annotated[list[int] | None, typer.Option(help="Only this checkpoint's.")] = None,
) -> None:
    """List forfeited games, accept them, or have them played again."""
    from plasticity.cli.terminal import say
    from plasticity.running.forfeits import KINDS, accept_forfeits, find_forfeits, replay_forfeits
    from plasticity.store.run import Run

    if accept and (replay or agent or task or checkpoint):
        raise InputError("--accept goes with no other option")
    if accept:
        restored = counted(accept_forfeits(run), "game counts", "games count")
        say(f"Accepted, and {restored} again. {GO_ON}")
    elif replay:
        kinds = KINDS if "all" in replay else replay
        count = replay_forfeits(run, kinds, agent=agent, task=task, checkpoints=checkpoint or ())
        games = counted(count, "game")
        say(f"{games} will be played again. {GO_ON}" if count else "No forfeit matches.")
    else:
        _list(find_forfeits(Run(run), KINDS, agent, task, checkpoint or ()))


def _list(found: "Iterable[Forfeited]") -> None:
    from plasticity.cli.terminal import say

    groups = defaultdict(list)
    for some in found:
        for episode in some.episodes:
            groups[some.lineage.agent, some.lineage.task, episode.forfeit].append((some, episode))
    for (agent, task, kind), games in groups.items():
        numbers = sorted({some.checkpoint for some, _ in games})
        where = f"checkpoint{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
        say(f"{agent} on {task}: {counted(len(games), 'forfeit')} by `{kind}`, at {where}", "bold")
        some, episode = games[-1]
        folder = some.lineage.checkpoint(some.checkpoint).folder(episode)
        say(f"The last is in {folder}\n{episode.cause}".strip())
    if not groups:
        say("No game is counted as forfeited.")
