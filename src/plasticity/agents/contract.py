"""The contract of a harness: who plays? What it is handed, and what it gives back."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from plasticity.store.records import Account, ExampleTurn, Files, Forfeit, Transcript

TIMED_OUT = "a tool call timed out"

T = TypeVar("T")


def crash_in(output: str) -> str | None:
    """The end of a tool's output, if it holds a traceback through the inventory's code."""
    # A CLI may show the output as JSON, with its quotes escaped.
    return output[-600:] if re.search(r'File \\?"[^"]*inventory/', output) else None


@dataclass(frozen=True)
class Job:
    """One game or one reflection. None means no limit."""

    system: str
    prompt: str
    account: Account
    max_calls: int | None
    tool_seconds: float
    seconds: float | None
    legal: Sequence[str] = ()
    """The actions at the start. Empty where they are free text."""
    examples: Sequence[ExampleTurn] = ()
    prose: bool = False
    """Whether the task finds the answer within a whole reply by itself."""
    has_played: bool = False
    """Whether the agent has finished a game, so that its program is known to start."""
    on_reply: Callable[[Transcript], None] = lambda _: None
    """For a harness that offers tools itself. It raises to stop the run."""


@dataclass(frozen=True)
class Use:
    """One use of a tool."""

    tool: str
    text: str
    seconds: float
    turn: int
    recovery: bool = False
    """The call after a timeout, which may only look and submit one action."""


@dataclass(frozen=True)
class Observation:
    output: str
    error: bool = False
    timed_out: bool = False
    seconds: float = 0
    over: bool = False
    view: str = ""
    """The state of the game after the call."""
    legal: Sequence[str] = ()
    """The actions that are open after `submit_action`."""


@dataclass(frozen=True)
class Ending:
    transcript: Transcript
    forfeit: Forfeit | None = None
    """Why the agent stopped, if the game was not over."""
    faults: tuple[str, ...] = ()
    """Crashes and timeouts of tools that the session did not run itself."""
    output: str = ""
    """What a program printed, if it failed or left before the end."""
    crashed: bool = False
    blocked: str = ""
    """The provider's words, if it refused a program's last request."""


@dataclass(frozen=True)
class Binary:
    path: Path
    mounts: tuple[Path, ...]


@dataclass(frozen=True)
class Install:
    """What a sandbox needs, besides a gateway, for a harness that runs inside it."""

    find: Callable[[], Binary] | None = None
    """Called on the sandbox's machine."""
    mounts: tuple[Path, ...] = ()
    instructions: str = ""
    """The inventory's file that the program loads by itself."""
    skills: bool = False


class Workspace(Protocol):
    """A sandbox, on this machine or another."""

    async def use(self, use: Use) -> Observation: ...

    async def call(self, method: Callable[..., T], *args: Any) -> T: ...


class Harness(ABC):
    """A way to run a model as an agent.

    One is made for each agent of a run. `act` is called once a game and `reflect` once an attempt,
    many at a time and each in a fresh context, and `close` at the end. What the agent brings on
    itself is in the `Ending`. Any other failure is raised, and is never a score.
    """

    install: Install | None = None

    @abstractmethod
    async def act(self, job: Job, workspace: Workspace) -> Ending: ...

    @abstractmethod
    async def reflect(self, job: Job, workspace: Workspace) -> Ending: ...

    @abstractmethod
    async def close(self) -> None: ...

    @staticmethod
    def check(inventory: Files) -> list[str]:
        """Problems that this harness would have with an inventory."""
        return []
