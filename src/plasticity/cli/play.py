"""`plasticity play`."""

import sys
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from plasticity.errors import InputError

if TYPE_CHECKING:
    from plasticity.episodes.game_setup import GameSetup
    from plasticity.episodes.session import GameSession
    from plasticity.study import AgentSpec

HELP = "Type an action, and press Enter."
TOOLS = " `/bash COMMAND` and `/python CODE` use the agent's other tools."
Harness = typer.Option(help="Show this harness's prompt. [default: the study's, or builtin]")


def play(
    task: Annotated[str, typer.Argument(help="A task, or a study file for its first task.")],
    split: Annotated[str, typer.Option(help="train, id or ood.")] = "train",
    game: Annotated[int, typer.Option(min=0, max=9_999, help="Which game of the split.")] = 0,
    seed: Annotated[int | None, typer.Option(help="[default: the study's, or 0]")] = None,
    harness: Annotated[str | None, Harness] = None,
) -> None:
    """Play one game, at the terminal or through a pipe, and see just what an agent would."""
    from plasticity.agents import prompts
    from plasticity.episodes.game_setup import setup_for
    from plasticity.episodes.session import GameSession
    from plasticity.episodes.task_errors import task_code
    from plasticity.running.description import describe
    from plasticity.study import SPLITS, AgentSpec, nearest, parse
    from plasticity.tasks.contract import Deal
    from plasticity.tasks.registry import study_of

    if split not in SPLITS:
        raise InputError(f"--split: {split!r} is not valid; {nearest(split, SPLITS)}")
    study = study_of(task)
    spec, first = study.tasks[0], study.agents[0]
    seen = {"inventory": first.inventory, "prompts": first.prompts, "autoload": first.autoload}
    agent = parse(AgentSpec, seen | {"model": "person", "harness": harness or first.harness}, "")
    # A person takes the place of a CLI or a program, so that need not be installed.
    checked = agent if agent.harness == "chat" else agent.model_copy(update={"harness": "builtin"})
    seed = study.seed if seed is None else seed
    changes = {"rounds": 0, "seed": seed, "tasks": [spec], "agents": [checked]}
    described = describe(study.model_copy(update=changes))
    rules, limits = described.tasks[spec.title], described.manifest.tasks[spec.title].limits
    if not limits.games[split]:
        raise InputError(f"--split: {spec.title} has no {split} games")
    checkpoint, index = divmod(game, limits.games[split])
    with task_code():
        case = rules.deal(Deal(seed, 0, checkpoint, split, index, game))
    inventory = described.start(agent, spec.title)
    setup = setup_for(prompts.source("act", agent), agent, spec, rules, limits, inventory)
    with closing(GameSession(rules, case, setup.sandbox, setup.preload)) as session:
        _show_start(agent, setup, session)
        over = _take_turns(session, limits.tool_seconds)
        finished = session.finish()
    outcome = finished.play.outcome
    if output := finished.attachments.get("test-output.txt"):
        _aside("--- The tests ---")
        _show(output.decode(errors="replace"))
    with task_code():
        if over and outcome.score < 100 and (answer := rules.right_answer(case)) is not None:
            _aside(f"The right answer: {answer}")
    _show(f"Score: {outcome.score:g}" + (f" ({outcome.summary})" if outcome.summary else ""))


def _show_start(agent: "AgentSpec", setup: "GameSetup", session: "GameSession") -> None:
    from plasticity.agents.programs.binaries import CLIS

    _aside("--- The system prompt ---")
    _show(setup.system + "\n")
    cli = CLIS.get(agent.harness)
    if cli and (text := setup.sandbox.files.get(f"inventory/{cli.instructions}")):
        _aside(f"--- {cli.instructions} ---")
        _show(text.decode(errors="replace"))
    for example in setup.examples:
        _aside("--- An example ---")
        _show(f"{example.prompt}\n> {example.reply}\n")
    _aside("--- The game ---")
    _show(session.opening().output)
    _aside(f"\n{HELP}{TOOLS * (agent.harness != 'chat')}")


def _take_turns(session: "GameSession", seconds: float) -> bool:
    """Play until the game or the input ends, and return whether the game did."""
    from plasticity.agents.builtin import TIMED_OUT
    from plasticity.agents.contract import Use

    turn, over = 0, False
    while not over:
        try:
            line = input("> " if sys.stdin.isatty() else "").removesuffix("\r")
        except EOFError:
            break
        except UnicodeDecodeError:
            raise InputError("standard input is not UTF-8 text") from None
        if line:
            word, _, rest = line.partition(" ")
            tool, text = (
                (word[1:], rest) if word in ("/bash", "/python") else ("submit_action", line)
            )
            seen = session.use(Use(tool, text, seconds, turn))
            _show(seen.output.rstrip() + TIMED_OUT * seen.timed_out)
            _show(seen.view)
            turn, over = turn + 1, seen.over
    return over


def _show(text: str) -> None:
    from plasticity.cli.output import plain

    print(plain(text), flush=True)


def _aside(text: str) -> None:
    """What no agent is told goes to standard error."""
    from plasticity.cli.output import errors, plain

    errors.print(plain(text), style="dim", soft_wrap=True)
