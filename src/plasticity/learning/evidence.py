"""Training games as text for a model, and whether what it wrote copies one of them."""

import json
import re
from collections import Counter
from collections.abc import Iterable

from plasticity.learning.contract import Round, TrainingGame

GIVEN_CHARACTERS = 12_000
FEWEST_CHARACTERS = 500
QUOTED_WORDS = 8
"""So many words in a row make a copy. So does the whole of a shorter input, down to:"""
FEWEST_QUOTED_WORDS = 3
_WORD = re.compile(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+")  # Chinese and Japanese have no spaces


def describe(game: TrainingGame, characters: int) -> str:
    """Long parts lose their middle, so that all of it takes about so many characters."""
    forfeit = game.forfeit and f"forfeited, since {game.forfeit}"
    result = "; ".join(filter(None, [f"{game.score:g}", game.summary, forfeit]))
    parts = {"Input": game.prompt}
    if len(game.messages) > 2:
        steps = [f"[{message['role']}] {message['content']}" for message in game.messages[1:]]
        parts["What the player did"] = "\n".join(steps)
    elif game.messages:
        parts["The player's reply"] = game.messages[-1]["content"]
    if game.right_answer is not None:
        parts["Right answer"] = game.right_answer
    else:
        notes = (data.decode(errors="replace") for data in game.notes.values() if b"\0" not in data)
        parts["Feedback"] = "\n".join(_without_repeats(text, game) for text in notes)
    parts["Score"] = result
    for n, name in enumerate(sorted(parts, key=lambda name: len(parts[name]))):
        parts[name] = shortened(parts[name].strip(), characters // (len(parts) - n))
        characters -= len(parts[name])
    return "\n".join(f"{name}: {text}" for name, text in parts.items() if text)


def _without_repeats(feedback: str, game: TrainingGame) -> str:
    """A JSON object as plain lines, less the input and the actions, which are shown already."""
    try:
        fields = json.loads(feedback).items()
    except (ValueError, AttributeError, RecursionError):
        return feedback
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in fields
        if value not in (game.prompt, game.actions)
    )


def halvings(characters: int) -> list[int]:
    """Ever smaller allowances for evidence, for a model whose context cannot hold the first."""
    sizes = [characters, characters // 2]
    while sizes[-1] // 2 >= FEWEST_CHARACTERS:
        sizes.append(sizes[-1] // 2)
    return sizes


def given_notes(round: Round) -> str:
    """The notes that the player had from the start, so that a model need not repeat them."""
    notes = [data for path, data in round.start.items() if path.endswith((".md", ".txt"))]
    return shortened(b"\n\n".join(notes).decode(errors="replace").strip(), GIVEN_CHARACTERS)


def shortened(text: str, characters: int) -> str:
    half = max(characters // 2, 20)
    return text if len(text) <= 2 * half else f"{text[:half]} [...] {text[-half:]}"


class Quotations:
    """Finds text that copies a training input. Such a lesson fits that one input and no other."""

    def __init__(self, games: Iterable[TrainingGame], known: str) -> None:
        """Wording that is in `known`, or in several inputs, is the task's and not a row's."""
        inputs = {_words(game.prompt) for game in games}
        counts = Counter(
            run
            for words in inputs
            if len(words) >= FEWEST_QUOTED_WORDS
            for run in _runs(words, min(len(words), QUOTED_WORDS))
        )
        self._runs = {run for run, count in counts.items() if count == 1}
        self._runs -= self._found_in(known)

    def in_text(self, text: str) -> bool:
        return bool(self._found_in(text))

    def _found_in(self, text: str) -> set[tuple[str, ...]]:
        words, lengths = _words(text), range(FEWEST_QUOTED_WORDS, QUOTED_WORDS + 1)
        return {run for length in lengths for run in _runs(words, length) & self._runs}


def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.casefold()))


def _runs(words: tuple[str, ...], length: int) -> set[tuple[str, ...]]:
    return {words[start : start + length] for start in range(len(words) - length + 1)}
