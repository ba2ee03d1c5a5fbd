"""Putting files into a sandbox's folders, and taking them out without trusting what is there."""

import errno
import os
import stat
from collections.abc import Iterable
from itertools import islice

from plasticity.errors import InputError, InterruptedEpisodeError
from plasticity.sandbox.contract import Collected
from plasticity.store.records import Files

MAX_PATH_BYTES = 255
MAX_PROBLEMS = 20
SPARE_ENTRIES = 1000
"""How many folders and rejects are looked at, beyond two entries for each file allowed."""


def check_names(names: Iterable[str]) -> None:
    for name in names:
        if "\0" in name or {"", ".", ".."}.intersection(name.split("/")):
            raise InputError(f"{name!r} is not a path inside the sandbox's working folder.")


def fill(root: str, folders: Iterable[str], files: Files, owner: int | None = None) -> None:
    """Write into a folder that no agent has touched yet. Every file is executable."""
    nearest = {name.rpartition("/")[0] for name in files} - {""}
    parents = {name.rsplit("/", up)[0] for name in nearest for up in range(name.count("/") + 1)}
    top = os.open(root, os.O_RDONLY)
    try:
        for name in sorted(parents.union(folders)):
            os.mkdir(name, dir_fd=top)
            _write_and_close(os.open(name, os.O_RDONLY, dir_fd=top), b"", owner)
        for name, data in files.items():
            _write_and_close(
                os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, dir_fd=top), data, owner
            )
    finally:
        os.close(top)


def _write_and_close(handle: int, data: bytes, owner: int | None) -> None:
    """It sets the mode and the owner too. File objects are slow for a large inventory."""
    try:
        while data:
            data = data[os.write(handle, data) :]
        os.fchmod(handle, 0o755)
        if owner is not None:
            os.fchown(handle, owner, owner)
    finally:
        os.close(handle)


def collect(root: int, folder: str, max_bytes: int, max_files: int) -> Collected:
    """The regular files in `folder`, below the open folder `root`, by their paths within it."""
    walk = _Walk(max_bytes, max_files)
    try:
        walk.enter(root, folder.split("/"))
    except OSError as error:
        _raise_if_ours(error)
        walk.problems.append(f"{folder} is missing, unreadable or not a real folder")
    except _TooManyError:
        walk.problems.insert(0, f"too many files or folders: the limit is {max_files:,} files")
    return Collected(walk.files, walk.problems[:MAX_PROBLEMS])


class _TooManyError(Exception):
    pass


def _raise_if_ours(error: OSError) -> None:
    if error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
        raise InterruptedEpisodeError(f"The sandbox's files could not be read: {error}") from error


def _open(parent: int, name: str, flags: int = 0) -> int:
    return os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | flags, dir_fd=parent)


class _Walk:
    def __init__(self, max_bytes: int, max_files: int) -> None:
        self.files: dict[str, bytes] = {}
        self.problems: list[str] = []
        self._max_bytes = self._bytes_left = max_bytes
        self._max_files = max_files
        self._entries_left = 2 * max_files + SPARE_ENTRIES

    def enter(self, parent: int, steps: list[str], prefix: str = "") -> None:
        folder = _open(parent, steps[0], os.O_DIRECTORY)
        try:
            if steps[1:]:
                self.enter(folder, steps[1:])
            else:
                self._list(folder, prefix)
        finally:
            os.close(folder)

    def _list(self, folder: int, prefix: str) -> None:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in islice(entries, self._entries_left + 1)]
        self._entries_left -= len(names)
        if self._entries_left < 0:
            raise _TooManyError
        for name in sorted(set(names) - {"__pycache__"}):
            try:
                problem = self._take(folder, name, prefix + name)
            except OSError as error:
                _raise_if_ours(error)
                problem = f"cannot be read ({error.strerror})"
            if problem:
                self.problems.append(f"{prefix + name!r} {problem}")

    def _take(self, folder: int, name: str, path: str) -> str | None:
        if not name.isprintable() or "\\" in name:
            return "has a bad name: use printable UTF-8 with no backslash"
        if len(path.encode()) > MAX_PATH_BYTES:
            return f"has a bad name: the path is longer than {MAX_PATH_BYTES} bytes"
        mode = os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode
        if stat.S_ISDIR(mode):
            self.enter(folder, [name], path + "/")
            return None
        if stat.S_ISREG(mode):
            return self._read(folder, name, path)
        return "is a symbolic link" if stat.S_ISLNK(mode) else "is a special file"

    def _read(self, folder: int, name: str, path: str) -> str | None:
        if len(self.files) >= self._max_files:
            raise _TooManyError
        with open(name, "rb", opener=lambda *_: _open(folder, name)) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                return "is a special file"
            if status.st_size > self._bytes_left:
                return f"is too large: all files together may have {self._max_bytes:,} bytes"
            self.files[path] = file.read(status.st_size)
        self._bytes_left -= status.st_size
        return None
