"""Storing a judge's replies, and checking their claims against the game's record."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from plasticity.diagnosis.decisions import GradedGame, Labels
from plasticity.models.judges import verdict_in
from plasticity.store import files
from plasticity.store.records import Record
from plasticity.store.run import Run
from plasticity.study import slug

TRIES = 2


class Judgement(Record):
    """One model-labelled game, as the judge wrote it."""

    model: str
    account: str
    reply: str
    tries: int = 1

    @property
    def final(self) -> bool:
        """Whether there is no call left to make: the reply can be read, or the tries are spent."""
        return self.tries >= TRIES or verdict_in(self.reply, Claims) is not None


class Claims(Record):
    """The reply that a judge is asked for. It counts decisions and failures from 1."""

    relevant: dict[str, Literal["all"] | list[int | tuple[int, int]]]
    covering: dict[int, list[str]]


@dataclass(frozen=True)
class Checked:
    labels: Labels
    overruled: int


def path_of(game: GradedGame, model: str) -> Path:
    """Apart from `lineages/`, which is all that feedback is made from."""
    run, episode = game.view.history.run, game.episode
    place = game.view.checkpoint.folder(episode).relative_to(run.path / "lineages")
    return run.path / "judge" / slug(model) / place.with_suffix(".json")


def judges(run: Run) -> list[str]:
    """The models that have labelled games of a run."""
    firsts = (next(folder.rglob("*.json"), None) for folder in sorted(run.path.glob("judge/*/")))
    return [Judgement.model_validate_json(path.read_bytes()).model for path in firsts if path]


def save(game: GradedGame, judgement: Judgement) -> None:
    files.write_file(path_of(game, judgement.model), files.dump(judgement, indent=1))


def load(game: GradedGame, model: str) -> Judgement | None:
    path = path_of(game, model)
    return Judgement.model_validate_json(path.read_bytes()) if path.exists() else None


def check(game: GradedGame, reply: str) -> Checked | None:
    """Drop each claim of an artifact, decision or failure that the game did not have."""
    if not (claims := verdict_in(reply, Claims)):
        return None
    names, moves = game.view.covers, len(game.play.moves)
    labels = Labels({name: set() for name in names}, [[] for _ in game.failures])
    overruled = 0
    for name, places in claims.relevant.items():
        for place in [(1, moves)] if places == "all" else places:
            first, last = (place, place) if isinstance(place, int) else place
            overruled += name not in names or first < 1 or last > moves
            if name in names:
                labels.relevant[name].update(range(max(first, 1) - 1, min(last, moves)))
    for number, covering in claims.covering.items():
        for name in dict.fromkeys(covering):
            if name in names and 1 <= number <= len(game.failures):
                labels.covering[number - 1].append(name)
                labels.relevant[name].add(game.failures[number - 1].move)
            else:
                overruled += 1
    return Checked(labels, overruled)
