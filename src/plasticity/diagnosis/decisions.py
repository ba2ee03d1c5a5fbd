"""A stored game's decisions, set against its inventory and the record of what ran."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import inf

from plasticity.analysis.checkpoint_summary import CheckpointSummary
from plasticity.analysis.history import LineageHistory
from plasticity.diagnosis import coverage
from plasticity.diagnosis.records import Cause
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.records import Episode, Files, Grade, Play
from plasticity.store.tracking import Artifact


@dataclass(frozen=True)
class CheckpointView:
    """One checkpoint's inventory, as far as it is meant for one task."""

    history: LineageHistory
    t: int
    inventory: Files
    artifacts: list[Artifact]

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return self.history.lineage.checkpoint(self.t)

    @property
    def summary(self) -> CheckpointSummary:
        return self.history.summaries[self.t]

    @cached_property
    def episodes(self) -> list[Episode]:
        return self.checkpoint.episodes(self.history.info.scored_split)

    @cached_property
    def covers(self) -> dict[str, list[str]]:
        """By artifact, the kinds of failure that the rules give it."""
        info = self.history.info
        return {a.id: coverage.covered(a, self.inventory, info) for a in self.artifacts}


@dataclass(frozen=True)
class GradedGame:
    view: CheckpointView
    episode: Episode

    @cached_property
    def play(self) -> Play:
        return self.view.checkpoint.play(self.episode)

    @cached_property
    def grades(self) -> list[Grade]:
        grades = self.view.checkpoint.review(self.episode).grades
        return [grade for grade in grades if 0 <= grade.move < len(self.play.moves)]

    @cached_property
    def failures(self) -> list["Failure"]:
        return [Failure(g.move, kind, g.note) for g in self.grades for kind in g.failures]

    @cached_property
    def after_use(self) -> dict[str, range]:
        """For each artifact, the decisions that came after it was first read or run."""
        order = {path: n for n, path in enumerate(self.play.used)}
        opened = [move.used for move in self.play.moves]
        found = {}
        for artifact in self.view.artifacts:
            first = min((order[path] for path in artifact.paths if path in order), default=inf)
            found[artifact.id] = range(bisect_right(opened, first), len(opened))
        return found


@dataclass(frozen=True)
class Failure:
    move: int
    kind: str
    note: str


@dataclass(frozen=True)
class Labels:
    """The calls that the rules or a judge make on one game. Use is never one of them."""

    relevant: dict[str, set[int]]
    """For each artifact, the decisions to which it could apply."""
    covering: list[list[str]]
    """For each failure, the artifacts that cover it."""

    def only(self, artifact: str) -> "Labels":
        covering = [[artifact] if artifact in names else [] for names in self.covering]
        return Labels({artifact: self.relevant.get(artifact, set())}, covering)


def graded_games(view: CheckpointView) -> Iterator[GradedGame]:
    """One at a time, since a long game's record is large."""
    return (GradedGame(view, e) for e in view.episodes if view.checkpoint.reviewed(e))


def by_rules(game: GradedGame) -> Labels:
    covers = game.view.covers
    relevant = [artifact for artifact, kinds in covers.items() if kinds] or list(covers)
    return Labels(
        relevant={artifact: set(range(len(game.play.moves))) for artifact in relevant},
        covering=[[a for a in covers if failure.kind in covers[a]] for failure in game.failures],
    )


def causes(game: GradedGame, labels: Labels) -> list[Cause]:
    """Where the loop broke, for each failure."""

    def cause(failure: Failure, covering: list[str]) -> Cause:
        if any(failure.move in game.after_use[artifact] for artifact in covering):
            return "used"
        return "not_used" if covering else "no_artifact"

    return list(map(cause, game.failures, labels.covering))


def count(game: GradedGame, labels: Labels) -> Counter[str]:
    """By the names of the counts in a `Tally`, which is much slower to add up."""
    relevant: set[int] = set()
    reused: set[int] = set()
    for artifact, decisions in labels.relevant.items():
        relevant |= decisions
        reused |= decisions.intersection(game.after_use[artifact])
    failed = len(reused.intersection(failure.move for failure in game.failures))
    counts = Counter(
        games=1,
        forfeits=int(game.episode.forfeit is not None),
        moves=len(game.play.moves),
        reused=len(reused) - failed,
        reused_failed=failed,
        missed=len(relevant) - len(reused),
        relevant_failures=sum(failure.move in relevant for failure in game.failures),
    )
    if game.episode.forfeit:
        counts[game.episode.forfeit] = 1
    counts.update(causes(game, labels))
    return counts
