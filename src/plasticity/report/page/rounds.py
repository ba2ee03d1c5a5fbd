"""What a round of reflection changed, and the attempts that were rejected."""

import difflib
import operator
import re
from functools import lru_cache
from itertools import islice, takewhile

from plasticity.report.text import clip
from plasticity.store import tracking
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.records import Files, Record

LONGEST_COMPARED = 5_000
"""Lines. Comparing takes up to the square of this."""
CONTEXT = 3
LINE_NUMBER = re.compile(r"(?<=[-+])\d+")


class FileDiff(Record):
    path: str
    status: str
    added: int = 0
    removed: int = 0
    diff: str = ""


class Edit(Record):
    """One attempt at reflection, or with no number, a change that came from elsewhere."""

    number: int | None = None
    explanation: str = ""
    problems: list[str] = []
    changes: list[FileDiff] = []


class ShownArtifact(Record):
    id: str
    kind: str
    description: str
    paths: list[str]


class Round(Record):
    """How a checkpoint came about."""

    accepted: Edit
    rejected: list[Edit]
    artifacts: list[ShownArtifact]


def round_before(checkpoint: Checkpoint, parent: Checkpoint | None, max_chars: int) -> Round:
    """`max_chars` bounds the characters of each text, and through that the length of each list."""
    before, after = parent.inventory() if parent else {}, checkpoint.inventory()
    accepted, rejected = Edit(changes=_changes(before, after, max_chars)), []
    for attempt in parent.attempts() if parent else []:
        explanation = clip(attempt.explanation, max_chars)
        if attempt.accepted:
            accepted.number, accepted.explanation = attempt.number, explanation
        elif parent and attempt.accepted is False:
            proposed = parent.proposal(attempt).inventory()
            edit = Edit(number=attempt.number, explanation=explanation)
            edit.problems = [
                clip(problem, max_chars) for problem in attempt.problems[: _max_items(max_chars)]
            ]
            edit.changes = _changes(before, proposed, max_chars // 2)
            rejected.append(edit)
    artifacts = [
        ShownArtifact(
            id=clip(a.id, max_chars),
            kind=a.kind,
            description=clip(a.description, max_chars // 4),
            paths=[clip(path, max_chars) for path in a.paths[: _max_items(max_chars)]],
        )
        for a in tracking.artifacts(after)
        if a.status == "active"
    ]
    if more := artifacts[_max_items(max_chars) :]:
        note = ShownArtifact(id="", kind="", description=f"[{len(more):,} more left out]", paths=[])
        artifacts[_max_items(max_chars) :] = [note]
    return Round(accepted=accepted, rejected=rejected, artifacts=artifacts)


def _max_items(max_chars: int) -> int:
    return 5 + max_chars // 20


def _changes(before: Files, after: Files, max_chars: int) -> list[FileDiff]:
    paths = [path for path in before | after if before.get(path) != after.get(path)]
    paths.sort(key=lambda path: (path in tracking.EMPTY_INDEXES, path))
    shown, more = paths[: _max_items(max_chars)], paths[_max_items(max_chars) :]
    changes = [_file_diff(path, before.get(path), after.get(path), max_chars) for path in shown]
    return changes + [FileDiff(path=f"{len(more):,} more files", status="left out")] * bool(more)


def _file_diff(path: str, before: bytes | None, after: bytes | None, max_chars: int) -> FileDiff:
    status = "new" if before is None else "deleted" if after is None else "changed"
    sides = before or b"", after or b""
    if any(b"\0" in data for data in sides):
        return FileDiff(path=path, status=f"{status}, binary")
    if min(data.count(b"\n") for data in sides) > LONGEST_COMPARED:
        return FileDiff(path=path, status=f"{status}, too long to compare")
    lines = _diff(*sides)
    return FileDiff(
        path=path,
        status=status,
        added=sum(line.startswith("+") for line in lines),
        removed=sum(line.startswith("-") for line in lines),
        diff=clip("\n".join(lines), max_chars),
    )


@lru_cache(32)  # a round is built again for each text limit that is tried
def _diff(before: bytes, after: bytes) -> list[str]:
    old, new = (data.decode(errors="replace").splitlines() for data in (before, after))
    # Most of a file is as it was, and difflib is slow to find that out.
    head = _unneeded(old, new)
    old, new = old[head:], new[head:]
    tail = _unneeded(old[::-1], new[::-1])
    lines = difflib.unified_diff(old[: len(old) - tail], new[: len(new) - tail], lineterm="")
    return [
        LINE_NUMBER.sub(lambda n: str(int(n[0]) + head), line) if line.startswith("@@") else line
        for line in islice(lines, 2, None)
    ]


def _unneeded(old: list[str], new: list[str]) -> int:
    """How many lines both start with, less those that a diff shows before a change."""
    same = sum(takewhile(bool, map(operator.eq, old, new)))
    return max(0, same - CONTEXT)
