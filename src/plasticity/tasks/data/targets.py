"""What a target cell means, and which scorer suits a set of them."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from statistics import median
from typing import Any

from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from plasticity.tables import CsvRow, CsvTable, Numbers
from plasticity.tasks.data.formats import as_text
from plasticity.tasks.data.inputs import choices_within, letter_of
from plasticity.tasks.pool import plain
from plasticity.tasks.scoring.matchers import tokens
from plasticity.tasks.scoring.replies import boxed

REGEX_FLAGS = re.IGNORECASE | re.DOTALL
SAMPLE = 300
MOST_LABELS = 1_000
PROSE_WORDS = 5
NUMBER = re.compile(r"[+-]?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d{1,3})?")
DECIMAL_COMMA = re.compile(r"-?\d{1,15},(\d{1,2}|\d{4,})")
_LAST_LINE = re.compile(
    r"(?:####|\nA:|(?i:\s(?:the (?:final )?answer is|answer:)))[ \t]*(\S.{0,80}?)\.?\Z"
)
_NUMBER_AS_TYPED = re.compile(
    r"(?=.*\d)[-+\u2212]?\$? ?[-+]?(?!0\d)(\d{1,3}([ ,.']\d{3})+|\d*)([.,]\d+)?"
    r"([eE][+-]?\d{1,3})? ?[$%]?"
)
_DAMAGED = re.compile(r"(?i)n/a|nan|-?inf|#[a-z/0]+[!?]?|\(\$?\d[\d.]*\)|\d[\d.,]*-")
_ASSERTION = re.compile(r"([a-z][a-z-]*)(?:\([\d.]+\))?:\s*(.*)", re.DOTALL)


def accepted_in(cell: Any) -> list[str]:
    """The answers that a cell accepts. A list of plain values is a list of them."""
    if isinstance(cell, dict):  # SQuAD's and TriviaQA's shapes
        if isinstance(cell.get("text"), list) and "answer_start" in cell:
            cell = cell["text"]
        elif isinstance(cell.get("aliases"), list) and "value" in cell:
            cell = [cell["value"], *cell["aliases"]]
    if isinstance(cell, list) and not any(isinstance(each, list | dict) for each in cell):
        return list(dict.fromkeys(filter(None, map(as_text, cell))))
    return list(filter(None, [as_text(cell)]))


def final_answer(solution: str) -> str | None:
    """What a worked solution ends in."""
    if last := _LAST_LINE.search(solution[-200:]):
        solution = last[1]
    return next(reversed(boxed(solution)), solution if last else "").strip() or None


def are_worked(targets: Sequence[str]) -> bool:
    some = sample(targets)
    return sum(bool(final_answer(target)) for target in some) >= 0.8 * len(some)


def assertion(cell: str) -> tuple[str, str]:
    """The scorer and the target that a cell of promptfoo's `__expected` gives."""
    kind, target = match.groups() if (match := _ASSERTION.fullmatch(cell)) else ("equals", cell)
    scorers = {"equals": "exact", "contains": "contains", "icontains": "contains"}
    if kind not in scorers:
        raise ValueError(f"{kind!r} cannot be scored here; equals, contains and icontains can")
    return scorers[kind], target


