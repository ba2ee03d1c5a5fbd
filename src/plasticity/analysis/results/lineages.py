"""Each lineage's scores and costs, checkpoint by checkpoint."""

from statistics import fmean, median

from plasticity.analysis.checkpoint_summary import CheckpointSummary
from plasticity.analysis.history import LineageHistory
from plasticity.models.spend import Basis
from plasticity.store.records import Record
from plasticity.study import Split


class SplitResult(Record):
    score: float | None
    """None with no games."""
    games: int
    forfeits: int
    planned: int
    """While `games` is less, the score is shown and not fitted."""
    usd_per_episode: float | None
    """On the scored split, this is the cost of deploying the checkpoint."""
    raw_mean: float | None = None
    """The task's own points, where it has them."""
    raw_median: float | None = None


class CheckpointResult(Record):
    checkpoint: int
    learning_cost_usd: float
    learning_tokens: int
    inventory: str
    """A digest: equal for checkpoints with the same files."""
    train: SplitResult
    id: SplitResult
    ood: SplitResult
    counted_train: list[int]
    """The indexes of the training games that `best` takes as evidence."""

    def split(self, split: Split) -> SplitResult:
        return {"train": self.train, "id": self.id, "ood": self.ood}[split]


class LineageResult(Record):
    agent: str
    task: str
    lineage: int
    run: str
    nominal: bool
    finished: bool
    checkpoints: list[CheckpointResult]


def lineage_result(history: LineageHistory, basis: Basis) -> LineageResult:
    return LineageResult(
        agent=history.agent,
        task=history.task,
        lineage=history.lineage.number,
        run=str(history.run.path),
        nominal=history.nominal,
        finished=history.finished,
        checkpoints=[
            CheckpointResult(
                checkpoint=summary.number,
                learning_cost_usd=summary.learning.usd(basis),
                learning_tokens=summary.learning.tokens,
                inventory=summary.inventory,
                train=split_result(summary, "train", basis),
                id=split_result(summary, "id", basis),
                ood=split_result(summary, "ood", basis),
                counted_train=summary.evidence.indexes.tolist(),
            )
            for summary in history.summaries
        ],
    )


def split_result(summary: CheckpointSummary, split: Split, basis: Basis) -> SplitResult:
    games = summary.played[split]
    return SplitResult(
        score=fmean(games.scores) if games else None,
        games=len(games),
        forfeits=games.forfeits,
        planned=summary.planned[split],
        usd_per_episode=summary.spend(split).usd(basis) / len(games) if games else None,
        raw_mean=fmean(games.raw) if games.raw else None,
        raw_median=median(games.raw) if games.raw else None,
    )
