"""A chart as plain data. The page draws it with Bokeh, and `figures` with Matplotlib."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

LIGHT = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#6b5a1e")
DARK = ("#4c89cf", "#f07830", "#0bb97d", "#e096c2", "#f3cc36", "#93e1ff", "#a698ff", "#b9d1a3")
"""Okabe and Ito's colours and two more, moved apart for the dark page so that they stay distinct
to colour-blind readers. Shapes and labels repeat whatever colour tells. Check a new colour in both
themes with Chromium's emulation of deuteranopia, protanopia and tritanopia."""
SHAPES = "●■▲◆▼✚✖★"
GREY = -1
WIDE_SPREAD = 8
"""From this ratio of the largest value to the smallest, an axis is logarithmic."""

Kind = Literal["points", "hollow", "ring", "line", "dashes", "band", "bars", "columns"]


@dataclass(frozen=True)
class Style:
    colour: int = GREY
    shape: int = 0

    @staticmethod
    def nth(n: int) -> "Style":
        """When the colours come round again, they do so with other shapes."""
        laps, colour = divmod(n, len(LIGHT))
        return Style(colour, (colour + laps) % len(SHAPES))

    @property
    def glyph(self) -> str:
        return SHAPES[self.shape]


@dataclass(frozen=True)
class Axis:
    title: str = ""
    limits: tuple[float, float] | None = None
    ticks: dict[str, float] = field(default_factory=dict)
    """Positions by label. Empty to leave them to the plotting library."""
    knee: float = 0
    """Above this the axis is logarithmic, and below it there is room for 0. 0 for linear."""

    def place(self, value: float) -> float:
        return math.asinh(value / self.knee) if self.knee else value

    def places(self, values: Iterable[float]) -> list[float]:
        return [self.place(value) for value in values]


@dataclass(frozen=True)
class Mark:
    """`low` and `high` bound a band's y, or a bar's x. Bars start at `base`."""

    kind: Kind
    style: Style
    x: list[float]
    y: list[float]
    low: list[float] = field(default_factory=list)
    high: list[float] = field(default_factory=list)
    base: list[float] = field(default_factory=list)
    tips: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    marks: list[Mark]
    legend: dict[str, Style] = field(default_factory=dict)
    caption: str = ""
    rows: list[str] = field(default_factory=list)
    """For bars: the label of each whole y, from the top."""


def score_axis(title: str, scores: Iterable[float]) -> Axis:
    low, high = min(0, *(values := [0, *scores])), max(100, *values)
    margin = (high - low) * 0.04
    ticks = {str(n): float(n) for n in range(0, 101, 25)} if high - low == 100 else {}
    return Axis(title, (low - margin, high + margin), ticks)


def checkpoint_axis(last: int) -> Axis:
    step = next((n for n in (1, 2, 5, 10, 20, 50, 100, 200) if last <= 6 * n), last)
    ticks = {str(t): float(t) for t in range(0, last + 1, step)}
    return Axis("Checkpoint", (-0.6, last + 0.6), ticks)


def amount_axis(
    title: str, values: Iterable[float], unit: str = "", spread: float = WIDE_SPREAD
) -> Axis:
    """From 0, and logarithmic where a straight axis would crush the smallest value."""
    positive = [value for value in values if value > 0] or [1]
    least, most = min(positive), max(positive)
    if most < spread * least:
        knee, size = 0.0, 10.0 ** math.floor(math.log10(most / 5))
        step = next(n * size for n in (1, 2, 5, 10) if most <= 5.5 * n * size)
        ticks = [n * step for n in range(1, int(most * 1.04 / step) + 1)]
    else:
        first = math.floor(math.log10(least))
        powers = [10.0**n for n in range(first, math.floor(math.log10(most)) + 1)]
        knee, title = powers[0], f"{title}, log scale"
        ticks = powers[:: math.ceil(len(powers) / 5)]
        if len(powers) < 3:
            ticks = sorted(powers + [3 * power for power in powers if 3 * power <= most])
    scale = Axis(knee=knee)
    labels = {f"{unit}{_short(tick)}": scale.place(tick) for tick in [0, *ticks]}
    end = scale.place(most)
    return Axis(title, (-0.025 * end, 1.05 * end), labels, knee)


def _short(value: float) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if value >= 10 * size or (value >= size > 1e3):
            return f"{value / size:,g}{suffix}"
    text = f"{value:,.9f}".rstrip("0").rstrip(".")
    return f"{value:,.2f}" if text[-2:-1] == "." else text
