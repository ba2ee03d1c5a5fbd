"""A repository's own instruction files and skills, which learning starts from."""

import posixpath
import re
from collections.abc import Callable
from contextlib import suppress

from plasticity.store.records import Files
from plasticity.tasks.repository import paths
from plasticity.tasks.repository.git import LINK, Commit, Git, GitError, Tree
from plasticity.tasks.repository.paths import INSTRUCTION_FILES, SKILL_FOLDERS
from plasticity.tasks.repository.statement import quoting

MOST_LINKS = 8
LOADED_BY = dict(zip(("claude-code", "codex"), INSTRUCTION_FILES, strict=True))
_WORD = re.compile(r"[A-Za-z_]\w{3,}")


def starting(git: Git, held_out: list[Commit], revision: str, harness: str) -> Files:
    """The files as they were before the held-out commits, of which later ones could tell.

    If there were none then, or not the one that the CLI loads, starting without them would not be
    starting from the user's own. They are then taken from `revision`, less what tells.
    """
    before = held_out[0].parent
    old, newest = read(git, before, harness), read(git, revision, harness)
    wanted = newest.keys() & {LOADED_BY.get(harness)} if old else newest.keys()
    if not (added := {path: newest[path] for path in wanted if path not in old}):
        return old
    real, tells = _sources(git, revision, harness), _telling(git, held_out, added)
    spoiled = set()
    for path, data in added.items():
        lines = data.splitlines(keepends=True)
        kept = b"".join(line for line in lines if not tells(line.decode(errors="replace")))
        if path not in INSTRUCTION_FILES and kept != data:
            spoiled.add(_skill(path))  # A skill with lines missing may not load, or not run.
        # A new link may lead to an old file.
        added[path] = git.read([f"{before}:{real[path]}"])[0] or kept
    return old | {path: data for path, data in added.items() if _skill(path) not in spoiled}


def read(git: Git, revision: str, harness: str) -> Files:
    found = _sources(git, revision, harness)
    contents = git.read(f"{revision}:{path}" for path in found.values())
    return {path: data for path, data in zip(found, contents, strict=True) if data is not None}


def _telling(git: Git, held_out: list[Commit], files: Files) -> Callable[[str], bool]:
    """Says whether a line came with these commits, quotes them, or has a name that they made."""
    code: list[str] = []
    prose: set[str] = set()
    for commit in held_out:
        texts = [path for path in commit.changes if paths.is_prose(path)]
        code += git.added_lines(commit, [path for path in commit.changes if path not in texts])
        prose.update(line.strip() for line in git.added_lines(commit, texts))
    words = {word for data in files.values() for word in _WORD.findall(data.decode("latin-1"))}
    words.intersection_update(_WORD.findall("\n".join(code)))
    with suppress(GitError):  # It fails if it finds none.
        search = "grep", "-IhowF", "--no-line-number", "--no-column", "--no-color", "-f", "-"
        known = git.run(*search, held_out[0].parent, stdin="\n".join(words).encode())
        words.difference_update(known.decode().split())
    quotes = quoting(code, [])
    prose.difference_update(["", "---", "```"])
    return lambda line: (
        line.strip() in prose or quotes(line) or bool(words & {*_WORD.findall(line)})
    )


def _skill(path: str) -> str:
    return "/".join(path.split("/")[:3])


def _sources(git: Git, revision: str, harness: str) -> dict[str, str]:
    """Each file's path in the inventory, and where it really lies in the repository, past links."""
    tree = git.tree(revision)
    claude, agents = SKILL_FOLDERS
    folders = {"claude-code": [claude], "codex": [agents]}.get(harness, [claude, agents])
    found: dict[str, str] = {}
    for name in INSTRUCTION_FILES:
        found |= _expand(git, tree, name, name)
    skills: set[str] = set()
    for folder in folders:
        files = _expand(git, tree, folder, folder)
        names = {path: path.split("/")[2] for path in files if path.count("/") > 2}
        found |= {path: files[path] for path, name in names.items() if name not in skills}
        skills.update(names.values())
    return found


def _expand(git: Git, tree: Tree, shown: str, real: str, links: int = 0) -> dict[str, str]:
    found: dict[str, str] = {}
    for path, blob in tree.items():
        if path == real or path.startswith(f"{real}/"):
            name = shown + path.removeprefix(real)
            if blob.mode != LINK:
                found[name] = path
            elif links < MOST_LINKS and (target := git.read([blob.id])[0]):
                link = posixpath.join(posixpath.dirname(path), target.decode(errors="replace"))
                found |= _expand(git, tree, name, posixpath.normpath(link), links + 1)
    return found
