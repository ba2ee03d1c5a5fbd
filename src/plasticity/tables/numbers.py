"""Numbers as people and spreadsheets write them: 1,234.50, 1.234,5 or $ 2."""

import math
import re
from collections.abc import Iterable

from plasticity.tables.csv_table import CsvRow, CsvTable

_PLAIN = re.compile(r"\d{1,15}(\.(\d{1,2}|\d{4,}))?")
"""Most cells, which need no closer look."""
_SIGNS = str.maketrans("\u2212\uff0d\uff0e\uff0c\uff04\uff05", "--.,$%")
"""The true minus sign, and full-width forms."""
_NUMBER = {
    ".": r"[+-]?(\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})?(\.\d*)?(e[+-]?\d+)?",
    ",": r"[+-]?(\d+|[1-9]\d{0,2}(\.\d{3})+)?(,\d*)?(e[+-]?\d+)?",
}


def _readings(text: str, unit: str) -> dict[str, float]:
    """What a cell means with each decimal mark that fits it."""
    if _PLAIN.fullmatch(text):
        return {".": float(text)} if "." in text else dict.fromkeys(".,", float(text))
    bare = text.casefold().translate(_SIGNS)
    if unit:
        bare = re.sub(r"us\$|usd|\$" if unit == "$" else re.escape(unit), "", bare, count=1)
    if unit == "$" and bare.strip() == "-" and text.strip() != "-":
        bare = "0"  # a spreadsheet's Accounting format
    bare = re.sub(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))|(?<=-)\s+", "", bare.strip())
    values = {
        mark: float(bare.replace("," if mark == "." else ".", "").replace(",", "."))
        for mark, pattern in _NUMBER.items()
        if re.fullmatch(pattern, bare) and re.match(r"[+-]?[.,]?\d", bare)
    }
    return {mark: value for mark, value in values.items() if math.isfinite(value)}


class Numbers:
    """Reads a table's numbers. Whether 1,234 is a thousand follows from its other cells."""

    def __init__(self, table: CsvTable, rows: Iterable[CsvRow], units: dict[str, str]) -> None:
        """`units` names the numeric columns, each with the sign that it may bear: $, % or none."""
        self._table = table
        self._units = units
        self._marks: set[str] = set()
        for row in rows:
            for column, unit in units.items():
                if len(readings := _readings(row.cells.get(column, ""), unit)) == 1:
                    self._marks.update(readings)

    def read(self, row: CsvRow, column: str) -> float:
        text = row.cells[column].strip()
        readings = _readings(text, self._units[column])
        if not readings:
            problem = f"{text!r:.60} is not a number" if text else "the cell is empty"
            raise self._table.error(row.line, f"{column}: {problem}")
        if len(values := set(readings.values())) == 1:
            return values.pop()
        if len(self._marks) == 1:
            return readings[next(iter(self._marks))]
        if not self._marks and "." in text and self._table.delimiter != ";":
            return readings["."]
        raise self._table.error(
            row.line,
            f"{column}: {text!r} may be {min(values):g} or {max(values):g}; "
            "write it with no thousands separator, or with a fourth decimal",
        )
