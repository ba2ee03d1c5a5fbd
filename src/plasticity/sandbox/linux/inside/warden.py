"""The first process of a Landlock sandbox, which stands in for a process namespace.

It adopts orphans, runs the broker, and ends everything when the supervisor or the harness goes.
"""

import _socket
import marshal
import os
import select
import sys
from _struct import pack

from . import broker, guards, kernel, read_frame, supervisor
from .kernel import libc
from .process_tree import ProcessTreeGuard, restrict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SET_SECUREBITS, SET_CHILD_SUBREAPER, SET_NO_NEW_PRIVS, AMBIENT = 28, 36, 38, 47
NO_ROOT, KEEP_ON_SETUID, RAISE = 1, 4, 2
CAP_DAC_READ_SEARCH = 2
NEW_LISTENER, WAIT_KILLABLE = 8, 32


def main() -> None:
    host = _socket.socket(fileno=0)
    settings = marshal.loads(read_frame(host.recv))
    libc("prctl", SET_NO_NEW_PRIVS, 1)
    libc("prctl", SET_CHILD_SUBREAPER, 1)
    restrict(settings["warden_rules"])
    guard = ProcessTreeGuard(settings["agent_rules"], settings["read_only"])
    ours, theirs = _socket.socketpair()
    if (child := os.fork()) == 0:
        os.close(settings["lifeline"])
        os.close(settings["janitor"])
        guards.offer_to_oom_killer()
        _drop_privileges(settings)
        libc("prctl", SET_CHILD_SUBREAPER, 1)
        listener = kernel.install(broker.seccomp_filter(), NEW_LISTENER | WAIT_KILLABLE)
        supervisor.send_handles(theirs, [listener])
        supervisor.supervise(host, guard, settings)
    try:
        host.close()
        theirs.close()
        _drop_privileges(settings)
        _watch(broker.receive_handle(ours), os.pidfd_open(child), settings)
    except ConnectionError:
        pass  # The supervisor has said why it could not start.
    finally:
        guard.kill()
    os._exit(0)


def _watch(listener: int, child: int, settings: "dict[str, Any]") -> None:
    os.chdir(os.environ["PLASTICITY_RUN"])
    poll = select.poll()
    for handle in (listener, child, settings["lifeline"]):
        poll.register(handle, select.POLLIN)
    while poll.poll() == [(listener, select.POLLIN)]:
        broker.answer(listener, settings["read_only"])


def _drop_privileges(settings: "dict[str, Any]") -> None:
    """Root keeps one, if it has it: to pass through folders such as /root, to what is listed."""
    with open("/proc/self/status", "rb") as rows:
        held = next(int(row.split()[1], 16) for row in rows if row.startswith(b"CapEff:"))
    kept = 0 if settings["user"] is None else held & 1 << CAP_DAC_READ_SEARCH
    if kept:
        libc("prctl", SET_SECUREBITS, NO_ROOT | KEEP_ON_SETUID)
    guards.become(settings["user"])
    libc("capset", pack("Ii", 0x20080522, 0), pack("6I", kept, kept, kept, 0, 0, 0))
    if kept:
        libc("prctl", AMBIENT, RAISE, CAP_DAC_READ_SEARCH)
    for path in settings["needed"]:
        if not os.access(path, os.R_OK):
            sys.exit(f"the sandbox's user cannot read {path}; run as a user who can, not as root")
