"""Every file of a lineage's inventories, with the lines that they share stored once."""

from collections.abc import Sequence

from plasticity.store.checkpoint import Checkpoint
from plasticity.store.records import Record

SHORT_LINE = 20
"""Within new text, a line this short is cheaper to repeat than to point to."""


class StoredFile(Record):
    size: int
    binary: bool = False
    runs: list[tuple[int, int]] | None = None
    """Its text, as slices of `InventoryFiles.lines`. None where there was no room for it."""


class InventoryFiles(Record):
    lines: list[str] = []
    versions: list[StoredFile] = []
    checkpoints: list[dict[str, int]] = []
    """For each, the index in `versions` of each path."""


def inventory_files(checkpoints: Sequence[Checkpoint], max_bytes: float) -> InventoryFiles:
    """Up to `max_bytes` of text: the latest checkpoint first, and its small files first."""
    found, text = InventoryFiles(), _Lines()
    known: dict[bytes, int] = {}
    for checkpoint in reversed(checkpoints):
        inventory = checkpoint.inventory()
        for data in sorted(inventory.values(), key=len):
            if data not in known:
                known[data] = len(found.versions)
                found.versions.append(file := StoredFile(size=len(data), binary=b"\0" in data))
                if not file.binary:
                    file.runs = text.add(data.decode(errors="replace"), max_bytes)
        found.checkpoints.insert(0, {path: known[data] for path, data in inventory.items()})
    found.lines = text.lines
    return found


class _Lines:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.first: dict[str, int] = {}
        self.size = 0

    def add(self, text: str, max_bytes: float) -> list[tuple[int, int]] | None:
        own = text.splitlines(keepends=True)
        more = sum(len(line) for line in own if line not in self.first)
        if self.size + more > max_bytes:
            return None
        self.size += more
        lines, runs, start, end = self.lines, [], 0, 0
        for line in own:
            if end < len(lines) and lines[end] == line:
                end += 1
                continue
            at = self.first.get(line)
            if at is None or (end == len(lines) and len(line) <= SHORT_LINE):
                at = len(lines)
                self.first.setdefault(line, at)
                lines.append(line)
            if at != end:
                runs.append((start, end))
                start = at
            end = at + 1
        return [run for run in [*runs, (start, end)] if run[0] < run[1]]
