"""The contract of a sandbox: where agent code runs, what goes in, and what comes out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from plasticity.sandbox import layers
from plasticity.store.records import Files

Service = Callable[[dict[str, Any]], dict[str, Any]]
"""Answers a request from inside. It runs in a thread, on the call's core, with its clock paused."""


@dataclass(frozen=True)
class Container:
    """A whole file system for agent code to change, made of layers. It needs bubblewrap."""

    layers: tuple[str | Path, ...]
    """Lowest first: names in the cache, or what an earlier container changed."""
    changes: Path
    """Receives all that is written, and outlasts the sandbox. See `changes.Changes`."""
    image: bool = False
    """Whether the layers hold a system. If not, ours is used, with the host's `tools`."""
    tools: tuple[str, ...] = ()
    workdir: str = "/app"
    """Where the work is. `scratch` in the working folder is a link to it."""
    workspace: str = "/workspace"
    """The working folder, which is no part of the layers."""
    env: Mapping[str, str] = field(default_factory=dict)
    ids: tuple[int, int] = (0, 0)
    """The user and the group that agent code appears to be."""
    network: bool = False
    """Whether other machines can be reached, through a proxy."""
    memory_bytes: int = 2 << 30
    disk_bytes: int = 10 << 30

    def folders(self) -> list[Path]:
        return [layers.path(layer) if isinstance(layer, str) else layer for layer in self.layers]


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
    container: Container | None = None
    trees: Mapping[str, str] = field(default_factory=dict)
    """Read-only folders in `trees/`, by name: each is a layer, then a path. It needs bubblewrap."""


@dataclass(frozen=True)
class Result:
    output: str
    """Standard output and error together, cut to head and tail."""
    failed: bool = False
    """An uncaught exception, an exit code other than 0, or a dead interpreter."""
    timed_out: bool = False
    seconds: float = 0
    """On the call's own clock, which leaves out pauses and the machine's other work."""
    killed: bool = False
    """From outside, as by a machine short of memory. What follows from it is never a score."""


@dataclass(frozen=True)
class Collected:
    files: Files
    problems: list[str]
    """What was left behind, and why: links, special files, bad names, too many or too large."""


class Sandbox(ABC):
    """Opened with a `Spec` and a `Service`, called any number of times, and then closed.

    Every method blocks. Calls take turns, and nothing runs between them. What the agent brings on
    is a failed `Result`; a failure of ours raises `InterruptedEpisodeError`.
    """

    workspace: str
    """The working folder's path, as agent code sees it."""

    def __new__(cls, *_: object, **__: object) -> "Sandbox":
        """`Sandbox(spec, service)` gives the kind that works on this machine, as `Path` does."""
        from plasticity import sandbox

        return super().__new__(sandbox.implementation() if cls is Sandbox else cls)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def python(self, code: str, seconds: float) -> Result:
        """Run code in the interpreter that keeps its variables, and print a final expression."""

    @abstractmethod
    def bash(self, command: str, seconds: float) -> Result:
        """Run a command in a new shell, in the working folder."""

    @abstractmethod
    def run(
        self,
        argv: Sequence[str | Path],
        seconds: float | None,
        env: Mapping[str, str] | None = None,
        stdin: bytes = b"",
    ) -> Result:
        """Run a program, with `env` added to the sandbox's own environment."""

    @abstractmethod
    def pause(self) -> None:
        """Stop the running call's clock and give back its core, until a `resume` for each pause."""

    @abstractmethod
    def resume(self) -> None:
        """Undo one `pause`. The last one waits for a core."""

    @abstractmethod
    def seconds(self) -> float:
        """The time on the clock of the running call, or of the last one."""

    @abstractmethod
    def used(self) -> list[str]:
        """The files of the inventory, as it was given, that were opened: earliest first."""

    @abstractmethod
    def collect(self, folder: str, max_bytes: int, max_files: int) -> Collected:
        """The regular files below `folder`, by their paths within it. A service may ask too."""

    @abstractmethod
    def close(self) -> None:
        """End everything. If a call is running, it does the clearing up, and raises."""
