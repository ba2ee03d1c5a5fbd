"""What was learned, as a patch to the instructions and skills in a repository's checkout."""

import subprocess
import tempfile
from pathlib import Path

from plasticity.errors import StoppedError
from plasticity.store import files
from plasticity.store.records import Files
from plasticity.tasks.repository import Repository


def patch_for(task: Repository, harness: str, handed: Files) -> bytes:
    """For `git apply`. It goes past links, as from CLAUDE.md to AGENTS.md, and deletes no file.

    Learning may have started from older files than the checkout has. What it changed is merged in.
    """
    start = task.starting_inventory(harness)
    with tempfile.TemporaryDirectory() as folder:
        for side in "ab":
            Path(folder, side).mkdir()
        for name, learned in handed.items():
            if learned == start.get(name):
                continue
            path, present = task.checked_out(name)
            if present is not None:
                files.write_file(Path(folder, "a", path), present)
                learned = _merged(present, start.get(name, b""), learned)
            files.write_file(Path(folder, "b", path), learned)
            if present is None and learned.startswith(b"#!"):
                Path(folder, "b", path).chmod(0o755)
        options = "--no-index --no-prefix --binary --no-color --no-ext-diff"
        return _git(folder, f"diff {options} a b")


def _merged(present: bytes, start: bytes, learned: bytes) -> bytes:
    """Where the user and the learner changed the same lines, both versions are kept."""
    if b"\0" in present + start + learned:
        return learned
    sides = {"present": present, "start": start, "learned": learned}
    # A line that differs only in how it ends would count as changed, and be kept twice.
    ending = b"\r\n" if b"\r\n" in present else b"\n"
    with tempfile.TemporaryDirectory() as folder:
        for name, data in sides.items():
            Path(folder, name).write_bytes(b"".join(line + ending for line in data.splitlines()))
        return _git(folder, "merge-file --union --stdout present start learned")


def _git(folder: str, command: str) -> bytes:
    done = subprocess.run(["git", *command.split()], cwd=folder, capture_output=True)
    if done.returncode not in (0, 1):  # From `git diff`, 1 only says that the files differ.
        raise StoppedError(f"git could not make the patch: {done.stderr.decode(errors='replace')}")
    return done.stdout
