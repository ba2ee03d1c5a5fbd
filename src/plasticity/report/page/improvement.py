"""The race and the verdict of `improve`."""

from plasticity.analysis.numbers import score
from plasticity.improving import note
from plasticity.improving.records import Change, Improvement, folder_of
from plasticity.report.groups import Place, link
from plasticity.report.page.tables import Cell, Row, Table
from plasticity.report.text import listed
from plasticity.store.files import read_folder
from plasticity.store.run import Run
from plasticity.wording import counted

HANDOVER_BYTES = 500_000
MOST_NAMED_FILES = 3


def headline(found: Improvement) -> str:
    """Shorter than the note's, since the key figures stand right below it."""
    if not found.games:
        return note.headline(found)
    before, after = score(found.score_before), score(found.score_after)
    if found.verdict == "better":
        return f"Better: the score went from {before} to {after} on {found.task}."
    opening = "Worse" if found.verdict == "worse" else "Cannot tell"
    return (
        f"{opening}, so keep what you have. It scored {before} on {found.task}, "
        f"and the candidate {after}."
    )


def what_changed(run: Run, found: Improvement) -> str:
    model = next((a.model for a in run.study.agents if a.name == found.agent), found.agent)
    paths = [change.path for change in found.changes]
    if not paths:
        return f"The candidate is {model}, with the files that you have now."
    where = listed(paths) if len(paths) <= MOST_NAMED_FILES else counted(len(paths), "file")
    added = counted(sum(change.added for change in found.changes), "line")
    removed = sum(change.removed for change in found.changes)
    lines = f"{added} added" + f" and {removed:,} removed" * bool(removed)
    return f"The candidate is {model}, with {lines} in {where}."


def handed_over(run: Run, found: Improvement) -> dict[str, str | None]:
    """Each file's whole text, the shortest first. None if it is binary, or there is no room."""
    folder = folder_of(run, found.number)  # not `found.handover`, which a bundle could set
    files = {f"handover/{path}": data for path, data in read_folder(folder / "handover").items()}
    files |= {path.name: path.read_bytes() for path in folder.glob("handover.patch")}
    texts, left = {}, HANDOVER_BYTES
    for path, data in sorted(files.items(), key=lambda item: len(item[1])):
        left -= len(data)
        texts[path] = data.decode(errors="replace") if left >= 0 and b"\0" not in data else None
    return texts


def race(found: Improvement) -> Table:
    corner, *headings = note.RACE_HEADINGS
    rows = (note.race_row(entry) for entry in found.race)
    return Table(
        corner,
        [
            Row(name, dict(zip(headings, map(Cell, cells), strict=True)), name)
            for name, *cells in rows
        ],
    )


def changes(found: Improvement, test: Place) -> Table:
    def row(change: Change) -> Row:
        added = Cell(f"{change.added:,}", link=link(test, 1, "files", file=change.path))
        return Row(
            change.path, {"Lines added": added, "Lines removed": Cell(f"{change.removed:,}")}
        )

    return Table("What the candidate changes", list(map(row, found.changes)))
