"""What both back ends take from this machine: a user, libraries, and a plain environment."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from plasticity.errors import InputError
from plasticity.sandbox.once import once

NOBODY = 65534
PYTHON = f"python{sys.version_info.major}.{sys.version_info.minor}"
LOCALE = Path("/usr/lib/locale/C.utf8")
ENVIRONMENT = {
    "LANG": "C.UTF-8",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
    "PYTHONUTF8": "1",
    "SHELL": "/bin/bash",
    "TERM": "dumb",
    "TZ": "UTC",
}


@dataclass(frozen=True)
class Libraries:
    folder: Path
    """That of the C library, but not the rest of /usr/lib, where whole programs live."""
    loader: Path
    python: list[Path]
    """Our own libpython, if it is elsewhere."""


@once
def owner() -> int | None:
    """The user that agent code runs as, if not our own: the limit on processes spares root."""
    if os.geteuid() != 0:
        return None
    ranges = (map(int, row.split()) for row in Path("/proc/self/uid_map").read_text().splitlines())
    return NOBODY if any(first <= NOBODY < first + size for first, _, size in ranges) else None


def program(name: str) -> str:
    if found := shutil.which(name):
        return found
    raise InputError(f"{name} is not installed")


def unshare() -> list[str]:
    """The command that lets the next one mount, unseen by the rest of the machine."""
    return [program("unshare"), "-m" if owner() is not None else "-mr"]


def give_to_agent(root: Path) -> None:
    """Make a tree the property of the user that agent code runs as, and readable to us."""
    user = owner()
    if user is None:
        subprocess.run(["chmod", "-R", "u+rX", root], check=True)
        return
    os.chown(root, user, user)
    for parent, folders, files in os.walk(root):
        for name in (*folders, *files):
            os.lchown(f"{parent}/{name}", user, user)


@once
def libraries() -> Libraries:
    maps = Path("/proc/self/maps").read_text().splitlines()
    loaded = {Path(row.split(maxsplit=5)[-1]) for row in maps if ".so" in row}
    libc = next((path for path in loaded if path.name.startswith(("libc.so", "libc-2"))), None)
    if libc is None:
        raise InputError("it needs a Linux that is built on glibc.")
    python = [path for path in loaded if path.name.startswith("libpython3")]
    loader = next(path for path in loaded if path.name.startswith("ld-"))
    return Libraries(libc.parent, loader, [path for path in python if path.parent != libc.parent])


def loaders() -> list[Path]:
    """The paths by which programs name the dynamic loader."""
    return [*Path("/lib64").glob("ld-linux*"), *Path("/lib").glob("ld-linux*")]


def packages(python_env: Path) -> Path:
    folder = python_env.absolute() / "lib" / PYTHON / "site-packages"
    if not folder.is_dir():
        raise InputError(f"{python_env} is not a virtual environment of {PYTHON}.")
    return folder
