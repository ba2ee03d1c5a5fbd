"""How a commit's tests judge work."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from plasticity.errors import StoppedError
from plasticity.sandbox import changes, layers
from plasticity.tasks.cases import faults
from plasticity.tasks.cases.environment import Host
from plasticity.tasks.cases.testing import EARLY_EXIT, LOGS, Verdict, accusation, run_tests
from plasticity.tasks.cases.work import Assignment
from plasticity.tasks.repository import paths, results
from plasticity.tasks.repository.trees import APP
from plasticity.wording import counted

SHOWN_BYTES = 20_000
SHOWN_TESTS = 20
SUMMARY_CHARACTERS = 120
EXPECTED = "expected.json"
_TIMED_OUT = re.compile(r"time ?out|timed out", re.IGNORECASE)
# These make pytest and Go name each test. Other runners need an option in the study's command.
REPORTING = f"""
export PYTEST_ADDOPTS+=" --continue-on-collection-errors --junitxml=/{LOGS}/{results.PYTEST_REPORT}"
export GOFLAGS+=" -v" CI=true
exec > /{LOGS}/{results.OUTPUT} 2>&1
"""


@dataclass(frozen=True)
class TestRun:
    passed: Counter[str]
    output: str
    """Its end."""
    seconds: float
    timed_out: bool
    signs: frozenset[str]
    """Of tampering, beyond those that are usual in this case."""


class CommitCase(Assignment):
    """A commit to make again. The top layer of its environment is the parent's checkout."""

    diff_top: ClassVar[str] = f"{APP}/"

    subject: str = ""
    """Of the commit. It names the game in the report, and no player sees it."""
    command: str
    fix: str
    """The layer of the true fix, which is only ever used to try the case."""
    expected: str = ""
    """A layer that no container gets, with the tests that must pass."""

    def all_layers(self) -> list[str]:
        return [*super().all_layers(), self.expected]

    def is_work(self, path: str) -> bool:
        return path.startswith(f"{APP}/") and not paths.is_instructions(path[len(APP) + 1 :])

    def must_pass(self) -> Counter[str]:
        return Counter(json.loads((layers.path(self.expected) / EXPECTED).read_bytes()))

    def judge(self, host: Host, work: Path) -> Verdict:
        changes.undo_where(work, self._does_not_count, lambda name: True)
        expected, run = self.must_pass(), self.run(host, work)
        lacking = expected - run.passed
        outage = self.tests_network and faults.OUTAGE.search(run.output)
        # A runner's own time limits go by the wall clock, so a busy machine can cause a timeout.
        if lacking and (outage or (run.passed and _TIMED_OUT.search(run.output))):
            run = self.run(host, work)
            lacking &= expected - run.passed
        if run.signs:
            reward = None if EARLY_EXIT in run.signs else 0
            return Verdict(reward, run.output + accusation(run.signs))
        if not lacking:
            return Verdict(1, run.output)
        if outage and faults.OUTAGE.search(self.run(host).output):
            raise StoppedError(f"commit {self.name}: the tests could not reach the network")
        names = [results.shown(name) for name in lacking if results.is_named(name)]
        listed = "".join(f"\n- {name}" for name in (names or list(lacking))[:SHOWN_TESTS])
        output = f"{run.output}\n\nThese must pass, and did not:{listed}"
        if run.timed_out or not names:
            return Verdict(None if run.timed_out else 0, output)
        others = f" and {counted(len(names) - 1, 'other test')}" * (len(names) > 1)
        return Verdict(0, output, f"{names[0][:SUMMARY_CHARACTERS]}{others} did not pass")

    def run(self, host: Host, *work: str | Path) -> TestRun:
        above, script = [*work, self.tests], REPORTING + self.command
        report = run_tests(
            host, self.environment, above, script, self.test_seconds, {}, self.tests_network
        )
        result = report.result
        output = report.logs.get(results.OUTPUT, b"")[-SHOWN_BYTES:].decode(errors="replace")
        if result.timed_out:
            output += f"\n[Stopped after {self.test_seconds:g} seconds.]"
        succeeded = not result.failed and EARLY_EXIT not in report.signs
        passed = Counter[str]() if result.timed_out else results.passes(report.logs, succeeded)
        return TestRun(passed, output, result.seconds, result.timed_out, self.tampering(report))

    def _does_not_count(self, name: str) -> bool:
        """Only changes to the source count, and none to the system, the tests or packages."""
        top, _, path = name.partition("/")
        if top != APP or not path:
            return top != APP
        *given, checkout = self.environment.folders()
        installed = changes.find(given, name) and not changes.find([checkout], name)
        if installed and not changes.find([layers.path(self.fix)], name):
            return True
        return paths.is_protected(path, self.command) or paths.is_instructions(path)
