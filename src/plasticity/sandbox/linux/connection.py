"""Our connection to one sandbox's supervisor, which is trusted no more than the agent."""

import marshal
import math
import os
import socket
import tempfile
import threading
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from plasticity.clock import readable
from plasticity.sandbox.contract import Result, Spec
from plasticity.sandbox.linux import bubblewrap, host, landlock, load, proxy
from plasticity.sandbox.linux.call import Clock
from plasticity.sandbox.linux.inside import (
    BROKEN,
    KILLED,
    MAYBE_KILLED,
    OUTPUT_CHARACTERS,
    SUCCEEDED,
    frame,
    read_frame,
)
from plasticity.sandbox.linux.listener import Listener, forward
from plasticity.sandbox.once import once

PATIENCE_SECONDS = 30
"""How long a supervisor may take over anything but agent code, on a machine under load."""
SAMPLE_SECONDS = 0.1
MAX_REPLY_BYTES = 8 * OUTPUT_CHARACTERS
BACK_ENDS = {"bubblewrap": bubblewrap, "landlock": landlock}
"""In order of preference. Each has a `Jail`, and `ADVICE` for when that does not start."""


class SupervisorCrashError(OSError):
    """The supervisor met an error of its own, which agent code can bring about."""


class Connection:
    """Raises `OSError` or `EOFError` when the supervisor is gone or makes no sense."""

    def __init__(self, back_end: str, spec: Spec, home: Path) -> None:
        self.core: int | None = None
        self._sending = threading.RLock()
        self._memory_kills = load.memory_kills()
        with ExitStack() as stack, tempfile.TemporaryFile(dir=home) as log:
            self._control, theirs = socket.socketpair()
            stack.enter_context(self._control).settimeout(PATIENCE_SECONDS)
            try:
                with theirs:
                    self.jail = BACK_ENDS[back_end].Jail(spec, home, theirs, log.fileno())
                self.kill = once(self.jail.destroy)
                stack.callback(self.kill)
                self.workspace = self._greet(spec, stack)
                """The open working folder, which outlasts the supervisor."""
            except OSError as error:
                log.seek(0)
                raise OSError(log.read().decode(errors="replace").strip() or error) from error
            self._stack = stack.pop_all()

    def _greet(self, spec: Spec, stack: ExitStack) -> int:
        self._send(user=host.owner(), imports=spec.imports, **self.jail.settings)
        self._await_supervisor()
        _, handles, _, _ = socket.recv_fds(self._control, 1, 3)
        if not handles:
            raise OSError("the supervisor ended at once")
        for handle in handles:
            os.set_inheritable(handle, False)
        stack.callback(os.close, handles[0])
        if spec.gateway and handles[1:]:
            listening = socket.socket(fileno=handles[1])
            stack.callback(Listener(listening, partial(forward, spec.gateway)).close)
        if spec.container and spec.container.network:
            stack.callback(Listener(socket.socket(fileno=handles[-1]), proxy.serve).close)
        return handles[0]

    def call(self, job: dict[str, Any], core: int, clock: Clock, seconds: float | None) -> Result:
        self.pin(core)
        with suppress(BrokenPipeError):  # A supervisor that has gone may have left its last word.
            self._send(**job)
        timed_out = not self._wait(clock, seconds)
        spent = clock.read()
        if timed_out:
            self._send(op="stop")
        self._await_supervisor()
        reply = read_frame(self._control.recv, MAX_REPLY_BYTES)
        verdict, output = reply[:1], reply[1:].decode(errors="replace")
        if verdict == BROKEN:
            raise SupervisorCrashError
        failed = timed_out or verdict != SUCCEEDED
        killed = verdict == KILLED or (
            verdict == MAYBE_KILLED and load.memory_kills() > self._memory_kills
        )
        return Result(output, failed, timed_out, spent, killed)

    def pin(self, core: int) -> None:
        with self._sending, suppress(OSError):  # A broken line shows when the reply is awaited.
            if core != self.core:
                self.core = core
                self._send(op="pin", core=core)

    def hang_up(self) -> None:
        """Safe from any thread. The supervisor ends, and a waiting call wakes."""
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        with self._sending:
            self._stack.close()

    def _send(self, **message: Any) -> None:
        with self._sending:
            self._control.sendall(frame(marshal.dumps(message)))

    def _await_supervisor(self) -> None:
        if not readable(self._control.fileno(), PATIENCE_SECONDS):
            raise TimeoutError("the supervisor does not answer")

    def _wait(self, clock: Clock, seconds: float | None) -> bool:
        """Whether the call ends in time. Meanwhile its clock is corrected for other load."""
        starvation = load.Starvation(self.jail.pid)
        while (left := (math.inf if seconds is None else seconds) - clock.read()) > 0:
            if readable(self._control.fileno(), min(max(left, 0.01), SAMPLE_SECONDS)):
                return True
            if clock.running:
                clock.starved = starvation.seconds(clock.elapsed())
        return readable(self._control.fileno(), 0)
