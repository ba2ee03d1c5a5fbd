"""A stored game's decisions, set against its inventory and the record of what ran."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from plasticity.analysis.history import History
from plasticity.analysis.stage import Stage
from plasticity.diagnosis import coverage
from plasticity.diagnosis.records import Cause, Failures, Tally
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.records import Episode, Files, Grade, Play, Record
from plasticity.store.tracking import Artifact


@dataclass(frozen=True)
class Shelf:
    """One checkpoint's inventory, as far as it is meant for one task."""

    history: History
    t: int
    inventory: Files
    artifacts: list[Artifact]

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return self.history.lineage.checkpoint(self.t)

    @property
    def stage(self) -> Stage:
        return self.history.stages[self.t]

    @cached_property
    def episodes(self) -> list[Episode]:
        return self.checkpoint.episodes(self.history.info.scored_split)

    @cached_property
    def covers(self) -> dict[str, list[str]]:
        """By artifact, the kinds of failure that the rules give it."""
        info = self.history.info
        return {a.id: coverage.covered(a, self.inventory, info) for a in self.artifacts}


@dataclass(frozen=True)
class Game:
    shelf: Shelf
    episode: Episode

    @cached_property
    def play(self) -> Play:
        return self.shelf.checkpoint.play(self.episode)

    @cached_property
    def grades(self) -> list[Grade]:
        grades = self.shelf.checkpoint.review(self.episode).grades
        return [grade for grade in grades if 0 <= grade.move < len(self.play.moves)]

    @cached_property
    def failures(self) -> list["Failure"]:
        return [Failure(g.move, kind, g.note) for g in self.grades for kind in g.failures]

    @cached_property
    def used_from(self) -> dict[str, int]:
        """For each artifact that was used, the first decision that came after."""
        order = {path: n for n, path in enumerate(self.play.used)}
        found = {}
        for artifact in self.shelf.artifacts:
            first = min((order[path] for path in artifact.paths if path in order), default=None)
            if first is not None:
                found[artifact.id] = sum(move.used <= first for move in self.play.moves)
        return found

    def any_used(self, artifacts: list[str], move: int) -> bool:
        return any(self.used_from.get(artifact, move + 1) <= move for artifact in artifacts)


@dataclass(frozen=True)
class Failure:
    move: int
    kind: str
    note: str


class Labels(Record):
    """The calls that the rules or a judge make on one game. Use is never one of them."""

    relevant: list[list[str]]
    """For each decision, the artifacts that could apply."""
    covering: list[list[str]]
    """For each failure, the artifacts that cover it."""

    def only(self, artifact: str) -> "Labels":
        def keep(lists: list[list[str]]) -> list[list[str]]:
            return [[artifact] if artifact in names else [] for names in lists]

        return Labels.model_construct(relevant=keep(self.relevant), covering=keep(self.covering))


def graded_games(shelf: Shelf) -> Iterator[Game]:
    """One at a time, since a long game's record is large."""
    return (Game(shelf, e) for e in shelf.episodes if shelf.checkpoint.reviewed(e))


def by_rules(game: Game) -> Labels:
    covers = game.shelf.covers
    relevant = [artifact for artifact, kinds in covers.items() if kinds] or list(covers)
    return Labels.model_construct(
        relevant=[relevant] * len(game.play.moves),
        covering=[[a for a in covers if failure.kind in covers[a]] for failure in game.failures],
    )


def causes(game: Game, labels: Labels) -> list[Cause]:
    """Where the loop broke, for each failure."""
    return [
        "used"
        if game.any_used(covering, failure.move)
        else "not_used"
        if covering
        else "no_artifact"
        for failure, covering in zip(game.failures, labels.covering, strict=True)
    ]


def count(game: Game, labels: Labels) -> Tally:
    tally = Tally(games=1, forfeits=bool(game.episode.forfeit), moves=len(game.play.moves))
    failed = {failure.move for failure in game.failures}
    reused = [n for n, relevant in enumerate(labels.relevant) if game.any_used(relevant, n)]
    tally.decisions.reused_failed = len(failed.intersection(reused))
    tally.decisions.reused = len(reused) - tally.decisions.reused_failed
    tally.decisions.missed = sum(map(bool, labels.relevant)) - len(reused)
    tally.relevant_failures = sum(bool(labels.relevant[f.move]) for f in game.failures)
    found = causes(game, labels)
    tally.failures = Failures(**{cause: found.count(cause) for cause in set(found)})
    return tally


def add(total: Record, part: Record) -> None:
    """Add each count of `part` to the count of the same name."""
    for name, value in vars(part).items():
        if isinstance(value, Record):
            add(getattr(total, name), value)
        elif value:
            setattr(total, name, getattr(total, name) + value)
