"""The ideal curve: the score of a learner that keeps all that its feedback has revealed."""

from collections import defaultdict
from statistics import fmean

from plasticity.analysis.history import LineageHistory
from plasticity.analysis.revealed import revealed
from plasticity.store.records import Record

LEAST_RISE = 5
"""Points. A share of less would be noise."""


class IdealPoint(Record):
    checkpoint: int
    games: int
    score: float
    """The agent's, on the held-out ID games."""
    ideal: float
    """The share of those same games that need only rules which feedback had stated by then."""


class Ideal(Record):
    points: list[IdealPoint]
    captured: float | None
    """The agent's rise as a share of the ideal's, over all games after checkpoint 0."""

    @property
    def sentence(self) -> str:
        later = [point for point in self.points if point.checkpoint] or self.points
        score, ideal = _means(later)
        allowed = (
            f"it scored {score:.0f} over {sum(point.games for point in later):,} held-out games, "
            f"where keeping all that its feedback revealed would score {ideal:.0f}"
        )
        if self.captured is None:
            return f"{allowed}; that is too little experience to judge the learner by"
        return f"{allowed}; it captured {self.captured:.0%} of that ideal's rise"


def ideal_curve(histories: list[LineageHistory]) -> Ideal | None:
    """Of one agent on one task. None unless the task knows the truth, and a game is scored."""
    games: dict[int, list[tuple[float, float]]] = defaultdict(list)
    for history in (history for history in histories if history.info.known_truth):
        for summary, known in zip(history.summaries, revealed(history), strict=True):
            split, checkpoint = (
                history.info.scored_split,
                history.lineage.checkpoint(summary.number),
            )
            counted = set(summary.played[split].indexes) if summary.scored(split) else ()
            for episode in checkpoint.episodes(split):
                if episode.index in counted and checkpoint.reviewed(episode):
                    solvable = known.issuperset(checkpoint.review(episode).needs)
                    games[summary.number].append((episode.score, 100 * solvable))
    points = [
        IdealPoint(
            checkpoint=t,
            games=len(pairs),
            score=fmean(score for score, _ in pairs),
            ideal=fmean(ideal for _, ideal in pairs),
        )
        for t, pairs in sorted(games.items())
    ]
    return Ideal(points=points, captured=_captured(points)) if points else None


def _captured(points: list[IdealPoint]) -> float | None:
    start, *later = points
    if start.checkpoint or not later:
        return None
    score, ideal = _means(later)
    possible = ideal - start.ideal
    return (score - start.score) / possible if possible >= LEAST_RISE else None


def _means(points: list[IdealPoint]) -> tuple[float, float]:
    """The agent's score and the ideal's, over all their games."""
    games = [point.games for point in points]
    return fmean([p.score for p in points], games), fmean([p.ideal for p in points], games)
