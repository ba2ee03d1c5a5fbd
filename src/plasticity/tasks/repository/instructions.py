"""A repository's own instruction files and skills, which learning starts from."""

import posixpath

from plasticity.store.records import Files
from plasticity.tasks.repository.git import LINK, Git, Tree
from plasticity.tasks.repository.paths import INSTRUCTION_FILES, SKILL_FOLDERS

MOST_LINKS = 8


def sources(git: Git, revision: str, harness: str) -> dict[str, str]:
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


def read(git: Git, revision: str, harness: str) -> Files:
    found = sources(git, revision, harness)
    contents = git.read(f"{revision}:{path}" for path in found.values())
    return {path: data for path, data in zip(found, contents, strict=True) if data is not None}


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
