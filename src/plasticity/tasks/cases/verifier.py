"""How a case's own test script judges work."""

import json
import re
from pathlib import Path

from plasticity.errors import StoppedError
from plasticity.sandbox import changes, layers
from plasticity.tasks.cases import faults
from plasticity.tasks.cases.environment import Host
from plasticity.tasks.cases.testing import LOGS, Report, Verdict, accusation, run_tests
from plasticity.tasks.cases.work import Assignment

REWARD_FILES = ("reward.json", "reward.txt")
PYTEST_SETTINGS = "conftest.py pytest.ini .pytest.ini pytest.toml pyproject.toml setup.cfg tox.ini"
"""pytest looks for these in the folder above /tests too."""
NO_REWARD = "left no reward from 0 to 1 in /logs/verifier/reward.txt"
NEEDS_NETWORK = 'They fetch something, and so need `network = "tests"`.'
PROBE_SECONDS = 60
EVIDENCE_BYTES = 100_000


class FolderCase(Assignment):
    """A case that `tests/test.sh` judges."""

    test_env: dict[str, str] = {}
    proven: bool = False
    """Whether a solution has passed, so that no failure is the fault of the tests."""

    def judge(self, host: Host, work: Path) -> Verdict:
        report = self.run(host, work)
        if self._met_outage(report):
            report = self.run(host, work)
            if self._met_outage(report) and self._met_outage(self.run(host)):
                problem = self._say(report, "could not reach the network")
                raise StoppedError(f"case {self.name}: {problem}")
        reward = self.reward(report)
        if reward != 1 and not self.proven and (fault := self.fault(host, report, worked=True)):
            raise StoppedError(f"case {self.name}: {fault}")
        return Verdict(reward, report.result.output + accusation(self.tampering(report)))

    def run(self, host: Host, work: Path | None = None) -> Report:
        """With no `work`, on the untouched files."""
        if work:
            settings = PYTEST_SETTINGS.split() if self.environment.workdir != "/" else []
            changes.undo(work, ["tests", *settings, *(f"{LOGS}/{name}" for name in REWARD_FILES)])
        above: list[str | Path] = [work, self.tests] if work else [self.tests]
        script, seconds = self.command("/tests/test.sh"), self.test_seconds
        return run_tests(
            host, self.environment, above, script, seconds, self.test_env, self.tests_network
        )

    def command(self, script: str) -> str:
        """In an image a script's first line chooses its shell, as under Harbor."""
        return script if self.environment.image else f"bash {script}"

    def reward(self, report: Report) -> float | None:
        if report.result.timed_out or self.tampering(report):
            return None
        scripts = self._scripts()
        # Tests that know nothing of rewards are judged by exit code, whatever else wrote one.
        if not any(re.search(r"logs/verifier|reward\.(txt|json)", s) for s in scripts.values()):
            return float(not report.result.failed)
        if (written := self._written(report)) is not None:
            return _reward(written)
        # Under `set -e`, a failing test ends the script before it can write its reward.
        strict = re.search(r"^\s*set -\w*e|^#!.* -\w*e", scripts.get("test.sh", ""), re.MULTILINE)
        return 0 if report.result.failed and strict else None

    def fault(self, host: Host, report: Report, worked: bool) -> str | None:
        """What is wrong with the tests themselves, as far as this run of them shows."""
        tests = faults.TestScripts(
            self._scripts(), self._is_the_agents, lambda c: self._probe(host, c)
        )
        for fault in tests.faults(_evidence(report)):
            return self._say(report, fault)
        if self.reward(report) is not None or report.result.timed_out or self.tampering(report):
            return None  # A case may well start from a program that hangs or leaves.
        # The work can spoil a reward, but it did not write the tests' own `echo 100`.
        written = (self._written(report) or b"").decode(errors="replace").strip()
        own = written and tests.mention(rf"(echo |=|write\()['\"]?{re.escape(written)}(?![\w.])")
        return self._say(report, NO_REWARD) if own or not worked else None

    def explain(self, report: Report) -> str:
        """The output, and the likely cause of a failure."""
        offline = not self.tests_network and faults.fetches(self._scripts())
        output = report.result.output or report.errors
        return "\n".join(filter(None, [NEEDS_NETWORK * offline, output.strip()]))

    def _written(self, report: Report) -> bytes | None:
        """If the tests name only one of the reward files, the other is not theirs."""
        scripts = self._scripts().values()
        named = [name for name in REWARD_FILES if any(name in script for script in scripts)]
        return next((report.logs[n] for n in named or REWARD_FILES if n in report.logs), None)

    def _say(self, report: Report, fault: str) -> str:
        return f"the tests {fault}\n{self.explain(report)}".strip()

    def _met_outage(self, report: Report) -> bool:
        failed = self.tests_network and self.reward(report) != 1
        return failed and bool(faults.OUTAGE.search(_evidence(report)))

    def _scripts(self) -> dict[str, str]:
        return faults.read_scripts(layers.path(self.tests) / "tests")

    def _is_the_agents(self, name: str) -> bool:
        given = self.environment.folders()
        stem = f"{self.environment.workdir}/{name}".lstrip("/")
        named = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", self.instruction)
        return bool(named or changes.find(given, stem) or changes.find(given, f"{stem}.py"))

    def _probe(self, host: Host, command: str) -> bool:
        with changes.Changes() as written:
            container = self.environment.container(written, self.tests)
            return not host.run(container, command, PROBE_SECONDS, self.test_env).failed


def _evidence(report: Report) -> str:
    logs = (log[-EVIDENCE_BYTES:].decode(errors="replace") for log in report.logs.values())
    return "\n".join([report.result.output, report.errors[-EVIDENCE_BYTES:], *logs])


def _reward(text: bytes) -> float | None:
    """A number, or a JSON object with `reward` or with one entry."""
    if re.fullmatch(rb"\s*0\d+\s*", text):  # The work's output ran into the reward.
        return None
    try:
        value = json.loads(text) if text.lstrip().startswith(b"{") else {"reward": text}
        (only,) = [value["reward"]] if "reward" in value else value.values()
        reward = float(only)
    except (ValueError, TypeError, OverflowError, RecursionError):
        return None
    return reward if 0 <= reward <= 1 else None
