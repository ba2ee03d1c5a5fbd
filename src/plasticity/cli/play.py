"""`plasticity play`."""

import sys
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from plasticity.episodes.session import GameSession

HELP = "Each line is an action. `/bash COMMAND` and `/python CODE` use the agent's other tools."


def play(
    task: Annotated[str, typer.Argument(help="A task, or a study file for its first task.")],
    split: Annotated[str, typer.Option(help="train, id or ood.")] = "train",
    game: Annotated[int, typer.Option(min=0, max=9_999, help="Which game of the split.")] = 0,
    seed: Annotated[int | None, typer.Option(help="[default: the study's, or 0]")] = None,
) -> None:
    """Play one game, at the terminal or through a pipe, and see just what an agent would."""
    from plasticity import sandbox
    from plasticity.agents import prompts
    from plasticity.cli.output import errors
    from plasticity.episodes.player import sandbox_for, system_prompt
    from plasticity.episodes.session import GameSession, Preload
    from plasticity.episodes.task_errors import task_code
    from plasticity.errors import InputError
    from plasticity.running.description import describe
    from plasticity.study import SPLITS, AgentSpec, nearest
    from plasticity.tasks.contract import Deal
    from plasticity.tasks.registry import study_of

    if split not in SPLITS:
        raise InputError(f"--split: {split!r} is not valid; {nearest(split, SPLITS)}")
    study = study_of(task)
    spec, agent = study.tasks[0], AgentSpec(model="person")
    seed = study.seed if seed is None else seed
    changes = {"rounds": 0, "seed": seed, "tasks": [spec], "agents": [agent]}
    described = describe(study.model_copy(update=changes))
    rules, limits = described.tasks[spec.title], described.manifest.tasks[spec.title].limits
    if not limits.games[split]:
        raise InputError(f"--split: {spec.title} has no {split} games")
    checkpoint, index = divmod(game, limits.games[split])
    with task_code():
        case = rules.deal(Deal(seed, 0, checkpoint, split, index, game))
    template = prompts.source("act", agent)
    sandbox.require()
    with closing(GameSession(rules, case, sandbox_for(spec), Preload())) as session:
        _show(
            system_prompt(
                "act", template, agent, spec, rules, limits, notes={}, tools=[], empty=True
            )
            + "\n"
        )
        _show(session.opening().output)
        errors.print(HELP, style="dim")
        _take_turns(session, limits.tool_seconds)
        outcome = session.finish().play.outcome
    _show(f"Score: {outcome.score:g}" + (f" ({outcome.summary})" if outcome.summary else ""))


def _take_turns(session: "GameSession", seconds: float) -> None:
    """Until the game or the input ends."""
    from plasticity.agents.contract import Use
    from plasticity.errors import InputError

    turn, over = 0, False
    while not over:
        try:
            line = input("> " if sys.stdin.isatty() else "").removesuffix("\r")
        except EOFError:
            return
        except UnicodeDecodeError:
            raise InputError("standard input is not UTF-8 text") from None
        if line:
            word, _, rest = line.partition(" ")
            tool, text = (
                (word[1:], rest) if word in ("/bash", "/python") else ("submit_action", line)
            )
            seen = session.use(Use(tool, text, seconds, turn))
            _show(seen.output.rstrip() + ("\n[Stopped at the time limit.]" * seen.timed_out))
            _show(seen.view)
            turn, over = turn + 1, seen.over


def _show(text: str) -> None:
    from plasticity.cli.output import plain

    print(plain(text), flush=True)
