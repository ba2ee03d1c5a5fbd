"""Reading a bundle: a zip file with a run in its folder `run/`. It may come from anyone."""

import atexit
import re
import shutil
import tempfile
import zlib
from functools import cache
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from plasticity.errors import InputError
from plasticity.store.run import Run
from plasticity.study import slug

RUN = "run/"
MOST_BYTES = 8_000_000_000
MOST_FILES = 1_000_000
MOST_GROWTH = 200
"""Unpacked, a run is about ten times the size of its bundle."""
ALWAYS_ALLOWED_BYTES = 50_000_000
UNSAFE = re.compile(r"[\\\x00]|(^|/)([. ]*|[A-Za-z]:[^/]*)(/|$)")
"""In a member's name: a backslash, a drive, or a part that is empty or only dots."""


def is_bundle(path: Path) -> bool:
    """Also one that was cut short, so that it is refused as a bundle."""
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return file.read(4) == b"PK\x03\x04"
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def open_bundle(path: Path) -> Run:
    """Its run, in a private temporary folder that lasts as long as this process."""
    status = path.stat()
    return Run(_unpacked(path.resolve(), status.st_size, status.st_mtime_ns))


@cache
def _unpacked(path: Path, size: int, modified: int) -> Path:
    scratch = Path(tempfile.mkdtemp(prefix="plasticity-bundle-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    folder = scratch / (slug(path.stem) or "bundle")
    try:
        with ZipFile(path) as bundle:
            for member in _members(bundle, path, size, shutil.disk_usage(scratch).free):
                # Only plain files are made, so no link can lead a later one elsewhere.
                target = folder / member.filename.removeprefix(RUN)
                target.parent.mkdir(parents=True, exist_ok=True)
                with bundle.open(member) as source, target.open("xb") as copy:
                    shutil.copyfileobj(source, copy)
        Run(folder).manifest  # noqa: B018
    except InputError as error:
        raise InputError(str(error).replace(str(folder), f"{path}: run")) from None
    except (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a bundle: {error}") from None
    return folder


def _members(bundle: ZipFile, path: Path, size: int, free: int) -> list[ZipInfo]:
    members = [m for m in bundle.infolist() if m.filename.startswith(RUN) and not m.is_dir()]
    if not any(member.filename == f"{RUN}run.json" for member in members):
        raise InputError(f"{path} is not a bundle: it has no {RUN}run.json")
    for member in members:
        if UNSAFE.search(member.filename):
            raise InputError(f"{path} is refused: {member.filename!r:.200} is not a plain name")
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # others unpack without bound
            raise InputError(f"{path} is refused: it is not compressed with deflate")
    # A member is never read past the size that it declares.
    limit = min(MOST_BYTES, free // 2, max(ALWAYS_ALLOWED_BYTES, MOST_GROWTH * size))
    if len(members) > MOST_FILES or sum(member.file_size for member in members) > limit:
        raise InputError(
            f"{path} would unpack to more than {limit:,} bytes or {MOST_FILES:,} files; "
            f"if you trust it, unzip it and give its folder {RUN}"
        )
    return members
