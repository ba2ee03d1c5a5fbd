"""Comparing an answer with a target."""

import math
import re

from plasticity.tasks.pool import plain

REGEX_FLAGS = re.IGNORECASE | re.DOTALL
_NUMBER = re.compile(r"[+-]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)(e[+-]?\d+)?")


def number_in(answer: str) -> float | None:
    """The value of an answer that is one number, with a point for decimals."""
    bare = plain(answer).replace("\N{MINUS SIGN}", "-").replace("$", "").removesuffix("%").strip()
    return float(bare.replace(",", "")) if _NUMBER.fullmatch(bare) else None


def close(answer: str, number: float, tolerance: float) -> bool:
    given = number_in(answer)
    if given is None:
        return False
    # The slack is for binary rounding alone: 1.1 is within 0.1 of 1.
    return abs(given - number) <= tolerance + 4 * math.ulp(max(abs(number), tolerance))


def near_miss(answer: str, target: str) -> bool:
    """Whether the target's words are in the answer, with other punctuation or more words."""
    given, wanted = (" ".join(re.findall(r"\w+|-(?=\d)", plain(t))) for t in (answer, target))
    return bool(wanted) and f" {wanted} " in f" {given} "
