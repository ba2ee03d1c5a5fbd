"""The command line on a terminal of its own, forked from a process that has done the imports."""

import multiprocessing
import os
import pty
import select
import signal
import sys
import threading
import time
from contextlib import suppress

import psutil

from plasticity.cli import main

PRELOADED = [
    "plasticity.cli.progress",
    "plasticity.cli.summary",
    "plasticity.report.page.file",
    "tests.support.warm_go",
]
PACKAGES = ("plasticity", "pydantic_ai", "tests", "pytest", "filelock", "genai_prices")
"""Of these, all that the test's own process has imported is preloaded too."""


def freeze(pid, seconds):
    """As a laptop's sleep does: sandboxes and engines stand still too."""
    family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    stopped = []
    for member in family:
        with suppress(psutil.NoSuchProcess):
            if member.status() != psutil.STATUS_STOPPED:
                member.suspend()
                stopped.append(member)
    time.sleep(seconds)
    for member in stopped:
        with suppress(psutil.NoSuchProcess):
            member.resume()


def _command(arguments, terminal, environment):
    os.setsid()
    screen = os.open(terminal, os.O_RDWR | os.O_NOCTTY)
    for descriptor in (1, 2):
        os.dup2(screen, descriptor)
    # The streams that it inherits may think that they are files, as under pytest's capture.
    sys.stdout, sys.stderr = (os.fdopen(n, "w", 1, "utf-8", closefd=False) for n in (1, 2))
    os.environ.update(environment)
    sys.argv = ["plasticity", *arguments]
    main()


class Forked:
    def __init__(self, *arguments, **environment):
        self._screen, self._terminal = pty.openpty()
        self._closing = threading.Event()
        context = multiprocessing.get_context("forkserver")
        loaded = [name for name in sys.modules if name.split(".")[0] in PACKAGES]
        context.set_forkserver_preload(loaded + PRELOADED)
        given = list(map(str, arguments)), os.ttyname(self._terminal), environment
        self.process = context.Process(target=_command, args=given)
        self.process.start()

    def close_terminal(self):
        self._closing.set()

    def wait(self):
        """The exit code, and all that was shown."""
        shown = b""
        while not self._closing.is_set():
            alive = self.process.is_alive()
            if select.select([self._screen], [], [], 0.02)[0]:
                shown += os.read(self._screen, 2**16)
            elif not alive:
                break
        os.close(self._screen)
        os.close(self._terminal)
        if self.process.is_alive():
            with suppress(ProcessLookupError):
                os.kill(self.process.pid, signal.SIGHUP)
        self.process.join()
        return self.process.exitcode, shown.decode(errors="replace")
