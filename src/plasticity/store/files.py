"""Reading folders, and writes that a kill or a full disk cannot leave half done."""

import hashlib
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

from pydantic import BaseModel

from plasticity.errors import InputError
from plasticity.store.records import Files

LITTER = (".git", ".DS_Store", "__pycache__", "__MACOSX", "Thumbs.db")

# Files are written by descriptor: `open` doubles the system calls, and each one changes threads.
_BINARY = getattr(os, "O_BINARY", 0)

# A lock for each journal that is being written. Other processes are kept out by the run's lock.
_journals: "WeakValueDictionary[Path, threading.Lock]" = WeakValueDictionary()
_journals_lock = threading.Lock()


def dump(record: BaseModel, indent: int | None = None) -> bytes:
    return record.model_dump_json(indent=indent).encode() + b"\n"


def write_file(path: Path, data: bytes) -> None:
    """Replace a file in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    _create(draft, data)
    draft.replace(path)


def write_folder(path: Path, files: Files) -> None:
    """Make a folder appear in one step, in place of whatever an unfinished try left there."""
    draft = path.with_name(f".{path.name}.draft")
    fill_folder(draft, files)
    shutil.rmtree(path, ignore_errors=True)
    draft.rename(path)


def fill_folder(path: Path, files: Files) -> None:
    """Write a folder anew, where something written later will say that it is whole."""
    try:
        path.mkdir(parents=True)
    except FileExistsError:
        shutil.rmtree(path)
        path.mkdir()
    for name, data in files.items():
        if "/" in name:
            (path / name).parent.mkdir(parents=True, exist_ok=True)
        _create(f"{path}/{name}", data)


def _create(path: str | Path, data: bytes) -> None:
    handle = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | _BINARY, 0o666)
    try:
        _write_through(handle, data)
    finally:
        os.close(handle)


def _write_through(handle: int, data: bytes) -> None:
    while data:
        data = data[os.write(handle, data) :]
    os.fsync(handle)


def read_folder(path: Path) -> Files:
    """Read a folder of our own. One that an agent wrote goes through the sandbox's checks."""
    files = sorted(file for file in path.rglob("*") if file.is_file())
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in files}


def read_users_folder(root: Path, max_bytes: int, max_files: int) -> Files:
    """Read a folder that a person wrote, less its litter."""
    found: Files = {}
    size, waiting = 0, [root]
    try:
        while waiting:
            path = waiting.pop()
            if (path is not root and path.is_symlink()) or not (path.is_dir() or path.is_file()):
                raise InputError(f"{path} is a link or a special file; put a copy there")
            if path.is_dir():
                waiting += [child for child in path.iterdir() if child.name not in LITTER]
            elif (size := size + path.stat().st_size) > max_bytes or len(found) == max_files:
                limit = f"{max_bytes:,} bytes or {max_files:,} files"
                raise InputError(f"{root} is past the limit of {limit}")
            else:
                found[path.relative_to(root).as_posix()] = path.read_bytes()
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    return dict(sorted(found.items()))


def digest(files: Files) -> str:
    """Equal for folders with the same content."""
    total = hashlib.sha256()
    for name, data in sorted(files.items()):
        total.update(f"{name}\0{len(data)}\0".encode() + data)
    return total.hexdigest()[:16]


def append_line(path: Path, line: bytes) -> None:
    """Add a whole line to a journal, after cutting off the torn end of an earlier write."""
    with _journals_lock:
        lock = _journals.setdefault(path, threading.Lock())
    with lock:
        handle = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND | _BINARY, 0o666)
        try:
            with suppress(OSError):  # an empty file has no last byte
                os.lseek(handle, -1, os.SEEK_END)
            if os.read(handle, 1) not in (b"", b"\n"):
                os.ftruncate(handle, sum(map(len, read_lines(path))))
            _write_through(handle, line)
        finally:
            os.close(handle)


def read_lines(path: Path, offset: int = 0) -> Iterator[bytes]:
    """The whole lines of a journal, which may be growing or not there yet."""
    if path.exists():
        with path.open("rb") as file:
            file.seek(offset)
            for line in file:
                if line.endswith(b"\n"):
                    yield line
