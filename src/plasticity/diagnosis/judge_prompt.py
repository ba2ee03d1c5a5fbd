"""What a judge is shown of one game."""

from functools import cache
from importlib.resources import files
from itertools import pairwise

from jinja2 import Environment, StrictUndefined, Template

from plasticity.diagnosis.artifact_timeline import versions
from plasticity.diagnosis.decisions import GradedGame
from plasticity.store.records import Transcript

INVENTORY_CHARACTERS = 40_000
MOST_DECISIONS = 300


def judge_prompt(game: GradedGame) -> Transcript:
    """The inventory comes first, so that a checkpoint's games share a cached prefix."""
    view = game.view
    ours = [version for name, version in versions(view.inventory).items() if name in view.covers]
    system = _template().render(
        task=view.history.task,
        kinds=view.history.info.failures,
        versions=ours,
        room=INVENTORY_CHARACTERS // max(1, sum(len(version.files) for version in ours)),
    )
    sections = [
        f"# The game\n\n{_clip(game.play.prompt, 4000)}",
        f"Result: {game.episode.summary or game.episode.score}",
        f"# Decisions 1 to {len(game.play.moves)}\n\n{_decisions(game)}",
        f"# Failures\n\n{_failures(game) or 'None.'}",
    ]
    return Transcript(system=system, prompt="\n\n".join(sections))


def _decisions(game: GradedGame) -> str:
    """Of a very long game, an even spread, and those that failed."""
    moves, notes = game.play.moves, {grade.move: grade.note for grade in game.grades}
    step = -(-len(moves) // MOST_DECISIONS)
    shown = sorted({*range(0, len(moves), step), *(failure.move for failure in game.failures)})
    return "\n".join(
        f"{n + 1}. {_clip(moves[n].action, 2000)}"
        + (f"  reply: {_clip(reply, 200)}" if (reply := moves[n].reply) else "")
        + (f"  [{_clip(notes[n], 300)}]" if notes.get(n) else "")
        for n in shown
    )


def _failures(game: GradedGame) -> str:
    frames = game.view.checkpoint.review(game.episode).frames
    before = {later.move: frame.picture for frame, later in pairwise(frames)}
    return "\n".join(
        f"{number}. {failure.kind}, at decision {failure.move + 1}"
        + (f", in this position:\n{before[failure.move]}" if failure.move in before else "")
        for number, failure in enumerate(game.failures, 1)
    )


def _clip(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[:characters]} [cut]"


@cache
def _template() -> Template:
    environment = Environment(undefined=StrictUndefined, trim_blocks=True)
    environment.filters["clip"] = _clip
    source = files("plasticity.diagnosis").joinpath("judge.md").read_text(encoding="utf-8")
    return environment.from_string(source)
