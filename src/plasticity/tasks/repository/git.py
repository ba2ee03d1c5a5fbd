"""Reading a repository. No command here writes to it, or fetches."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from plasticity.errors import InputError

LINK, SUBMODULE = "120000", "160000"


class GitError(InputError):
    pass


@dataclass(frozen=True)
class Blob:
    mode: str
    id: str


Tree = dict[str, Blob]


@dataclass(frozen=True)
class Commit:
    id: str
    parent: str
    changes: dict[str, Blob | None]
    """What each path became. None for one that was deleted."""


@dataclass(frozen=True)
class Git:
    folder: Path

    def run(self, *words: str, stdin: bytes = b"", **variables: str) -> bytes:
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
        done = subprocess.run(
            ["git", "-C", self.folder, *words],
            input=stdin,
            env=env | variables,
            capture_output=True,
            check=False,
        )
        if done.returncode:
            raise GitError(f"{self.folder}: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def text(self, *words: str) -> str:
        return self.run(*words).decode(errors="replace").strip()

    def history(self, revision: str, most: int) -> Iterator[Commit]:
        """Newest first, along first parents: one line, on which a merge stands for its branch."""
        rows = self.text("rev-list", "--first-parent", "--parents", f"-{most}", revision)
        for row in rows.splitlines():
            match row.split():
                case [commit, parent, *_]:
                    yield Commit(commit, parent, self.changes(parent, commit))

    def commit(self, name: str) -> Commit:
        return next(self.history(name, 1))

    def changes(self, old: str, new: str) -> dict[str, Blob | None]:
        fields = self.run("diff-tree", "-r", "-z", "--no-renames", old, new).split(b"\0")
        changes: dict[str, Blob | None] = {}
        for about, path in zip(fields[::2], fields[1::2], strict=False):
            _, mode, _, blob, status = about.decode().split()
            changes[os.fsdecode(path)] = None if status == "D" else Blob(mode, blob)
        return changes

    def tree(self, commit: str) -> Tree:
        tree = {}
        for row in self.run("ls-tree", "-rz", commit).split(b"\0")[:-1]:
            about, _, path = row.partition(b"\t")
            mode, _, blob = about.decode().split()
            tree[os.fsdecode(path)] = Blob(mode, blob)
        return tree

    def read(self, names: Iterable[str]) -> list[bytes | None]:
        """Files by id or as COMMIT:PATH, which follows links. None where there is no such file."""
        request = b"".join(os.fsencode(name) + b"\n" for name in names)
        reply = self.run("cat-file", "--batch", "--follow-symlinks", stdin=request)
        found: list[bytes | None] = []
        place = 0
        while place < len(reply):
            start = reply.index(b"\n", place) + 1
            *_, kind, size = reply[place : start - 1].split(b" ")
            place = start + int(size) + 1 if size.isdigit() else start
            found.append(reply[start : place - 1] if kind == b"blob" and size.isdigit() else None)
        return found

    def added_lines(self, commit: Commit, paths: list[str]) -> list[str]:
        command = f"--literal-pathspecs diff-tree -r -p -U0 {commit.parent} {commit.id} --"
        lines = self.text(*command.split(), *paths).split("\n") if paths else []
        return [line[1:] for line in lines if line[:1] == "+" and line[:4] != "+++ "]
