"""The parent of all agent code. It starts each call, gathers its output, and freezes what is left.

No agent code runs in it, and the agent's signals do not reach it. What depends on the back end
is left to its `Guard`.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import select
import sys
import time

from . import BROKEN, FAILED, KILLED, MAYBE_KILLED, SUCCEEDED, frame, interpreter, read_frame
from .guards import Guard, forbid_own_kill
from .output import Output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

WATCH_SECONDS = 0.2
CHUNK = 1 << 20
"""No pipe holds more, so one read empties it."""


class Child:
    """A forked process, and the pipe that carries its output."""

    def __init__(
        self, guard: Guard, body: "Callable[[], object]", stdin: bytes, keep: tuple[int, ...] = ()
    ):
        self.status: int | None = None
        self.pipe, theirs = os.pipe()
        source = os.memfd_create("stdin")
        try:
            os.pwrite(source, stdin, 0)
            self.pid = os.fork()
            if self.pid == 0:
                _become_child(guard, body, source, theirs, keep)
        finally:
            os.close(source)
            os.close(theirs)
        os.set_blocking(self.pipe, False)


def _become_child(
    guard: Guard, body: "Callable[[], object]", stdin: int, stdout: int, keep: tuple[int, ...]
) -> None:
    try:
        _signal.set_wakeup_fd(-1)
        _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
        os.setsid()
        for target, source in enumerate((stdin, stdout, stdout)):
            os.dup2(source, target)
        edges = [2, *sorted((*keep, *guard.handles)), 1 << 16]
        for place in range(len(edges) - 1):
            os.closerange(edges[place] + 1, edges[place + 1])
        guard.confine()
        body()
    except BaseException as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
    finally:
        os._exit(127)


def _run(argv: list[str], env: dict[str, str]) -> None:
    forbid_own_kill()
    _execute(argv, env)


def _execute(argv: list[str], env: dict[str, str]) -> None:
    for signal in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(signal, _signal.SIG_DFL)
    os.environ.update(env)
    for folder in [""] if "/" in argv[0] else os.environ["PATH"].split(":"):
        if os.path.isfile(path := os.path.join(folder, argv[0])):
            os.execv(path, argv)
    raise FileNotFoundError(argv[0])


def _read(pipe: int) -> bytes | None:
    """None when there is nothing yet."""
    try:
        return os.read(pipe, CHUNK)
    except BlockingIOError:
        return None


class Supervisor:
    def __init__(self, host: _socket.socket, guard: Guard, imports: bool) -> None:
        self._host = host
        self._guard = guard
        self._imports = imports
        self._python: Child | None = None
        self._channel = interpreter.Channel()
        self._pipes: set[int] = set()
        """Kept until their writers end, so that a background job may print without dying."""
        self._unwatched = 0.0
        """Running time since the limits were checked, which many short calls add up too."""
        self._exits, alarm = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
        _signal.signal(_signal.SIGCHLD, lambda *_: None)
        _signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)

    def serve(self) -> None:
        while True:
            job = marshal.loads(read_frame(self._host.recv))
            if job["op"] == "pin":
                self._guard.pin(job["core"])
            elif job["op"] != "stop":  # That one came too late for its call.
                output = Output()
                verdict = self._call(job, output)
                self._host.sendall(frame(verdict + output.text().encode()))

    def _call(self, job: "dict[str, Any]", output: Output) -> bytes:
        self._reap()
        child = self._start(job)
        self._pipes.add(child.pipe)
        self._guard.signal(_signal.SIGCONT)
        ending = self._follow(child, output)
        self._guard.freeze()
        if child.pipe in self._pipes:
            self._drain(child.pipe, output)
        if isinstance(ending, bool):
            return SUCCEEDED if ending else FAILED
        if ending:
            output.note(ending)
        if child.status == -_signal.SIGKILL and job["op"] == "run":
            return KILLED
        return MAYBE_KILLED if child.status in (-_signal.SIGKILL, 128 + _signal.SIGKILL) else FAILED

    def _start(self, job: "dict[str, Any]") -> Child:
        if job["op"] == "run":
            return Child(self._guard, lambda: _run(job["argv"], job["env"]), job["stdin"])
        if job["op"] == "bash":
            # Through standard input, since an argument holds at most 128 kB.
            argv = ["bash", "-c", 'IFS= read -rd "" _c; eval "unset _c; $_c"']
            script = job["code"].replace("\0", "").encode(errors="replace")
            return Child(self._guard, lambda: _execute(argv, {}), script)
        if self._python is None:
            self._channel.close()
            channel = self._channel = interpreter.Channel()
            self._python = Child(
                self._guard, lambda: interpreter.serve(channel, self._imports), b"", channel.ends
            )
        self._channel.send(job["code"])
        return self._python

    def _follow(self, child: Child, output: Output) -> bool | str:
        """Whether the call succeeded, or what to tell the agent about its abrupt end."""
        host, is_python = self._host.fileno(), child is self._python
        replies = [self._channel.replies] if is_python else []
        last = time.monotonic()
        while True:
            if self._unwatched > WATCH_SECONDS:
                self._unwatched = 0
                if excess := self._guard.excess():
                    return self._kill_all(excess)
            sources = [host, self._exits, *replies, *self._pipes]
            ready = select.select(sources, [], [], WATCH_SECONDS)[0]
            self._unwatched += (now := time.monotonic()) - last
            last = now
            for pipe in self._pipes.intersection(ready):
                self._drain(pipe, output if pipe == child.pipe else Output())
            if replies and replies[0] in ready:
                verdict = self._channel.verdict()
                return self._kill_all("the interpreter broke") if verdict is None else verdict
            if self._exits in ready:
                self._reap(child)
            if child.status is not None:
                return _ending(child.status, is_python)
            if host in ready:
                order = marshal.loads(read_frame(self._host.recv))
                if order["op"] == "stop":
                    return self._kill_all("")
                self._guard.pin(order["core"])

    def _drain(self, pipe: int, output: Output) -> None:
        if data := _read(pipe):
            output.add(data)
        elif data is not None:
            self._pipes.remove(pipe)
            if not (self._python and pipe == self._python.pipe):
                os.close(pipe)

    def _reap(self, child: Child | None = None) -> None:
        _read(self._exits)
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if child and ended[0] == child.pid:
                    child.status = os.waitstatus_to_exitcode(ended[1])
                if self._python and ended[0] == self._python.pid:
                    self._forget_python()
        except ChildProcessError:
            return

    def _forget_python(self) -> None:
        if self._python:
            self._pipes.add(self._python.pipe)
        self._python = None

    def _kill_all(self, reason: str) -> str:
        self._guard.kill()
        self._forget_python()
        return reason and f"All processes were ended, and variables are lost: {reason}"


def _ending(status: int, is_python: bool) -> bool | str:
    how = f"exit code {status}" if status >= 0 else f"signal {-status}"
    if is_python:
        return f"The interpreter died ({how}). The next call gets a new one, without variables"
    return True if status == 0 else how


def main() -> None:
    host = _socket.socket(fileno=0)
    settings = marshal.loads(read_frame(host.recv))
    if "container" in settings:
        from .container import ContainerGuard

        guard: Guard = ContainerGuard(settings["container"])
    else:
        guard = Guard()
    guard.protect(settings["user"])
    supervise(host, guard, settings)


def supervise(host: _socket.socket, guard: Guard, settings: "dict[str, Any]") -> None:
    try:
        _greet(host, settings["port"], settings.get("proxy", False))
        Supervisor(host, guard, settings["imports"]).serve()
    except (EOFError, ConnectionError):
        pass
    except Exception:
        host.sendall(frame(BROKEN))
        raise
    finally:
        guard.kill()
    os._exit(0)


def _greet(host: _socket.socket, port: bool, proxy: bool) -> None:
    """Hand the host our working folder and, if asked, ports on our own loopback address."""
    handles = [os.open(".", os.O_RDONLY)]
    if port:
        handles.append(_listen("PLASTICITY_GATEWAY"))
    if proxy:
        handles.append(_listen("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"))
        os.environ.update(dict.fromkeys(("no_proxy", "NO_PROXY"), "localhost,127.0.0.1,::1"))
    send_handles(host, handles)


def _listen(*variables: str) -> int:
    """Open a port, and put its URL into these variables."""
    listener = _socket.socket()
    listener.bind((b"127.0.0.1", 0))
    listener.listen(128)
    os.environ.update(dict.fromkeys(variables, f"http://127.0.0.1:{listener.getsockname()[1]}"))
    return listener.detach()


def send_handles(line: _socket.socket, handles: list[int]) -> None:
    packed = b"".join(handle.to_bytes(4, sys.byteorder) for handle in handles)
    line.sendmsg([b"!"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)])
    for handle in handles:
        os.close(handle)
