"""Layers: folders that never change, kept in the user's cache under the digest of their source.

A container's file system is a stack of them. A layer holds files at their paths from the root, and
marks a deleted file as overlayfs does, with a character device.
"""

import fnmatch
import hashlib
import json
import os
import stat
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from plasticity.errors import InputError, InterruptedEpisodeError
from plasticity.store.files import LITTER, write_file

_TAR = ["tar", "--xattrs", "--xattrs-include=user.*", "--numeric-owner"]


class MissingLayerError(InterruptedEpisodeError):
    """This machine lacks a layer. A cluster's node is then sent it."""

    @property
    def layer(self) -> str:
        return str(self.args[0])

    def __str__(self) -> str:
        return f"layer {self.layer} has gone from the cache; run the command again"


def cache() -> Path:
    return Path(os.environ.get("PLASTICITY_CACHE") or user_cache_path("plasticity")).absolute()


def name_for(*source: object) -> str:
    """A digest of JSON values, as a name for a layer or a fact."""
    return hashlib.sha256(json.dumps(source, sort_keys=True, default=str).encode()).hexdigest()[:24]


def folder(kind: str) -> Path:
    """One of the cache's folders. It is private: an image may hold setuid programs."""
    found = cache() / kind
    found.mkdir(0o700, parents=True, exist_ok=True)
    return found


def exists(layer: str) -> bool:
    return (cache() / "layers" / layer).is_dir()


def path(layer: str) -> Path:
    if not exists(layer):
        raise MissingLayerError(layer)
    return cache() / "layers" / layer


def folder_within(tree: str) -> Path:
    """`tree` is a layer's name, then a path."""
    layer, _, inner = tree.partition("/")
    return path(layer) / inner


def make(layer: str, fill: Callable[[Path], object]) -> str:
    """Have `fill` write a layer into an empty folder, unless it is there already."""
    from plasticity.sandbox.linux import host

    target = folder("layers") / layer
    if not target.exists():
        with lock(layer):
            if not target.exists():
                with draft(layer) as root:
                    fill(root)
                    root.chmod(0o755)
                    host.give_to_agent(root)
                    root.rename(target)
    return layer


def one_file(name: str, content: bytes) -> str:
    """A layer that holds one file."""
    return make(name_for("file", name, content), lambda root: (root / name).write_bytes(content))


@contextmanager
def draft(name: str) -> Iterator[Path]:
    """An empty folder on the cache's disk. It replaces what a killed run left under this name."""
    from plasticity.sandbox.linux.shared_files import remove

    remove(root := folder("drafts") / name)
    root.mkdir()
    root.chmod(0o755)
    try:
        yield root
    finally:
        if root.exists():
            remove(root)


def recall(name: str) -> Any:
    """What `remember` was told, or None."""
    file = cache() / "facts" / f"{name}.json"
    return json.loads(file.read_bytes()) if file.exists() else None


def remember(name: str, fact: object) -> None:
    """Keep a JSON value in the cache, such as the verdict on a case."""
    with lock(f"fact-{name}"):
        write_file(folder("facts") / f"{name}.json", json.dumps(fact).encode())


@contextmanager
def lock(name: str) -> Iterator[None]:
    """A lock that holds among both threads and processes."""
    import fcntl

    with (folder("locks") / name).open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def digest_of(root: Path, with_git: bool = False, only: Sequence[str] = ("*",)) -> str:
    """A digest of a folder's names, modes, links and contents, less `.DS_Store` and the like.

    `only` has patterns for the entries at its top that count.
    """
    entries, skipped = [], set(LITTER) - ({".git"} if with_git else set())
    for parent, folders, files in os.walk(root, onerror=_raise):
        names = {*folders, *files}.difference(skipped)
        if parent == str(root):
            chosen = {name for pattern in only for name in fnmatch.filter(names, pattern)}
            if not any((root / name).is_symlink() for name in chosen):  # It may lead to any.
                names = chosen
        folders[:] = sorted(names.intersection(folders))
        for name in sorted(names):
            entry = os.path.join(parent, name)
            mode, content = os.lstat(entry).st_mode, ""
            if stat.S_ISLNK(mode):
                content = os.readlink(entry)
            elif stat.S_ISREG(mode):
                with open(entry, "rb") as file:
                    content = hashlib.file_digest(file, "sha256").hexdigest()
            elif not stat.S_ISDIR(mode):
                raise InputError(f"{entry} is a special file; remove it")
            # Only the owner's bits, since the others follow the umask of whoever made the copy.
            entries.append((os.path.relpath(entry, root), mode & ~0o7077, content))
    return name_for(entries)


def _raise(error: OSError) -> None:
    raise error


def packed(layer: str, chunk_bytes: int) -> Iterator[bytes]:
    """A layer as the chunks of an archive, for an `Arrival` on another machine."""
    command: list[str | Path] = [*_TAR, "-cC", path(layer), "."]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as tar:
        assert tar.stdout
        while chunk := tar.stdout.read(chunk_bytes):
            yield chunk
    if tar.returncode:
        raise InterruptedEpisodeError(f"layer {layer} could not be read")


class Arrival:
    """A layer that is being received."""

    def __init__(self, layer: str) -> None:
        self._layer = layer
        self._archive = tempfile.TemporaryFile(dir=folder("drafts"))  # noqa: SIM115
        self.close = self._archive.close

    def add(self, chunk: bytes) -> None:
        self._archive.write(chunk)

    def finish(self) -> None:
        self._archive.seek(0)
        make(self._layer, self._unpack)

    def _unpack(self, root: Path) -> None:
        command: list[str | Path] = [*_TAR, "--no-same-owner", "-xpC", root]
        done = subprocess.run(command, stdin=self._archive, capture_output=True, check=False)
        if done.returncode:
            raise OSError(done.stderr.decode(errors="replace"))
