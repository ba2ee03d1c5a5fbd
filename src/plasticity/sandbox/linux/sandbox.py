"""A sandbox on bubblewrap or Landlock, and the choice between the two."""

import json
import mmap
import os
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from plasticity.errors import InputError, InterruptedEpisodeError, PlasticityError
from plasticity.sandbox import cores
from plasticity.sandbox.contract import Collected, Result, Sandbox, Service, Spec
from plasticity.sandbox.linux import folders, host
from plasticity.sandbox.linux.call import NO_CALL, Clock, RunningCall
from plasticity.sandbox.linux.connection import BACK_ENDS, Connection, SupervisorCrashError
from plasticity.sandbox.linux.inside import DISK_BYTES, MAX_FILES
from plasticity.sandbox.linux.listener import answer_lines, listen
from plasticity.sandbox.linux.opened_files import OpenedFiles
from plasticity.sandbox.linux.shared_files import remove, shared_files
from plasticity.store.records import Files

RESTARTED = "[The sandbox died and was restarted. Files are kept; variables and processes are not.]"
CHOICE = "PLASTICITY_SANDBOX"

_choosing = threading.Lock()


class LinuxSandbox(Sandbox):
    def __init__(self, spec: Spec, service: Service | None = None, back_end: str = "") -> None:
        folders.check_names([*spec.files, *spec.read_only])
        self._back_end = back_end or working_back_end()
        self._spec = spec
        self._service = service or (lambda _: {"error": "there is no game here"})
        self._opened_files = OpenedFiles()
        self._call: RunningCall | None = None
        self._clock: Clock | None = None
        self._closed = False
        self._busy = threading.Lock()
        with _ours(), ExitStack() as self._stack:
            self._home = Path(tempfile.mkdtemp(dir=shared_files().root))
            self._stack.callback(remove, self._home)
            self._stack.callback(self._opened_files.close)
            self._open_service()
            self._fill(str(self._home / "read-only"), spec.files, read_only=True)
            self._supervisor = self._start(spec.files)
            self._stack.callback(lambda: self._supervisor.close())
            self._stack = self._stack.pop_all()
        self.workspace = self._supervisor.jail.workspace

    def python(self, code: str, seconds: float) -> Result:
        return self._do({"op": "python", "code": code}, seconds)

    def bash(self, command: str, seconds: float) -> Result:
        return self._do({"op": "bash", "code": command}, seconds)

    def run(
        self,
        argv: Sequence[str | Path],
        seconds: float | None,
        env: Mapping[str, str] | None = None,
        stdin: bytes = b"",
    ) -> Result:
        words = [str(word) for word in argv]
        return self._do(
            {"op": "run", "argv": words, "env": dict(env or {}), "stdin": stdin}, seconds
        )

    def pause(self) -> None:
        if call := self._call:
            call.pause()

    def resume(self) -> None:
        if call := self._call:
            call.resume(self._supervisor.pin)

    def seconds(self) -> float:
        return self._clock.read() if self._clock else 0

    def used(self) -> list[str]:
        return self._opened_files.opened()

    def collect(self, folder: str, max_bytes: int, max_files: int) -> Collected:
        folders.check_names([folder])
        self._check_open()
        collected = folders.collect(self._supervisor.workspace, folder, max_bytes, max_files)
        self._check_open()
        return collected

    def close(self) -> None:
        self._closed = True
        self._supervisor.hang_up()
        if self._busy.acquire(blocking=False):
            try:
                self._stack.close()
            finally:
                self._busy.release()

    def _check_open(self) -> None:
        if self._closed:
            raise InterruptedEpisodeError("The sandbox was closed.")

    def _open_service(self) -> None:
        folders.fill(str(self._home), ["read-only"], {"run/epoch": bytes(8)})
        with open(self._home / "run/epoch", "r+b") as file:
            self._epoch = self._stack.enter_context(mmap.mmap(file.fileno(), 0))
        self._epochs = count(1)
        service = listen(self._home / "run/service", partial(answer_lines, self._answer))
        self._stack.callback(service.close)

    def _start(self, files: Files) -> Connection:
        supervisor = Connection(self._back_end, self._spec, self._home)
        try:
            self._fill(f"/proc/self/fd/{supervisor.workspace}", files, read_only=False)
        except BaseException:
            supervisor.close()
            raise
        return supervisor

    def _fill(self, root: str, files: Files, read_only: bool) -> None:
        """Write either the read-only part of the working folder, or the rest."""

        def belongs(name: str) -> bool:
            return (name.partition("/")[0] in self._spec.read_only) == read_only

        own = {"inventory"} if self._spec.container else {"inventory", "scratch"}
        tops = filter(belongs, own.union(self._spec.read_only) - files.keys())
        part = {name: content for name, content in files.items() if belongs(name)}
        folders.fill(root, tops, part, None if read_only else host.owner())
        given = [name for name in part.keys() & self._spec.files if name.startswith("inventory/")]
        self._opened_files.watch(f"{root}/inventory", (name.partition("/")[2] for name in given))

    def _do(self, job: dict[str, Any], seconds: float | None) -> Result:
        try:
            with _ours(), self._busy, cores.hold(self._supervisor.core) as lease:
                self._check_open()
                return self._attempt(job, seconds, RunningCall(lease))
        finally:
            if self._closed:
                self.close()

    def _attempt(self, job: dict[str, Any], seconds: float | None, call: RunningCall) -> Result:
        self._new_epoch()
        self._call, self._clock = call, call.clock
        try:
            result = self._supervisor.call(job, call.lease.core, call.clock, seconds)
        except (OSError, EOFError) as error:
            result, killed = None, not isinstance(error, SupervisorCrashError)
        finally:
            self._call = None
            call.end()
        if isinstance(call.error, PlasticityError):
            raise call.error
        if call.error:
            raise InterruptedEpisodeError(f"The game failed: {call.error!r}") from call.error
        self._check_open()
        if result:
            return result
        spent = call.clock.read()
        self._restart()
        return Result(RESTARTED, True, seconds is not None and spent >= seconds, spent, killed)

    def _restart(self) -> None:
        self._supervisor.kill()  # This also takes away the read-only folders, which need no copy.
        room = DISK_BYTES // 2  # Files take whole pages, and the copy must fit.
        kept = folders.collect(self._supervisor.workspace, ".", room, MAX_FILES)
        old, self._supervisor = self._supervisor, self._start(kept.files)
        old.close()

    def _answer(self, request: dict[str, Any]) -> bytes:
        call = self._call
        if call is None:
            return to_json(NO_CALL)
        try:
            return _encode(call.serve(self._serve, request))
        except Exception as error:
            call.error = error
            self.close()
            return b'{"error": "the game has stopped"}'

    def _serve(self, request: dict[str, Any]) -> dict[str, Any]:
        reply = self._service(request)
        if request["op"] == "submit":
            self._new_epoch()
        return reply

    def _new_epoch(self) -> None:
        """Tell every analysis board inside that the real game may have moved on."""
        self._epoch[:] = next(self._epochs).to_bytes(8)


