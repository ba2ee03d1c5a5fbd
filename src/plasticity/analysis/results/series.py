"""The lineages behind one curve: an agent on a task, or on several tasks combined."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plasticity import metrics
from plasticity.analysis.checkpoint_summary import CheckpointSummary, Sample
from plasticity.analysis.history import LineageHistory
from plasticity.analysis.pricing import Basis
from plasticity.metrics.curve import Floats
from plasticity.store.records import TaskInfo
from plasticity.study import Split


@dataclass(frozen=True)
class Series:
    agent: str
    by_task: dict[str, list[LineageHistory]]

    @property
    def histories(self) -> list[LineageHistory]:
        return [history for histories in self.by_task.values() for history in histories]

    @property
    def infos(self) -> list[TaskInfo]:
        return [histories[0].info for histories in self.by_task.values()]

    @property
    def bounded(self) -> bool:
        return self.infos[0].scale == "percent"

    @property
    def nominal(self) -> bool:
        return self.histories[0].nominal

    @cached_property
    def weights(self) -> Floats:
        """Families weigh the same, and each shares its weight among its tasks."""
        families = [info.family or t for t, info in zip(self.by_task, self.infos, strict=True)]
        sizes = Counter(families)
        return np.array([1 / sizes[family] / len(sizes) for family in families])

    @cached_property
    def begun(self) -> list[list[LineageHistory]]:
        """By task, the lineages that have a score."""
        return [[h for h in histories if h.reach] for histories in self.by_task.values()]

    @cached_property
    def length(self) -> int:
        """How many checkpoints the curve has: a mean needs all its parts."""
        return min(min((history.reach for history in part), default=0) for part in self.begun)

    def curve(
        self, basis: Basis, split: Split | None = None, *, training: bool = False
    ) -> metrics.Curve:
        """Of the scored split unless told. It needs a `length` above 0."""
        tasks = [
            metrics.pool([self._lineage(history, basis, split, training) for history in part])
            for part in self.begun
        ]
        return metrics.combine(tasks, self.weights)

    @cached_property
    def held_out(self) -> metrics.Curve:
        """The scored split's, for measures in which cost plays no part."""
        return self.curve("list")

    @cached_property
    def openings(self) -> set[tuple[str, str]]:
        """The task and key of each game in `held_out`."""
        return {
            (history.task, key)
            for history in self.histories
            for summary in history.summaries[: self.length]
            if summary.scored(split := history.info.scored_split)
            for key in summary.played[split].keys
        }

    def mean(self, value: Callable[[LineageHistory, CheckpointSummary], float | None]) -> Floats:
        """A weighted mean by checkpoint. NaN where some part has no value."""
        tasks = [
            np.array([[value(h, s) for s in h.summaries[: self.length]] for h in part], dtype=float)
            for part in self.begun
        ]
        return np.asarray(self.weights @ np.array([task.mean(axis=0) for task in tasks]))

    def _lineage(
        self, history: LineageHistory, basis: Basis, split: Split | None, training: bool
    ) -> metrics.Curve:
        summaries, split = history.summaries[: self.length], split or history.info.scored_split
        games = []
        for summary in summaries:
            if summary.complete(split):
                games += as_games(history, summary.played[split], summary.number)
            if training:
                games += as_games(history, summary.evidence, summary.number, training=True)
        costs = [summary.learning.cost(basis) for summary in summaries]
        inventories = [summary.inventory for summary in summaries]
        return metrics.from_games(games, {0: costs}, {0: inventories}, self.bounded)


def as_games(
    history: LineageHistory, games: Sample, checkpoint: int, *, training: bool = False
) -> list[metrics.ScoredGame]:
    return [
        metrics.ScoredGame(checkpoint, score, f"{history.task}/{key}", training=training)
        for score, key in zip(games.scores, games.keys, strict=True)
    ]


def by_agent(histories: list[LineageHistory]) -> dict[str, dict[str, list[LineageHistory]]]:
    found: dict[str, dict[str, list[LineageHistory]]] = defaultdict(lambda: defaultdict(list))
    for history in histories:
        found[history.agent][history.task].append(history)
    return {agent: dict(tasks) for agent, tasks in found.items()}


def series_of(agent: str, by_task: dict[str, list[LineageHistory]]) -> list[Series]:
    """The combined curve, where two or more tasks are scored from 0 to 100, then each task's."""
    percent = {task: part for task, part in by_task.items() if _combines(part[0].info)}
    combined = [Series(agent, percent)] if len(percent) > 1 else []
    return combined + [Series(agent, {task: part}) for task, part in by_task.items()]


def _combines(info: TaskInfo) -> bool:
    return info.scale == "percent" and bool(info.limits.games.get(info.scored_split))
