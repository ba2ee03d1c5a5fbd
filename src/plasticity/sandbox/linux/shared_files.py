"""What all sandboxes of a process share: the shell tools, and our own code, compiled."""

import os
import py_compile
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from plasticity.sandbox.once import once

TOOLS = """
    [ awk base64 basename bash cat chmod cmp comm cp cut date dd diff dirname du echo egrep env
    expr false fgrep find fold grep gunzip gzip head id join kill ln ls md5sum mkdir mkfifo mktemp
    mv nice nl nohup nproc od paste printenv printf pwd readlink realpath rev rm rmdir sed seq
    setsid sh sha1sum sha256sum shuf sleep sort split stat tac tail tar tee test timeout touch tr
    true truncate uname uniq wc which whoami xargs yes zcat
"""
PACKAGE = "_sandbox"
"""The name of `inside/` in a sandbox, where it must not hide a module of the agent's."""
MODULES = {
    "game_client": f"from {PACKAGE}.client import game\n",
    "sitecustomize": f"from {PACKAGE} import extend_path\nextend_path()\n",
}
REMOVE = 'chmod -R u+rwx -- "$0"; rm -rf -- "$0"'
END_STRAYS = """
for file in $(grep -lszxF -- "$0/etc" /proc/[0-9]*/cmdline); do
    process=${file%/cmdline}
    [ "$(cat "$process/comm")" = bwrap ] && kill -KILL "${process#/proc/}"
done
"""
"""A bwrap that is orphaned as it starts waits for good. Only ours name this private folder."""
COMMAND = "#!{python} -SP\nfrom {package}.commands import {name}\n{name}()\n"


@dataclass(frozen=True)
class SharedFiles:
    root: Path
    """Private, and removed when this process ends in any way. Sandboxes' folders go here too."""
    tools: Path
    modules: Path
    janitor: subprocess.Popen[bytes]


@once
def shared_files() -> SharedFiles:
    root = Path(tempfile.mkdtemp(prefix="plasticity-")).resolve()
    # Its `read` returns when our end of the pipe closes, which even SIGKILL brings about.
    janitor = subprocess.Popen(
        ["/bin/sh", "-c", 'trap "" HUP INT TERM; read -r _' + END_STRAYS + REMOVE, root],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.defpath},
        start_new_session=True,
    )
    made = SharedFiles(root, root / "tools", root / "modules", janitor)
    _add_tools(made.tools)
    _add_modules(made.modules)
    for path in root.rglob("*"):
        path.chmod(0o755)
    return made


def find_tools() -> dict[str, str]:
    found = {name: shutil.which(name, path=os.defpath) for name in TOOLS.split()}
    return {name: os.path.realpath(path) for name, path in found.items() if path}


def _add_tools(folder: Path) -> None:
    """Copies, because a mount for each would be slow, and one for all would bring compilers."""
    folder.mkdir()
    copies: dict[str, str] = {}
    for name, found in find_tools().items():
        first = copies.setdefault(found, name)
        if first == name:
            shutil.copyfile(found, folder / name)
        else:
            os.link(folder / first, folder / name)
    shutil.copyfile(sys.executable, folder / "python3")
    (folder / "python").symlink_to("python3")
    add_commands(folder, Path("/usr/bin/python3"))


def add_commands(folder: Path, python: Path) -> None:
    for name in ("game", "validate"):
        (folder / name).write_text(COMMAND.format(python=python, package=PACKAGE, name=name))
        (folder / name).chmod(0o755)


def remove(folder: Path) -> None:
    """However deep the agent has made it, and whatever permissions it has given."""
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        command: list[str | Path] = ["/bin/sh", "-c", REMOVE, folder]
        subprocess.run(command, env={"PATH": os.defpath}, stderr=subprocess.DEVNULL, check=False)


def _add_modules(folder: Path) -> None:
    (folder / PACKAGE).mkdir(parents=True)
    for source in Path(__file__).with_name("inside").glob("*.py"):
        target = folder / PACKAGE / f"{source.stem}.pyc"
        py_compile.compile(str(source), str(target), f"<{PACKAGE}>", doraise=True, optimize=0)
    for name, text in MODULES.items():
        (folder / f"{name}.py").write_text(text)
