"""The command line, with all that only Linux has taken away."""

import asyncio
import os
import select
import signal
import socket
import subprocess  # noqa: F401
import sys
import sysconfig
import urllib.request  # noqa: F401

# Like the standard library, these pick the calls of the system that they find as they load.
import filelock  # noqa: F401
import platformdirs  # noqa: F401

MODULES = (
    "fcntl resource pwd grp termios tty pty inotify_simple landlockpy plasticity.sandbox.linux"
)
CALLS = {
    os: """sched_getaffinity sched_setaffinity fork getuid geteuid getgid killpg setsid pread chown
        pidfd_open memfd_create getloadavg wait4 mkfifo O_PATH""",
    signal: "SIGHUP SIGKILL SIGSTOP SIGCONT SIGTSTP SIGPIPE SIGALRM setitimer pthread_sigmask",
    socket: "TCP_KEEPIDLE SO_PEERCRED",
    select: "poll POLLRDHUP",
}

if __name__ == "__main__":
    if sys.platform == "linux":
        asyncio.new_event_loop().close()
        sysconfig.get_config_vars()
        sys.platform = "darwin"
        sys.modules.update(dict.fromkeys(MODULES.split()))
        for module, names in CALLS.items():
            for name in names.split():
                vars(module).pop(name, None)
        os.environ["PATH"] = ""

    from plasticity.cli import main

    main()
