"""The lineages behind one curve: an agent on a task, or on several tasks combined."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plasticity import metrics
from plasticity.analysis.checkpoint_summary import CheckpointSummary, Sample
from plasticity.analysis.history import LineageHistory
from plasticity.metrics.curve import Floats
from plasticity.models.spend import Basis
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

    @property
    def round_sizes(self) -> dict[str, int]:
        """By task, the training games of a round."""
        sizes = (info.limits.games.get("train", 0) for info in self.infos)
        return dict(zip(self.by_task, sizes, strict=True))

    @cached_property
    def lengths(self) -> list[int]:
        """By task, how many checkpoints its curve has: a mean of lineages needs them all."""
        own = [min((history.reach for history in part), default=0) for part in self.begun]
        return own if min(own) > 1 else [min(own)] * len(own)

    @property
    def length(self) -> int:
        """How many checkpoints the curve has. A task with fewer stays at its end."""
        return max(self.lengths)

    @cached_property
    def singles(self) -> list[tuple[LineageHistory, list[CheckpointSummary]]]:
        """Each lineage and its checkpoints in the curve, in the order of `Curve.singles`."""
        parts = zip(self.begun, self.lengths, strict=True)
        return [(history, history.summaries[:length]) for part, length in parts for history in part]

    @cached_property
    def shares(self) -> Floats:
        """The weight of each of `singles`."""
        counts = [len(part) for part in self.begun]
        return np.repeat(self.weights / counts, counts)

    @cached_property
    def finished(self) -> bool:
        """Whether all games are played, and the curve holds them."""
        return all(history.finished for history in self.histories) and all(
            history.reach == len(summaries) for history, summaries in self.singles
        )

    def curve(self, basis: Basis, only: Split | None = None) -> metrics.Curve:
        """Of the scored split with the training games that count, or of `only` one split.

        It needs a `length` above 0.
        """
        tasks = [
            metrics.pool([self._lineage(h, h.summaries[:length], basis, only) for h in part])
            for part, length in zip(self.begun, self.lengths, strict=True)
        ]
        return metrics.combine(tasks, self.weights, whole=True)

    @cached_property
    def held_out(self) -> metrics.Curve:
        """The scored split's, for measures in which cost plays no part."""
        return self.curve("list", self.infos[0].scored_split)

    @cached_property
    def openings(self) -> set[tuple[str, str]]:
        """The task and key of each held-out game of the curve."""
        return {
            (history.task, key)
            for history, summaries in self.singles
            for summary in summaries
            if summary.scored(split := history.info.scored_split)
            for key in summary.played[split].keys
        }

    def columns(
        self, values: Callable[[LineageHistory, CheckpointSummary], Sequence[float]]
    ) -> Floats:
        """Some values of every checkpoint: by value, then one of `singles`, then checkpoint."""
        rows = [[values(history, s) for s in summaries] for history, summaries in self.singles]
        padded = [row + row[-1:] * (self.length - len(row)) for row in rows]
        return np.array(padded, dtype=float).transpose(2, 0, 1)

    def _lineage(
        self,
        history: LineageHistory,
        summaries: list[CheckpointSummary],
        basis: Basis,
        only: Split | None = None,
    ) -> metrics.Curve:
        split, games = only or history.info.scored_split, []
        for summary in summaries:
            if summary.complete(split):
                games += _games(history, summary.played[split], summary.number)
            if not only:
                games += _games(history, summary.evidence, summary.number, training=True)
        costs = [summary.learning.cost(basis) for summary in summaries]
        inventories = [summary.inventory for summary in summaries]
        return metrics.from_games(games, {0: costs}, {0: inventories}, self.bounded)


def _games(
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
