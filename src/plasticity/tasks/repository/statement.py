"""What the agent is told of a commit: its purpose, and not its code."""

import re
from collections.abc import Callable

from plasticity.tasks.repository.results import is_named, shown

MESSAGE_CHARACTERS = 4_000
NAMED_TESTS = 20
SHORTEST_QUOTE = 4

_NOT_PURPOSE = re.compile(
    r"```.*?(?:```|\Z)|^diff --git.*"
    r"|(?-s:^(?:\t| {4}|[+-](?! \w)|@@|[\w-]+-by:|Merge (?:pull|branch|remote)).*)",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_POINTER = re.compile(r"https?://\S+|\b(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,40}\b")
_CODE = re.compile(
    r"`([^`]+)`|([\w.]+\([^()]+\)|[\w.]* ?(?:[<>=!]=+|&&|\|\||[<>=+*%]|//) ?[\w.]+|\S*[\\\[]\S+)"
)
_SIGNATURE = re.compile(r"^[\w\s]*\b(?:def|fn|func|function) +\w+ *\([^()=]*\)")


def quoting(fix: list[str], tests: list[str]) -> Callable[[str], bool]:
    """Says whether a sentence quotes a fix. Both lists are lines that a commit added."""
    added, public = [_squeeze(line) for line in fix], _squeeze("".join(tests))
    lines = [line for line in added if len(line) >= 2 * SHORTEST_QUOTE and not line.isalnum()]
    # What a new function is called, and what it takes, is part of the goal.
    bodies = [_squeeze(_SIGNATURE.sub("", line)) for line in fix]

    def gives_away(sentence: str) -> bool:
        quotes = (_squeeze(span or bare) for span, bare in _CODE.findall(sentence))
        # A plain name, or what the tests themselves say, describes the goal.
        code = [q for q in quotes if not re.fullmatch(r"[\w.-]+(\(\))?", q) and q not in public]
        whole = _squeeze(sentence)
        return any(q in line for q in code for line in bodies) or any(n in whole for n in lines)

    return gives_away


def statement(message: str, fix: list[str], tests: list[str], failing: list[str]) -> str:
    """`fix` and `tests` are the lines that the commit added to each."""
    gives_away, public = quoting(fix, tests), _squeeze("".join(tests))
    paragraphs = []
    for paragraph in re.split(r"\n\s*\n|\n(?=[*-] )", _NOT_PURPOSE.sub("", message)):
        sentences = re.split(r"(?<=[.!?]) +", " ".join(_POINTER.sub("", paragraph).split()))
        paragraphs.append(" ".join(s for s in sentences if not gives_away(s)))
    purpose = "\n\n".join(dict.fromkeys(filter(None, paragraphs)))[:MESSAGE_CHARACTERS]
    parts = [f"Make this change:\n\n{purpose}" if purpose else "Make the hidden tests pass."]
    names = [shown(name) for name in failing if is_named(name)]
    names.sort(key=lambda name: _short(name) not in public)  # The commit's own come first.
    if names:
        listed = "\n".join(f"- {name[:200]}" for name in names[:NAMED_TESTS])
        more = f"\n- and {len(names) - NAMED_TESTS:,} more" * (len(names) > NAMED_TESTS)
        parts.append(
            f"These tests must then pass. Some may not be in your copy yet.\n{listed}{more}"
        )
    return "\n\n".join(parts)


def _squeeze(text: str) -> str:
    return "".join(text.split()).rstrip(";:,{")


def _short(test: str) -> str:
    return _squeeze(re.split(r"[\[(]", test.rpartition("::")[2])[0])
