"""Curves that were measured anywhere, from a CSV file."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from unicodedata import normalize

from plasticity import metrics
from plasticity.analysis.results.fits import FitOptions, FitResult, add_fit, band_of, describe_curve
from plasticity.errors import InputError
from plasticity.metrics.fitting import FEWEST_CHECKPOINTS
from plasticity.store.records import Record
from plasticity.tables import CsvRow, CsvTable, Numbers, read_table

MAX_ROWS = 500_000
MAX_POINTS = 1000
MAX_NUMBER = 1e12
UNITS = {"checkpoint": "", "cost": "$", "score": "%", "games": ""}


class Fits(Record):
    curves: list[FitResult]


@dataclass(frozen=True)
class FileCurve:
    name: str
    file: str
    curve: metrics.Curve
    checkpoints: list[int]
    """A file may skip some."""


@dataclass(frozen=True)
class _Point:
    line: int
    checkpoint: int
    cost: float
    score: float
    games: float
    percent_sign: bool


def fit_file(
    path: str | Path,
    *,
    draws: int = 1000,
    threshold: float = 0.9,
    spend: float | None = None,
    bounded: bool = True,
    bands: bool = True,
) -> Fits:
    """Fit each curve of a file with the columns name, checkpoint, cost, score and games.

    Unless `bounded`, scores are points with no ceiling. Only charts need `bands`.
    """
    options = FitOptions(draws, threshold, spend)
    curves = read_curves(path, bounded)
    return Fits(curves=fit_curves(curves, options, bands))


def read_curves(path: str | Path, bounded: bool = True) -> list[FileCurve]:
    return [
        FileCurve(name, Path(path).name, _curve(points, bounded), [p.checkpoint for p in points])
        for name, points in _read(path, bounded).items()
    ]


def fit_curves(curves: list[FileCurve], options: FitOptions, bands: bool = True) -> list[FitResult]:
    fits = metrics.fit_many([each.curve for each in curves], options.draws, options.threshold)
    results = []
    for given, fit in zip(curves, fits, strict=True):
        result = FitResult(name=given.name, band=band_of(fit) if bands else None)
        describe_curve(result, fit.curve, options)
        add_fit(result, fit)
        for shown, checkpoint in zip(result.points, given.checkpoints, strict=True):
            shown.checkpoint = checkpoint
        results.append(result)
    return results


def _curve(points: list[_Point], bounded: bool) -> metrics.Curve:
    cost, score, games = zip(*((p.cost, p.score, p.games) for p in points), strict=True)
    return metrics.Curve(cost, score, games, bounded=bounded)


def _read(path: str | Path, bounded: bool) -> dict[str, list[_Point]]:
    table = read_table(path, ["name", *UNITS])
    rows = list(islice(table.rows(), MAX_ROWS + 1))
    if not 0 < len(rows) <= MAX_ROWS:
        raise InputError(f"{path}: there must be 1 to {MAX_ROWS:,} rows below the header")
    numbers = Numbers(table, rows, UNITS)
    by_name = defaultdict(list)
    for row in rows:
        if not (name := " ".join(normalize("NFC", row.cells["name"]).split())):
            raise table.error(row.line, "name: the cell is empty; name the curve on every row")
        by_name[name].append(_point(table, numbers, row, bounded))
    if bounded:
        _refuse_fractions(table, by_name)
    for name, points in by_name.items():
        points.sort(key=lambda point: point.checkpoint)
        _check(table, name, points)
    return by_name


def _point(table: CsvTable, numbers: Numbers, row: CsvRow, bounded: bool) -> _Point:
    checkpoint, cost, score, games = (numbers.read(row, column) for column in UNITS)
    rules = {
        "checkpoint": (checkpoint.is_integer() and checkpoint >= 0, "a whole number, 0 or more"),
        "cost": (0 <= cost < MAX_NUMBER, f"between 0 and {MAX_NUMBER:g}"),
        "score": (
            0 <= score <= 100 if bounded else abs(score) < MAX_NUMBER,
            "between 0 and 100; for points with no ceiling, use --unbounded",
        ),
        "games": (games.is_integer() and 1 <= games < MAX_NUMBER, "a whole number, 1 or more"),
    }
    for column, (holds, wanted) in rules.items():
        if not holds:
            raise table.error(row.line, f"{column}: {row.cells[column].strip()} is not {wanted}")
    return _Point(row.line, int(checkpoint), cost, score, games, "%" in row.cells["score"])


def _refuse_fractions(table: CsvTable, by_name: dict[str, list[_Point]]) -> None:
    """A score of 1 or less is a percent only among higher ones, and if the games allow it."""
    percents = any(point.score > 1 for points in by_name.values() for point in points)
    for points in by_name.values():
        plain = [point for point in points if not point.percent_sign]
        if all(point.score <= 1 for point in plain):
            for point in plain:
                one_draw = 49 / point.games
                if point.score and (point.score < one_draw or not percents):
                    raise table.error(
                        point.line,
                        f"score: {point.score:g} looks like a fraction; write percents from 0 to "
                        "100, or add a % sign if it is one",
                    )


def _check(table: CsvTable, name: str, points: list[_Point]) -> None:
    def refuse(point: _Point, problem: str) -> InputError:
        return table.error(point.line, f"{name!r} {problem}")

    first, last = points[0], points[-1]
    if first.checkpoint:
        raise refuse(first, "has no checkpoint 0, from which every gain is measured")
    for earlier, point in pairwise(points):
        if point.checkpoint == earlier.checkpoint:
            raise refuse(point, f"has checkpoint {point.checkpoint} twice; see row {earlier.line}")
        if point.cost < earlier.cost:
            fall = f"{earlier.cost:g} to {point.cost:g}"
            raise refuse(point, f"has a cost that falls from {fall}; it must be a running total")
    if first.cost:
        raise refuse(first, "must have cost 0 at checkpoint 0, before any learning")
    if len(points) < FEWEST_CHECKPOINTS:
        raise refuse(last, f"has too few points: a fit needs {FEWEST_CHECKPOINTS} checkpoints")
    if len(points) > MAX_POINTS:
        raise refuse(last, f"has more than the limit of {MAX_POINTS:,} checkpoints")
    if not last.cost:
        raise refuse(last, "has cost 0 throughout, so there is no gain per dollar")
