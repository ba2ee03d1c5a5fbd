"""A running call: its core, its clock, and the service's work on its behalf."""

import threading
import time
from collections.abc import Callable
from typing import Any

from plasticity.sandbox import cores
from plasticity.sandbox.contract import Service

NO_CALL = {"error": "no tool call is running"}


class Clock:
    """Wall time, less the time for which at least one `stop` had no `start`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stops = 0
        self._spent = 0.0
        self._since = time.monotonic()

    def read(self) -> float:
        with self._lock:
            return self._spent + (0 if self._stops else time.monotonic() - self._since)

    def stop(self) -> None:
        with self._lock:
            if not self._stops:
                self._spent += time.monotonic() - self._since
            self._stops += 1

    def start(self) -> None:
        with self._lock:
            self._stops -= 1
            if not self._stops:
                self._since = time.monotonic()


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
