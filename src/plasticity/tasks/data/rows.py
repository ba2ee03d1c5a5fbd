"""Reading CSV and JSON Lines into examples."""

import json
import math
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from plasticity import tables
from plasticity.errors import InputError
from plasticity.study import Split
from plasticity.tables import CsvRow, CsvTable, Numbers, column_key
from plasticity.tasks.pool import plain, split_named

TABLES = (".csv", ".tsv", ".txt")
LINES = (".jsonl", ".ndjson")
_DECIMAL_COMMA = re.compile(r"-?\d{1,15},(\d{1,2}|\d{4,})")
_plain_group = lru_cache(10_000)(plain)


class Example(NamedTuple):
    line: int
    input: str
    target: str
    number: float | None
    """The target's value, where it is compared as a number."""
    key: int
    """A hash of the plain input, which holds only within this process."""
    group: str
    split: Split | None
    id: str

    @property
    def place(self) -> str:
        return f"row {self.line}"


@dataclass(frozen=True)
class Columns:
    """The user's names. One that is None is looked for under its own name, and may be absent."""

    input: str
    target: str
    split: str | None
    group: str | None
    id: str | None

    @property
    def required(self) -> list[str]:
        return [name for name in vars(self).values() if name]

    @property
    def keys(self) -> list[str | None]:
        """A column that was given one role is not also taken for another by its name."""
        taken = {column_key(name) for name in self.required}
        return [
            column_key(name) if name else None if role in taken else role
            for role, name in vars(self).items()
        ]


def read_examples(path: Path, columns: Columns, numeric: bool) -> list[Example]:
    suffix = path.suffix.lower()
    if suffix in TABLES:
        hint = "; a study file can name others with input_column and target_column"
        table = tables.read_table(path, columns.required, hint)
        examples = list(_from_table(table, columns))
    elif suffix in LINES:
        tables.refuse_if_huge(path)
        table = CsvTable(path, ",", 0, [])
        examples = list(_from_json(table, columns))
    else:
        raise InputError(
            f'{path}: a data file must be .csv, .tsv or .jsonl; save a spreadsheet as "CSV UTF-8"'
        )
    if not examples:
        raise InputError(f"{path}: the file has no rows of data")
    return _with_numbers(table, examples, columns.target) if numeric else examples


def _from_table(table: CsvTable, columns: Columns) -> Iterator[Example]:
    found = table.columns
    pick = itemgetter(*(found.index(key) if key in found else -1 for key in columns.keys))
    for line, cells in table.records():
        cells.append("")  # stands in for each column that is absent
        example = _example(table, columns, line, pick(cells))
        if table.delimiter == ";" and _DECIMAL_COMMA.fullmatch(example.target):
            example = example._replace(number=float(example.target.replace(",", ".")))
        yield example


def _from_json(table: CsvTable, columns: Columns) -> Iterator[Example]:
    @lru_cache(1000)
    def locate(names: tuple[str, ...]) -> list[str]:
        """An object's own spelling of each column, or "" for one that it lacks."""
        spelled = {column_key(name): name for name in names}
        for name in columns.required:
            if column_key(name) not in spelled:
                raise table.error(line, f"it has no key {name!r}, only {', '.join(names):.200}")
        return [spelled.get(key or "", "") for key in columns.keys]

    for line, text in enumerate(tables.read_lines(table.path), 1):
        if text.isspace():
            continue
        record = _object(table, line, text)
        values = [record[name] if name else "" for name in locate(tuple(record))]
        cells = [value if isinstance(value, str) else _as_text(value) for value in values]
        example = _example(table, columns, line, cells)
        if isinstance(target := values[1], float):
            if not math.isfinite(target):
                raise table.error(line, f"{columns.target} is {target}")
            example = example._replace(number=target)
        yield example


def _example(table: CsvTable, columns: Columns, line: int, cells: Sequence[str]) -> Example:
    text, target, split, group, name = cells
    text, target = text.strip().replace("\r\n", "\n"), target.strip().replace("\r\n", "\n")
    if not (text and target):
        raise table.error(line, f"{columns.target if text else columns.input} is empty")
    named = split_named(split, f"{table.path}, row {line}") if split else None
    group = group and _plain_group(group)
    target = sys.intern(target)  # a million rows may have ten labels
    return Example(line, text, target, None, hash(plain(text)), group, named, name.strip())


def _with_numbers(table: CsvTable, examples: list[Example], column: str) -> list[Example]:
    rows = [
        CsvRow(e.line, {column: e.target}) for e in examples if e.number is None or "," in e.target
    ]
    unit = "%" if any("%" in row.cells[column] for row in rows) else "$"
    numbers = Numbers(table, rows, {column: unit})
    values = {row.line: numbers.read(row, column) for row in rows}
    examples = [e._replace(number=values.get(e.line, e.number)) for e in examples]
    *others, last = (example.number or 0 for example in examples)
    if re.fullmatch(r"(grand )?(total|sum):?", plain(examples[-1].input)) and math.isclose(
        last, sum(others)
    ):
        raise table.error(examples[-1].line, "it is the total of the rows above; delete it")
    return examples


def _object(table: CsvTable, line: int, text: str) -> dict[str, Any]:
    if len(text) > tables.MAX_CELL_CHARACTERS:
        limit = f"{tables.MAX_CELL_CHARACTERS:,} characters"
        raise table.error(line, f"it is past the limit of {limit}; write one object a line")
    try:
        record = from_json(text)
    except ValueError as error:
        problem = str(error).partition(" at line")[0]
        raise table.error(line, f"not valid JSON ({problem}); write one object a line") from None
    if not isinstance(record, dict):
        raise table.error(line, "not a JSON object; write one object a line")
    return record


def _as_text(value: object) -> str:
    return "" if value is None else json.dumps(value, ensure_ascii=False)
