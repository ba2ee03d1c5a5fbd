"""The race and the verdict of `improve`, as tables."""

from plasticity.improving import note
from plasticity.improving.records import Change, Improvement
from plasticity.report.groups import Place, link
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


def changes(found: Improvement, test: Place) -> Table:
    def row(change: Change) -> Row:
        added = Cell(f"{change.added:,}", link=link(test, 1, file=change.path))
        return Row(
            change.path, {"Lines added": added, "Lines removed": Cell(f"{change.removed:,}")}
        )

    return Table("What the candidate changes", list(map(row, found.changes)))
