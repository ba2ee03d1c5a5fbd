"""Finding a commit's answer in what the agent would be given."""

import hashlib
import os
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from plasticity.sandbox import changes, host_tools
from plasticity.tasks.cases.environment import Environment, Host
from plasticity.tasks.repository.git import Commit, Git, GitError

SMALLEST_BYTES = 20
"""A smaller file, such as an empty one, may be the same by chance."""
SHORTEST_LINE = 12
"""The same holds for a shorter line, less its spaces."""


def find_answer(
    git: Git, commit: Commit, fix: list[str], environment: Environment, host: Host
) -> str | None:
    """The path of a later version of a fixed file, or of a git store that has the commit."""
    later = _later_versions(git, commit, fix)
    stack = environment.folders()
    shared = [*host.mounts, *host_tools.paths_for(environment.tools)]
    shared += host.python_env.glob("lib/*/site-packages") if host.python_env else []
    for root in (*stack, *shared):
        for name in {os.path.basename(path) for path in fix} | {"objects"}:
            for path in _index(root).get(name, ()):
                inner = str(path.relative_to(root))
                if root in stack and changes.find(stack, inner) != path:
                    continue
                if _has_commit(git, path, commit) or _fixed_blob_id(path, len(commit.id)) in later:
                    return f"/{inner}" if root in stack else str(path)
    return None


def has_line(text: str, fix: list[str]) -> bool:
    """Whether a text holds one of the lines that a fix added."""
    whole, lines = "".join(text.split()), ("".join(line.split()) for line in fix)
    return any(len(line) >= SHORTEST_LINE and line in whole for line in lines)


def _later_versions(git: Git, commit: Commit, paths: list[str]) -> set[str]:
    """The ids of what these files became after the commit's parent, on any branch or on disk."""
    command = "--literal-pathspecs log --format= --raw --no-abbrev --no-renames -m --full-history"
    log = git.text(*command.split(), commit.id, "--all", f"^{commit.parent}", "--", *paths)
    later = set(re.findall(r"^:\d+ \d+ \w+ (\w+)", log, re.MULTILINE))
    later.update(filter(None, (_blob_id(git.folder / path, len(commit.id)) for path in paths)))
    return later - {blob.id for blob in git.tree(commit.parent).values()}


@cache
def _index(root: Path) -> dict[str, list[Path]]:
    """Every entry by its name."""
    index = defaultdict(list, {root.name: [root]})
    for parent, folders, files in os.walk(root):
        for name in (*files, *{"objects"}.intersection(folders)):
            index[name].append(Path(parent, name))
    return index


def _blob_id(path: Path, digits: int) -> str | None:
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return None
    if len(data := path.read_bytes()) < SMALLEST_BYTES:
        return None
    return hashlib.new(
        "sha1" if digits == 40 else "sha256", b"blob %d\0%b" % (len(data), data)
    ).hexdigest()


_fixed_blob_id = cache(_blob_id)
"""For files that do not change while we run."""


def _has_commit(git: Git, store: Path, commit: Commit) -> bool:
    if not (store / "pack").is_dir():
        return False
    try:
        git.run("cat-file", "-e", commit.id, GIT_OBJECT_DIRECTORY=str(store))
    except GitError:
        return False
    return True
