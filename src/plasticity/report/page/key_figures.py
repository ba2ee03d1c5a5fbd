"""The first screen's figures, each with a line that says what it means."""

from dataclasses import dataclass

import numpy as np

from plasticity.analysis.numbers import dollars, signed, span
from plasticity.analysis.results.curves import CurveResult
from plasticity.improving.records import Improvement
from plasticity.report import headline
from plasticity.report.groups import Group, Lineup


@dataclass(frozen=True)
class KeyFigure:
    value: str
    meaning: str


def of_curve(curve: CurveResult | None, lineup: Lineup) -> list[KeyFigure]:
    if not curve or not (gain := headline.gain(curve)):
        return []
    held_out = lineup.held_out(Group(list(curve.weights), [curve]))
    games = "on games that it never learnt from" if held_out else "over its training games"
    where = f"on {curve.task}" if curve.task else "as a mean over the tasks"
    where = f"in {curve.file}" if curve.file else where
    figures = [
        KeyFigure(
            f"{signed(gain.value)} points",
            f"from start to end {where}, {games}. The 90% interval is "
            f"{span(gain.interval, signed)}.",
        ),
        _price(curve),
    ]
    if curve.best.p_rise is not None and not curve.flagged("no_room"):
        meaning = "is the chance of a real rise, and not just lucky games."
        figures.append(KeyFigure(headline.chance(curve.best.p_rise), meaning))
    return figures


def _price(curve: CurveResult) -> KeyFigure:
    kind = "nominal dollars" if curve.nominal else "list prices"
    paid = f"training games and reflection{' on each task' * (len(curve.weights) > 1)}, at {kind}"
    best, band = curve.best, curve.band
    if best.p_sat and best.status == "saturated" and best.saturation_cost and band:
        cost = min(best.saturation_cost.value, band.cost[-1])
        gained = float(np.interp(cost, band.cost, band.score)) - band.score[0]
        return KeyFigure(
            f"{signed(gained)} points for the first {dollars(cost)}",
            f"of {paid}, by the fitted curve. After that the score levels off.",
        )
    more = " The score may still be rising." if best.p_sat else ""
    return KeyFigure(f"for {dollars(curve.learning_cost)}", f"of {paid}.{more}")


def of_verdict(found: Improvement) -> list[KeyFigure]:
    if not found.games:
        return []
    low, high = found.gain.interval
    worse = len(found.regressions)
    return [
        KeyFigure(
            f"{found.gain.value:+.1f} points",
            f"with the candidate, against what you have now. The 90% interval is {low:+.1f} to "
            f"{high:+.1f}.",
        ),
        KeyFigure(f"for {dollars(found.spent_usd)}", "in all: the race, and then the final test."),
        KeyFigure(f"{worse:,} of {found.games:,}", "cases of the final test got worse."),
    ]
