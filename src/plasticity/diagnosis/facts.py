"""Whether a note states a fact that a game needed."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from plasticity.store.records import Fact

Stated = Literal["yes", "no", "doubtful"]
"""It is doubtful if the values are there, and nothing around them says what they are for."""

NEAR_LINES = 8
NEAR_CHARACTERS = 400
MOST_PASSAGES = 200
_ROW = re.compile(r"\s*([-*+|{]|(?=\d+[.)] )|(?=.*(->|=>|→)))")


def states(text: str, fact: Fact) -> Stated:
    first, *others = (re.compile(value, re.IGNORECASE) for value in fact.values or [fact.topic])
    if not all(value.search(text) for value in (first, *others)):
        return "no"
    beside = [*others, re.compile(fact.topic, re.IGNORECASE)]
    passages = islice(_passages(text, first), MOST_PASSAGES)
    together = any(all(pattern.search(passage) for pattern in beside) for passage in passages)
    return "yes" if together else "doubtful"


def _passages(text: str, value: re.Pattern[str]) -> Iterator[str]:
    """Each mention of a value, with its heading and the lines around it.

    Other rows of the same list or table are left out, since they are about something else.
    """
    for match in value.finditer(text):
        *before, start = text[: match.start()].split("\n")
        end, *after = text[match.end() :].split("\n", NEAR_LINES + 1)[: NEAR_LINES + 1]
        shape = _shape(start + match[0] + end)
        near = [*before[-NEAR_LINES:], *after]
        lines = [line for line in near if shape is None or _shape(line) != shape]
        for title in (r"\s*#", r".*[:{\[]\W*$"):
            lines.append(next((line for line in reversed(before) if re.match(title, line)), ""))
        own = start[-NEAR_CHARACTERS:] + match[0] + end[:NEAR_CHARACTERS]
        yield "\n".join([own, *(line[:NEAR_CHARACTERS] for line in lines)])


def _shape(line: str) -> str | None:
    """Equal for the rows of one list. None for prose."""
    row = _ROW.match(line[:NEAR_CHARACTERS])
    return row[0] if row else None
