"""Targets that are lists: either several right answers, or one answer with several items."""

import re
from collections.abc import Sequence
from typing import Any

from rapidfuzz.fuzz import partial_ratio

from plasticity.tables import column_key
from plasticity.tasks.data.formats import as_text
from plasticity.tasks.data.inputs import parsed_list
from plasticity.tasks.data.roles import LIST_TARGETS, TARGETS
from plasticity.tasks.data.targets import MOST_LABELS, sample
from plasticity.tasks.pool import plain
from plasticity.tasks.scoring.matchers import contains

SIMILARITY = 75
"""Two answers are taken for spellings of one if so many percent of the shorter are in the other."""
_SEPARATOR = re.compile(r"[,;|\n]")

Items = frozenset[str]


def is_flat_list(cell: Any) -> bool:
    return isinstance(cell, list) and not any(isinstance(each, list | dict) for each in cell)


def items_in(cell: Any) -> list[str]:
    """Of a list, a list written out in a CSV's cell, or text such as "billing, urgent"."""
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        cell = parsed_list(cell)
    members = cell if isinstance(cell, list) else _SEPARATOR.split(as_text(cell))
    return list(dict.fromkeys(filter(None, map(as_text, members))))


def named_as_lists(column: str, cells: Sequence[Any] | None) -> bool:
    """Whether the column is called `labels` or the like, and holds lists of names."""
    some = sample(cells or ())
    lists = (parsed_list(c) if isinstance(c, str) and c.startswith("[") else c for c in some)
    return column_key(column) in LIST_TARGETS and all(
        isinstance(cell, list) and all(isinstance(each, str) for each in cell) for cell in lists
    )


def doubtful_row(
    column: str, cells: Sequence[Any], inputs: Sequence[str], choices: bool
) -> int | None:
    """A row that shows that the targets may be lists of which every item is wanted."""
    if not (rows := [n for n, cell in enumerate(cells) if is_flat_list(cell)]):
        return _doubtful_text(cells)
    lists = {n: _items(cells[n]) for n in rows}
    if not (several := [n for n in rows if len(lists[n]) > 1]):
        return None
    # [3, 1, 2] is hardly three spellings of one answer.
    numbers = any(all(isinstance(each, int | float) for each in cells[n]) for n in several)
    if numbers or choices or not _may_list_answers(column) or not all(lists.values()):
        return several[0]
    distinct = set(lists.values())
    others = sample(sorted(distinct, key=sorted)) if _few_items(distinct) else []
    some = sample(several)
    doubtful = [n for n in some if _looks_like_one_answer(lists[n], inputs[n], others)]
    return doubtful[0] if 2 * len(doubtful) >= len(some) else None


def _items(cell: Any) -> Items:
    return frozenset(map(plain, items_in(cell)))


def _may_list_answers(column: str) -> bool:
    """Inspect AI's `target` and OpenAI's `ideal` list right answers, and so do their like."""
    key = column_key(column)
    usual = any(key in names for names in TARGETS) and "label" not in key
    return usual or bool(re.search("answer|alias|accept|reference", key))


def _few_items(lists: set[Items]) -> bool:
    return len(frozenset().union(*lists)) <= MOST_LABELS


def _looks_like_one_answer(items: Items, question: str, others: Sequence[Items]) -> bool:
    """Labels come in other company in other rows, and things picked from an input are all in it."""
    met = [other for other in others if other != items and other & items]
    if any(not (other < items or other > items) for other in met):
        return True
    if sum(len(other) == 1 for other in met) > 1:
        return True
    longest = max(sorted(items), key=len)
    if all(partial_ratio(item, longest) >= SIMILARITY for item in items):
        return False
    return bool(met) or all(contains(question, item) for item in items)


def _doubtful_text(cells: Sequence[Any]) -> int | None:
    """A cell such as "billing, urgent", where `billing` and `urgent` are targets too."""
    texts = {cell for cell in cells if isinstance(cell, str)}
    if len(texts) > 10 * MOST_LABELS or max(map(len, texts), default=0) > 1_000:
        return None
    lists = {text: _items(text) for text in texts}
    alone = {item for items in lists.values() if len(items) == 1 for item in items}
    # 1,5 may be a decimal and 1,500,000 a number, but 2,3,14 shows that labels are numbered.
    numbered = any(re.fullmatch(r"\d{1,2}(, ?\d{1,2}){2,}", text) for text in texts)
    names = {item for item in alone if numbered or re.search(r"[^\W\d]", item)}
    several = [text for text, items in lists.items() if len(items) > 1]
    doubtful = {text for text in several if lists[text] <= names}
    if 2 * len(doubtful) < len(several) or not doubtful:
        return None
    return next(n for n, cell in enumerate(cells) if isinstance(cell, str) and cell in doubtful)
