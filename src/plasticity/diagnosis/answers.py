"""For a task that gives only right answers, finding lessons such as "refund means amber"."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property

from plasticity.store.records import Fact

LEAST_RELIABLE = 0.4
"""A word is a clue if this share of the inputs that have it, and one more, share the answer."""
AS_GOOD = 0.9
"""Other words are clues too if their share is this near to the best word's."""
LEAST_GAIN = 0.25
"""Words must put right this share of the mistakes of always giving the commonest answer."""
TESTED_INPUTS = 300


def words_of(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.lower()))


class Answers:
    """The inputs and right answers of a lineage's games."""

    def __init__(self) -> None:
        self.inputs: dict[frozenset[str], str] = {}
        """The words of each distinct input, with its answer."""
        self.by_word: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.first_shown: dict[tuple[str, str], int] = {}
        self.first_answered: dict[str, int] = {}

    def add(self, prompt: str, answer: str, known_from: int | None) -> None:
        """`known_from` is the first checkpoint that could have learned from this game."""
        words = words_of(prompt)
        if words not in self.inputs:
            self.inputs[words] = answer
            for word in words:
                self.by_word[word][answer] += 1
        if known_from is not None:
            self.first_answered.setdefault(answer, known_from)
            for word in words:
                self.first_shown.setdefault((word, answer), known_from)

    @cached_property
    def follow_from_words(self) -> bool:
        """Whether an input's words foretell its answer, going by the other inputs alone.

        They do for labels. In sums or an exam, answers repeat too, but a word says nothing.
        """
        tested = list(self.inputs.items())[:: len(self.inputs) // TESTED_INPUTS + 1]
        by_guessing = max(Counter(answer for _, answer in tested).values(), default=0)
        by_words = sum(self._foretold(words, answer) == answer for words, answer in tested)
        return by_words - by_guessing >= LEAST_GAIN * (len(tested) - by_guessing)

    def _foretold(self, words: frozenset[str], own_answer: str) -> str:
        guesses = (
            ((count - (answer == own_answer)) / counts.total(), answer)
            for counts in map(self.by_word.__getitem__, words)
            for answer, count in counts.most_common(2)
        )
        share, answer = max(guesses, default=(0, ""))
        return answer if share else ""

    def clues(self, prompt: str, answer: str) -> list[str]:
        """The words of an input that best foretell its answer, if any do."""
        if not self.follow_from_words:
            return []
        counts = {word: self.by_word[word] for word in words_of(prompt)}
        shares = {word: seen[answer] / (seen.total() + 1) for word, seen in counts.items()}
        if (best := max(shares.values(), default=0)) < LEAST_RELIABLE:
            return []
        return sorted(word for word, share in shares.items() if share >= AS_GOOD * best)

    @cached_property
    def are_names(self) -> bool:
        """Whether the answers are words that recur, and so labels that have to be learned."""
        counts = Counter(self.inputs.values())
        names = (n for answer, n in counts.items() if n > 1 and re.search(r"[^\W\d]{2}", answer))
        return 2 * sum(names) >= len(self.inputs)

    def is_new_label(self, answer: str, t: int) -> bool:
        """Whether no training game before checkpoint `t` had this label."""
        return self.are_names and self.first_answered.get(answer, t + 1) > t

    def shown(self, clues: Iterable[str], answer: str, t: int) -> bool:
        return any(self.first_shown.get((word, answer), t + 1) <= t for word in clues)


def as_fact(kind: str, clues: list[str], answer: str) -> Fact:
    return Fact(
        id=f"{' '.join(clues)}: {answer}",
        kind=kind,
        values=[rf"(?<!\w){re.escape(answer)}(?!\w)"],
        topic=rf"(?<![^\W_])({'|'.join(map(re.escape, clues))})(e?s)?(?![^\W_])",
    )
