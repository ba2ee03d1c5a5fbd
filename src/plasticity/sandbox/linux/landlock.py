"""The Landlock back end: no namespaces, but rules that deny every file that is not listed."""

import os
import socket
import subprocess
import sys
import sysconfig
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from plasticity.errors import InputError
from plasticity.sandbox.contract import Spec
from plasticity.sandbox.linux import host
from plasticity.sandbox.linux.inside import GATEWAY_PORT
from plasticity.sandbox.linux.inside.kernel import MACHINES
from plasticity.sandbox.linux.listener import connect_broker, listen
from plasticity.sandbox.linux.shared_files import (
    PACKAGE,
    add_commands,
    find_tools,
    remove,
    shared_files,
)
from plasticity.sandbox.once import once

if TYPE_CHECKING:
    from landlockpy import Ruleset

ADVICE = (
    "It needs Linux 6.12 or later on x86-64 or ARM64, with `landlock` in the boot option `lsm=`. "
    "A container needs a host with that kernel, and a seccomp profile that allows Landlock."
)
OLDEST_ABI = 6
"""Before it, Landlock cannot keep an agent from signalling the user's other processes."""
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
FACTS = (Path("/proc/cpuinfo"), Path("/proc/meminfo"), host.LOCALE)


class Jail:
    """The warden, the supervisor and all that descends from them. See `bubblewrap.Jail`."""

    def __init__(self, spec: Spec, home: Path, control: socket.socket, log: int) -> None:
        _check_kernel()
        if spec.container:
            raise InputError(
                "A container needs the bubblewrap sandbox; see docs/reference/sandbox.md."
            )
        self.workspace = str(home / "workspace")
        readable = [path.absolute() for path in spec.mounts]
        readable += [host.packages(spec.python_env)] if spec.python_env else []
        with ExitStack() as stack, ExitStack() as given:
            _lay_out(spec, home, stack)
            if spec.gateway:
                socket_path = home / "run/gateway"
                stack.callback(listen(socket_path, partial(connect_broker, spec.gateway)).close)
                stack.callback(socket_path.unlink)
            line, lifeline = socket.socketpair()
            stack.enter_context(line)
            janitor = shared_files().janitor.stdin
            assert janitor
            handles = {
                "agent_rules": given.enter_context(_agent_rules(spec, home, readable)).fileno(),
                "warden_rules": given.enter_context(_warden_rules(home)).fileno(),
                "lifeline": given.enter_context(lifeline).fileno(),
                "janitor": janitor.fileno(),  # It must not sweep while an agent can still write.
            }
            warden = subprocess.Popen(
                [_prefix() / "bin/python3", "-SPc", f"import {PACKAGE}.warden as w; w.main()"],
                stdin=control.fileno(),
                stdout=log,
                stderr=log,
                cwd=self.workspace,
                env=_environment(spec, home),
                pass_fds=list(handles.values()),
                start_new_session=True,
            )
            self.pid = warden.pid
            stack.callback(warden.wait)
            stack.callback(line.shutdown, socket.SHUT_RDWR)
            needed = [*map(str, readable), sysconfig.get_path("stdlib"), self.workspace]
            self.settings = handles | {"port": False, "read_only": spec.read_only, "needed": needed}
            self.destroy = stack.pop_all().close
            """Returns when all is dead: the warden is the last to go."""


@once
def _check_kernel() -> None:
    from landlockpy import abi_version  # Not installed on other systems.

    if (abi := abi_version()) < OLDEST_ABI:
        raise InputError(f"this kernel has Landlock {abi}, and {OLDEST_ABI} is needed")
    if os.uname().machine not in MACHINES:
        raise InputError(f"there is no seccomp filter for {os.uname().machine}")
    if not Path("/proc/thread-self/children").exists():
        raise InputError("this kernel was built without CONFIG_PROC_CHILDREN")
    if os.geteuid() == 0 and host.owner() is None:
        raise InputError("root cannot become the user nobody here; run as an ordinary user")


