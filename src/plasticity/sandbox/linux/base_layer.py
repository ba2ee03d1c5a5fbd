"""The lowest layer of every container: what our own programs need, where an image lacks it.

Without an image it is the whole system: the shell tools, Python, and the tools that a study names.
"""

import os
import re
import shutil
import sys
import sysconfig
import tempfile
import threading
from functools import cache
from pathlib import Path

from plasticity.sandbox import layers
from plasticity.sandbox.contract import Container
from plasticity.sandbox.host_tools import find_programs
from plasticity.sandbox.linux import host
from plasticity.sandbox.linux.inside import RUNTIME
from plasticity.sandbox.linux.shared_files import MODULES, PACKAGE, find_tools, shared_files
from plasticity.sandbox.once import once

VENV = "/opt/python"
"""Python, where there is no image. `setup` can install into it."""
PYTHON_SITE = re.compile(r"(.*/)?lib(64)?/python3[^/]*/(site|dist)-packages")
GLIBC = "libc.so.6 libdl.so.2 libm.so.6 libpthread.so.0 librt.so.1 libutil.so.1"
STARTUP = (
    "import os; 'PLASTICITY_STARTUP' in os.environ and "
    "exec(compile(open(os.environ['PLASTICITY_STARTUP']).read(), '<startup>', 'exec'), {})"
)
ETC = {
    "etc/passwd": "root:x:0:0::/root:/bin/bash\n",
    "etc/group": "root:x:0:\n",
    # apt cannot become a second user.
    "etc/apt/apt.conf.d/99plasticity": 'APT::Sandbox::User "root";\n',
}

_lock = threading.Lock()


def own_program(name: str) -> list[str]:
    """The command that runs one of our tools with the host's libraries, whatever the image has."""
    loader = f"{RUNTIME}/system/{host.libraries().loader.name}"
    libraries = f"{RUNTIME}/lib:{RUNTIME}/system"
    return [loader, "--inhibit-cache", "--library-path", libraries, f"{RUNTIME}/bin/{name}"]


@once
def extras() -> Path:
    """`fallback/` ends an image's PATH, and `client/` is `game_client` for any Python."""
    root = shared_files().root / "extras"
    for name in find_tools():
        _script(root / "fallback" / name, f'exec {" ".join(own_program(name))} "$@"')
    python = f"PYTHONPATH={RUNTIME}/modules exec {' '.join(own_program('python3'))}"
    for name in ("python", "python3"):
        _script(root / "fallback" / name, f'{python} "$@"')
    for name in ("game", "validate"):
        code = f"from {PACKAGE}.commands import {name}; {name}()"
        _script(root / "fallback" / name, f"unset PYTHONHOME; {python} -SPc '{code}' \"$@\"")
    _write(root / "client/game_client.py", MODULES["game_client"])
    for name in ("__init__.py", "client.py"):
        source = Path(__file__).with_name("inside") / name
        _write(root / "client" / PACKAGE / name, source.read_text(encoding="utf-8"))
    for path in (root, *root.rglob("*")):
        path.chmod(0o755)
    return root


def base_layer(container: Container, python_env: Path | None) -> Path:
    cached = (layer for layer in container.layers if isinstance(layer, str))
    sites = frozenset(site for layer in cached for site in _python_sites(layer))
    places = container.workspace, container.workdir
    with _lock:
        return _make(container.image, container.tools, python_env, sites, *places)


@cache
def _python_sites(layer: str) -> list[str]:
    """Where each Python in a layer keeps its packages. The search is made once."""
    name, root = layers.name_for("python sites", layer), layers.path(layer)
    sites: list[str] | None = layers.recall(name)
    if sites is None:
        sites = []
        for parent, folders, _ in os.walk(root):
            if PYTHON_SITE.fullmatch(path := parent.removeprefix(f"{root}/")):
                sites.append(path)
                folders.clear()
        layers.remember(name, sites)
    return sites


