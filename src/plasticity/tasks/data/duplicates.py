"""Finding near-duplicate rows, in about the time that it takes to sort them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress, pairwise

from rapidfuzz.distance import Postfix, Prefix
from rapidfuzz.fuzz import ratio

from plasticity.tasks.pool import joined_by

SIMILARITY = 90
"""The percentage of characters that two near-duplicates have in common, in order."""
SIMILARITY_IF_ONLY_LONGER = 80
"""Enough where one is the other with something added, such as a greeting."""
LARGEST_FAMILY = 10
"""More rows than this that are all alike follow a template, and are the task itself."""
FEWEST_CHARACTERS = 20
"""In a shorter input, such as "question 12", every character matters."""
END_CHARACTERS = 200
_PUNCTUATION = bytes.maketrans(b".,;:!?'\"", b" " * 8)
_CURLY = re.compile("[\u2018\u2019\u201c\u201d\u2026\u3001\u3002\uff01\uff0c\uff1f]")
_NOT_DIGITS = bytes(set(range(256)) - set(b"0123456789"))


def families(inputs: Sequence[str], targets: Sequence[str]) -> list[int]:
    """For each row, the first row of its family. The inputs are `plain`.

    Rows with the same words are always of one family. So are similar rows with the same target,
    unless there are too many: then only those that also hold the same numbers may be.
    """
    forms = _without_shared_ends([_words(text) for text in inputs])
    family = list(map(dict[bytes, int]().setdefault, forms, range(len(forms))))
    by_target: dict[str, list[int]] = {}
    for n, target in enumerate(targets):
        by_target.setdefault(target, []).append(n)
    pairs = [pair for rows in by_target.values() if len(rows) > 1 for pair in _similar(rows, forms)]
    if not pairs:
        return family
    digits = [form.translate(None, _NOT_DIGITS) for form in forms]
    for ties in [(a, b) for a, b in pairs if digits[a] == digits[b]], pairs:
        joined = joined_by(family, ties)
        sizes = Counter(joined[n] for n in set(family))
        # A family that held most rows of a label would leave one split without that label.
        small = {
            first
            for first, size in sizes.items()
            if size <= 3 or size <= min(LARGEST_FAMILY, len(by_target[targets[first]]) / 2)
        }
        family = [new if new in small else old for old, new in zip(family, joined, strict=True)]
    return family


def _words(text: str) -> bytes:
    bare = (text if text.isascii() else _CURLY.sub(" ", text)).encode(errors="replace")
    return b" ".join(bare.translate(_PUNCTUATION).split()) or bare


def _without_shared_ends(forms: list[bytes]) -> list[bytes]:
    """An instruction that every input repeats would make them all look alike."""
    start = min((Prefix.similarity(forms[0], form) for form in forms), default=0)
    end = min((Postfix.similarity(forms[0][start:], form[start:]) for form in forms), default=0)
    return [form[start : len(form) - end] for form in forms] if start or end else forms


def _similar(rows: list[int], forms: list[bytes]) -> set[tuple[int, int]]:
    """Sorted by their start, their end or their longest words, near-duplicates are neighbours."""
    ends = {n: _ends(forms[n]) for n in rows if len(forms[n]) >= FEWEST_CHARACTERS}
    found: set[tuple[int, int]] = set()
    for order in ends.__getitem__, lambda n: ends[n][::-1], lambda n: _longest_words(ends[n]):
        ranked = sorted(ends, key=order)
        texts = [ends[n] for n in ranked]
        alike = map(_alike, texts, texts[1:])
        found.update(compress(pairwise(ranked), alike))
    return found


def _alike(a: bytes, b: bytes) -> bool:
    score = ratio(a, b, score_cutoff=SIMILARITY_IF_ONLY_LONGER)
    return score >= SIMILARITY or (score > 0 and (a in b or b in a))


def _ends(form: bytes) -> bytes:
    return (
        form if len(form) <= 2 * END_CHARACTERS else form[:END_CHARACTERS] + form[-END_CHARACTERS:]
    )


def _longest_words(form: bytes) -> bytes:
    return b" ".join(sorted(form.split(), key=len, reverse=True)[:4])
