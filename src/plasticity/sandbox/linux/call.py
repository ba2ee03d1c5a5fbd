"""A running call: its core, its clock, and the service's work on its behalf."""

import threading
from collections.abc import Callable
from typing import Any

from plasticity.clock import now
from plasticity.sandbox import cores
from plasticity.sandbox.contract import Service

NO_CALL = {"error": "no tool call is running"}


class Clock:
    """A call's own time. Pauses are left out, as is the time when a `stop` had no `start`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stops = 0
        self._spent = 0.0
        self._since = now()
        self.starved = 0.0
        """How much of `elapsed` the machine gave to other programs."""

    @property
    def running(self) -> bool:
        return not self._stops

    def elapsed(self) -> float:
        with self._lock:
            return self._spent + (0 if self._stops else now() - self._since)

    def read(self) -> float:
        return self.elapsed() - self.starved

    def stop(self) -> None:
        with self._lock:
            if not self._stops:
                self._spent += now() - self._since
            self._stops += 1

    def start(self) -> None:
        with self._lock:
            self._stops -= 1
            if not self._stops:
                self._since = now()


class RunningCall:
    def __init__(self, lease: cores.Lease) -> None:
        self.lease = lease
        self.clock = Clock()
        self.error: Exception | None = None
        """What the service raised."""
        self._pauses = 0
        self._open = True
        self._lock = threading.Lock()
        self._serving = threading.Lock()

    def pause(self) -> None:
        with self._lock:
            if self._open:
                self._pauses += 1
                self.clock.stop()
                self.lease.release()

    def resume(self, pin: Callable[[int], None]) -> None:
        with self._lock:
            if not (self._open and self._pauses):
                return
            self._pauses -= 1
            if not self._pauses:
                self.lease.want()
        self.lease.wait()
        pin(self.lease.core)
        self.clock.start()

    def serve(self, service: Service, request: dict[str, Any]) -> dict[str, Any]:
        """Requests are answered one at a time, so a service needs no lock of its own."""
        with self._serving, cores.Borrowed(self.lease.core):
            if not self._open:
                return NO_CALL
            self.clock.stop()
            try:
                return service(request)
            finally:
                self.clock.start()

    def end(self) -> None:
        """Wait for the request in hand, so that no move is made after the call has returned."""
        with self._lock:
            self._open = False
        with self._serving:
            pass
