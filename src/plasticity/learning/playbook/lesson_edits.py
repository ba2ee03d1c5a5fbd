"""Reading edits from a model's reply, and applying them to a list of lessons."""

import re
from collections.abc import Callable
from dataclasses import dataclass

# Models put list marks, bold or backticks around a line.
_EDIT = re.compile(
    r"[\s>*`\-\d.)]*(?:ADD[*`\s]*:|(?P<verb>REPLACE|DELETE)\s+(?:lesson\s+)?#?(?P<number>\d{1,9})"
    r"[*`\s]*(?::|\.?$|(?=[(—–-])))(?:\*\*(?=\s))?(?P<text>.*)",  # noqa: RUF001
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Edit:
    number: int | None
    """Of the lesson, from 1, as the model saw the list. None adds one."""
    text: str
    """Empty deletes the lesson."""


@dataclass(frozen=True)
class Edited:
    lessons: list[str]
    made: list[str]
    refused: list[str]
    """Each with its reason."""


def read_edits(reply: str) -> list[Edit]:
    edits = []
    for line in reply.splitlines():
        if found := _EDIT.fullmatch(line.strip()):
            text = found["text"].strip()
            if line.lstrip().startswith("`") and text.count("`") % 2:
                text = text.removesuffix("`")
            deletes = (found["verb"] or "").upper() == "DELETE"
            if deletes or text not in ("", "<the new lesson>"):  # the prompt's own form
                number = int(found["number"]) if found["number"] else None
                edits.append(Edit(number, "" if deletes else text))
    return edits


def size(lessons: list[str]) -> int:
    return sum(map(len, lessons))


def apply_edits(
    lessons: list[str], edits: list[Edit], most_characters: int, copies: Callable[[str], bool]
) -> Edited:
    """Edits that make room go first, wherever the model put them."""
    numbered = dict(enumerate(lessons, 1))
    made, refused = [], []

    def grows(edit: Edit) -> bool:
        return len(edit.text) > len(numbered.get(edit.number or 0, ""))

    for edit in sorted(edits, key=grows):
        number = len(numbered) + 1 if edit.number is None else edit.number
        old = numbered.get(number, "")
        said = f'Replace "{old}" with "{edit.text}"' if old else f'Add "{edit.text}"'
        said = said if edit.text else f'Delete "{old}"'
        if edit.number is not None and not (old and number <= len(lessons)):
            refused.append(f"An edit of lesson {number}: there is no such lesson")
        elif edit.text and edit.text in numbered.values():
            refused.append(f"{said}: the playbook has it already")
        elif copies(edit.text):
            refused.append(f"{said}: it quotes a training input")
        elif size([*numbered.values(), edit.text]) - len(old) > most_characters:
            refused.append(f"{said}: the playbook would be too long")
        else:
            numbered[number] = edit.text
            made.append(said)
    return Edited([lesson for lesson in numbered.values() if lesson], made, refused)
