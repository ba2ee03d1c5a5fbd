"""The race and the verdict of `improve`, as tables."""

from plasticity.improving import note
from plasticity.improving.records import Improvement
from plasticity.report.page.tables import Cell, Row, Table


def race(found: Improvement) -> Table:
    corner, *headings = note.RACE_HEADINGS
    rows = (note.race_row(entry) for entry in found.race)
    return Table(
        corner,
        [
            Row(name, dict(zip(headings, map(Cell, cells), strict=True)), name)
            for name, *cells in rows
        ],
    )


def changes(found: Improvement) -> Table:
    rows = [
        Row(c.path, {"Lines added": Cell(f"{c.added:,}"), "Lines removed": Cell(f"{c.removed:,}")})
        for c in found.changes
    ]
    return Table("What changed", rows)


def regressions(found: Improvement) -> Table:
    rows = [
        Row(case.input, {"Before": Cell(f"{case.before:g}"), "After": Cell(f"{case.after:g}")})
        for case in found.regressions
    ]
    return Table("Case", rows)
