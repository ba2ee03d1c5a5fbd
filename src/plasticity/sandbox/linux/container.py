"""The options that make a bubblewrap sandbox a container: an overlay of layers as its root."""

import os
import ssl
import stat
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from plasticity.sandbox import changes, host_tools
from plasticity.sandbox.contract import Container, Spec
from plasticity.sandbox.linux import host
from plasticity.sandbox.linux.base_layer import VENV, base_layer, extras, own_program
from plasticity.sandbox.linux.inside import CHANGES, CONTAINER, RUN, RUNTIME
from plasticity.sandbox.linux.mounts import HostMounts
from plasticity.sandbox.linux.shared_files import shared_files

CERTIFICATES = f"{RUNTIME}/certificates.pem"
CERTIFICATE_VARIABLES = (
    "CURL_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS PIP_CERT REQUESTS_CA_BUNDLE SSL_CERT_FILE"
)
DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# Not bubblewrap's own overlays, which few systems have yet, and which flush the disk as they end.
MOUNT = 'cd "$0" && mount -n -t overlay -o "$1" overlay root && shift && exec "$@"'


class Layout:
    """One start of a container. `home` is the sandbox's own folder on the host."""

    def __init__(self, spec: Spec, container: Container, home: Path) -> None:
        self._spec = spec
        self._container = container
        self._folder = Path(tempfile.mkdtemp(dir=home))
        self._mounts = HostMounts(self._folder)
        self._lower = [base_layer(container, spec.python_env), *container.folders()]
        self.python = own_program("python3")
        self.root = self._folder / "root"
        self.writable = ["/dev/shm", container.workspace]
        self.readable = self._host_paths() | self._runtime(home)
        """Each path within the container, and its source on the host."""

    def prefix(self) -> list[str]:
        """The command that mounts `root`, for the program that follows it alone to see."""
        self.root.mkdir()
        upper = self._container.changes
        work = Path(tempfile.mkdtemp(dir=upper.parent))
        lower = [self._mount_points(), *reversed(self._lower)]
        # Short names, since the options have a length limit and no good way of quoting.
        for name, target in [*enumerate(lower), ("upper", upper), ("work", work)]:
            (self._folder / str(name)).symlink_to(target)
        options = f"lowerdir={':'.join(map(str, range(len(lower))))},upperdir=upper,workdir=work"
        return [
            *(self._mounts.prefix() or host.unshare()),
            "/bin/sh",
            "-c",
            MOUNT,
            str(self._folder),
            f"{options},userxattr,volatile",
        ]

    def settings(self) -> dict[str, Any]:
        """For the guard inside."""
        container = self._container
        names = "ids", "memory_bytes", "disk_bytes"
        return {name: getattr(container, name) for name in names} | {"environment": self._env()}

    def outside(self) -> list[str]:
        """The supervisor starts beside the container, where it finds only what is ours."""
        links = (["--symlink", f"{CONTAINER}{path}", path] for path in (RUNTIME, "/proc"))
        return [word for link in links for word in link]

    def _env(self) -> dict[str, str]:
        container = self._container
        if container.image:
            env = {"HOME": "/root", "PATH": DEFAULT_PATH, "TERM": "dumb"} | dict(container.env)
            env["PATH"] += f":{RUNTIME}/extras/fallback"
        else:
            env = host.ENVIRONMENT | {"HOME": "/root", "LD_LIBRARY_PATH": f"{RUNTIME}/lib"}
            env |= {"PATH": f"{VENV}/bin:/usr/local/bin:/usr/bin"} | dict(container.env)
        if self._spec.python_env:
            env["PLASTICITY_PACKAGES"] = f"{RUNTIME}/packages"
        if self._certificates():
            env |= dict.fromkeys(CERTIFICATE_VARIABLES.split(), CERTIFICATES)
        if not container.network:
            env["PIP_RETRIES"] = "0"
        return env | {
            "PLASTICITY_PROJECT": container.workdir,
            "PLASTICITY_RUN": RUN,
            "PLASTICITY_WORKSPACE": container.workspace,
        }

    def _certificates(self) -> Path | None:
        """An image has its own, unless the user's network needs others."""
        wanted = not self._container.image or "SSL_CERT_FILE" in os.environ
        found = self._container.network and wanted and ssl.get_default_verify_paths().cafile
        return Path(found) if found else None

    def _host_paths(self) -> dict[str, Path]:
        paths = [path.absolute() for path in self._spec.mounts]
        locale = {}
        if not self._container.image:
            locale = {str(path): path for path in filter(Path.exists, [host.LOCALE])}
            paths = [*host_tools.paths_for(self._container.tools), *paths]
        return locale | {str(path): self._mounts.of(path) for path in paths}

    def _runtime(self, home: Path) -> dict[str, Path]:
        shared, libraries = shared_files(), host.libraries()
        library = f"{RUNTIME}/{sys.platlibdir}/{host.PYTHON}"
        stdlib = Path(sysconfig.get_path("stdlib"))
        paths = {
            RUN: home / "run",
            "/etc/hosts": shared.root / "etc/hosts",
            CHANGES: self._container.changes,
            f"{RUNTIME}/bin": shared.tools,
            f"{RUNTIME}/extras": extras(),
            f"{RUNTIME}/modules": shared.modules,
            f"{RUNTIME}/system": libraries.folder,
            library: stdlib,
        }
        paths |= {f"{RUNTIME}/lib/{path.name}": path for path in libraries.python}
        if (stdlib / "site-packages").is_dir():
            (empty := self._folder / "empty").mkdir()
            paths[f"{library}/site-packages"] = empty
        if self._spec.python_env:
            paths[f"{RUNTIME}/packages"] = self._mounts.of(host.packages(self._spec.python_env))
        if certificates := self._certificates():
            paths[CERTIFICATES] = certificates
        for name in self._spec.read_only:
            paths[f"{self._container.workspace}/{name}"] = home / "read-only" / name
        return paths

    def _mount_points(self) -> Path:
        """The top layer. No link can then lead a mount astray, nor one count as a change."""
        top = self._folder / "points"
        top.mkdir()
        points = dict.fromkeys(("/proc", "/dev", RUNTIME, self._container.workspace), True)
        for point, source in sorted(self.readable.items()):
            if not any(point.startswith(f"{outer}/") for outer in points):
                points[point] = source.is_dir()
        made = {Path("/"): True}
        for point, is_folder in points.items():
            made |= dict.fromkeys(reversed(Path(point).parents), True) | {Path(point): is_folder}
        for path, is_folder in made.items():
            name = str(path.relative_to("/"))
            if is_folder:
                (top / name).mkdir(exist_ok=True)
                below = changes.find(self._lower, name)
                mode = below.lstat().st_mode if below else 0
                (top / name).chmod(stat.S_IMODE(mode) | 0o700 if stat.S_ISDIR(mode) else 0o755)
            else:
                (top / name).touch()
        if host.owner() is not None:
            host.give_to_agent(top)
        return top
