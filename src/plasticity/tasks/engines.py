"""Engine processes that speak lines of text: finding, pooling, timing out and replacing them.

An engine is lent for one request, which states the whole game. So no game leaves anything for the
next, a replacement needs no history, and a run needs no more engines than it has cores.
"""

import atexit
import os
import re
import shutil
import subprocess
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

from pydantic import Field

from plasticity import clock
from plasticity.errors import InputError, InterruptedEpisodeError
from plasticity.study import Seconds, UserPath
from plasticity.tasks.contract import Task

GAMES_FOLDERS = ("/usr/games", "/usr/local/games")
TRIES = 3
MAX_REPLY_BYTES = 4_000_000

T = TypeVar("T")


class EngineError(Exception):
    """The engine died, hung or talked nonsense."""


def find(name: str, setting: Path | None = None) -> str:
    """The program that a study names, or else the one on PATH or in Debian's games folder."""
    if setting:
        if found := shutil.which(setting):
            return found
        raise InputError(f"engine: {setting} is not a program that can be run")
    if found := shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *GAMES_FOLDERS])):
        return found
    raise InputError(
        f"{name} is not installed; run `sudo apt-get install {name}`, "
        'or set engine = "PATH" in the [[task]] table'
    )


class Engine:
    """One running process."""

    def __init__(self, command: tuple[str, ...]) -> None:
        # An engine leaves when its input closes; setpriv also ends one that has stopped reading.
        setpriv = shutil.which("setpriv")
        self.process = subprocess.Popen(
            [setpriv, "--pdeathsig=KILL", *command] if setpriv else command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin, self.process.stdout

    def ask(self, request: str, last_line: bytes, seconds: float) -> str:
        """Send a request, and read until the reply ends with a line that matches."""
        deadline = clock.now() + seconds
        self.input.write(request.encode())
        reply = b""
        while reply[-1:] != b"\n" or not re.match(last_line, reply.rstrip().rpartition(b"\n")[2]):
            left = deadline - clock.now()
            if left <= 0 or not clock.readable(self.output.fileno(), left):
                raise EngineError(f"no answer in {seconds:g} s, which is `engine_seconds`")
            if not (chunk := self.output.read(65536)):
                raise EngineError("it exited")
            if len(reply := reply + chunk) > MAX_REPLY_BYTES:
                raise EngineError("its answer has no end")
        return reply.decode(errors="replace")

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self.input.close()
        self.output.close()


class EnginePool:
    """The processes of one command."""

    def __init__(self, command: tuple[str, ...]) -> None:
        self.command = command
        self.idle: list[Engine] = []
        self.slots = threading.Semaphore(os.cpu_count() or 1)
        # A process's death signal comes when the thread that started it ends, so that one stays.
        self.starter = ThreadPoolExecutor(1, "engine-starter")
        atexit.register(self.close)

    @contextmanager
    def lend(self) -> Iterator[Engine]:
        """An engine, which is ended if anything goes wrong with it."""
        with self.slots:
            engine = self._take()
            try:
                yield engine
            except BaseException:
                engine.close()
                raise
            self.idle.append(engine)

    def _take(self) -> Engine:
        while True:
            try:
                engine = self.idle.pop()
            except IndexError:
                return self.starter.submit(Engine, self.command).result()
            if engine.process.poll() is None:
                return engine
            engine.close()

    def close(self) -> None:
        while self.idle:
            self.idle.pop().close()


@cache
def _pool(name: str, setting: Path | None, *arguments: str) -> EnginePool:
    return EnginePool((find(name, setting), *arguments))


@dataclass(frozen=True)
class EngineProgram:
    """An engine as its callers see it: one that answers, whichever process does the work."""

    pool: EnginePool
    seconds: float

    def ask(self, request: str, last_line: bytes, read: Callable[[str], T]) -> T:
        """Get an answer that `read` takes without a `ValueError`, from a new process if need be."""
        for _ in range(TRIES):
            try:
                with self.pool.lend() as engine:
                    return read(engine.ask(request, last_line, self.seconds))
            except (EngineError, OSError, ValueError) as error:
                problem = str(error)
        raise InterruptedEpisodeError(f"{self.pool.command[0]} failed {TRIES} times: {problem}")

    def identify(self, request: str, last_line: bytes, name: str) -> str:
        """What the pattern `name` captures in the answer. A program that has none is bad input."""

        def read(answer: str) -> str:
            if found := re.search(name, answer):
                return found[1].strip()
            raise ValueError("it is another program")

        try:
            return self.ask(request, last_line, read)
        except InterruptedEpisodeError as error:
            raise InputError(f"engine: {error}") from None


class EngineTask(Task):
    """A task whose opponent is a program. These two options may change when a run resumes."""

    engine: UserPath | None = Field(None, exclude=True)
    """The program, where it is neither on PATH nor in Debian's games folder."""
    engine_seconds: Seconds = Field(60, exclude=True)
    """How long one answer may take before the engine is replaced."""

    def program(self, name: str, *arguments: str) -> EngineProgram:
        return EngineProgram(_pool(name, self.engine, *arguments), self.engine_seconds)
