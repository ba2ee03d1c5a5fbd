"""Numbers, tables and curves for a terminal."""

from collections.abc import Iterable, Sequence

import numpy as np
from rich import box
from rich.cells import cell_len
from rich.console import JustifyMethod
from rich.table import Table
from rich.text import Text

from plasticity.analysis.numbers import Write, score
from plasticity.analysis.results.fits import FitResult
from plasticity.cli.output import console, plain

HEIGHT = 11
WIDTH = 64
COLOURS = ("cyan", "yellow", "magenta", "green", "blue", "red", "default", "bright_black")
MARKS = "ox+*#@%&"
LONGEST_WORD = 24
"""A narrow terminal breaks no shorter name or number."""


def say(text: str, style: str | None = None) -> None:
    console.print(Text(plain(text)), style=style)


def say_unbroken(text: str) -> None:
    """For a path or a command, which may be pasted."""
    console.print(Text(plain(text)), soft_wrap=True)


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Columns with nothing in them are left out."""
    cells = list(rows)
    shown = [n for n in range(len(headings)) if any(row[n] != "-" for row in cells)]
    if len(shown) < 2:
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for n in shown:
        words = " ".join([headings[n], *(row[n] for row in cells)]).split()
        least = min(LONGEST_WORD, max(map(cell_len, words), default=0))
        justify: JustifyMethod = "right" if n else "left"
        table.add_column(Text(headings[n]), justify=justify, overflow="fold", min_width=least)
    for row in cells:
        table.add_row(*(Text(plain(row[n])) for n in shown))
    say(f"\n{title}", "bold")
    console.print(table, crop=False)


def print_chart(title: str, curves: Sequence[FitResult], cost: Write) -> None:
    """Scores as marks and fits as dots, eight curves to a chart."""
    drawn = [curve for curve in curves if curve.learning_cost]
    for first in range(0, len(drawn), len(MARKS)):
        say(f"\n{title}", "bold")
        _draw(drawn[first : first + len(MARKS)], cost)


def _draw(curves: Sequence[FitResult], cost: Write) -> None:
    width = max(20, min(WIDTH, console.width - 10))
    right = max(curve.learning_cost or 0 for curve in curves)
    scores = [point.score for curve in curves for point in curve.points]
    low, high = min(0, *scores), max(100, *scores)
    grid = [[(" ", "")] * width for _ in range(HEIGHT)]

    def put(x: float, y: float, mark: str, colour: str) -> None:
        row = round((high - min(high, max(low, y))) / (high - low) * (HEIGHT - 1))
        grid[row][round(x / right * (width - 1))] = (mark, colour)

    for curve, colour in zip(curves, COLOURS, strict=False):
        if band := curve.band:
            for x in np.linspace(0, band.cost[-1], width):
                put(x, float(np.interp(x, band.cost, band.score)), ".", colour)
    legend = []
    for curve, mark, colour in zip(curves, MARKS, COLOURS, strict=False):
        legend.append(Text(f"{mark} {plain(curve.name)}", colour))
        for point in curve.points:
            put(point.cost, point.score, mark, colour)
    for row, cells in enumerate(grid):
        label = "" if row % 5 else score(high - (high - low) * row / (HEIGHT - 1))
        line = Text.assemble(f"{label:>5} |", *cells)
        line.rstrip()
        console.print(line)
    say(f"{'':>5} +{'-' * width}\n{'':>7}0{cost(right):>{width - 1}}")
    for entry in [*legend, *[Text(". fitted curve")] * any(curve.band for curve in curves)]:
        console.print(Text.assemble(" " * 7, entry))
