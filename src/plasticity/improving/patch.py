"""What was handed over, as a patch to a repository's own instructions and skills."""

import subprocess
import tempfile
from pathlib import Path

from plasticity.errors import StoppedError
from plasticity.store import files
from plasticity.store.records import Files
from plasticity.tasks.repository import Repository


def patch_for(task: Repository, harness: str, handed: Files) -> bytes:
    """For `git apply`. It goes past links, as from CLAUDE.md to AGENTS.md, and deletes nothing."""
    real, before = task.instruction_paths(harness), task.starting_inventory(harness)
    changed = {path: data for path, data in handed.items() if before.get(path) != data}
    with tempfile.TemporaryDirectory() as folder:
        old = {real[path]: before[path] for path in changed.keys() & before.keys()}
        files.fill_folder(Path(folder, "a"), old)
        files.fill_folder(Path(folder, "b"), {real.get(p, p): data for p, data in changed.items()})
        for path in changed.keys() - before.keys():
            if changed[path].startswith(b"#!"):
                Path(folder, "b", path).chmod(0o755)
        options = "--no-index", "--no-prefix", "--binary", "--no-color", "--no-ext-diff"
        done = subprocess.run(["git", "diff", *options, "a", "b"], cwd=folder, capture_output=True)
    if done.returncode > 1:  # 1 only says that they differ
        raise StoppedError(f"git could not make the patch: {done.stderr.decode(errors='replace')}")
    return done.stdout
