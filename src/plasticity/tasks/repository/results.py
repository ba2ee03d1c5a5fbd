"""Which tests passed, read from what common test runners write."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from xml.etree import ElementTree

from plasticity.store.records import Files

OUTPUT = "output.txt"
PYTEST_REPORT = "pytest.xml"
SUCCESS = "(the command succeeds)"
LAST_LINE = "(the output ends with) "
IN_XML = "(JUnit) "
"""Marks the names from a report file, so that no printed line can stand in for one."""

_PASSED = r"""
    ok[ ]\d+[ ](?:-[ ])?(?P<tap>.*)
    | .*---[ ]PASS:[ ](?P<go>\S+).*
    | test[ ](?P<cargo>.+)[ ]\.\.\.[ ]ok
    | (?P<nose>.+)[ ]\.\.\.[ ]ok
    | [✓✔√][ ](?P<mocha_and_jest>.+)
    | PASS:?[ ]+(?P<jest_file_and_automake>\S+).*
    | (?P<pytest>\S+::.+)[ ]PASSED.*
"""
_FAILED = r"""
    not[ ]ok[ ]\d+[ ](?:-[ ])?(?P<tap>.*)
    | .*---[ ]FAIL:[ ](?P<go>\S+).*
    | test[ ](?P<cargo>.+)[ ]\.\.\.[ ]FAILED
    | (?P<nose>.+)[ ]\.\.\.[ ](?:FAIL|ERROR)
    | (?:[✕✖\u00d7]|\d+\))[ ](?P<mocha_and_jest>.+)
    | FAIL:?[ ]+(?P<jest_file_and_automake>\S+).*
    | (?P<pytest>\S+::.+)[ ](?:FAILED|ERROR).*
"""
_UNITTEST_NAME = r"(?<!\w)\w+ \([\w.]+\)"
# A docstring, and whatever the code under test prints, stand between the name and the verdict.
_UNITTEST = re.compile(
    rf"({_UNITTEST_NAME})(?:\n(?!{_UNITTEST_NAME}).*)? \.\.\. "
    rf"((?s:.*?))(?=^{_UNITTEST_NAME}|^[=-]{{70}}$|\Z)",
    re.MULTILINE,
)
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]|\r")
_TIME = re.compile(r" +(?:# time=|\()?[\d.]+ ?m?s\)?$")
_SKIPPED = re.compile(r"# (skip|todo)", re.IGNORECASE)

Reported = Iterator[tuple[str, bool]]
"""Each test's name, and whether it passed."""


def passes(logs: Files, succeeded: bool) -> Counter[str]:
    """How often each name passed. One that is also reported as failed does not count.

    If no test is named, the last line shows whether the runner got to its end.
    """
    text = _COLOUR.sub("", logs.get(OUTPUT, b"").decode(errors="replace"))
    reported = [test for path in logs if path.endswith(".xml") for test in _junit(logs[path])]
    reported += _unittest(text)
    reported += _lines(_UNITTEST.sub("", text), with_pytest=PYTEST_REPORT not in logs)
    failed = {name for name, passed in reported if not passed}
    names = [name for name, _ in reported if name not in failed]
    if not names and succeeded and text.strip():
        names = [LAST_LINE + re.sub(r"[\d.]+", "N", text.strip().rpartition("\n")[2])]
    return Counter(names + [SUCCESS] * succeeded)


def is_named(test: str) -> bool:
    return test != SUCCESS and not test.startswith(LAST_LINE)


def shown(test: str) -> str:
    return test.removeprefix(IN_XML)


def _lines(text: str, with_pytest: bool) -> Reported:
    for pattern, passed in (_PASSED, True), (_FAILED, False):
        for found in re.finditer(rf"^[ \t]*(?:{pattern})$", text, re.MULTILINE | re.VERBOSE):
            name = found[found.lastgroup or 0]
            if not _SKIPPED.search(name) and (with_pytest or found.lastgroup != "pytest"):
                yield _TIME.sub("", name.strip()), passed


def _unittest(text: str) -> Reported:
    for name, rest in _UNITTEST.findall(text):
        if re.search(r"(?:^|\.\.\. )(?:FAIL|ERROR)$", rest, re.MULTILINE):
            yield name, False
        elif re.search(r"ok$", rest, re.MULTILINE):
            yield name, True


def _junit(report: bytes) -> Reported:
    with suppress(ElementTree.ParseError, ValueError, LookupError):
        for case in ElementTree.fromstring(report).iter("testcase"):
            name = "::".join(filter(None, [case.get("classname"), case.get("name")]))
            if case.find("skipped") is None:
                yield IN_XML + name, not any(child.tag in ("failure", "error") for child in case)
