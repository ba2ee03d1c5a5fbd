"""From a row's cells to the text that the model is shown."""

import ast
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from plasticity.errors import InputError
from plasticity.tasks.data.formats import Sheet, as_text
from plasticity.tasks.data.options import ChoiceTarget
from plasticity.tasks.data.roles import PLACEHOLDER, placeholders
from plasticity.tasks.pool import plain
from plasticity.tasks.scoring.matchers import LETTERS

_PLACES = {
    form.format(letter): n
    for n, upper in enumerate(LETTERS)
    for letter in (upper, upper.lower())
    for form in ("{}", "({})", "{})", "{}.")
}
_OPTION = re.compile(r"(?m)^[ \t]*\(?([A-Z])[.):][ \t]+(.*)$")


def cells_of(sheet: Sheet, name: str) -> Sequence[Any]:
    if (cells := sheet.find(name)) is None:
        raise InputError(f"{sheet.table.path}: it has no column {name!r}, as the other files do")
    return cells


def shown(sheet: Sheet, name: str, cells: Sequence[Any] | None = None) -> list[str]:
    """A column as text, with chat messages written out."""
    texts = []
    for row, cell in enumerate(cells_of(sheet, name) if cells is None else cells):
        try:
            texts.append(as_text(cell) if isinstance(cell, str) else _written_out(cell))
        except ValueError as error:
            raise sheet.error(row, f"{sheet.heading(name)}: {error}") from None
    return texts


def is_chat(cell: Any) -> bool:
    return (
        bool(cell)
        and isinstance(cell, list)
        and all(isinstance(m, dict) and "role" in m and "content" in m for m in cell)
    )


def _written_out(cell: Any) -> str:
    if isinstance(cell, bytes) or (isinstance(cell, dict) and isinstance(cell.get("bytes"), bytes)):
        raise ValueError("it holds an image or other bytes, and only text can be shown")
    if not is_chat(cell):
        return as_text(cell)
    turns = [(str(message["role"]), content_of(message)) for message in cell]
    if all(role != "assistant" for role, _ in turns):
        return "\n\n".join(text for _, text in turns).strip()
    return "\n\n".join(f"{role.capitalize()}: {text}" for role, text in turns)


def content_of(message: dict[str, Any]) -> str:
    if not isinstance(parts := message["content"], list):
        return as_text(parts)
    if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in parts):
        raise ValueError("a message has a part that is not text, and only text can be shown")
    return "\n".join(as_text(part["text"]) for part in parts)


def filled(template: str, column: Callable[[str], list[str]]) -> list[str]:
    """The template with each row's cells in it. Braces around anything but a name stay."""
    pieces = PLACEHOLDER.split(template)[::3]
    pattern = "{}".join(piece.replace("{", "{{").replace("}", "}}") for piece in pieces)
    return [text.strip() for text in map(pattern.format, *map(column, placeholders(template)))]


def choices_of(sheet: Sheet, names: list[str]) -> list[dict[str, str]]:
    """Each row's choices, in order, by the file's own label for them or else by a letter."""
    columns = [cells_of(sheet, name) for name in names]
    found = []
    for row, cell in enumerate(
        columns[0] if len(names) == 1 else map(list, zip(*columns, strict=True))
    ):
        if isinstance(cell, str) and cell.strip():
            cell = parsed_list(cell)
        if isinstance(cell, dict) and isinstance(cell.get("text"), list):
            cell = dict(zip(cell.get("label") or LETTERS, cell["text"], strict=False))
        if isinstance(cell, list) and any(isinstance(each, dict) for each in cell):
            # Only an object's text is shown: another field may mark the right choice.
            if not all(isinstance(each, dict) and "text" in each for each in cell):
                raise sheet.error(row, f"{sheet.heading(names[0])}: each choice needs a `text`")
            labels = [str(each.get("label")) for each in cell]
            named = labels if len(set(labels)) == len(cell) > 1 else [*LETTERS, ""]
            cell = dict(zip(named, (each["text"] for each in cell), strict=False))
        if not isinstance(cell or [], list | dict) or len(cell or []) > len(LETTERS):
            raise sheet.error(
                row,
                f"{sheet.heading(names[0])}: not a list of up to 26 choices; "
                'to ignore the column, set choices_column = ""',
            )
        pairs = cell.items() if isinstance(cell, dict) else zip(LETTERS, cell or [], strict=False)
        choices = {str(label): as_text(text) for label, text in pairs}
        found.append(choices)
    return found


def parsed_list(text: str) -> Any:
    """A list in a CSV's cell, as JSON or as pandas writes one. Other text stays as it is."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    # NumPy leaves out the commas, and Python would then join the strings into one.
    has_commas = re.search(r"['\"],\s*['\"]", text)
    source = text if has_commas else re.sub(r"(?<=['\"])\s+(?=['\"])", ", ", text)
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        value = ast.literal_eval(source.strip())
        return list(value) if isinstance(value, tuple | set) else value
    return text


def listed(choices: dict[str, str]) -> str:
    return "\n".join(
        f"{letter}. {text}" for letter, text in zip(LETTERS, choices.values(), strict=False) if text
    )


def choices_within(text: str) -> list[str]:
    """The choices that an input lists itself, a line each, as in "(A) red"."""
    found: list[str] = []
    for letter, choice in _OPTION.findall(text):
        if letter == "A":
            found = []
        if LETTERS.index(letter) == len(found):
            found.append(choice.strip())
    return found if len(found) > 1 else []


def in_any_order(text: str) -> str:
    """An input in a form that stays the same when its choices are shuffled."""
    pieces = _OPTION.split(text)
    return " ".join([*pieces[::3], *sorted(pieces[2::3])])


def letter_of(target: str, choices: Sequence[Any]) -> str | None:
    return _letter_at(_PLACES.get(target, -1), choices)


def _letter_at(place: int, choices: Sequence[Any]) -> str | None:
    return LETTERS[place] if 0 <= place < len(choices) else None


def letter_for(target: str, choices: dict[str, str], way: ChoiceTarget) -> str | None:
    """The choice that a target names, if it is read in this way."""
    labels = list(choices)
    if way == "letter":
        return LETTERS[labels.index(target)] if target in choices else letter_of(target, labels)
    if way == "text":
        texts = list(choices.values())
        if target not in texts:
            target, texts = plain(target), list(map(plain, texts))
        return LETTERS[texts.index(target)] if target in texts else None
    number = re.fullmatch(r"(\d{1,2})(\.0)?", target)
    return _letter_at(int(number[1]) - (way == "from 1"), labels) if number else None
