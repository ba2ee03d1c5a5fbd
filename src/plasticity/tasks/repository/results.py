"""Which tests passed, read from what common test runners write."""

import re
from collections import Counter
from contextlib import suppress
from xml.etree import ElementTree

from plasticity.store.records import Files

OUTPUT = "output.txt"
SUCCESS = "(the command succeeds)"
LAST_LINE = "(the output ends with) "

_PASSED = re.compile(
    r"""^[ \t]*(?:
        ok[ ]\d+[ ](?:-[ ])?(?P<tap>.*)
        | ---[ ]PASS:[ ](?P<go>\S+).*
        | test[ ](?P<cargo>.+)[ ]\.\.\.[ ]ok
        | (?P<unittest_with_docstring>\w+[ ]\([\w.]+\))\n(?!\w+[ ]\([\w.]+\)).+[ ]\.\.\.[ ]ok
        | (?P<unittest>.+)[ ]\.\.\.[ ]ok
        | [✓✔√][ ](?P<mocha_and_jest>.+)
        | PASS:?[ ]+(?P<jest_file_and_automake>\S+).*
        | (?P<pytest>\S+::.+)[ ]PASSED.*
    )$""",
    re.MULTILINE | re.VERBOSE,
)
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]|\r")
_TIME = re.compile(r" +(?:# time=|\()?[\d.]+ ?m?s\)?$")
_SKIPPED = re.compile(r"# (skip|todo)", re.IGNORECASE)


def passes(logs: Files, succeeded: bool) -> Counter[str]:
    """Names may repeat. If none is known, the last line shows whether the runner got to its end."""
    text = _COLOUR.sub("", logs.get(OUTPUT, b"").decode(errors="replace"))
    names = [name for path in logs if path.endswith(".xml") for name in _junit(logs[path])]
    found = (match[match.lastgroup or 0] for match in _PASSED.finditer(text))
    names += [_TIME.sub("", name.strip()) for name in found if not _SKIPPED.search(name)]
    if not names and succeeded and text.strip():
        names = [LAST_LINE + re.sub(r"[\d.]+", "N", text.strip().rpartition("\n")[2])]
    return Counter(names + [SUCCESS] * succeeded)


def is_named(test: str) -> bool:
    return test != SUCCESS and not test.startswith(LAST_LINE)


def _junit(report: bytes) -> list[str]:
    with suppress(ElementTree.ParseError, ValueError, LookupError):
        return [
            "::".join(filter(None, [case.get("classname"), case.get("name")]))
            for case in ElementTree.fromstring(report).iter("testcase")
            if not any(child.tag in ("failure", "error", "skipped") for child in case)
        ]
    return []