def _encode(reply: dict[str, Any]) -> bytes:
    try:
        return to_json(reply)
    except PydanticSerializationError:  # It refuses a lone surrogate, and NumPy's floats.
        return json.dumps(reply).encode()


@contextmanager
def _ours() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InterruptedEpisodeError(f"The sandbox failed: {error}") from error


def working_back_end() -> str:
    with _choosing:
        return _choose(os.environ.get(CHOICE, "").strip().lower())


@cache
def _choose(forced: str) -> str:
    if forced and forced not in BACK_ENDS:
        raise InputError(f"{CHOICE} is {forced!r}; it may be {' or '.join(BACK_ENDS)}.")
    problems = []
    for name in [forced] if forced else BACK_ENDS:
        if not (problem := _problem(name)):
            return name
        problems.append(f"With {name}: {problem.strip().rstrip('.')}. {BACK_ENDS[name].ADVICE}")
    raise InputError(f"No sandbox is available. {' '.join(problems)}")


def _problem(back_end: str) -> str | None:
    try:
        # No queueing for a core: the threads that hold them may be waiting for this answer.
        with (
            cores.Borrowed(min(os.sched_getaffinity(0))),
            LinuxSandbox(Spec(), None, back_end) as box,
        ):
            result = box.bash("python3 -c pass", 60)
    except PlasticityError as error:
        return str(error.__cause__ or error)
    return (result.output or "a trial command timed out") if result.failed else None