def sample(members: Sequence[Any]) -> Sequence[Any]:
    return members[:: len(members) // SAMPLE + 1]


def is_json(target: str) -> bool:
    with suppress(ValueError, RecursionError):
        return target.startswith(("{", "[")) and json.loads(target) is not None
    return False


def are_labels(counts: Counter[str]) -> bool:
    """Whether the targets are a few names, each given to many rows."""
    few = 1 < len(counts) <= min(MOST_LABELS, counts.total() / 2)
    return few and all(len(label) <= 100 and re.search(r"\w", label) for label in counts)


def suited_scorer(
    inputs: Sequence[str], targets: Sequence[str], counts: Counter[str]
) -> str | None:
    """The scorer for targets that are not all numbers, or None if they need a judge."""
    pairs = list(zip(sample(inputs), sample(targets), strict=True))
    if all(is_json(target) for _, target in pairs):
        return "json"
    if sum(bool(letter_of(t, choices_within(text))) for text, t in pairs) > 0.9 * len(pairs):
        return "choice"
    if are_labels(counts):
        return "label"
    words = [(tokens(text), tokens(target)) for text, target in pairs]
    if sum(asked == wanted for asked, wanted in words) > len(pairs) / 2:
        return "exact"  # the job is the punctuation
    new = median(len(set(filter(str.isalpha, wanted)) - set(asked)) for asked, wanted in words)
    reworded = new and median(len(target.split()) for _, target in pairs) >= PROSE_WORDS
    return None if reworded and len(counts) >= 10 else "answer"


def numbers_in(
    table: CsvTable, column: str, cells: dict[str, int], point: bool
) -> dict[str, Decimal]:
    """The value of each of a file's targets, given with its row. `point` is the decimal mark."""
    rows = [CsvRow(line, {column: text}) for text, line in cells.items()]
    unit = "%" if any("%" in text for text in cells) else "$"
    odd = [row for row in rows if not (row.cells[column].isascii() and row.cells[column].isdigit())]
    reader = Numbers(table, [*odd, CsvRow(0, {column: "0.5" * point})], {column: unit})
    values = {text: Decimal(text) for text in cells if text.isascii() and text.isdigit()}
    for row in odd:
        text, value = row.cells[column], reader.read(row, column)
        digits = re.sub(r"[,$%\s]", "", text)
        # A float would round a long number.
        exact = NUMBER.fullmatch(digits) and float(digits) == value
        values[text] = Decimal(digits if exact else repr(value))
    return values


def refuse_unless_plainly_numbers(table: CsvTable, cells: dict[str, int]) -> None:
    """Refuse a target such as `1,2`, which may be a decimal or a list."""
    for text, line in cells.items():
        if table.delimiter != ";" and DECIMAL_COMMA.fullmatch(text):
            raise table.error(
                line,
                f"the target {text!r} may be a number or a list; "
                'set scorer = "numeric", "list" or "answer"',
            )


def look_like_numbers(targets: Sequence[str]) -> bool:
    """Whether all are numbers, and not codes such as 007 or versions such as 3.1 and 3.10."""
    if not all(map(_looks_like_number, targets)):
        return False
    decimals = [text for text in targets if "." in text and not text.endswith(".0")]
    return len({text.rstrip("0") for text in decimals}) == len(decimals)


def _looks_like_number(text: str) -> bool:
    return bool(_NUMBER_AS_TYPED.fullmatch(unicodedata.normalize("NFKC", text)))


def damaged_number(targets: Sequence[str]) -> int | None:
    """Among numbers, the place of one that is missing or oddly written, such as `#DIV/0!`."""
    some = sample(targets)
    if sum(map(_looks_like_number, some)) < 2 / 3 * len(some):
        return None
    return next((n for n, text in enumerate(targets) if _DAMAGED.fullmatch(text)), None)


def usual_spellings(targets: Iterable[str]) -> dict[str, str]:
    """`Billing.` and `billing` are one label, spelled in the commoner way. Empty if all agree."""
    counts = Counter(targets)
    if len(counts) > 10 * MOST_LABELS:
        return {}
    usual: dict[str, str] = {}
    spelling = {
        text: usual.setdefault(plain(unicodedata.normalize("NFKC", text)).removesuffix("."), text)
        for text in sorted(counts, key=lambda text: (-counts[text], not text.isascii(), len(text)))
    }
    unified = Counter(spelling[text] for text in counts.elements())
    return spelling if len(unified) < len(counts) and are_labels(unified) else {}


def likely_typos(counts: Counter[str]) -> dict[str, str]:
    """Each rare label that is a slip or two from a far commoner one, with that one."""
    found, most = {}, max(counts.values(), default=0)
    common = {label: plain(label) for label, count in counts.items() if count >= 5}
    for label, count in counts.items():
        needed = count * (5 if count <= 2 else 50)
        if needed <= most and len(label) > 1:
            rivals = {other: key for other, key in common.items() if counts[other] >= needed}
            slips = 1 if len(label) < 8 else 2
            near = extractOne(plain(label), rivals, scorer=OSA.distance, score_cutoff=slips)
            if near and re.findall(r"\d+", label) == re.findall(r"\d+", near[2]):
                found[label] = near[2]
    return found


def problem_with(scorer: str, target: str) -> str | None:
    """Why a scorer that the user named could never give marks for a row."""
    if scorer == "regex":
        try:
            re.compile(target, REGEX_FLAGS)
        except re.error as error:
            return f"not a regular expression: {error}"
    if scorer == "json" and not is_json(target):
        return f"{target!r:.60} is not a JSON object or array"
    return None
