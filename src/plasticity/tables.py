"""CSV as people and spreadsheets save it."""

import csv
import math
import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from plasticity.errors import InputError

if TYPE_CHECKING:
    from _csv import Reader

DELIMITERS = ",;\t|"
MAX_TITLE_ROWS = 50
MAX_CELL_CHARACTERS = 10_000_000
MAX_HEADER_CHARACTERS = 5_000_000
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
    headings: list[str]

    @cached_property
    def columns(self) -> list[str]:
        """By `column_key`, in the file's order. A column with no heading is blank."""
        return [column_key(heading) for heading in self.headings]

    def refuse_repeated_columns(self) -> None:
        for name, count in Counter(filter(None, self.columns)).items():
            if count > 1:
                raise self.error(self.header_line, f"two columns are named {name!r}")

    def error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, row {line}: {problem}")

    def rows(self) -> Iterator[CsvRow]:
        """All rows below the header, but for empty ones and repeats of the header."""
        for line, cells in self.records():
            yield CsvRow(line, dict(zip(self.columns, cells, strict=False)))

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """The same rows, as cells in the order of `columns`, which is quicker."""
        width = max(n for n, column in enumerate(self.columns) if column) + 1
        records = all_records(self.path, self.delimiter, self.header_line)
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
    table = find_header(Path(path), required)
    if not table:
        raise InputError(f"{path}: the file is empty; it needs the columns {', '.join(required)}")
    if missing := [name for name in map(column_key, required) if name not in table.columns]:
        found = ", ".join(filter(None, table.columns))
        raise table.error(
            table.header_line,
            f"the header has no column {', '.join(missing)}; it has {found:.200}{hint}",
        )
    table.refuse_repeated_columns()
    return table


def find_header(path: Path, names: Sequence[str], enough: int | None = None) -> CsvTable | None:
    """The row, and the delimiter, that give the most of these names. None in an empty file."""
    refuse_if_huge(path)
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    with closing(read_lines(path)) as lines:
        top = list(islice(lines, MAX_TITLE_ROWS + 1))
    # Each line is parsed alone, so that a quote in a title cannot swallow the header.
    candidates = (
        CsvTable(path, delimiter, number, cells)
        for number, line in enumerate(top, 1)
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True)
        for cells in csv.reader(
            [line[:MAX_HEADER_CHARACTERS]], delimiter=delimiter, skipinitialspace=True
        )
    )
    table = likeliest_header(candidates, names, enough or len(names))
    if table and len(top[table.header_line - 1]) > MAX_HEADER_CHARACTERS:
        limit = f"{MAX_HEADER_CHARACTERS:,} characters"
        raise table.error(table.header_line, f"the header is past the limit of {limit}")
    return table


def likeliest_header(
    candidates: Iterable[CsvTable], names: Sequence[str], enough: int
) -> CsvTable | None:
    """The first that has enough of the names, or else the first with the most."""
    wanted, best, most = set(map(column_key, names)), None, (0, 0)
    for table in candidates:
        # With no name to go by, a title is told from the header by having one cell.
        likeness = len(wanted.intersection(table.columns)), min(2, sum(map(bool, table.columns)))
        if likeness > most:
            best, most = table, likeness
        if most >= (enough, 2):
            break
    return best


def refuse_if_huge(path: Path) -> None:
    """Before any parsing, so that the answer comes at once."""
    with reading(path), path.open("rb") as file:
        refuse_past(path, path.stat().st_size, MAX_BYTES, "bytes")
        lines = 0
        while block := file.read(1 << 20):
            lines += block.count(b"\n") or block.count(b"\r")
            refuse_past(path, lines, MAX_LINES, "lines")


def refuse_past(path: Path | str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise InputError(f"{path} is past the limit of {limit:,} {unit}; give a sample")


def read_lines(path: Path) -> Generator[str, None, None]:
    with reading(path), path.open(encoding="utf-8-sig", newline="") as file:
        yield from file


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        advice = 'save it as UTF-8, which in a spreadsheet is "CSV UTF-8"'
        raise InputError(f"{path}: not UTF-8 text; {advice}") from None


def all_records(path: Path, delimiter: str, first: int) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    lines = islice(read_lines(path), first - 1, None)
    reader = _tab_records(list(lines)) if delimiter == "\t" else _quoted_records(lines, delimiter)
    line = first
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line += 1
    except csv.Error as error:
        problem = f"{error}; check that each quote is closed, and that one inside a cell is doubled"
        if "field limit" in str(error):
            problem = f"a cell is past the limit of {MAX_CELL_CHARACTERS:,} characters"
        raise InputError(f"{path}, row {line}: {problem}") from None


def _quoted_records(lines: Iterable[str], delimiter: str) -> "Reader":
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _tab_records(lines: list[str]) -> Iterator[list[str]]:
    """Spreadsheets quote the cells of a TSV, and most programs do not: there, a quote is text."""
    at, most_tabs = 0, lines[0].count("\t")
    while at < len(lines):
        cells, span = lines[at].rstrip("\r\n").split("\t"), 1
        if '"' in lines[at]:
            reader = _quoted_records(map(lines.__getitem__, range(at, len(lines))), "\t")
            with suppress(csv.Error):
                quoted = next(reader)
                spanned = filter(str.strip, lines[at : at + reader.line_num])
                swallows_rows = "\t" in "".join(quoted) and all(
                    0 < line.strip().count("\t") <= most_tabs for line in spanned
                )
                if not swallows_rows:
                    cells, span = quoted, reader.line_num
        if len(lines[at]) > MAX_CELL_CHARACTERS and max(map(len, cells)) > MAX_CELL_CHARACTERS:
            raise csv.Error("field limit")
        yield cells
        at += span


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
