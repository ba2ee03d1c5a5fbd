"""Reading one file, of any format, into columns."""

import datetime
import json
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from plasticity.errors import InputError
from plasticity.study import nearest
from plasticity.tables import CsvTable, column_key, csv_table, files
from plasticity.tasks.pool import SPLIT_NAMES

MAX_ABSENT_KEYS = 20_000_000
WRAPPERS = ("examples", "data", "rows", "items", "records", "samples")


@dataclass
class Sheet:
    """A file's rows, column by column. A cell is text or, where the format has them, JSON."""

    table: CsvTable
    lines: Sequence[int]
    """Each row's number in the file."""
    columns: dict[str, Sequence[Any]]
    """By `column_key`."""
    split: str = ""
    """The split that its name or its data set's card gives it, or blank."""
    _fields: dict[str, Sequence[Any] | None] = field(default_factory=dict)

    def heading(self, key: str) -> str:
        """A column's name as the file spells it."""
        columns = self.table.columns
        return self.table.headings[columns.index(key)].strip() if key in columns else key

    def error(self, row: int, problem: str) -> InputError:
        return self.table.error(self.lines[row], problem)

    def find(self, name: str) -> Sequence[Any] | None:
        """A column, or with dots a field within one: `answers.text`."""
        if (cells := self.columns.get(column_key(name))) is not None or "." not in name:
            return cells
        if name not in self._fields:
            outer, _, key = name.rpartition(".")
            inner = [c.get(key) if isinstance(c, dict) else None for c in self.find(outer) or ()]
            self._fields[name] = inner if any(cell is not None for cell in inner) else None
        return self._fields[name]


@dataclass(frozen=True)
class Hints:
    names: Sequence[str]
    """Column names to look for, which tell the header from a title above it."""
    sheet: str | None = None


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip().replace("\r\n", "\n"))
    return "" if cell is None else json.dumps(cell, ensure_ascii=False, default=str)


def read_sheets(path: Path, hints: Hints) -> list[Sheet]:
    """One sheet or, from a JSON object of splits, one for each."""
    if not (reader := READERS.get(path.suffix.lower())):
        raise InputError(f"{path}: a data file must end in one of {', '.join(READERS)}")
    sheets = [sheet for sheet in reader(path, hints) if sheet.lines]
    if not sheets:
        raise InputError(f"{path}: the file has no rows of data")
    return sheets


def _from_rows(table: CsvTable, records: Iterable[tuple[int, Sequence[Any]]]) -> Sheet:
    table.refuse_repeated_columns()
    lines, rows = [*zip(*records, strict=True)] or [(), ()]
    columns = zip(table.columns, zip(*rows, strict=False), strict=False)
    return Sheet(table, lines, {key: cells for key, cells in columns if key})


def _delimited(path: Path, hints: Hints) -> list[Sheet]:
    if not (table := csv_table.find_header(path, hints.names, enough=2)):
        return []
    if len(table.headings) == 6 and table.headings[-1] in list("ABCD") and table.header_line == 1:
        # MMLU's own files have no header: a question, four choices and a letter.
        named = CsvTable(path, table.delimiter, 1, ["question", *"ABCD", "answer"])
        rows = list(csv_table.all_records(path, table.delimiter, 1))
        if all(len(cells) == 6 and cells[-1] in list("ABCD") for _, cells in rows):
            return [_from_rows(named, rows)]
    return [_from_rows(table, table.records())]


def _from_objects(path: Path, lines: Sequence[int], objects: Sequence[Any]) -> Sheet:
    table = CsvTable(path, "", 0, [])
    for line, record in zip(lines, objects, strict=True):
        if not isinstance(record, dict):
            raise table.error(line, "not a JSON object")
    names = dict.fromkeys(chain.from_iterable(objects))
    if len(names) * len(objects) > sum(map(len, objects)) + MAX_ABSENT_KEYS:
        raise InputError(f"{path}: its objects share too few keys to be rows of one table")
    columns: dict[str, Sequence[Any]] = {}
    for name in names:
        cells = [record.get(name) for record in objects]
        if (key := column_key(name)) in columns:  # spelled in two ways
            cells = [
                new if old is None else old for old, new in zip(columns[key], cells, strict=True)
            ]
        columns[key] = cells
    return Sheet(CsvTable(path, "", 0, list(names)), lines, columns)


def _json_lines(path: Path, hints: Hints) -> list[Sheet]:
    files.refuse_if_huge(path)
    lines, objects = [], []
    for line, text in enumerate(files.read_lines(path), 1):
        if text.isspace():
            continue
        try:
            if len(text) > files.MAX_CELL_CHARACTERS:
                raise ValueError(f"past the limit of {files.MAX_CELL_CHARACTERS:,} characters")
            objects.append(from_json(text))
        except ValueError as error:
            if not objects and text.lstrip().startswith("["):  # a whole document, misnamed
                return _json(path, hints)
            problem = f"not valid JSON ({str(error).partition(' at line')[0]})"
            raise InputError(f"{path}, row {line}: {problem}; write one object a line") from None
        lines.append(line)
    return [_from_objects(path, lines, objects)]


