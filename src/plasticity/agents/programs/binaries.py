"""Finding a coding CLI on this machine, and asking for its version."""

import logging
import re
from dataclasses import dataclass
from functools import cache
from importlib import util
from pathlib import Path

from plasticity.agents.contract import Binary
from plasticity.errors import InputError
from plasticity.sandbox import Spec, open_sandbox

VERSION_SECONDS = 60

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cli:
    provider: str
    instructions: str
    package: str
    """The maker's Python package, in which the binary lies at `path`."""
    path: str
    tested: str
    """The version in that package, as pyproject.toml bounds it."""


CLIS = {
    "claude-code": Cli("anthropic", "CLAUDE.md", "claude_agent_sdk", "_bundled/claude", "2.1.358"),
    "codex": Cli("openai", "AGENTS.md", "codex_cli_bin", "bin/codex", "0.173.0"),
}


def find(harness: str, given: Path | None) -> Binary:
    """The file that the study names, or else the `clis` extra's. PATH is never searched."""
    path = given or _bundled(harness)
    if not path.is_file():
        raise InputError(f"binary: {path} is not a file")
    package = path.parent.parent  # Codex has helper programs around it
    return Binary(path, (package if (package / "codex-package.json").exists() else path,))


@cache
def version(harness: str, binary: Binary) -> str:
    with open_sandbox(Spec(mounts=binary.mounts)) as sandbox:
        result = sandbox.run([binary.path, "--version"], VERSION_SECONDS)
    found = re.search(r"\d+\.\d+\.\d+\S*", result.output.strip().rpartition("\n")[2])
    if result.failed or not found:
        raise InputError(
            f"binary: {binary.path} gave no version in the sandbox, where only a native program "
            f"that all users may run will work: {result.output.strip()[-300:]}"
        )
    if found[0] != (tested := CLIS[harness].tested):
        log.warning(
            "%s is version %s, and only %s is tested. Another may load the inventory differently, "
            "or send requests that the gateway refuses. The `clis` extra has the tested one.",
            *(binary.path, found[0], tested),
        )
    return found[0]


def _bundled(harness: str) -> Path:
    cli = CLIS[harness]
    found = util.find_spec(cli.package)
    if not found or not found.origin:
        raise InputError(
            f'the harness {harness} needs its CLI: in a clone, pip install ".[clis]", '
            "or name one with `binary`"
        )
    return (Path(found.origin).parent / cli.path).resolve()
