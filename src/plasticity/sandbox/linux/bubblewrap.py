"""The bubblewrap back end: new namespaces, and a file system with nothing but what is listed."""

import json
import os
import signal
import socket
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from plasticity.sandbox import layers
from plasticity.sandbox.contract import Container, Spec
from plasticity.sandbox.linux import host
from plasticity.sandbox.linux.container import Layout
from plasticity.sandbox.linux.host import LOCALE, NOBODY, PYTHON, owner
from plasticity.sandbox.linux.inside import CONTAINER, DISK_BYTES, RUN, RUNTIME
from plasticity.sandbox.linux.mounts import HostMounts
from plasticity.sandbox.linux.shared_files import PACKAGE, shared_files
from plasticity.sandbox.once import once

ADVICE = (
    "It needs Linux with bubblewrap (`sudo apt-get install bubblewrap`) and user namespaces. "
    "Ubuntu 24.04 and later allow them after "
    "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; "
    "a container needs `--privileged`."
)
ENVIRONMENT = host.ENVIRONMENT | {
    "HOME": "/tmp",
    "LD_LIBRARY_PATH": "/usr/lib",  # Our own libpython, before the system's of the same name.
    "PATH": "/usr/bin",
    "PLASTICITY_RUN": RUN,
    "PLASTICITY_WORKSPACE": "/workspace",
    "PYTHONPATH": "/opt/plasticity",
}
ETC = {
    "passwd": f"agent:x:{NOBODY}:{NOBODY}::/tmp:/bin/bash\n",
    "group": f"agent:x:{NOBODY}:\n",
    "hosts": "127.0.0.1 localhost sandbox\n",
}

# `--die-with-parent` means the parent thread, so the thread that starts sandboxes has to last.
_starter = once(lambda: ThreadPoolExecutor(1, "sandbox-starter"))


@dataclass(frozen=True)
class _Launch:
    command: list[str]
    python: list[str]
    env: dict[str, str]


class Jail:
    """The supervisor and all that descends from it.

    `home` holds `run/` and, under `read-only/`, the folders that the agent cannot change.
    The supervisor's standard input is `control`, and its complaints go to `log`.
    """

    def __init__(self, spec: Spec, home: Path, control: socket.socket, log: int) -> None:
        self.workspace = ENVIRONMENT["PLASTICITY_WORKSPACE"]
        self.settings: dict[str, Any] = {"port": bool(spec.gateway)}
        if container := spec.container:
            layout = Layout(spec, container, home)
            self.workspace = container.workspace
            self.settings |= {"container": layout.settings(), "proxy": container.network}
            env = host.ENVIRONMENT | {
                "PATH": os.environ.get("PATH", os.defpath),
                "PLASTICITY_RUN": RUN,
                "PYTHONPATH": f"{RUNTIME}/modules",
            }
            launch = _Launch(_container(container, layout), layout.python, env)
        else:
            launch = _Launch(_plain(spec, home), ["/usr/bin/python3"], ENVIRONMENT)
        info, their_info = os.pipe()
        their_gate, gate = os.pipe()
        with open(info, "rb") as report, open(gate, "wb"):
            try:
                self._process = _start(launch, control, log, their_info, their_gate)
            finally:
                os.close(their_info)
                os.close(their_gate)
            try:
                pid = self.pid = json.load(report)["child-pid"]
                if owner() is not None:
                    for table in ("uid_map", "gid_map"):
                        Path(f"/proc/{pid}/{table}").write_text(f"0 0 1\n{NOBODY} {NOBODY} 1\n")
                self._first = os.pidfd_open(pid)
            except (OSError, ValueError) as error:
                self._process.kill()
                self._process.wait()
                raise OSError(f"bwrap did not start ({error})") from error

    def destroy(self) -> None:
        """Returns when all is dead: the kernel ends a namespace along with its first process."""
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(self._first, signal.SIGKILL)
        self._process.wait()
        os.close(self._first)


def _start(
    launch: _Launch, control: socket.socket, log: int, info: int, gate: int
) -> subprocess.Popen[bytes]:
    command = [*launch.command, "--info-fd", str(info)]
    if owner() is None:
        command += ["--uid", str(NOBODY), "--gid", str(NOBODY)]
    else:
        # bwrap waits at the gate while we map both users; the supervisor then becomes the second.
        command += ["--userns-block-fd", str(gate)]
        command += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
    command += ["--", *launch.python, "-SPc", f"import {PACKAGE}.supervisor as s; s.main()"]

    def spawn() -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command,
            stdin=control.fileno(),
            stdout=log,
            stderr=log,
            env=launch.env,
            pass_fds=(info, gate),
            start_new_session=True,
        )

    return _starter().submit(spawn).result()


