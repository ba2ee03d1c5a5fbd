"""Finding the one answer that a reply commits to, among whatever else it says."""

import re
from collections.abc import Callable, Hashable
from typing import TypeVar

V = TypeVar("V", bound=Hashable)

MOST_CHARACTERS = 20_000
"""Of a longer reply, only the end is searched."""
MOST_STATEMENTS = 10
HEDGE = re.compile(
    r"(?i)\b(maybe|perhaps|possibly|alternatively|otherwise|either|(could|might|may)( also)? be)\b"
    r"|^\W*or\b"
)
_BOXED = re.compile(r"\\boxed\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")
_STATEMENT = re.compile(
    r"(?im)^####(?=[ \t]*+[^\n]*\s*\Z)|<answer>|\bfinal answer\**$"
    r"|\b(answer|label|category|choice|option)\**\s?(:|(is|would be|should be)\b:?)"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[.!?]\*\*)\s+|\s*\n\s*")
_BOLD = re.compile(r"\*\*([^*\n]+)\*\*|`([^`\n]+)`")

# Each value that a reply names is replaced by one private character, so that a label with a full
# stop or an "or" in it cannot be mistaken for the words around it.
_FIRST_MARK = 0xF0000
_M = "[\U000f0000-\U000ffffd]"
_GAP = r"[ \t*`'\"()\[\]$%]{0,8}"
_MARK = re.compile(_M)
_DENIED = re.compile(
    rf"(?i)(\bnot|n't|\bnever|\bneither|\bnor|\brather than|\binstead of)"
    rf"( an?| the| be| option| very| really| at all)?{_GAP}{_M}"
    rf"|{_M}{_GAP}is (not|wrong|incorrect)\b"
)
_LISTED = re.compile(
    rf"(?i)({_M}){_GAP}(?:[,;/|&+~\u2013-]|\b(?:and|to|then|option)\b|[ \t]){{1,5}}{_GAP}(?!\1){_M}"
    rf"|{_M}{_GAP}[,;]?{_GAP}or\b|\bor{_GAP}{_M}"
)
_LEADING = re.compile(
    rf"(?i)[\s*`'\"(\[#>-]*{_M}{_GAP}($|[,.!:;\u2013\u2014]|- [a-z]|(because|since|as)\b)"
)
_LIST_ENTRY = re.compile(rf"\n[ *#-]*{_M}\**[.):] ")
_REASON = re.compile(r"(?i)\b(?:because|since)\b")


def sentences(text: str) -> list[str]:
    return [part for part in _SENTENCE_END.split(text.strip()) if part]


def emphasised(text: str) -> list[str]:
    return [bold or code for bold, code in _BOLD.findall(text)]


def boxed(text: str) -> list[str]:
    return [re.sub(r"\\text(?:bf)?\{([^{}]*)\}", r"\1", inner) for inner in _BOXED.findall(text)]


def statements(reply: str) -> list[tuple[str, str]]:
    """Each answer that is announced as one, to the end of its line, and what follows that line."""
    if boxes := boxed(reply):
        last_line = next(line for line in reversed(reply.splitlines()) if "\\boxed" in line)
        return [(" or ".join(dict.fromkeys(boxed(last_line) or boxes[-1:])), "")]
    found = []
    for marker in list(_STATEMENT.finditer(reply))[-MOST_STATEMENTS:]:
        rest = re.sub(r"^(\*\*(?=\s))?\s*(```\w*\n)?", "", reply[marker.end() :])
        line, _, after = rest.partition("\n")
        found.append((line.partition("</answer>")[0], after))
    return found


def chosen(
    reply: str,
    pattern: re.Pattern[str],
    value_of: Callable[[re.Match[str]], V | None],
    among: Callable[[list[V]], V | None] = lambda values: None,
) -> V | None:
    """The value that a reply gives as its answer. None if it gives none, or hedges between some.

    `pattern` finds what may be a value. `among` decides between several in a closing sentence.
    """
    marks: dict[V, str] = {}

    def mark(match: re.Match[str]) -> str:
        value = value_of(match)
        if value is None:
            return match[0]
        return marks.setdefault(value, chr(_FIRST_MARK + len(marks)))

    text = pattern.sub(mark, _MARK.sub(" ", reply[-MOST_CHARACTERS:]))
    passage, announced = _deciding_passage(_DENIED.sub(" ", text))
    if not HEDGE.search(passage):
        passage = next(filter(_named, [_REASON.split(passage)[0], passage]), "")
        if "=" in passage and _named(result := passage.rpartition("=")[2]):
            passage, announced = result, True
    if _LISTED.search(passage):
        return None
    values = [list(marks)[ord(mark) - _FIRST_MARK] for mark in _named(passage)]
    if len(values) > 1 and HEDGE.search(passage):
        return None
    if len(values) == 1 or (values and announced):
        return values[0]
    bold = _named(" ".join(emphasised(passage)))
    return list(marks)[ord(bold[0]) - _FIRST_MARK] if len(bold) == 1 else among(values)


def _named(text: str) -> list[str]:
    return list(dict.fromkeys(_MARK.findall(text)))


def _deciding_passage(text: str) -> tuple[str, bool]:
    """The sentence that holds the answer, or nothing, and whether the answer comes first in it."""
    announced = [sentences(f"{line}\n{rest}") or [""] for line, rest in statements(text)]
    # It ends by announcing something that is none of the values, such as "none of the above".
    ends_otherwise = announced and len(announced[-1]) == 1 and not _named(announced[-1][0])
    if ends_otherwise and (len(_named(text)) > 1 or 0 < len(announced[-1][0].split()) < 3):
        return "", False
    said = [parts for parts in announced if _named(parts[0])]
    if said:
        first, *later = said[-1]
        if len(said) > 1 and _named(said[-2][0]) != _named(first) and _adjoin(said[-2], said[-1]):
            return "", False
        return ("", False) if _wavers(first, later) else (first, True)
    parts = [part for part in sentences(text) if _named(part)]
    if len(_named(text)) < 2:
        return " ".join(parts), False
    if _LEADING.match(text) and not _LIST_ENTRY.search(text):
        return ("", False) if _wavers(parts[0], parts[1:]) else (parts[0], True)
    bold = [part for part in parts if _named(" ".join(emphasised(part)))]
    passage = bold[-1] if len(_named(" ".join(emphasised(text)))) == 1 else parts[-1]
    rivals = [part for part in parts if _named(part) != _named(passage)]
    listed = _frame(passage) in map(_frame, rivals) or (
        _LEADING.match(passage) and any(map(_LEADING.match, rivals[-1:]))
    )
    later = parts[parts.index(passage) + 1 :]
    return "" if listed or HEDGE.search(passage) or _wavers(passage, later) else passage, False


def _adjoin(earlier: list[str], last: list[str]) -> bool:
    """Whether one statement follows straight on another, with no reasoning between them."""
    return len(earlier) - len(last) <= 1 and not re.search(
        r"(?i)final|wait|actually", " ".join(earlier)
    )


def _wavers(answer: str, later: list[str]) -> bool:
    """Whether the sentences after an answer offer another."""
    return any(
        set(_named(part)) - set(_named(answer))
        and (HEDGE.search(part) or _frame(part) in ("", _frame(answer)))
        for part in later
    )


def _frame(sentence: str) -> str:
    """The words around its values, which the entries of a list have in common."""
    return " ".join(re.findall(r"[^\W\d_]+", sentence.casefold()))
