"""Running a case's tests, in a sandbox that the agent never entered."""

import json
import re
from dataclasses import dataclass, replace

from plasticity.errors import StoppedError
from plasticity.sandbox import Result, Sandbox, Spec, open_sandbox
from plasticity.store.records import Files
from plasticity.tasks.cases.folder import HOMES, MAX_BYTES, MAX_FILES, Content

REWARD_FILES = ("reward.txt", "reward.json")
NO_REWARD = "left no reward from 0 to 1 in /logs/verifier/reward.txt"
# A Python environment brings its packages and not its commands.
COMMAND = """\
pytest() {{ python3 -m pytest "$@"; }}; export -f pytest
mkdir -p logs/verifier && cd scratch && bash {script}"""

_NO_COMMAND = re.compile(r"^/workspace/tests/.*: (\S+): command not found", re.MULTILINE)
_NO_MODULE = re.compile(r"No module named '?(\w+)")
_BAD_SCRIPT = re.compile(
    r"^/workspace/tests/.*: syntax error.*"
    r'|File "/workspace/tests/.*\n(?:    .*\n)*(?:Name|Syntax|Indentation|Tab)Error.*',
    re.MULTILINE,
)


@dataclass(frozen=True)
class Verdict:
    reward: float | None
    """From 0 to 1. None where the tests did not get as far as giving one."""
    result: Result
    garbled: bool = False
    """There is a reward file, and it holds no reward."""


@dataclass(frozen=True)
class Verifier:
    spec: Spec
    case: Content

    def judge(self, work: Files) -> Verdict:
        """The verdict on an agent's work. Tests that are at fault themselves stop the run."""
        verdict = self._run(work)
        if verdict.reward != 1 and self._fault(verdict) and (problem := self.problem()):
            raise StoppedError(problem)
        if verdict.garbled:
            raise StoppedError(self._report(verdict, NO_REWARD))
        return verdict

    def problem(self) -> str | None:
        """What is wrong with the tests, seen on the untouched files, where no agent is to blame."""
        verdict = self._run(self.case.start)
        fault = self._fault(verdict)
        return fault and self._report(verdict, fault)

    def solved(self, solution: Files) -> Files:
        """The files that the case's own solution leaves."""
        with self._sandbox(self.case.start, "solution", solution) as sandbox:
            sandbox.bash(COMMAND.format(script=f"{HOMES['solution']}/solve.sh"), self.case.seconds)
            return sandbox.collect("scratch", 2 * MAX_BYTES, 2 * MAX_FILES).files

    def _sandbox(self, work: Files, part: str, scripts: Files) -> Sandbox:
        files = {f"scratch/{name}": data for name, data in work.items()}
        files |= {f"{part}/{name}": data for name, data in scripts.items()}
        return open_sandbox(replace(self.spec, files=files, read_only=("inventory", part)))

    def _run(self, work: Files) -> Verdict:
        with self._sandbox(work, "tests", self.case.tests) as sandbox:
            command = COMMAND.format(script=f"{HOMES['tests']}/test.sh")
            result = sandbox.bash(command, self.case.seconds)
            logs = sandbox.collect("logs/verifier", 10 * MAX_BYTES, MAX_FILES).files
        if result.timed_out:
            return Verdict(None, result)
        # Tests that know nothing of rewards are judged by exit code, whatever else wrote one.
        if not self._in_tests(r"logs/verifier|reward\.(txt|json)"):
            return Verdict(float(not result.failed), result)
        written = [logs[name] for name in REWARD_FILES if name in logs]
        if not written:
            return Verdict(0 if result.failed and self._exits_early() else None, result)
        reward = _reward(written[0])
        return Verdict(reward, result, garbled=reward is None and not result.failed)

    def _fault(self, verdict: Verdict) -> str | None:
        output = verdict.result.output
        if found := _NO_COMMAND.search(output):
            return f"call {found[1]}, which the sandbox does not have"
        given = " ".join([self.case.instruction, *self.case.start])
        for module in _NO_MODULE.findall(output):
            theirs = module == "pytest" or not re.search(rf"\b{module}\b", given)
            if theirs and self._in_tests(rf"\b{module}\b"):
                return f"need the module {module}; give it with `python_env`"
        if _BAD_SCRIPT.search(output):
            return "have an error of their own"
        # A case may well start from a program that hangs, so a timeout proves nothing.
        if verdict.reward is None and not verdict.result.timed_out:
            return NO_REWARD
        return None

    def _report(self, verdict: Verdict, fault: str) -> str:
        return f"case {self.case.name}: the tests {fault}\n{verdict.result.output}".strip()

    def _exits_early(self) -> bool:
        """Under `set -e`, a failing test ends the script before it can write its reward."""
        return bool(re.search(rb"^\s*set -\w*e", self.case.tests["test.sh"], re.MULTILINE))

    def _in_tests(self, pattern: str) -> bool:
        scripts = (data for name, data in self.case.tests.items() if name.endswith((".sh", ".py")))
        return any(re.search(pattern.encode(), data) for data in scripts)


def _reward(text: bytes) -> float | None:
    """A number, or a JSON object with `reward` or with one entry."""
    try:
        value = json.loads(text) if text.lstrip().startswith(b"{") else {"reward": text}
        (only,) = [value["reward"]] if "reward" in value else value.values()
        reward = float(only)
    except (ValueError, TypeError, OverflowError, RecursionError):
        return None
    return reward if 0 <= reward <= 1 else None
