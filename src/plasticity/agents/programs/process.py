"""A program that runs in a sandbox, seen from the sandbox's own machine.

Its harness may be elsewhere, and reaches it only through the functions at the end of this file.
"""

import math
import os
import shutil
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from plasticity.agents.contract import Install
from plasticity.agents.programs import skills
from plasticity.agents.programs.gateway_socket import GatewaySocket
from plasticity.errors import InterruptedEpisodeError
from plasticity.models.gateway.dialect import HttpRequest, ResponseChunk
from plasticity.sandbox import Spec, open_sandbox
from plasticity.sandbox.linux import folders
from plasticity.sandbox.linux.opened_files import OpenedFiles
from plasticity.sandbox.linux.shared_files import shared_files
from plasticity.store.records import Files, Forfeit

WATCH_SECONDS = 0.25

Service = Callable[[dict[str, Any], int], dict[str, Any]]
"""Answers a request from inside, given the index of the turn that made it."""


@dataclass(frozen=True)
class Launch:
    """A shell script. It finds `files` and `skills/` in `$GIVEN`, and its CLI in `$CLI`."""

    script: str
    arguments: list[str]
    env: dict[str, str]
    stdin: str
    files: Files


@dataclass(frozen=True)
class Asked:
    number: int
    request: HttpRequest
    over: bool


@dataclass(frozen=True)
class Ended:
    reason: Forfeit
    over: bool
    failed: bool = False
    output: str = ""
    acted: bool = True
    """Whether it made a move or opened a file of the inventory."""


@dataclass(frozen=True)
class ConversationProgress:
    """What the session has to know of the conversation."""

    turn: int
    model_seconds: float


class Process:
    """Owns a sandbox, and runs one program in it. Closing it ends both."""

    def __init__(
        self, install: Install, spec: Spec, service: Service, over: Callable[[], bool]
    ) -> None:
        self._progress = ConversationProgress(0, 0)
        self._service = service
        self._over = over
        self._events: SimpleQueue[Asked | Ended | Exception] = SimpleQueue()
        self._seconds = self._patience = math.inf
        self._last_step = 0.0
        self._moved = self._halted = False
        self._thread: threading.Thread | None = None
        self._invoked: list[str] = []
        self._skills = skills.find(spec.files, "inventory/") if install.skills else {}
        self._unwatched = [f"{name}/{skills.FILE}" for name in self._skills]
        self._binary = install.find() if install.find else None
        mounts = (*spec.mounts, *install.mounts, *(self._binary.mounts if self._binary else ()))
        with ExitStack() as stack:
            folder = Path(tempfile.mkdtemp(dir=shared_files().root))
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            self._given = folder / "given"
            folders.fill(str(folder), ["given", "given/skills"], {})
            self._copies = OpenedFiles()
            stack.callback(self._copies.close)
            handle = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, handle)
            address = Path(f"/proc/self/fd/{handle}/{folder.name}")  # the real path may be too long
            self.gateway_socket = GatewaySocket(address, self, self._announce)
            stack.callback(self.gateway_socket.close)
            spec = replace(spec, gateway=address, mounts=(*mounts, self._given))
            stack.callback(self._join)
            self.sandbox = stack.enter_context(open_sandbox(spec, self._serve))
            skills.lay_out(self._given / "skills", self._skills, spec.files, self.sandbox.workspace)
            self.close = stack.pop_all().close

    def start(self, launch: Launch, seconds: float, patience: float) -> None:
        self._seconds, self._patience = seconds, patience
        folders.fill(str(self._given), [], launch.files)
        self._thread = threading.Thread(target=self._run, args=(launch,), daemon=True)
        self._thread.start()

    def next_event(self) -> Asked | Ended:
        while not (limit := self._limit_passed()):
            with suppress(Empty):
                event = self._events.get(timeout=WATCH_SECONDS)
                if isinstance(event, Exception):
                    raise event
                return event
        self._halted = True
        return Ended(limit, self._over())

    def send(self, number: int, chunk: ResponseChunk, progress: ConversationProgress) -> bool:
        if progress.model_seconds > self._progress.model_seconds:
            self._last_step = self.sandbox.seconds()
        self._progress = progress
        return self.gateway_socket.send(number, chunk)

    def invoke(self, names: list[str]) -> None:
        """Count skills that the CLI loaded from its own memory."""
        self._invoked += [name for name in names if name in self._skills]

    def used(self) -> list[str]:
        """The files that were opened, and the skills that were invoked or read as copies."""
        read = [path.partition("/")[0] for path in self._copies.opened()]
        loaded = [f"{self._skills[name]}/{skills.FILE}" for name in self._invoked + read]
        return self.sandbox.used() + loaded

    def pause(self) -> None:
        self.sandbox.pause()

    def resume(self) -> None:
        self.sandbox.resume()

    def _run(self, launch: Launch) -> None:
        env = launch.env | {"GIVEN": str(self._given)}
        env |= {"CLI": str(self._binary.path)} if self._binary else {}
        argv = ["bash", "-ec", launch.script, "agent", *launch.arguments]
        try:
            result = self.sandbox.run(argv, None, env, launch.stdin.encode(errors="replace"))
            if result.killed and not self._over():
                raise InterruptedEpisodeError("the agent's program was killed; is memory short?")
            acted = self._moved or bool(self.sandbox.used())
            self._events.put(Ended("quit", self._over(), result.failed, result.output, acted))
        except Exception as error:
            self._events.put(error)

    def _join(self) -> None:
        if self._thread:
            self._thread.join()

    def _announce(self, number: int, request: HttpRequest) -> None:
        # A CLI has indexed its skills by its first call. Only later reading is use.
        unwatched, self._unwatched = self._unwatched, []
        try:
            self._copies.watch(str(self._given / "skills"), unwatched)
        except (OSError, InterruptedEpisodeError) as error:
            self._events.put(InterruptedEpisodeError(f"Cannot watch the skills: {error}"))
        self._events.put(Asked(number, request, self._over()))

    def _serve(self, request: dict[str, Any]) -> dict[str, Any]:
        if self._halted:
            return {"error": "Time is up."}
        reply = self._service(request, self._progress.turn)
        if request["op"] == "submit" and "error" not in reply:
            self._moved, self._last_step = True, self.sandbox.seconds()
        return reply

    def _limit_passed(self) -> Forfeit | None:
        spent = self.sandbox.seconds()
        if spent + self._progress.model_seconds > self._seconds:
            return "time"
        return "timeout" if spent - self._last_step > self._patience else None


class ProgramSession(Protocol):
    """A session that was opened with an `Install`."""

    process: Process


def start(host: ProgramSession, launch: Launch, seconds: float, patience: float) -> None:
    """`patience` is how long the program may run with neither a model call nor a move."""
    host.process.start(launch, seconds, patience)


def next_event(host: ProgramSession) -> Asked | Ended:
    return host.process.next_event()


def send(
    host: ProgramSession, number: int, chunk: ResponseChunk, progress: ConversationProgress
) -> bool:
    return host.process.send(number, chunk, progress)


def invoke(host: ProgramSession, names: list[str]) -> None:
    host.process.invoke(names)
