"""What goes into a sandbox, and what comes out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from plasticity.store.records import Files

Service = Callable[[dict[str, Any]], dict[str, Any]]
"""Answers a request from inside. It runs in a thread, on the call's core, with its clock paused."""


@dataclass(frozen=True)
class Spec:
    files: Files = field(default_factory=dict)
    """The working folder's content. `inventory/` and `scratch/` are there even when empty."""
    read_only: tuple[str, ...] = ("inventory",)
    """Top folders that cannot be changed."""
    imports: bool = True
    """False forbids `import` in the Python tool, and in the files that `load_python` loads."""
    python_env: Path | None = None
    """A virtual environment whose packages agent code may import."""
    mounts: tuple[Path, ...] = ()
    """Files and folders of the host, readable under their own paths."""
    gateway: Path | None = None
    """A Unix socket of the host, reached from inside at the URL in `PLASTICITY_GATEWAY`."""


@dataclass(frozen=True)
class Result:
    output: str
    """Standard output and error together, cut to head and tail."""
    failed: bool = False
    """An uncaught exception, an exit code other than 0, or a dead interpreter."""
    timed_out: bool = False
    seconds: float = 0
    """On the call's own clock."""
    killed: bool = False
    """By no limit of the sandbox's: a machine short of memory does this."""


@dataclass(frozen=True)
class Collected:
    files: Files
    problems: list[str]
    """What was left behind, and why: links, special files, bad names, too many or too large."""
