"""Scoring a reply that should list some items, in any order."""

import json
import re
from collections.abc import Sequence

from plasticity.tasks.scoring import replies, values
from plasticity.tasks.scoring.matchers import LETTERS, choice_in, label_key

NO_ITEMS = "none"
_SEPARATOR = re.compile(r"[,;|\n\u3001\uff0c]|\s(?:and|&)\s")
_DECORATION = re.compile(r"^\s*(?:[-+*\u2022]|\d{1,2}[.)])\s+|\*\*|`")


def list_share(reply: str, wanted: Sequence[str], choices: Sequence[str] = ()) -> float | None:
    """The share of items, of either side, that both have. With `choices`, items are letters."""
    known = choices or wanted
    given = {label_key(item) for item in _items(reply, known)} - {""}
    right = {label_key(item) for item in wanted}
    if not given and not reply.strip():
        return None
    if choices:
        given = {(_letter(item, choices) or item).lower() for item in given}
    given -= {NO_ITEMS} - right
    return len(given & right) / len(given | right) if given | right else 1


def _letter(item: str, choices: Sequence[str]) -> str | None:
    keys = [label_key(choice) for choice in choices]
    if len(item) > 1 and item in keys:
        return LETTERS[keys.index(item)]
    return choice_in(item.capitalize(), choices)


def _items(reply: str, known: Sequence[str]) -> list[str]:
    reply = reply[-replies.MOST_CHARACTERS :].strip()
    said = replies.statements(reply)
    passage = "\n".join(said[-1]).strip() if said else reply
    if arrays := [value for value in values.json_values(passage) if isinstance(value, list)]:
        return [item if isinstance(item, str) else json.dumps(item) for item in arrays[-1]]
    passage = re.sub(r"(?m)^```\w*$", "", passage).strip()
    found = []
    # An item may have a separator of its own, as in "food and drink".
    for item in sorted(known, key=len, reverse=True):
        if _SEPARATOR.search(item) or ": " in item:
            passage, count = re.subn(rf"(?i)(?<!\w){re.escape(item)}(?!\w)", ",", passage)
            found += [item] * bool(count)
    # What leads up to a colon introduces the list, and a paragraph after the list explains it.
    _, *introduced = re.split(r":\**\s", passage, maxsplit=1)
    paragraphs = (introduced or [passage])[0].strip().split("\n\n")
    listing = paragraphs[0] if said or introduced else min(paragraphs, key=_longest_item)
    return found + [_DECORATION.sub("", item) for item in _SEPARATOR.split(listing)]


def _longest_item(paragraph: str) -> int:
    """In words, of which a sentence has more than the items of a list."""
    return max(len(item.split()) for item in _SEPARATOR.split(paragraph))
