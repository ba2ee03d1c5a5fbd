"""Views of the host's folders, through which no Unix socket or named pipe leads to the host.

A read-only mount does not stop `connect`. An overlay does: the kernel finds a socket by its inode,
and an overlay has inodes of its own, also for what appears later.
"""

import os
import re
import shutil
import tempfile
from functools import cached_property
from pathlib import Path

from plasticity.sandbox.linux import host
from plasticity.sandbox.linux.shared_files import shared_files

WITHOUT_SOCKETS = {"exfat", "msdos", "proc", "sysfs", "vfat"}
"""File systems that need no overlay, and that an overlay may refuse."""
MOUNT = 'cd "$0" && "$1" -n -a -T fstab && shift && unset OLDPWD && exec "$@"'


class HostMounts:
    """The mounts that one start of a sandbox needs. `home` is its own folder on the host."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._table: list[str] = []

    def of(self, source: Path) -> Path:
        """What to show in the place of `source`. It is there only for what follows `prefix`."""
        source = source.resolve(strict=True)
        if source.is_file() or source.is_relative_to(shared_files().root.resolve()):
            return source
        view = Path(tempfile.mkdtemp(dir=self._folder), "view")
        self._show(source, view)
        return view

    def prefix(self) -> list[str]:
        """The command that mounts the views, if there are any, in a namespace of its own."""
        if not self._table:
            return []
        # An overlay that cannot be written needs a second layer, which is not within the first.
        (self._folder / "empty").mkdir()
        rows = [_row("tmpfs", self._folder / "empty", "tmpfs", "ro"), *self._table]
        (self._folder / "fstab").write_bytes(os.fsencode("".join(rows)))
        return [*host.unshare(), "/bin/sh", "-c", MOUNT, str(self._folder), host.program("mount")]

    @cached_property
    def _folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._home))

    @cached_property
    def _file_systems(self) -> dict[Path, str]:
        """The kind of each, by where it is mounted."""
        rows = (row.split(b" ") for row in Path("/proc/self/mounts").read_bytes().split(b"\n"))
        return {_unescaped(row[1]): row[2].decode() for row in rows if row[1:]}

    def _show(self, source: Path, view: Path) -> None:
        if os.path.islink(source):
            view.symlink_to(source.readlink())
        elif not os.path.isdir(source):
            view.touch()
            if os.path.isfile(source):
                self._table.append(_row(source, view, "none", "bind"))
        elif any(source in point.parents for point in self._file_systems):
            self._show_entries(source, view)
        else:
            view.mkdir()
            above = (self._file_systems.get(path) for path in (source, *source.parents))
            if next(filter(None, above), None) in WITHOUT_SOCKETS:
                self._table.append(_row(source, view, "none", "bind"))
            else:
                name = str(len(self._table))  # The options have no good way of quoting.
                (self._folder / name).symlink_to(source)
                self._table.append(_row("overlay", view, "overlay", f"ro,lowerdir={name}:empty"))

    def _show_entries(self, source: Path, view: Path) -> None:
        """An overlay does not reach into other mounts, so a folder that holds one is rebuilt."""
        view.mkdir()
        if os.access(source, os.R_OK | os.X_OK):
            for entry in source.iterdir():
                self._show(entry, view / entry.name)
        if host.owner() is not None:  # The agent must not get in wherever root can.
            status = source.stat()
            os.chown(view, status.st_uid, status.st_gid)
            shutil.copymode(source, view)


def _unescaped(field: bytes) -> Path:
    return Path(os.fsdecode(re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), field)))


def _row(*fields: str | Path) -> str:
    """A line of an fstab."""
    escaped = (re.sub(r"[\0- \\]", lambda c: f"\\{ord(c[0]):03o}", str(field)) for field in fields)
    return " ".join(escaped) + "\n"