@once
def _prefix() -> Path:
    """A Python installation of links, without site-packages, and the tools beside it."""
    prefix, stdlib = shared_files().root / "prefix", Path(sysconfig.get_path("stdlib"))
    links = {f"bin/{name}": Path(path) for name, path in find_tools().items()}
    links |= {f"lib/{path.name}": path for path in host.libraries().python}
    for path in set(stdlib.iterdir()) - {stdlib / "site-packages"}:
        links[f"{sys.platlibdir}/{host.PYTHON}/{path.name}"] = path
    for folder in ("", "bin", "lib", sys.platlibdir, f"{sys.platlibdir}/{host.PYTHON}"):
        (prefix / folder).mkdir(exist_ok=True)
        (prefix / folder).chmod(0o755)
    for name, target in links.items():
        (prefix / name).symlink_to(target)
    for name in ("python", "python3"):
        (prefix / "bin" / name).hardlink_to(shared_files().tools / "python3")
    add_commands(prefix / "bin", prefix / "bin/python3")
    shared_files().root.chmod(0o711)
    return prefix


@once
def _system() -> dict[str, bool]:
    """What every sandbox may read and run, and whether it is a folder."""
    linked = [path for path in _prefix().rglob("*") if path.is_symlink()]
    paths = [_prefix(), shared_files().modules, host.libraries().folder, *FACTS, *linked]
    return {os.path.realpath(path): path.is_dir() for path in paths if path.exists()}


def _environment(spec: Spec, home: Path) -> dict[str, str]:
    places = {
        "HOME": home / "tmp",
        "LD_LIBRARY_PATH": _prefix() / "lib",
        "PATH": _prefix() / "bin",
        "PLASTICITY_GATEWAY": spec.gateway and f"http://127.0.0.1:{GATEWAY_PORT}",
        "PLASTICITY_PACKAGES": spec.python_env and host.packages(spec.python_env),
        "PLASTICITY_RUN": home / "run",
        "PLASTICITY_WORKSPACE": home / "workspace",
        "PYTHONPATH": shared_files().modules,
        "TMPDIR": home / "tmp",
        "USER": "agent",
    }
    return host.ENVIRONMENT | {name: str(value) for name, value in places.items() if value}


def _lay_out(spec: Spec, home: Path, stack: ExitStack) -> None:
    """Rules only add rights on the way down, so owner or mode keeps a folder read-only."""
    owner = host.owner()
    writable = [home / "workspace", home / "tmp"]
    for folder in writable:
        if folder.exists():
            remove(folder)
        folder.mkdir()
    for name in spec.read_only:
        source, target = home / "read-only" / name, home / "workspace" / name
        source.rename(target)
        stack.callback(target.rename, source)
        if owner is None:
            stack.callback(_set_modes, target, 0o755)
            _set_modes(target, 0o555)
    if owner is not None:
        above = {parent for path in spec.mounts for parent in path.parents}
        for folder in (
            home,
            *writable,
            *(path for path in above if path.parent == shared_files().root),
        ):
            os.chown(folder, owner, owner)


def _set_modes(top: Path, mode: int) -> None:
    for path in (top, *top.rglob("*")):
        path.chmod(mode)


def _agent_rules(spec: Spec, home: Path, readable: list[Path]) -> "Ruleset":
    from landlockpy import AccessFS, Ruleset, Scope

    read_file = AccessFS.READ_FILE | AccessFS.EXECUTE
    read_folder = read_file | AccessFS.READ_DIR
    rules = Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET)
    given = {str(path): path.is_dir() for path in (*readable, home / "run")}
    for path, is_folder in (_system() | given).items():
        rules.allow_path(path, read_folder if is_folder else read_file)
    for path in DEVICES:
        rules.allow_path(path, AccessFS.READ_FILE | AccessFS.WRITE_FILE)
    write = rules.handled_fs & ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK)
    rules.allow_path(home / "tmp", write)
    # The right to remove a folder from here would let a read-only one be renamed and replaced.
    rules.allow_path(home / "workspace", write & ~AccessFS.REMOVE_DIR if spec.read_only else write)
    return rules


def _warden_rules(home: Path) -> "Ruleset":
    """Our own signals stay in the sandbox too, even if a process id is used again."""
    from landlockpy import AccessFS, AccessNet, Ruleset, Scope

    rules = Ruleset(handled_fs=AccessFS.REFER, handled_net=AccessNet.NONE, scoped=Scope.SIGNAL)
    rules.allow_path(home, AccessFS.REFER)  # Any set of rules denies this unless it is granted.
    return rules
