"""A digest of mounted files, so that one curve never holds the scores of two programs."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from plasticity.errors import InputError
from plasticity.store.files import LITTER

MOUNTS = "mounts_digest"
"""Its name in a run's manifest."""
SAMPLED_BYTES = 4_000_000
"""Of a larger file, such as a model's weights, only the size and so much of each end count."""
CACHES = (*LITTER, ".mypy_cache", ".pytest_cache", ".ruff_cache", ".idea", ".vscode")
_LOG = re.compile(r"(.*\.)?log|nohup\.out|.*(~|\.swp)")
_STUDY = re.compile(rb"^\s*\[\[agent\]\]|^agent\s*=\s*\[", re.MULTILINE)
_VOUCHER = re.compile(rb"^.*#\s*plasticity:\s*(\w+)\s+scores\s+as\s+(\w+).*\n?", re.MULTILINE)


def mounts_digest(mounts: Sequence[Path]) -> dict[str, str]:
    """Blind to where the folders lie. A line in any file can vouch for one edit, as in a task."""
    total = hashlib.sha256()
    vouched: dict[bytes, bytes] = {}
    try:
        for mount in mounts:
            for path in _files(mount):
                data = _sample(path)
                if path.suffix == ".toml" and _STUDY.search(data):  # it is edited to extend a run
                    continue
                if b"plasticity:" in data:
                    vouched |= dict(_VOUCHER.findall(data))
                    data = _VOUCHER.sub(b"", data)
                if data := data.rstrip():
                    total.update(os.fsencode(path.relative_to(mount)) + b"\0" + data + b"\0")
    except OSError as error:
        raise InputError(f"mounts: {error.filename}: {error.strerror}") from None
    found = total.hexdigest()[:8].encode()
    return {MOUNTS: vouched.get(found, found).decode()} if mounts else {}


def _files(mount: Path) -> Iterator[Path]:
    if mount.is_file():
        yield mount
    for folder, folders, names in os.walk(mount):
        folders[:] = sorted(set(folders).difference(CACHES))
        for name in sorted(set(names).difference(CACHES)):
            path = Path(folder, name)
            if not _LOG.fullmatch(name) and path.is_file() and os.access(path, os.R_OK):
                yield path


def _sample(path: Path) -> bytes:
    with path.open("rb") as file:
        if (size := path.stat().st_size) <= 2 * SAMPLED_BYTES:
            return file.read()
        head = file.read(SAMPLED_BYTES)
        file.seek(-SAMPLED_BYTES, os.SEEK_END)
        return b"%d %b%b" % (size, head, file.read())
