"""Numbers and JSON in a reply, compared by value."""

import json
import re
from collections.abc import Iterator
from decimal import Context, Decimal
from typing import Any

from plasticity.tasks.pool import plain
from plasticity.tasks.scoring import replies

_EXACT = Context(prec=1_000, traps=[])
_FLOAT = Context(prec=15, traps=[])
_WORDS = re.findall(
    r"\w+",
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty",
)
_DIGITS = r"(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[+-]?\d{1,4})?|\.\d+"
_SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12}
SCALE = re.compile(rf"(?i) ({'|'.join(_SCALES)})")
_NUMBER = re.compile(
    rf"(?i)(?:(?<![\w)])(?P<sign>-|negative )[$\u20ac\u00a3]?)?(?<![A-Za-z\d.])"
    rf"(?P<digits>{_DIGITS})(?:/(?P<divisor>[1-9]\d*))?(?: (?P<scale>{'|'.join(_SCALES)})\b)?"
)
_POWER = re.compile(r"(?:(?<![\d.])[\d.]++)?\^[{(]?-?\d+[})]?|(?:\u221a|\\?sqrt)[{(]?[\d.]+[})]?")
"""Neither 2^5, nor the root of 5, nor a unit such as m^2 gives one of its digits as the answer."""
_SPACED = re.compile(
    r"(?<![\d.,])[1-9]\d{0,2}"
    r"(?:(?:[\u00a0\u2009\u202f]\d{3})+|(?= 0|(?: \d{3})+ 0)(?: \d{3})+)(?!\d)"
)
"""Thousands apart. After a plain space only with a leading 0, which no second number has."""
_SHORT = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion"}
_ABBREVIATED = re.compile(r"([$\u20ac\u00a3][\d.,]*\d)((?i:k|m|bn?))\b|(\d)(k|bn)\b")
"""Without a currency, 5m is a length and 5K a temperature."""
_NUMBER_WORD = re.compile(rf"(?i)(?<!-)\b({'|'.join(_WORDS)})\b(?!-| hundred| thousand| million)")


def number_in(reply: str, question: str = "") -> Decimal | None:
    """The number that a reply gives as its answer."""

    def last_new(numbers: list[Decimal]) -> Decimal | None:
        asked = set(map(_number, _NUMBER.finditer(question)))
        return next(
            (n for n in reversed(numbers) if n not in asked), numbers[-1] if numbers else None
        )

    text = re.sub(r"\\d?frac\{(-?\d+)\}\{(\d+)\}", r"\1/\2", reply.replace("\N{MINUS SIGN}", "-"))
    text = re.sub(r"\{,\}|,\\!", ",", text).replace("\\$", "$")
    text = _POWER.sub(" ", text)
    text = _SPACED.sub(lambda digits: "".join(digits[0].split()), text)
    text = _ABBREVIATED.sub(lambda m: f"{m[1] or m[3]} {_SHORT[(m[2] or m[4]).lower()]}", text)
    if _NUMBER.search(text):
        return replies.chosen(text, _NUMBER, _number, last_new)
    return replies.chosen(text, _NUMBER_WORD, lambda word: Decimal(_WORDS.index(word[0].lower())))


def _number(match: re.Match[str]) -> Decimal:
    value = Decimal("-" * bool(match["sign"]) + match["digits"].replace(",", ""))
    if match["scale"]:
        value = _EXACT.scaleb(value, _SCALES.get(match["scale"].lower(), 0))
    return _EXACT.divide(value, Decimal(match["divisor"])) if match["divisor"] else value


def close(given: Decimal, wanted: Decimal, tolerance: float) -> bool:
    """In decimal arithmetic, so that 1.1 is within 0.1 of 1, and long integers stay exact."""
    gap = _EXACT.subtract(_without_noise(given), _without_noise(wanted))
    return gap.copy_abs() <= Decimal(repr(tolerance))


def _without_noise(number: Decimal) -> Decimal:
    """0.30000000000000004 is 0.3, as a computer worked it out."""
    return _FLOAT.plus(number) if number.adjusted() < 9 else number


def json_values(text: str) -> Iterator[Any]:
    """Each outermost object or array in a text."""
    decoder, end = json.JSONDecoder(), 0
    for start in re.finditer(r'\{\s*["}]|\[', text):
        if start.start() >= end:
            try:
                value, end = decoder.raw_decode(text, start.start())
            except (ValueError, RecursionError):
                continue
            yield value


def json_share(reply: str, wanted: Any) -> float | None:
    """The share of fields, of either side, that agree. None if the reply has no one such value."""
    given = [value for value in json_values(reply) if type(value) is type(wanted)]
    if not given or any(value != given[0] for value in given):
        return None
    ours, theirs = dict(_fields(wanted)), dict(_fields(given[0]))
    agreed = sum(path in theirs and _same(value, theirs[path]) for path, value in ours.items())
    return agreed / len(ours.keys() | theirs.keys())


def _fields(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict) and value:
        for name, inner in value.items():
            yield from _fields(inner, (*path, name))
    else:
        yield path, value


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, str) and isinstance(b, str):
        return plain(a) == plain(b)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_same, a, b))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same(a[name], b[name]) for name in a)
    return bool(a == b) and isinstance(a, bool) == isinstance(b, bool)