@cache
def _make(
    image: bool,
    tools: tuple[str, ...],
    python_env: Path | None,
    sites: frozenset[str],
    workspace: str,
    workdir: str,
) -> Path:
    root = Path(tempfile.mkdtemp(dir=shared_files().root))
    for name, text in ETC.items():
        _write(root / name, text)
    for name in ("root", "tmp", "var/tmp", "logs/agent", "logs/artifacts", "logs/verifier"):
        (root / name).mkdir(parents=True)
    _link(root / "usr/local/bin/game", f"{RUNTIME}/extras/fallback/game")
    _add_libraries(root, image)
    paths = [STARTUP, f"{RUNTIME}/extras/client", f"{workspace}/inventory", workspace]
    for site in sites:
        _write(root / site / "zz-plasticity.pth", "\n".join(paths))
    if image:
        _link(root / "bin/sh", f"{RUNTIME}/bin/sh")
        _link(root / "bin/bash", f"{RUNTIME}/extras/fallback/bash")
        _link(root / "usr/bin/env", f"{RUNTIME}/extras/fallback/env")
    else:
        _add_system(root, tools)
        _add_python(root, python_env, [*paths, workdir, f"{workdir}/src"])
    (root / workdir.lstrip("/")).mkdir(parents=True, exist_ok=True)
    for parent, _, _ in os.walk(root):
        os.chmod(parent, 0o1777 if parent.endswith("/tmp") else 0o755)
    host.give_to_agent(root)
    return root


def _add_libraries(root: Path, image: bool) -> None:
    """An image gets only the C library: the coding CLIs need it, and Alpine has another."""
    libraries, prefix = host.libraries(), "" if image else "usr/"
    folder = str(libraries.folder).removeprefix("/usr").lstrip("/")
    if image:
        for name in (*GLIBC.split(), libraries.loader.name):
            _link(root / folder / name, f"{RUNTIME}/system/{name}")
    else:
        _link(root / prefix / folder, f"{RUNTIME}/system")
    for loader in host.loaders():
        if str(loader.parent) != f"/{folder}":
            target = f"{RUNTIME}/system/{libraries.loader.name}"
            _link(root / f"{prefix}{str(loader).lstrip('/')}", target)


def _add_system(root: Path, tools: tuple[str, ...]) -> None:
    for name in ("bin", "lib", "lib64"):
        _link(root / name, f"usr/{name}")
    programs = {name: f"{RUNTIME}/bin/{name}" for name in find_tools()}
    programs |= {name: str(path) for name, path in find_programs(tools).items()}
    for name, target in programs.items():
        if target != f"/usr/bin/{name}":
            _link(root / "usr/bin" / name, target)
    for name in {"python", "python3"} - programs.keys():
        _script(root / "usr/bin" / name, f'exec {VENV}/bin/python3 "$@"')


def _add_python(root: Path, python_env: Path | None, paths: list[str]) -> None:
    venv = root / VENV.lstrip("/")
    _write(venv / "pyvenv.cfg", f"home = {RUNTIME}/bin\ninclude-system-site-packages = false\n")
    for name in ("python", "python3", host.PYTHON):
        _link(venv / "bin" / name, f"{RUNTIME}/bin/python3")
    library = f"{RUNTIME}/{sys.platlibdir}/{host.PYTHON}"
    for wheel in Path(sysconfig.get_path("stdlib")).glob("ensurepip/_bundled/pip-*.whl"):
        paths = [*paths, f"{library}/ensurepip/_bundled/{wheel.name}"]
        for name in ("pip", "pip3"):
            _script(venv / "bin" / name, f'exec {VENV}/bin/python3 -m pip "$@"')
    if python_env:
        paths = [f"import site; site.addsitedir('{RUNTIME}/packages')", *paths]
        for command in filter(Path.is_file, python_env.glob("bin/*")):
            _add_command(command, venv / "bin" / command.name)
    _write(venv / "lib" / host.PYTHON / "site-packages/zz-plasticity.pth", "\n".join(paths))


def _add_command(source: Path, target: Path) -> None:
    """One of a virtual environment's commands, which name its Python by the host's path."""
    if source.is_symlink() or target.is_symlink() or not os.access(source, os.X_OK):
        return
    with source.open("rb") as file:
        first = file.readline(4096)
        if first.startswith(b"#!") and (rest := file.read()).startswith(b"'''exec'"):
            first, rest = b"#!python", rest.split(b"\n", 2)[2]  # pip's form for a long path
        if first.startswith(b"#!") and b"python" in first:
            target.write_bytes(f"#!{VENV}/bin/python3\n".encode() + rest)
        else:
            shutil.copyfile(source, target)
    target.chmod(0o755)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    path.chmod(0o644)


def _script(path: Path, line: str) -> None:
    _write(path, f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)


def _link(path: Path, target: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
