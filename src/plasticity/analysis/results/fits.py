"""A fitted curve as plain data, with what a chart of it needs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from plasticity import metrics
from plasticity.analysis.results.flags import Flag, FlagKind, fit_flags, room_flags
from plasticity.errors import InputError
from plasticity.metrics.best import BestStatus
from plasticity.metrics.hill import Status
from plasticity.store.records import Record

MAX_DRAWS = 100_000
BAND_POINTS = 60

Unfitted = Literal["too_few_points", "no_cost"]


@dataclass(frozen=True)
class FitOptions:
    draws: int = 1000
    """The size of the paper's bootstrap, which 0 skips."""
    threshold: float = 0.9
    """The share of the rise at which the clock stops."""
    spend: float | None = None
    """Also measure the gain for this much learning cost, which needs no fit."""

    def __post_init__(self) -> None:
        if not 0 <= self.draws <= MAX_DRAWS:
            raise InputError(f"draws: {self.draws} is not between 0 and {MAX_DRAWS:,}")
        if not 0 < self.threshold < 1:
            raise InputError(f"threshold: give a fraction such as 0.9, not {self.threshold:g}")
        if self.spend is not None and not 0 < self.spend < math.inf:
            raise InputError(f"spend: give a cost above 0, not {self.spend:g}")


class PaperFit(Record):
    p_sat: float | None = None
    status: Status | Unfitted = "too_few_points"
    interval: metrics.Interval | None = None
    saturation_cost: float | None = None
    parameters: metrics.Hill | None = None
    lower_bound: bool = False
    """The clock stopped at the first checkpoint, so a smaller round might show more."""


class BestFit(Record):
    p_sat: float | None = None
    status: BestStatus | Unfitted = "too_few_points"
    interval: metrics.Interval | None = None
    p_rise: float | None = None
    """None too for a perfect start, from which no game could show a rise."""
    p_plateau: float | None = None
    lower_bound: bool = False
    saturation_cost: metrics.Estimate | None = None
    gain: metrics.Estimate | None = None
    """Of the fitted curve, by the last checkpoint."""


class Point(Record):
    checkpoint: int
    cost: float
    score: float
    games: float
    counted_score: float
    """With the training games that `best` counts."""
    counted_games: float


class Band(Record):
    """The fitted score at some costs: `best` with its 90% interval, and the paper's."""

    cost: list[float]
    score: list[float]
    low: list[float]
    high: list[float]
    paper: list[float]


class FitResult(Record):
    name: str
    best: BestFit = BestFit()
    paper: PaperFit = PaperFit()
    start: float | None = None
    end: float | None = None
    """Over the last quarter of the checkpoints, from one to five of them."""
    gain: metrics.Estimate | None = None
    """The end less the start."""
    learning_cost: float | None = None
    """At the last scored checkpoint."""
    gain_at_spend: metrics.Estimate | None = None
    measures: metrics.Measures | None = None
    flags: list[Flag] = []
    points: list[Point] = []
    band: Band | None = None

    def flag(self, kind: FlagKind, message: str) -> None:
        self.flags.append(Flag(kind=kind, message=message))

    def flagged(self, kind: FlagKind) -> bool:
        return any(flag.kind == kind for flag in self.flags)


def attempt(measure: Callable[[], metrics.Estimate]) -> metrics.Estimate | None:
    """None where the games so far are not enough for a measure."""
    try:
        return measure()
    except ValueError:
        return None


def describe_curve(
    result: FitResult, curve: metrics.Curve, options: FitOptions, task: str = ""
) -> None:
    """Fill in all that needs no fit."""
    result.points = _points(curve)
    if result.points:
        result.learning_cost = result.points[-1].cost
    if curve.games[0]:
        result.start = metrics.start_score(curve)
    if gain := attempt(lambda: metrics.final_gain(curve)):
        result.gain, result.end = gain, metrics.end_score(curve)
        if gain.interval == (0, 0):
            message = "it ends with the inventory that it began with, so start and end are both "
            result.flag("unchanged", message + "the mean of that inventory's games")
    result.flags += room_flags(curve, task)
    if spend := options.spend:
        result.gain_at_spend = attempt(lambda: metrics.gain_at(curve, spend))
        if not result.gain_at_spend:
            result.flag("spend", f"the curve does not reach a learning cost of {spend:g}")


def _points(curve: metrics.Curve) -> list[Point]:
    return [
        Point(
            checkpoint=t,
            cost=curve.cost[t],
            score=curve.score[t],
            games=curve.games[t],
            counted_score=curve.counted.score[t],
            counted_games=curve.counted.games[t],
        )
        for t in np.flatnonzero(curve.games).tolist()
    ]


def band_of(fit: metrics.Fit) -> Band:
    # Denser near 0, where a fast learner bends and a log axis has its room.
    band = fit.best.band(fit.curve.cost[-1] * np.linspace(0, 1, BAND_POINTS) ** 2)
    columns = {name: values.tolist() for name, values in vars(band).items()}
    return Band(**columns, paper=fit.paper.parameters.score_at(band.cost).tolist())


def add_fit(result: FitResult, fit: metrics.Fit) -> None:
    result.best = BestFit.model_validate(fit.best, from_attributes=True)
    if fit.curve.bounded and not fit.best.p_sat and round(result.start or 0, 9) == 100:
        result.best.p_rise = None
    result.paper = PaperFit.model_validate(fit.paper, from_attributes=True)
    first_paid = fit.curve.cost[fit.curve.cost > 0][0]
    result.paper.lower_bound = bool(fit.paper.saturation_cost == first_paid)
    result.measures = fit.measures
    result.flags += fit_flags(fit, result.gain)
