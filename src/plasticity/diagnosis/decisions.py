"""For each decision of a stored game: which artifacts applied, and had they been used?"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import inf

from plasticity.analysis.checkpoint_summary import CheckpointSummary
from plasticity.analysis.history import LineageHistory
from plasticity.diagnosis import coverage
from plasticity.diagnosis.experience import Experience, Need
from plasticity.diagnosis.facts import Stated, states
from plasticity.diagnosis.records import Cause
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.records import Episode, Fact, Files, Grade, Play
from plasticity.store.tracking import Artifact


@dataclass(frozen=True)
class CheckpointView:
    """One checkpoint's inventory, as far as it is meant for one task."""

    history: LineageHistory
    t: int
    inventory: Files
    artifacts: list[Artifact]
    experience: Experience
    _stated: dict[tuple[str, str], Stated] = field(default_factory=dict)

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
        return {
            artifact.id: coverage.covered(artifact, self.inventory, info)
            + [
                fact.kind
                for fact in self.experience.rules
                if any(self.states(path, fact) == "yes" for path in artifact.paths)
            ]
            for artifact in self.artifacts
        }

    def states(self, path: str, fact: Fact) -> Stated:
        if (key := (path, fact.id)) not in self._stated:
            self._stated[key] = states(coverage.text_of(self.inventory, path), fact)
        return self._stated[key]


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
        view, play = self.view, self.play
        return [
            Failure(grade.move, kind, grade.note, view.experience.need(view.t, play, grade, kind))
            for grade in self.grades
            for kind in grade.failures
        ]

    @cached_property
    def after_use(self) -> dict[str, range]:
        """For each artifact, the decisions that came after it was first read or run."""
        return {artifact.id: self.after_opening(artifact.paths) for artifact in self.view.artifacts}

    def after_opening(self, paths: list[str]) -> range:
        first = next((n for n, path in enumerate(self.play.used) if path in paths), inf)
        moves = self.play.moves
        return range(bisect_right(moves, first, key=lambda move: move.used), len(moves))


@dataclass(frozen=True)
class Failure:
    move: int
    kind: str
    note: str
    need: Need | None


@dataclass(frozen=True)
class Labels:
    """What the rules or a judge decide about one game. What was used is on record instead."""

    relevant: dict[str, set[int]]
    """For each artifact, the decisions to which it could apply."""
    covering: list[list[str]]
    """For each failure, the artifacts that cover it."""
    stated_in: dict[int, list[str]] = field(default_factory=dict)
    """By a failure's index, the files that state what it needed."""
    unsure: set[int] = field(default_factory=set)
    """The indexes of failures whose coverage is only presumed."""

    def only(self, artifact: str) -> "Labels":
        covering = [[artifact] if artifact in names else [] for names in self.covering]
        return Labels({artifact: self.relevant.get(artifact, set())}, covering)


def graded_games(view: CheckpointView) -> Iterator[GradedGame]:
    """One at a time, since a long game's record is large."""
    return (GradedGame(view, e) for e in view.episodes if view.checkpoint.reviewed(e))


def by_rules(game: GradedGame) -> Labels:
    view, covers, outcomes = game.view, game.view.covers, game.view.experience.cues.outcomes
    labels = Labels({}, [])
    for n, failure in enumerate(game.failures):
        if need := failure.need:
            held = {path: view.states(path, need.fact) for a in view.artifacts for path in a.paths}
            paths = labels.stated_in[n] = [path for path in held if held[path] == "yes"]
            covering = [a.id for a in view.artifacts if not set(a.paths).isdisjoint(paths)]
            unsure = not paths and need.shown and "doubtful" in held.values()
        elif failure.kind in outcomes:  # it names no cause that an artifact could be about
            covering, unsure = list(covers), bool(covers)
        else:
            covering = [artifact for artifact in covers if failure.kind in covers[artifact]]
            unsure = not covering and not all(covers.values())
        labels.covering.append(covering)
        labels.unsure.update([n] * unsure)
    any_may_help = not any(covers.values()) or view.history.info.failures.keys() & outcomes
    for artifact, kinds in covers.items():
        if kinds or any_may_help:
            labels.relevant[artifact] = set(range(len(game.play.moves)))
    return labels


@dataclass(frozen=True)
class Classified:
    """A failure with its cause: no artifact covered it, or one did, and was used or not."""

    failure: Failure
    cause: Cause
    covering: list[str]
    unsure: bool

    @property
    def not_shown(self) -> bool:
        """Whether no artifact could have covered it, for training had not shown what it needed."""
        need = self.failure.need
        return self.cause == "no_artifact" and need is not None and not need.shown


def classify(game: GradedGame, labels: Labels) -> Iterator[Classified]:
    for n, (failure, covering) in enumerate(zip(game.failures, labels.covering, strict=True)):
        if n in labels.stated_in:
            used = failure.move in game.after_opening(labels.stated_in[n])
        else:
            used = any(failure.move in game.after_use[artifact] for artifact in covering)
        cause: Cause = "used" if used else "not_used" if covering else "no_artifact"
        # That nothing was opened is sure, whatever the artifacts hold.
        yield Classified(failure, cause, covering, n in labels.unsure and cause != "not_used")


def count(game: GradedGame, labels: Labels) -> Counter[str]:
    """One game's counts, under the names that `Tally.fill` reads. Counters add up faster."""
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
    for classified in classify(game, labels):
        counts[classified.cause] += 1
        counts[f"unsure {classified.cause}"] += classified.unsure
        counts["not_shown"] += classified.not_shown
    return counts
