"""The headline charts, which need only fitted curves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plasticity.analysis.numbers import score, span
from plasticity.analysis.results.curves import CurveResult
from plasticity.analysis.results.fits import BestFit, FitResult
from plasticity.analysis.results.ideal import Ideal
from plasticity.improving.records import Improvement
from plasticity.report import headline
from plasticity.report.charts.chart import (
    Axis,
    Chart,
    Mark,
    Style,
    amount_axis,
    checkpoint_axis,
    score_axis,
)
from plasticity.report.groups import Group, Lineup, Place, link
from plasticity.wording import counted, dollars

P_SAT = "P_sat (points per $1,000)"
P_SAT_SPREAD = 50
BACK_TO_FRONT = ("band", "line", "dashes", "hollow", "points", "ring")
MEANINGS = {
    "points": "A mark is a checkpoint.",
    "hollow": "Hollow marks are the ideal learner, which keeps all that its feedback revealed.",
    "band": "The solid line is the fitted curve, with its 90% band.",
}


@dataclass(frozen=True)
class StyledCurve:
    """A curve, and how it appears."""

    fit: FitResult
    label: str
    style: Style
    place: Place | None = None
    """Where its points lead."""
    candidate: int | None = None
    """The checkpoint that `improve` picked."""

    @property
    def ideal(self) -> Ideal | None:
        return self.fit.ideal if isinstance(self.fit, CurveResult) else None


def group_charts(
    lineup: Lineup, group: Group, verdict: Improvement | None = None
) -> dict[str, Chart]:
    """The games of a race chose its winner, so with a `verdict` no fit is drawn from them."""
    curves = []
    for curve in group.shown:
        place = None if curve.file else lineup.tab(group) | {"agent": curve.agent}
        label, style = lineup.label(curve.agent), lineup.styles[curve.agent]
        fit = curve.model_copy(update={"best": BestFit(), "band": None}) if verdict else curve
        won = verdict and verdict.games and verdict.agent == curve.agent
        candidate = verdict.checkpoint if verdict and won else None
        curves.append(StyledCurve(fit, label, style, place, candidate))
    return curve_charts(curves, "Held-out score" if lineup.held_out(group) else "Score")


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
    """Against learning cost, or by checkpoint where nothing has been spent."""
    points = [point for curve in curves for point in curve.fit.points]
    paid = any(point.cost for point in points)
    if paid:
        x = amount_axis("Learning cost", (curve.fit.learning_cost or 0 for curve in curves), "$")
    else:
        x = checkpoint_axis(max(point.checkpoint for point in points))
    marks = []
    for curve in curves:
        xs = {p.checkpoint: x.place(p.cost if paid else p.checkpoint) for p in curve.fit.points}
        marks += _fit(curve, x) + _scores(curve, xs) + _ideal(curve, xs)
    scores = [y for mark in marks if mark.kind in ("points", "hollow") for y in mark.y]
    caption = [text for kind, text in MEANINGS.items() if any(m.kind == kind for m in marks)]
    if any(mark.kind == "ring" for mark in marks):
        raced = any(curve.candidate is not None for curve in curves)
        caption.append(f"A ring is {'the candidate' if raced else 'where the score levels off'}.")
    if any(c.fit.band for c in curves) and any(p.counted_games > p.games for p in points):
        caption.append("The fit also counts training games that were new to the agent.")
    caption += [f"{c.label}: {ideal.sentence}." for c in curves if (ideal := c.ideal)]
    return Chart(
        f"{measure} {'against learning cost' if paid else 'by checkpoint'}",
        x,
        score_axis(measure, scores),
        sorted(marks, key=lambda mark: BACK_TO_FRONT.index(mark.kind)),
        _legend(curves),
        " ".join(caption),
    )


def _scores(curve: StyledCurve, xs: dict[int, float]) -> list[Mark]:
    """`xs` is each checkpoint's place on the axis. Without a fitted line, the points are joined."""
    points, place = curve.fit.points, curve.place
    x, y = list(xs.values()), [point.score for point in points]
    tips = [
        f"{curve.label}, checkpoint {p.checkpoint}\n"
        f"{score(p.score)} in {counted(round(p.games), 'game')}, after {dollars(p.cost)}"
        for p in points
    ]
    links = [link(place, point.checkpoint) for point in points] if place else []
    marks = [Mark("points", curve.style, x, y, tips=tips, links=links)]
    if not curve.fit.band:
        marks.append(Mark("dashes", curve.style, x, y))
    picked = (point for point in points if point.checkpoint == curve.candidate)
    return marks + [Mark("ring", curve.style, [xs[p.checkpoint]], [p.score]) for p in picked]


def _ideal(curve: StyledCurve, xs: dict[int, float]) -> list[Mark]:
    points = [p for p in curve.ideal.points if p.checkpoint in xs] if curve.ideal else []
    x, y = [xs[p.checkpoint] for p in points], [p.ideal for p in points]
    tips = [
        f"{curve.label}, checkpoint {p.checkpoint}\nthe ideal: {score(p.ideal)}" for p in points
    ]
    marks = [Mark("dashes", curve.style, x, y), Mark("hollow", curve.style, x, y, tips=tips)]
    return marks if points else []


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
        "An agent higher up ends with a better score. One further right learns for less money.",
    )


def _legend(curves: Sequence[StyledCurve]) -> dict[str, Style]:
    return {curve.label: curve.style for curve in curves}