@once
def _size() -> list[str]:
    """Before 0.7 bwrap has no such option, and only our periodic check bounds the disk."""
    usage = subprocess.run(
        [host.program("bwrap"), "--help"], capture_output=True, check=False, start_new_session=True
    ).stdout
    return ["--size", str(DISK_BYTES)] if b"--size" in usage else []


def _writable(path: str) -> list[str]:
    return ["--perms", "0777", *_size(), "--tmpfs", path]


def _readable(source: Path, target: Path | str) -> list[str]:
    return ["--dir", os.path.dirname(target), "--ro-bind", str(source), str(target)]


@once
def _isolation() -> list[str]:
    options = [host.program("bwrap"), "--unshare-all", "--unshare-user", "--as-pid-1"]
    options += ["--die-with-parent", "--cap-drop", "ALL", "--hostname", "sandbox"]
    etc = shared_files().root / "etc"
    etc.mkdir(exist_ok=True)
    etc.chmod(0o755)
    for name, text in ETC.items():
        (etc / name).write_text(text)
        (etc / name).chmod(0o644)
    return [*options, *_readable(etc, "/etc")]


@once
def _system() -> list[str]:
    options = [*_isolation(), "--proc", "/proc", "--dev", "/dev"]
    options += [*_writable("/dev/shm"), *_writable("/tmp"), *_writable("/workspace")]
    options += _readable(shared_files().tools, "/usr/bin")
    options += _readable(shared_files().modules, ENVIRONMENT["PYTHONPATH"])
    for name in ("bin", "lib", "lib64"):
        options += ["--symlink", f"usr/{name}", f"/{name}"]
    return [*options, *_libraries(), *_standard_library()]


def _libraries() -> list[str]:
    libraries = host.libraries()
    folder = Path("/usr", str(libraries.folder).removeprefix("/usr").lstrip("/"))
    options = _readable(libraries.folder, folder)
    for path in libraries.python:
        options += _readable(path, f"/usr/lib/{path.name}")
    for loader in host.loaders():
        if loader.is_symlink() and loader.parent.resolve() != folder:
            link = f"/usr{loader}"
            options += ["--dir", os.path.dirname(link), "--symlink", str(loader.resolve()), link]
    if LOCALE.exists():
        options += _readable(LOCALE, LOCALE)
    return options


def _standard_library() -> list[str]:
    source, target = Path(sysconfig.get_path("stdlib")), f"/usr/{sys.platlibdir}/{PYTHON}"
    options = _readable(source, target)
    if (source / "site-packages").is_dir():
        packages = f"{target}/site-packages"
        options += ["--tmpfs", packages, "--remount-ro", packages]
    return options


def _container(container: Container, layout: Layout) -> list[str]:
    options = [*_isolation(), "--bind", str(layout.root), CONTAINER, *layout.outside()]
    options += ["--proc", f"{CONTAINER}/proc", "--dev", f"{CONTAINER}/dev"]
    options += ["--tmpfs", CONTAINER + RUNTIME]
    for path in layout.writable:
        options += _writable(CONTAINER + path)
    for path, source in layout.readable.items():
        options += _readable(source, CONTAINER + path)
    options += ["--symlink", container.workdir, f"{CONTAINER}{container.workspace}/scratch"]
    for path in (f"{CONTAINER}/dev", CONTAINER + RUNTIME, "/"):
        options += ["--remount-ro", path]
    return [*layout.prefix(), *options, "--chdir", "/"]


def _plain(spec: Spec, home: Path) -> list[str]:
    mounts = HostMounts(home)
    options = _readable(home / "run", RUN)
    for name in spec.read_only:
        options += _readable(home / "read-only" / name, f"/workspace/{name}")
    for name, tree in spec.trees.items():
        options += _readable(layers.folder_within(tree), f"/workspace/trees/{name}")
    for path in spec.mounts:
        options += _readable(mounts.of(path), path.absolute())
    if spec.python_env:
        options += _readable(mounts.of(host.packages(spec.python_env)), "/opt/packages")
        options += ["--setenv", "PLASTICITY_PACKAGES", "/opt/packages"]
    options += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/workspace"]
    return [*mounts.prefix(), *_system(), *options]
