"""CSV as people and spreadsheets save it."""

import csv
import math
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from plasticity.errors import InputError

DELIMITERS = ",;\t|"
MAX_TITLE_ROWS = 50
MAX_CELL_CHARACTERS = 10_000_000
MAX_BYTES = 1_000_000_000
MAX_LINES = 5_000_000


class CsvRow(NamedTuple):
    line: int
    """The row's number as a spreadsheet shows it: a cell with line breaks counts once."""
    cells: dict[str, str]
    """The text as it was saved, by `column_key`. Every named column is there."""


def column_key(heading: str) -> str:
    """A heading without its case, spacing and unit sign: "Cache Read ($)" is `cache_read`."""
    bare = re.sub(r"[(\[]\s*(\$|%|usd)\s*[)\]]", "", heading.casefold().replace("\ufeff", ""))
    return "_".join(re.split(r"[\s_-]+", bare.strip()))


@dataclass(frozen=True)
class CsvTable:
    """A file whose header has been found. Its rows are read as they are asked for."""

    path: Path
    delimiter: str
    header_line: int
    columns: list[str]
    """By `column_key`, in the file's order. A column with no heading is blank."""

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, row {line}: {problem}")

    def rows(self) -> Iterator[CsvRow]:
        """All rows below the header, but for empty ones and repeats of the header."""
        for line, cells in self.records():
            yield CsvRow(line, dict(zip(self.columns, cells, strict=False)))

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """The same rows, as cells in the order of `columns`, which is quicker."""
        width = max(n for n, column in enumerate(self.columns) if column) + 1
        records = _records(self.path, self.delimiter, self.header_line)
        _, header = next(records)
        for line, cells in records:
            if len(cells) < width:
                cells += [""] * (width - len(cells))
            elif len(cells) > width and "".join(cells[width:]).strip():
                raise self.error(
                    line,
                    f"it has more cells than the header's {width}; "
                    f"put quotes around a value that holds {self.delimiter!r}",
                )
            if cells != header:
                yield line, cells


def read_table(path: str | Path, required: Sequence[str], hint: str = "") -> CsvTable:
    """Find the header, which is the first row that names all the required columns."""
    refuse_if_huge(path := Path(path))
    wanted = [column_key(name) for name in required]
    candidates = [table for delimiter in DELIMITERS for table in _headers(path, delimiter)]
    if not candidates:
        raise InputError(f"{path}: the file is empty; it needs the columns {', '.join(required)}")

    def likeness(table: CsvTable) -> tuple[int, int, int]:
        named = len({*wanted} & {*table.columns})
        # With no name to go by, a title is told from the header by having one cell.
        return named, min(2, sum(map(bool, table.columns))), -table.header_line

    table = max(candidates, key=likeness)
    if missing := [name for name in wanted if name not in table.columns]:
        found = ", ".join(filter(None, table.columns))
        raise table.error(
            table.header_line,
            f"the header has no column {', '.join(missing)}; it has {found:.200}{hint}",
        )
    for name in table.columns:
        if name and table.columns.count(name) > 1:
            raise table.error(table.header_line, f"two columns are named {name!r}")
    return table


def _headers(path: Path, delimiter: str) -> list[CsvTable]:
    # Each line is parsed alone, so that a quote in a title cannot swallow the header.
    with closing(read_lines(path)) as lines:
        top = list(islice(lines, MAX_TITLE_ROWS + 1))
    return [
        CsvTable(path, delimiter, number, [column_key(cell) for cell in cells])
        for number, line in enumerate(top, 1)
        for cells in csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True)
        if "".join(cells).strip()
    ]


def refuse_if_huge(path: Path) -> None:
    """Before any parsing, so that the answer comes at once."""
    with _reading(path), path.open("rb") as file:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is past the limit of {MAX_BYTES:,} bytes; give a sample")
        lines = 0
        while block := file.read(1 << 20):
            if (lines := lines + (block.count(b"\n") or block.count(b"\r"))) > MAX_LINES:
                raise InputError(f"{path} is past the limit of {MAX_LINES:,} lines; give a sample")


def read_lines(path: Path) -> Generator[str, None, None]:
    with _reading(path), path.open(encoding="utf-8-sig", newline="") as file:
        yield from file


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        advice = 'save it as UTF-8, which in a spreadsheet is "CSV UTF-8"'
        raise InputError(f"{path}: not UTF-8 text; {advice}") from None


def _records(path: Path, delimiter: str, first: int) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    lines = islice(read_lines(path), first - 1, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = first
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line += 1
    except csv.Error as error:
        raise InputError(
            f"{path}, row {line}: {error}; check that each quote is closed, "
            "and that one inside a cell is doubled"
        ) from None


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
