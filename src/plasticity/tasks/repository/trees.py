"""A commit's files as layers. Trees share their files on disk, by hard links."""

import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from plasticity.sandbox import changes, layers
from plasticity.tasks.repository import paths
from plasticity.tasks.repository.git import LINK, SUBMODULE, Blob, Git, GitError

APP = "app"
READ_AT_ONCE = 500
# Links change a file's status times, which would make git read every file again.
GIT_CONFIG = """
[core]
    checkStat = minimal
    trustctime = false
[user]
    name = agent
    email = agent@localhost
"""


@dataclass(frozen=True)
class Trees:
    git: Git
    below: tuple[str, ...] = ()
    """The layers that these lie on. Files are written later than those, for `make` to see."""

    def checkout(self, commit: str) -> str:
        """The commit's files, and a `.git` that knows of no other commit."""

        def fill(root: Path) -> None:
            tree = self.git.tree(commit)
            own = [path for path in tree if paths.is_instructions(path)]
            self._write(root / APP, {p: blob for p, blob in tree.items() if p not in own})
            self._add_git(root / APP, commit, own)

        return layers.make(layers.name_for("checkout", commit, self.below), fill)

    def files(self, files: Mapping[str, Blob | None]) -> str:
        """Some files, and marks for those that are deleted."""
        name = layers.name_for("files", dict(files), self.below)
        return layers.make(name, lambda root: self._write(root / APP, files))

    def _write(self, root: Path, files: Mapping[str, Blob | None]) -> None:
        root.mkdir()
        store = layers.folder("blobs")
        kept = {path: store / layers.name_for(path, b, self.below) for path, b in files.items()}
        self._fetch({kept[p]: b for p, b in files.items() if b and b.mode != SUBMODULE})
        for path, blob in sorted(files.items(), key=lambda item: item[1] is None):
            if {"..", ".git"}.intersection(path.split("/")):
                raise GitError(f"{path!r} is not a safe path")
            target = root / path
            if not _make_parents(root, target):
                continue
            if blob is None:
                with suppress(FileExistsError):  # A folder has taken its place.
                    hide(target)
            elif blob.mode == SUBMODULE:
                target.mkdir()
            elif blob.mode == LINK:
                target.symlink_to(os.fsdecode(kept[path].read_bytes()))
            else:
                target.hardlink_to(kept[path])

    def _fetch(self, wanted: dict[Path, Blob]) -> None:
        with layers.lock("blobs"):
            lacking = iter([pair for pair in wanted.items() if not pair[0].exists()])
            while some := list(islice(lacking, READ_AT_ONCE)):
                contents = self.git.read(blob.id for _, blob in some)
                for (file, blob), data in zip(some, contents, strict=True):
                    if data is None:
                        raise GitError(f"the clone lacks the object {blob.id}")
                    (draft := file.with_name("draft")).write_bytes(data)
                    draft.chmod(0o755 if blob.mode == "100755" else 0o644)
                    draft.rename(file)

    def _add_git(self, root: Path, commit: str, left_out: list[str]) -> None:
        objects = self.git.run("rev-list", "--objects", "--no-walk", commit)
        pack = self.git.run("pack-objects", "-q", "--stdout", "--window=0", stdin=objects)
        new = Git(root)
        kind = "sha1" if len(commit) == 40 else "sha256"
        new.run("init", "-q", "--template=", "--initial-branch=main", f"--object-format={kind}")
        with (root / ".git/config").open("a", encoding="utf-8") as config:
            config.write(GIT_CONFIG)
        (root / ".git/shallow").write_text(f"{commit}\n", encoding="utf-8")
        (root / ".git/refs/heads/main").write_text(f"{commit}\n", encoding="utf-8")
        (root / ".git/info").mkdir()
        own = "".join(f"/{path}\n" for path in (*paths.INSTRUCTION_FILES, *paths.SKILL_FOLDERS))
        (root / ".git/info/exclude").write_text(own, encoding="utf-8")
        new.run("index-pack", "--stdin", stdin=pack)
        # None of the user's own settings, which could name filters and hooks.
        plain = changes.GIT_WITHOUT_SETTINGS
        new.run("read-tree", commit, stdin=b"", **plain)
        names = b"".join(os.fsencode(path) + b"\0" for path in left_out)
        new.run("update-index", "--skip-worktree", "-z", "--stdin", stdin=names, **plain)
        new.run("update-index", "-q", "--refresh", stdin=b"", **plain)


def hiding(names: list[str]) -> str:
    """A layer that deletes these paths from those below."""

    def fill(root: Path) -> None:
        for name in sorted(names):
            if _make_parents(root, root / name):
                hide(root / name)

    return layers.make(layers.name_for("hiding", sorted(names)), fill)


def hide(path: Path) -> None:
    os.mknod(path, stat.S_IFCHR, os.makedev(0, 0))


def _make_parents(root: Path, path: Path) -> bool:
    """False if a file or a link is in the way."""
    folder = root
    for step in path.parent.relative_to(root).parts:
        folder /= step
        try:
            if not stat.S_ISDIR(folder.lstat().st_mode):
                return False
        except FileNotFoundError:
            folder.mkdir()
    return True
