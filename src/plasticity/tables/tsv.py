"""The quotes of a TSV file.

Spreadsheets put quotes around a cell that holds a tab or a line break. Most other programs never
quote, and in their files two stray quotes can look just like such a cell. The rest of the file
usually shows which kind it is.
"""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from _csv import Reader


class AmbiguousQuotesError(ValueError):
    """Some lines are as good a row with a quoted cell as they are rows with stray quotes."""


class _Record(NamedTuple):
    lines: list[str]
    cells: list[str]
    """As read with the quotes taken for quoting, where they can be."""


def quoted(lines: Iterable[str], delimiter: str) -> "Reader":
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def records(lines: list[str]) -> Iterator[list[str]]:
    """The cells of each line, or of each run of lines that a quoted cell joins."""
    file = _File(lines)
    for record in file.records():
        if file.could_be_rows(record) and file.is_rows(record):
            yield from map(_split, record.lines)
        else:
            yield record.cells


def _split(line: str) -> list[str]:
    cells, limit = line.rstrip("\r\n").split("\t"), csv.field_size_limit()
    if len(line) > limit and max(map(len, cells)) > limit:
        raise csv.Error("field limit")
    return cells


def _line_end(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


class _File:
    def __init__(self, lines: list[str]) -> None:
        """The first line is the header."""
        self.lines = lines
        self.width = len(_split(lines[0]))

    def records(self) -> Iterator[_Record]:
        at, lines = 0, self.lines
        while at < len(lines):
            record = None
            if '"' in lines[at]:
                reader = quoted(map(lines.__getitem__, range(at, len(lines))), "\t")
                with suppress(csv.Error):
                    cells = next(reader)
                    record = _Record(lines[at : at + reader.line_num], cells)
            yield (record := record or _Record([lines[at]], _split(lines[at])))
            at += len(record.lines)

    def could_be_rows(self, record: _Record) -> bool:
        """Whether its quotes enclose a tab, and its lines would fit the header without them."""
        if '"' not in record.lines[0] or "\t" not in "".join(record.cells):
            return False
        widths = [len(_split(line)) for line in record.lines if line.strip()]
        # Excel ends a row with CRLF, and a line within a cell with LF.
        ends = {_line_end(line) for line in [self.lines[0], *record.lines[:-1]]}
        return len(ends) == 1 and all(1 < width <= self.width for width in widths)

    def is_rows(self, record: _Record) -> bool:
        """For a record that could be either."""
        if self._has_bare_quotes or len(record.cells) > self.width:
            return True
        full = all(len(_split(line)) == self.width for line in record.lines if line.strip())
        if full and len(record.cells) < self.width:
            return True
        if self._has_quoted_cells or any('"' in cell for cell in record.cells):
            return False
        if len(record.lines) > 2 and not self._values.isdisjoint(_enclosed(record)):
            return True
        if not full and all(len(each.cells) == self.width for each in self._plain):
            return False
        raise AmbiguousQuotesError(
            "its quotes enclose a tab, and may be one cell or the text of several rows. If it is "
            "one cell, save the file as CSV. If not, put the cell that starts with a quote in "
            "quotes, and double its own"
        )

    @cached_property
    def _plain(self) -> list[_Record]:
        """The records that can be read in one way only."""
        return [r for r in self.records() if any(r.cells) and not self.could_be_rows(r)]

    @cached_property
    def _has_bare_quotes(self) -> bool:
        """A program that quotes would have put such a cell in quotes."""
        return any(
            '"' in cell and cell in _split(line)
            for lines, cells in self._plain
            if len(lines) == 1 and '"' in (line := lines[0])
            for cell in cells
        )

    @cached_property
    def _has_quoted_cells(self) -> bool:
        """Whether some cell has a doubled quote, a tab or a line break within its quotes."""
        return any(
            len(lines) > 1 or not {'"', "\t"}.isdisjoint("".join(cells))
            for lines, cells in self._plain
            if '"' in lines[0]
        )

    @cached_property
    def _values(self) -> set[tuple[int, str]]:
        """Each column's number, with each value that it has."""
        return set(chain.from_iterable(enumerate(record.cells) for record in self.records()))


def _enclosed(record: _Record) -> list[tuple[int, str]]:
    """The cells of the first and last lines that lie wholly within the quotes, with their columns.

    If the lines are rows, these hold what other rows hold there, such as a label.
    """
    column = next(n for n, cell in enumerate(record.cells) if "\t" in cell)
    first, last = (list(enumerate(_split(record.lines[n]))) for n in (0, -1))
    return [(n, cell) for n, cell in first[column + 1 :] + last[:column] if cell]
