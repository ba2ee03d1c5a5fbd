"""Standard output and error that outlast their reader.

Under `plasticity run | tee log`, Ctrl-C ends `tee` first. An error from the next line of progress
would then cut off the calls in flight, and skip the report.
"""

import errno
import io
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any, TextIO

GONE = (errno.EPIPE, errno.EIO, errno.EINVAL)
"""A pipe with no reader, a closed terminal, and what Windows says of the first."""


class _Stream:
    def __init__(self, stream: TextIO, essential: bool) -> None:
        self._stream = stream
        self._essential = essential
        """Whether other errors, such as a full disk, should end the command."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError as error:
            if error.errno in GONE:
                with open(os.devnull, "wb") as nowhere:
                    os.dup2(nowhere.fileno(), self._stream.fileno())
            elif self._essential:
                raise


def outlast_terminal() -> None:
    """For last steps that must be finished. A terminal that closes sends more than one SIGHUP."""
    if hasattr(signal, "SIGHUP") and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)


def outlast_readers() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # the locale may have no such letter as "ë"
        sys.stdout.reconfigure(errors="replace")
    sys.stdout = sys.stdout and _Stream(sys.stdout, essential=True)
    sys.stderr = sys.stderr and _Stream(sys.stderr, essential=False)
