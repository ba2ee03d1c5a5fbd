"""The first screen's figures, each with a line that says what it means."""

from dataclasses import dataclass

import numpy as np

from plasticity.analysis.numbers import signed, span
from plasticity.analysis.results.curves import CurveResult
from plasticity.improving.records import Improvement
from plasticity.report import headline
from plasticity.report.groups import Group, Lineup
from plasticity.wording import counted, dollars


@dataclass(frozen=True)
class KeyFigure:
    value: str
    meaning: str


def of_curve(curve: CurveResult | None, lineup: Lineup) -> list[KeyFigure]:
    if not curve or not (gain := headline.gain(curve)):
        return []
    held_out = lineup.held_out(Group(list(curve.weights), [curve]))
    games = "in games that it never learnt from" if held_out else "over its training games"
    who = f"for {curve.agent}" if len(lineup.styles) > 1 else "from start to end"
    where = f"on {curve.task}" if curve.task else "as a mean over the tasks"
    where = f"in {curve.file}" if curve.file else where
    meaning = f"{who} {where}, {games}."
    if gain.interval.low != gain.interval.high:
        meaning += f" The 90% interval is {span(gain.interval, signed)}."
    figures = [KeyFigure(_points(gain.value), meaning)]
    if curve.learning_cost:
        figures.append(_price(curve))
    if curve.best.p_rise is not None and not curve.flagged("no_room"):
        meaning = "is the chance of a real rise, and not just lucky games."
        figures.append(KeyFigure(headline.chance(curve.best.p_rise), meaning))
    return figures


def _points(gain: float) -> str:
    return f"{signed(gain)} point{'s' * (abs(round(gain)) != 1)}"


def _price(curve: CurveResult) -> KeyFigure:
    kind = "in nominal dollars, which nobody paid" if curve.nominal else "at list prices"
    paid = f"spent on learning{' each task' * (len(curve.weights) > 1)}, {kind}."
    best, band = curve.best, curve.band
    if best.p_sat and best.status == "saturated" and best.saturation_cost and band:
        cost = min(best.saturation_cost.value, band.cost[-1])
        gained = float(np.interp(cost, band.cost, band.score)) - band.score[0]
        return KeyFigure(
            f"{_points(gained)} for the first {dollars(cost)}",
            f"{paid} After that, the fitted curve levels off.",
        )
    more = " The score may still be rising." if best.p_sat else ""
    return KeyFigure(f"for {dollars(curve.learning_cost)}", paid + more)


def of_verdict(found: Improvement) -> list[KeyFigure]:
    if not found.games:
        return []
    low, high = found.gain.interval
    kind = " The dollars are nominal." * found.nominal
    return [
        KeyFigure(
            f"{found.gain.value:+.1f} points",
            f"from {found.score_before:.1f} to {found.score_after:.1f}, on "
            f"{counted(found.games, 'game')} that played no part in choosing the candidate. "
            f"The 90% interval is {low:+.1f} to {high:+.1f}.",
        ),
        KeyFigure(f"for {dollars(found.spent_usd)}", f"in all: the race and the final test.{kind}"),
        KeyFigure(
            f"{len(found.regressions):,} of {found.games:,}", "cases of the final test got worse."
        ),
    ]