def _json(path: Path, hints: Hints) -> list[Sheet]:
    with files.reading(path):
        files.refuse_past(path, path.stat().st_size, files.MAX_BYTES, "bytes")
        text = path.read_text(encoding="utf-8-sig")
    try:
        document = from_json(text)
    except ValueError as error:
        if re.match(r"\s*\{.*\}[ \t]*\n\s*\{", text):  # pandas and `datasets` write lines as .json
            return _json_lines(path, hints)
        raise InputError(f"{path}: not valid JSON: {error}") from None
    lists = {"": document} if isinstance(document, list) else _wrapped(path, document, hints)
    sheets = [_from_objects(path, range(1, len(rows) + 1), rows) for rows in lists.values()]
    for sheet, name in zip(sheets, lists, strict=True):
        sheet.split = name if len(lists) > 1 else ""
    return sheets


def _wrapped(path: Path, document: Any, hints: Hints) -> dict[str, list[Any]]:
    members = document.items() if isinstance(document, dict) else ()
    lists = {k: v for k, v in members if isinstance(v, list) and v and isinstance(v[0], dict)}
    if not lists:
        raise InputError(f"{path}: it must be a list of objects, or an object that holds one")
    if not hints.sheet and all(name in SPLIT_NAMES for name in lists):
        return lists
    name = _pick(path, list(lists), [name for name in lists if name in WRAPPERS], hints)
    return {name: lists[name]}


def _pick(path: Path, names: list[str], likely: list[str], hints: Hints) -> str:
    """One of a file's several tables."""
    if hints.sheet and hints.sheet not in names:
        raise InputError(f"{path}: sheet: it has no {hints.sheet!r}; {nearest(hints.sheet, names)}")
    if not hints.sheet and len(likely or names) > 1:
        found = ", ".join(map(repr, likely or names))
        raise InputError(f"{path} holds several tables; set sheet to one of {found:.300}")
    return hints.sheet or (likely or names)[0]


def _workbook(path: Path, hints: Hints) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    with files.reading(path), suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        files.refuse_past(path, size, files.MAX_BYTES, "bytes, unpacked")
    try:
        with CalamineWorkbook.from_path(path) as book:
            grids = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for name in book.sheet_names
            }
    except (CalamineError, OSError) as error:
        raise InputError(f"{path}: not a spreadsheet that can be read: {error}") from None
    headers = {
        name: header for name, grid in grids.items() if (header := _header(path, grid, hints))
    }
    if not headers:
        return []
    known = set(map(column_key, hints.names))
    likely = [name for name, header in headers.items() if len(known & {*header.columns}) > 1]
    name = _pick(path, list(headers), likely, hints)
    table = headers[name]
    rows = ([*map(_displayed, row)] for row in grids[name][table.header_line :])
    records = enumerate(rows, table.header_line + 1)
    return [
        _from_rows(table, (r for r in records if "".join(r[1]).strip() and r[1] != table.headings))
    ]


def _header(path: Path, grid: list[list[Any]], hints: Hints) -> CsvTable | None:
    top = enumerate(grid[: csv_table.MAX_TITLE_ROWS + 1], 1)
    candidates = (CsvTable(path, "", line, [*map(_displayed, row)]) for line, row in top)
    return csv_table.likeliest_header(candidates, hints.names, enough=2)


def _displayed(cell: Any) -> str:
    """A spreadsheet keeps every number as a float, and shows 15 digits of it."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() else f"{cell:.15g}"
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    return str(cell)


def _parquet(path: Path, hints: Hints) -> list[Sheet]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            about = file.metadata
            size = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
            files.refuse_past(path, about.num_rows, files.MAX_LINES, "rows")
            files.refuse_past(path, size, files.MAX_BYTES, "bytes, unpacked")
            stored = file.read()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path}: not a Parquet file that can be read: {error}") from None
    table = CsvTable(path, "", 0, stored.column_names)
    table.refuse_repeated_columns()
    notes = json.loads((stored.schema.metadata or {}).get(b"huggingface", "{}"))
    features = notes.get("info", {}).get("features", {})
    columns: dict[str, Sequence[Any]] = {}
    for key, name, column in zip(table.columns, table.headings, stored.columns, strict=True):
        kind, feature = column.type, features.get(name)
        as_written = pyarrow.types.is_temporal(kind) or pyarrow.types.is_decimal(kind)
        if pyarrow.types.is_float32(kind):  # 0.1 would otherwise be 0.10000000149
            column = column.cast("string").cast("double")
        cells = (column.cast("string") if as_written else column).to_pylist()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
            cells = [*map(dict(enumerate(feature["names"])).get, cells)]
        columns[key] = cells
    return [Sheet(table, range(1, stored.num_rows + 1), columns)]


READERS: dict[str, Callable[[Path, Hints], list[Sheet]]] = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], _delimited),
    **dict.fromkeys([".jsonl", ".ndjson"], _json_lines),
    ".json": _json,
    ".parquet": _parquet,
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"], _workbook),
}
