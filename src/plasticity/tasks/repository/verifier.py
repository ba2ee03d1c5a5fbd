"""How a commit's tests judge work."""

import json
import re
from collections import Counter
from pathlib import Path

from plasticity.errors import StoppedError
from plasticity.sandbox import changes, layers
from plasticity.tasks.cases import faults
from plasticity.tasks.cases.environment import Host
from plasticity.tasks.cases.testing import LOGS, Verdict, run_tests
from plasticity.tasks.cases.work import Assignment
from plasticity.tasks.repository import paths, results
from plasticity.tasks.repository.trees import APP

SHOWN_BYTES = 20_000
SHOWN_TESTS = 20
EXPECTED = "expected.json"
_TIMED_OUT = re.compile(r"time ?out|timed out", re.IGNORECASE)
# These make pytest and Go name each test. Other runners need an option in the study's command.
REPORTING = f"""
export PYTEST_ADDOPTS+=" --continue-on-collection-errors --junitxml=/{LOGS}/pytest.xml"
export GOFLAGS+=" -v" CI=true
exec > /{LOGS}/{results.OUTPUT} 2>&1
"""


class Change(Assignment):
    """A commit to make again. The top layer of its environment is the parent's checkout."""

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
        expected = self.must_pass()
        passed, output = self.run(host, work)
        outage = self.tests_network and faults.OUTAGE.search(output)
        # A runner's own limit on a test is by the wall's clock, which a busy machine uses up.
        if expected - passed and (outage or (passed and _TIMED_OUT.search(output))):
            again, output = self.run(host, work)
            passed |= again
        if outage and expected - passed and faults.OUTAGE.search(self.run(host)[1]):
            raise StoppedError(f"commit {self.name}: the tests could not reach the network")
        if not (lacking := expected - passed):
            return Verdict(1, output)
        names = "".join(f"\n- {name}" for name in list(lacking)[:SHOWN_TESTS])
        output += f"\n\n{lacking.total():,} of the tests that must pass did not:{names}"
        return Verdict(0 if passed or not any(map(results.is_named, expected)) else None, output)

    def run(self, host: Host, *work: str | Path) -> tuple[Counter[str], str]:
        """The tests that passed, and the end of the output."""
        above, script = [*work, self.tests], REPORTING + self.command
        report = run_tests(
            host, self.environment, above, script, self.test_seconds, {}, self.tests_network
        )
        output = report.logs.get(results.OUTPUT, b"")[-SHOWN_BYTES:].decode(errors="replace")
        if report.result.timed_out:
            return Counter(), f"{output}\n[Stopped after {self.test_seconds:g} seconds.]"
        succeeded = not report.result.failed and not report.cut_short
        return results.passes(report.logs, succeeded), output

    def _does_not_count(self, name: str) -> bool:
        """All but the source: the system, the tests, and what `setup` or the image put there."""
        top, _, path = name.partition("/")
        if top != APP or not path:
            return top != APP
        *given, checkout = self.environment.folders()
        installed = changes.find(given, name) and not changes.find([checkout], name)
        if installed and not changes.find([layers.path(self.fix)], name):
            return True
        return paths.is_protected(path, self.command) or paths.is_instructions(path)
