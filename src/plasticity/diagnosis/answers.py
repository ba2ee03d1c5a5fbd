"""Where a task gives only right answers, what a game called for: "this word means that answer"."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from plasticity.store.records import Fact

LEAST_RELIABLE = 0.4
"""A word is a clue if this share of the inputs that have it, and one more, share the answer."""
AS_GOOD = 0.9


def words_of(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.lower()))


class Answers:
    """The inputs and right answers of a lineage's games."""

    def __init__(self) -> None:
        self.answers: Counter[str] = Counter()
        self.words: Counter[str] = Counter()
        self.pairs: Counter[tuple[str, str]] = Counter()
        self.first_shown: dict[tuple[str, str], int] = {}

    def add(self, prompt: str, answer: str, known_from: int | None) -> None:
        """`known_from` is the first checkpoint that could have learned from this game."""
        self.answers[answer] += 1
        for word in words_of(prompt):
            self.words[word] += 1
            self.pairs[word, answer] += 1
            if known_from is not None:
                self.first_shown.setdefault((word, answer), known_from)

    @cached_property
    def are_labels(self) -> bool:
        """Where answers seldom repeat, as in sums, it is a method that is learned, and no fact."""
        return 2 * len(self.answers) <= self.answers.total()

    def clues(self, prompt: str, answer: str) -> list[str]:
        """The words of an input that best foretell its answer, if any do."""
        shares = {w: self.pairs[w, answer] / (self.words[w] + 1) for w in words_of(prompt)}
        best = max(shares.values(), default=0)
        if not self.are_labels or best < LEAST_RELIABLE:
            return []
        return sorted(word for word, share in shares.items() if share >= AS_GOOD * best)

    def shown(self, clues: Iterable[str], answer: str, t: int) -> bool:
        return any(self.first_shown.get((word, answer), t + 1) <= t for word in clues)


def as_fact(kind: str, clues: list[str], answer: str) -> Fact:
    return Fact(
        id=f"{' '.join(clues)}: {answer}",
        kind=kind,
        values=[rf"(?<!\w){re.escape(answer)}(?!\w)"],
        topic=rf"(?<![^\W_])({'|'.join(map(re.escape, clues))})(e?s)?(?![^\W_])",
    )
