"""Reading a data set: its files, their splits, and the rows that will be asked."""

import math
import re
import sys
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from itertools import chain, repeat
from pathlib import Path
from typing import Any, NamedTuple

from plasticity.errors import InputError
from plasticity.study import Split
from plasticity.tasks.data import cells, choices, lists, targets
from plasticity.tasks.data.cells import Part
from plasticity.tasks.data.duplicates import families
from plasticity.tasks.data.formats import Hints, Sheet, read_sheets
from plasticity.tasks.data.inputs import in_any_order, shown
from plasticity.tasks.data.options import DataOptions
from plasticity.tasks.data.roles import Roles, header_names, roles_in
from plasticity.tasks.data.sources import Source, sources_in, split_of
from plasticity.tasks.pool import SPLIT_NAMES, plain, split_named

SPLIT_PRIORITY: tuple[Split, ...] = ("id", "ood", "train")
"""Where the files put near-duplicates in two splits, those of the later split are left out."""


class Row(NamedTuple):
    part: Part
    number: int
    input: str
    target: str
    key: int
    """The index of the first of its near-duplicates, which all of them share."""
    group: str
    split: Split | None

    @property
    def place(self) -> str:
        sheet = self.part.sheet
        row = f"row {sheet.lines[self.number]}"
        return f"{row} of {sheet.table.path.name}" if sheet.split else row

    @property
    def extras(self) -> dict[str, Any]:
        return self.part.extras.get(self.number, {})


@dataclass
class DataSet:
    parts: list[Part]
    roles: Roles
    passed_over: list[Path]
    scorer: str = ""
    labels: tuple[str, ...] = ()
    """Empty unless the targets are a few names."""
    numbers: dict[str, Decimal] = field(default_factory=dict)
    """The value of each target that is compared as a number."""
    inputs: list[str] = field(default_factory=list)
    """Of all rows, even those left out, by `Row.key`."""
    rows: list[Row] = field(default_factory=list)
    unanswerable: list[Row] = field(default_factory=list)
    """Left out, since no reply could score on them."""


def read_data_set(path: Path, options: DataOptions) -> DataSet:
    sheets, roles, passed_over = _read_sheets(path, options)
    if options.scorer == "auto" and lists.named_as_lists(
        roles.target, sheets[0].find(roles.target)
    ):
        options = options.model_copy(update={"scorer": "list"})
    parts = [cells.read_part(sheet, roles, options) for sheet in sheets]
    data = DataSet(parts, roles, passed_over)
    data.inputs = list(chain.from_iterable(part.inputs for part in parts))
    worked = _clean_targets(data, options)
    _choose_scorer(data, options, worked)
    if data.scorer == "choice":
        for part in parts:
            if not part.choices:
                choices.check_choices_within(part)
    _make_rows(data, options)
    if data.roles.group and options.group_column is None:
        _refuse_groups_of_one_label(data)
    return data


def _clean_targets(data: DataSet, options: DataOptions) -> bool:
    """Reduce each target to what is scored. Returns whether they were worked solutions."""
    parts = data.parts
    as_written = options.own_function or options.scorer in ("json", "list", "regex", "judge")
    worked = not as_written and targets.are_worked(parts[0].targets)
    for part in parts if worked else ():
        cells.take_final_answers(part)
    if any(part.choices for part in parts) and options.scorer in ("auto", "choice", "list"):
        from_zero = bool(data.roles.choices) and data.roles.choices[0].endswith("0")
        choices.name_choices_by_letter(parts, options, from_zero)
    if options.scorer in ("auto", "label"):
        spelling = targets.usual_spellings(chain.from_iterable(part.targets for part in parts))
        for part in parts if spelling else ():
            part.targets = [spelling[target] for target in part.targets]
    return worked


def _make_rows(data: DataSet, options: DataOptions) -> None:
    parts = data.parts
    wanted = [sys.intern(target) for part in parts for target in part.targets]
    asked = map(in_any_order, data.inputs) if data.scorer == "choice" else data.inputs
    keys = families(list(map(plain, asked)), [""] * len(wanted) if options.judge else wanted)
    start = 0
    for part in parts:
        end = start + len(part.inputs)
        columns = (
            part.inputs,
            wanted[start:end],
            keys[start:end],
            _groups(part, data.roles),
            _splits(part, data.roles),
        )
        data.rows += map(Row, repeat(part), range(end - start), *columns)
        start = end
    if any(part.unanswerable for part in parts):
        data.unanswerable = [row for row in data.rows if row.number in row.part.unanswerable]
        data.rows = [row for row in data.rows if row.number not in row.part.unanswerable]
    data.rows = _without_leaks(data.rows)


def _read_sheets(path: Path, options: DataOptions) -> tuple[list[Sheet], Roles, list[Path]]:
    """The sheets to use, what their columns are for, and the files that are passed over."""
    if path.is_dir():
        sources, passed_over = sources_in(path, options.subset)
    elif options.subset:
        raise InputError(f"subset: it picks among the files of a folder, and {path} is one file")
    else:
        sources, passed_over = [Source(path, "")], []
    if options.test_file:
        sources = [Source(each.path, "train") for each in sources if each.path != options.test_file]
        sources.append(Source(options.test_file, "test"))
    sheets = []
    for source in sorted(sources, key=lambda source: split_of(source.split) == "test"):
        for sheet in read_sheets(source.path, Hints(header_names(options), options.sheet)):
            sheet.split = source.split or sheet.split
            sheets.append(sheet)
    roles = roles_in(sheets[0], options)
    named = any(split_of(sheet.split) for sheet in sheets)
    used = [
        sheet
        for sheet in sheets
        if sheet is sheets[0]
        or options.test_file
        or not named
        or (split_of(sheet.split) and not cells.is_unlabelled(sheet, roles))
    ]
    passed_over += [sheet.table.path for sheet in sheets if not any(sheet is u for u in used)]
    _name_splits(used)
    return used, roles, passed_over


