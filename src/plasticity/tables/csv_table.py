"""Finding the header of a delimited file, and reading the rows below it."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from plasticity.errors import InputError
from plasticity.tables import tsv
from plasticity.tables.files import MAX_CELL_CHARACTERS, read_lines, refuse_if_huge
from plasticity.tables.tsv import quoted

DELIMITERS = ",;\t|"
MAX_TITLE_ROWS = 50
MAX_HEADER_CHARACTERS = 5_000_000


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


def all_records(path: Path, delimiter: str, first: int) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    lines = islice(read_lines(path), first - 1, None)
    line = first
    try:
        for cells in tsv.records(list(lines)) if delimiter == "\t" else quoted(lines, delimiter):
            if "".join(cells).strip():
                yield line, cells
            line += 1
    except tsv.AmbiguousQuotesError as error:
        raise InputError(f"{path}, row {line}: {error}") from None
    except csv.Error as error:
        problem = f"{error}; check that each quote is closed, and that one inside a cell is doubled"
        if "field limit" in str(error):
            problem = f"a cell is past the limit of {MAX_CELL_CHARACTERS:,} characters"
        raise InputError(f"{path}, row {line}: {problem}") from None
