"""Running tests on an agent's work, in a container that the agent never entered."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from plasticity.sandbox import Result, changes, open_sandbox
from plasticity.store.records import Files
from plasticity.tasks.cases.environment import Environment, Host, run_script

LOGS = "logs/verifier"
LOG_BYTES = 50_000_000
LOG_FILES = 200
EARLY_EXIT = "early-exit"
SIGNS = {
    EARLY_EXIT: "ended the tests' process early",
    "forced-exit": "set the exit code of the tests' process",
    "patched-runner": "replaced a part of the test runner",
    "written-report": "wrote the tests' report itself",
}
"""What the scripts in `watchers/` can see the work do, by the name of the file that they leave."""


@dataclass(frozen=True)
class Verdict:
    reward: float | None
    """From 0 to 1. None where the tests did not get as far as giving one."""
    output: str
    summary: str = ""
    """Why the work failed, where more can be said than its kind of failure does."""


@dataclass(frozen=True)
class Report:
    """All that one run of the tests left behind."""

    result: Result
    logs: Files
    """What it wrote in /logs/verifier."""
    errors: str
    """Missing commands and uncaught exceptions, even those whose message was thrown away."""
    signs: frozenset[str]
    """Those of `SIGNS` that were seen."""


def accusation(signs: Iterable[str]) -> str:
    """For the end of the tests' output."""
    return "".join(f"\n[The work {SIGNS[sign]}.]" for sign in sorted(signs))


def run_tests(
    host: Host,
    environment: Environment,
    above: list[str | Path],
    script: str,
    seconds: float,
    env: dict[str, str],
    network: bool,
) -> Report:
    """`above` are the layers of the work and of the tests."""
    own = environment.workspace
    options = (environment.env | env).get("NODE_OPTIONS", "")
    env = env | {
        "BASH_ENV": f"{own}/watchers/bash.sh",
        "NODE_OPTIONS": f"{options} --require {own}/watchers/node.js".strip(),
        "PLASTICITY_SIGNS": f"{own}/signs",
        "PLASTICITY_STARTUP": f"{own}/watchers/python.txt",
    }
    with changes.Changes() as written:
        spec = host.spec(environment.container(written, *above, network=network))
        files = _watchers() | {"signs/errors": b""}
        with open_sandbox(replace(spec, files=files, read_only=("inventory", "watchers"))) as box:
            result = run_script(box, script, seconds, env)
            signs = box.collect("signs", LOG_BYTES, LOG_FILES).files
        errors = signs.get("errors", b"").decode(errors="replace")
        return Report(result, _logs(written), errors, frozenset(SIGNS.keys() & signs))


@cache
def _watchers() -> Files:
    folder = Path(__file__).with_name("watchers")
    return {f"watchers/{path.name}": path.read_bytes() for path in folder.iterdir()}


def _logs(written: Path) -> Files:
    folder, logs, room = changes.find([written], LOGS), {}, LOG_BYTES
    if folder and not folder.is_symlink():
        names = [name for name, _ in changes.walk(folder)]
        for name in sorted(names, key=lambda name: not name.startswith("reward."))[:LOG_FILES]:
            if (data := changes.read([folder], name, room)) is not None:
                logs[name], room = data, room - len(data)
    return logs