def _name_splits(sheets: list[Sheet]) -> None:
    """Only the test split is held out, if there is one. With one side alone, the seed deals."""
    words = [split_of(sheet.split) for sheet in sheets]
    sides = [
        "train" if "test" in words and word not in ("test", "ood") else SPLIT_NAMES.get(word, "")
        for word in words
    ]
    for sheet, side in zip(sheets, sides, strict=True):
        sheet.split = side if {"train", "id"} <= set(sides) or side == "ood" else ""


def _splits(part: Part, roles: Roles) -> list[Split | None]:
    sheet = part.sheet
    if sheet.split or not roles.split:
        return [SPLIT_NAMES.get(sheet.split)] * len(part.inputs)
    texts = shown(sheet, roles.split)
    advice = ' (to ignore the column, set split_column = "")'
    named = {
        text: split_named(text, f"{sheet.table.path}, row {sheet.lines[texts.index(text)]}", advice)
        for text in dict.fromkeys(texts)
    }
    return [named[text] for text in texts]


def _groups(part: Part, roles: Roles) -> list[str]:
    if not roles.group:
        return [""] * len(part.inputs)
    return list(map(lru_cache(10_000)(plain), shown(part.sheet, roles.group)))


def _without_leaks(rows: list[Row]) -> list[Row]:
    """Leave out each training row that is a near-duplicate of a published held-out row."""
    side = {
        row.key: split for split in reversed(SPLIT_PRIORITY) for row in rows if row.split == split
    }
    return [row for row in rows if not row.split or side[row.key] == row.split] if side else rows


def _refuse_groups_of_one_label(data: DataSet) -> None:
    """A column that is merely called `group` may be the answer by another name."""
    counts = Counter(row.target for row in data.rows)
    rows = [row for row in data.rows if counts[row.target] > 1]
    largest: dict[str, int] = {}
    for (target, group), count in Counter((row.target, row.group) for row in rows).items():
        largest[target] = max(largest.get(target, 0), count if group else 1)
    if data.labels and sum(largest.values()) > 0.75 * len(rows):
        sheet = data.parts[0].sheet
        name = sheet.heading(data.roles.group)
        raise InputError(
            f"{sheet.table.path}: most rows of each target have one {name!r}, so keeping its "
            "groups together would leave training and the held-out rows with different targets; "
            f'set group_column = "" to ignore it, or group_column = "{name}" if that is meant'
        )


def _choose_scorer(data: DataSet, options: DataOptions, worked: bool) -> None:
    wanted = [target for part in data.parts for target in part.targets]
    counts = Counter(wanted)
    others = [
        e["references"] for part in data.parts for e in part.extras.values() if "references" in e
    ]
    distinct = list(dict.fromkeys(chain(counts, *others)))
    data.scorer = options.scorer
    if options.scorer == "auto":
        data.scorer = _suited_scorer(data, wanted, distinct, counts)
    if data.scorer == "label" or targets.are_labels(counts):
        data.labels = tuple(distinct)
    if data.scorer == "label" and len(distinct) > 10 * targets.MOST_LABELS:
        raise InputError(
            f'{options.path}: scorer = "label" takes up to {10 * targets.MOST_LABELS:,} labels'
        )
    for part in data.parts:
        if data.scorer == "numeric":
            _read_numbers(data, part, options.scorer == "auto", worked)
        elif data.scorer in ("regex", "json"):
            _check_targets(part, data.scorer)


def _suited_scorer(
    data: DataSet, wanted: list[str], distinct: list[str], counts: Counter[str]
) -> str:
    if any("scorer" in part.extras.get(0, ()) for part in data.parts):
        return "contains"  # each row names its own
    if any(any(part.choices) for part in data.parts):
        return "choice"
    if targets.look_like_numbers(distinct):
        return "numeric"
    for part in data.parts:
        if (row := targets.damaged_number(part.targets)) is not None:
            problem = f"the target {part.targets[row]!r} is not a plain number, as others are"
            raise part.sheet.error(row, f'{problem}; mend it, or set scorer = "answer"')
    if scorer := targets.suited_scorer(data.inputs, wanted, counts):
        return scorer
    raise InputError(
        f"{data.parts[0].sheet.table.path}: the targets are sentences, which a right answer would "
        'seldom match word for word; set scorer = "judge" and judge = "PROVIDER/MODEL", or '
        'scorer = "answer" to match them'
    )


def _read_numbers(data: DataSet, part: Part, guessed: bool, worked: bool) -> None:
    sheet = part.sheet
    lines = dict(zip(reversed(part.targets), reversed(sheet.lines), strict=True))
    lines |= {text: sheet.lines[row] for row in part.extras for text in part.accepted(row)}
    if guessed:
        targets.refuse_unless_plainly_numbers(sheet.table, lines)
    point = worked or not sheet.table.delimiter
    data.numbers |= targets.numbers_in(sheet.table, sheet.heading(data.roles.target), lines, point)
    if re.fullmatch(r"(grand )?(total|sum):?", plain(part.inputs[-1])):
        *others, last = (data.numbers[text] for text in part.targets)
        if math.isclose(last, sum(others)):
            raise sheet.error(-1, "it is the total of the rows above; delete it")


def _check_targets(part: Part, scorer: str) -> None:
    for row in range(len(part.inputs)):
        for target in part.accepted(row):
            if problem := targets.problem_with(scorer, target):
                raise part.sheet.error(row, f"target: {problem}")
