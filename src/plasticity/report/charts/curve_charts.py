"""The headline charts, which need only fitted curves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plasticity.analysis.numbers import dollars, score, span
from plasticity.analysis.results.curves import CurveResult
from plasticity.analysis.results.fits import BestFit, FitResult
from plasticity.analysis.results.ideal import Ideal
from plasticity.report import headline
from plasticity.report.charts.chart import Axis, Chart, Mark, Style, amount_axis, score_axis
from plasticity.report.groups import Group, Lineup, Place, link

P_SAT = "P_sat (points per $1,000)"
P_SAT_SPREAD = 50
MEANINGS = {
    "points": "A mark is a checkpoint.",
    "hollow": "A hollow mark is the ideal learner, on the same games.",
    "band": "The line is the fit, with its 90% band.",
    "ring": "A ring is where the score saturates.",
}


@dataclass(frozen=True)
class StyledCurve:
    """A curve, and how it appears."""

    fit: FitResult
    label: str
    style: Style
    place: Place | None = None
    """Where its points lead."""

    @property
    def ideal(self) -> Ideal | None:
        return self.fit.ideal if isinstance(self.fit, CurveResult) else None


def group_charts(lineup: Lineup, group: Group, *, fitted: bool = True) -> dict[str, Chart]:
    """Unless `fitted`, only the scores are drawn."""
    tab = lineup.tab(group)
    unfitted = {"best": BestFit(), "band": None}
    curves = [c if fitted else c.model_copy(update=unfitted) for c in group.ranked]
    drawn = [
        StyledCurve(c, lineup.label(c.agent), lineup.styles[c.agent], tab | {"agent": c.agent})
        for c in curves
    ]
    drawn += [StyledCurve(c, c.name, lineup.styles[c.agent]) for c in group.beside]
    return curve_charts(drawn, "Held-out score" if lineup.held_out(group) else "Score")


def curve_charts(
    curves: Sequence[StyledCurve], measure: str = "Held-out score"
) -> dict[str, Chart]:
    """By file name, those for which there is something to draw."""
    charts = {}
    if scored := [curve for curve in curves if curve.fit.points]:
        charts["curves"] = _learning(scored, measure)
    if fitted := [curve for curve in curves if curve.fit.best.p_sat is not None]:
        charts["p-sat"] = _bars(fitted)
        charts["endpoint"] = _endpoints(fitted)
    return charts


def _learning(curves: Sequence[StyledCurve], measure: str) -> Chart:
    ends = [curve.fit.learning_cost or 0 for curve in curves]
    x = amount_axis("Learning cost", ends, "$")
    marks = [mark for curve in curves for mark in _fit(curve, x)]
    marks += [_points(curve, x) for curve in curves]
    ideals = [mark for curve in curves for mark in _ideal(curve, x)]
    marks += ideals
    points = [point for curve in curves for point in curve.fit.points]
    scores = [point.score for point in points] + [y for mark in ideals for y in mark.y]
    caption = [text for kind, text in MEANINGS.items() if any(m.kind == kind for m in marks)]
    if any(c.fit.band for c in curves) and any(p.counted_games > p.games for p in points):
        caption.append("The fit also counts training games that were new to the agent.")
    caption += [f"{c.label}: {ideal.sentence}." for c in curves if (ideal := c.ideal)]
    return Chart(
        f"{measure} against learning cost",
        x,
        score_axis(measure, scores),
        sorted(
            marks, key=lambda mark: ["band", "line", "hollow", "points", "ring"].index(mark.kind)
        ),
        _legend(curves),
        " ".join(caption),
    )


def _points(curve: StyledCurve, x: Axis) -> Mark:
    points, place = curve.fit.points, curve.place
    return Mark(
        "points",
        curve.style,
        x.places(point.cost for point in points),
        [point.score for point in points],
        tips=[
            f"{curve.label}, checkpoint {p.checkpoint}\n"
            f"{score(p.score)} in {p.games:,.0f} games, after {dollars(p.cost)}"
            for p in points
        ],
        links=[link(place, point.checkpoint) for point in points] if place else [],
    )


def _ideal(curve: StyledCurve, x: Axis) -> list[Mark]:
    costs = {point.checkpoint: point.cost for point in curve.fit.points}
    points = [p for p in curve.ideal.points if p.checkpoint in costs] if curve.ideal else []
    places = x.places(costs[p.checkpoint] for p in points)
    tips = [
        f"{curve.label}, checkpoint {p.checkpoint}\nthe ideal: {score(p.ideal)}" for p in points
    ]
    mark = Mark("hollow", curve.style, places, [p.ideal for p in points], tips=tips)
    return [mark] if points else []


def _fit(curve: StyledCurve, x: Axis) -> list[Mark]:
    if not (band := curve.fit.band):
        return []
    places = x.places(band.cost)
    marks = [
        Mark("band", curve.style, places, band.score, band.low, band.high),
        Mark("line", curve.style, places, band.score),
    ]
    if cost := curve.fit.best.saturation_cost:
        height = float(np.interp(cost.value, band.cost, band.score))
        tip = f"{curve.label} saturates at {dollars(cost.value)}\n{span(cost.interval, dollars)}"
        marks.append(Mark("ring", curve.style, [x.place(cost.value)], [height], tips=[tip]))
    return marks


def _p_sat_axis(curves: Sequence[StyledCurve]) -> Axis:
    rising = [curve.fit for curve in curves if curve.fit.best.p_sat]
    values = [fit.best.p_sat or 0 for fit in rising] + [fit.paper.p_sat or 0 for fit in rising]
    # A flat agent's interval may be vast, and sets the scale only where nothing rises.
    bounded = rising or [curve.fit for curve in curves]
    highs = [fit.best.interval.high for fit in bounded if fit.best.interval]
    others = [curve.fit.paper.p_sat or 0 for curve in curves]
    return amount_axis(P_SAT, values + highs + others, spread=P_SAT_SPREAD)


def _bars(curves: Sequence[StyledCurve]) -> Chart:
    x, marks = _p_sat_axis(curves), []
    for row, curve in enumerate(curves):
        best, paper = curve.fit.best, curve.fit.paper
        low, high = x.places(best.interval or (0, 0))
        tip = (
            f"{curve.label}: {headline.p_sat(best)} ({headline.p_sat_range(best)})\n"
            f"The paper's estimate: {headline.p_sat(paper)}"
        )
        place = [x.place(best.p_sat or 0)]
        marks.append(Mark("bars", curve.style, place, [row], [low], [high], [0], [tip]))
        marks.append(Mark("hollow", Style(shape=3), [x.place(paper.p_sat or 0)], [row]))
    return Chart(
        "Plasticity",
        x,
        Axis(),
        marks,
        caption="Whiskers are 90% intervals. A diamond is the paper's estimate.",
        rows=[curve.label for curve in curves],
    )


def _endpoints(curves: Sequence[StyledCurve]) -> Chart:
    x = amount_axis(P_SAT, (curve.fit.best.p_sat or 0 for curve in curves), spread=P_SAT_SPREAD)
    ended = [curve for curve in curves if curve.fit.end is not None]
    marks = [
        Mark(
            "points",
            c.style,
            [x.place(c.fit.best.p_sat or 0)],
            [c.fit.end or 0],
            tips=[f"{c.label}\nends at {score(c.fit.end)}, P_sat {headline.p_sat(c.fit.best)}"],
        )
        for c in ended
    ]
    return Chart(
        "Endpoint against efficiency",
        x,
        score_axis("Final score", (mark.y[0] for mark in marks)),
        marks,
        _legend(ended),
        "Higher ends better; further right learns for less.",
    )


def _legend(curves: Sequence[StyledCurve]) -> dict[str, Style]:
    return {curve.label: curve.style for curve in curves}
