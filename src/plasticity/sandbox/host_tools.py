"""The host's development tools that a study names, for a container without an image."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from plasticity.errors import InputError

_COMPILER = ("as", "ld", "cc", "ar")
COMPANIONS = {
    **dict.fromkeys(("cc", "gcc", "c++", "g++", "clang", "clang++"), _COMPILER),
    **dict.fromkeys(("npm", "npx", "yarn", "pnpm"), ("node",)),
    "javac": ("java",),
}
"""What a tool cannot work without."""
SUPPORT = ("lib", "libexec", "include", "share")
SYSTEM = (Path("/usr"), Path("/usr/local"))


def find_programs(tools: Iterable[str]) -> dict[str, Path]:
    """The real file behind each name."""
    found = {}
    for tool in tools:
        if not shutil.which(tool):
            raise InputError(f"tools: {tool!r} is not a program on this machine's PATH")
        for name in (tool, *COMPANIONS.get(tool, ())):
            if path := shutil.which(name):
                found[Path(name).name] = Path(path).resolve()
    return found


def paths_for(tools: Iterable[str]) -> list[Path]:
    """The programs and the folders that support them, but no folder of a user's own files."""
    programs = set(find_programs(tools).values())
    if not programs:
        return []
    # Every repository gets git, and the rest of /usr may hold a later release of that repository.
    own = "git-core" if {program.name for program in programs} == {"git"} else ""
    paths = programs | {prefix / name / own for prefix in SYSTEM for name in SUPPORT}
    paths.add(Path("/etc/alternatives"))
    for program in programs:
        prefix = program.parent.parent
        if program.parent.name != "bin" or prefix in SYSTEM:
            continue
        if prefix.is_relative_to("/usr") or (prefix / "pkg/tool").is_dir():  # Go needs it all.
            paths.add(prefix)
        elif Path.home() not in (prefix, prefix.parent):
            paths |= {prefix / name for name in SUPPORT}
    return sorted(path for path in paths if path.exists() and paths.isdisjoint(path.parents))
