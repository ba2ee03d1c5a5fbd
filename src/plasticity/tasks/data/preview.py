"""What was understood of a data set, for its user to read before any call."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean
from textwrap import indent
from typing import TYPE_CHECKING

from plasticity.tables import column_key
from plasticity.tasks.data.roles import placeholders
from plasticity.tasks.data.rows import DataSet, Row
from plasticity.tasks.data.targets import likely_typos, sample
from plasticity.tasks.pool import ItemPool, plain

if TYPE_CHECKING:
    from plasticity.tasks.data.task import Data

SHOWN_CHARACTERS = 3_000
SHOWN_NAMES = 8
SHOWN_LABELS = 20


def understood(task: "Data", seed: int) -> str:
    data, splits = task.data, task.pool.splits(seed)
    row: Row = (splits["train"] or data.rows)[0]
    sheet, files = row.part.sheet, [part.sheet.table.path.name for part in data.parts]
    used = {*data.roles.columns, *placeholders(task.rubric)}
    used = {column_key(part) for name in used for part in (name, name.partition(".")[0])}
    facts = {
        "Target": _target(row),
        "Scorer": _scorer(task),
        "Labels": _labels(data),
        "Note": _hidden_labels(task),
        "Splits": _splits(task.pool, seed),
        "Columns": _roles(data),
        "Columns left out": _listed([sheet.heading(k) for k in sheet.columns if k not in used]),
        "Files": _listed(files) if len(files) > 1 else "",
        "Files left out": _listed([path.name for path in data.passed_over]),
        "Rows that repeat or resemble another, and stay in its split": len(task.pool.twins),
        "Rows left out for resembling a held-out row": (
            len(data.inputs) - len(data.rows) - len(data.unanswerable)
        ),
        "Rows left out, since they cannot be answered": len(data.unanswerable),
        "Guessing": _guessing(task, splits["id"]),
    }
    text = row.input[:SHOWN_CHARACTERS]
    if more := len(row.input) - len(text):
        text += f" [and {more:,} characters more]"
    return "\n".join(
        [
            f"The model is told:\n{indent(task.instructions(), '    ')}",
            f"A row, as the model sees it ({row.place}):\n{indent(text, '    ')}",
            *(f"{name}: {fact}" for name, fact in facts.items() if fact),
        ]
    )


def _listed(names: list[str], separator: str = ", ") -> str:
    shown = separator.join(name[:300] for name in names[:SHOWN_NAMES])
    return f"{shown}, and {len(names) - SHOWN_NAMES:,} more" if names[SHOWN_NAMES:] else shown


def _target(row: Row) -> str:
    answers = _listed([repr(each) for each in row.part.accepted(row.number) if each], " or ")
    return f"{answers} (a learner also sees the working)" if "working" in row.extras else answers


def _scorer(task: "Data") -> str:
    name = task.data.scorer.rpartition("/")[2]
    if task.judge:
        return f"{name}, model-graded by {task.judge.model}"
    if name == "label":
        name += f", of {len(task.data.labels):,} labels"
    return f"{name} (chosen from the targets)" if task.scorer == "auto" else name


def _labels(data: DataSet) -> str:
    """Commonest first. Of many, only both ends, since a slip shows among the rarest."""
    if data.scorer == "list" and not data.roles.choices:
        counts = Counter(item for row in data.rows for item in row.extras["items"]).most_common()
    elif data.labels and data.scorer in ("label", "contains", "answer", "exact", "numeric"):
        counts = Counter(row.target for row in data.rows).most_common()
    else:
        return ""
    shown = [f"{label!r:.60} {count:,}" for label, count in counts]
    if len(shown) > SHOWN_LABELS:
        if data.scorer not in ("label", "list"):
            return ""
        shown[3:-3] = [f"{len(shown) - 6:,} more"]
    return ", ".join(shown)


def _hidden_labels(task: "Data") -> str:
    described = plain(task.description)
    if task.data.scorer != "label" or all(plain(label) in described for label in task.data.labels):
        return ""
    return (
        "the model has to learn the labels from feedback, unless `description` or your own "
        "prompt lists them"
    )


def _roles(data: DataSet) -> str:
    roles, sheet = data.roles, data.parts[0].sheet
    named = {
        "input": roles.inputs,
        "choices": roles.choices,
        "target": [roles.target, roles.aliases],
        "working": [roles.working],
        "split": [roles.split],
        "group": [roles.group],
        "id": [roles.id],
    }
    return "; ".join(
        f"{role} from {_listed([sheet.heading(name) for name in names if name])}"
        for role, names in named.items()
        if any(names)
    )


def _splits(pool: ItemPool[Row], seed: int) -> str:
    parts = [*pool.splits(seed).items(), ("set aside for a final test", pool.final)]
    counts = ", ".join(f"{len(rows):,} {name}" for name, rows in parts if rows)
    if pool.fixed["train"] or pool.fixed["id"]:
        return f"{counts} (as the data set gives them)"
    return f"{counts} (dealt by the seed)"


def _guessing(task: "Data", rows: list[Row]) -> str:
    if task.judge or task.scorer == "regex" or not rows:
        return ""
    ((commonest, count),) = Counter(row.target for row in rows).most_common(1)
    score = 100 * count / len(rows)
    if task.own_function:  # which may be slow, or cost money, so it is not called
        return f"the commonest answer, {commonest!r:.80}, is the target of {score:.1f}% of the rows"
    if task.data.scorer in ("json", "list") or "references" in rows[0].extras:
        score = fmean(task.mark(task.case_of(row).setup, commonest).score for row in sample(rows))
    return f"always giving the commonest answer, {commonest!r:.80}, scores {score:.1f}"


def _typos(rows: list[Row]) -> Iterator[str]:
    counts = Counter(row.target for row in rows)
    for rare, common in list(likely_typos(counts).items())[:SHOWN_NAMES]:
        places = _listed([row.place for row in rows if row.target == rare])
        yield (
            f"the label {rare!r} ({places}) may be a slip for {common!r} ({counts[common]:,} "
            "rows); it counts as a label of its own unless you mend the file"
        )


def warnings(data: DataSet, pool: ItemPool[Row], seed: int) -> Iterator[str]:
    if lost := [f"{row.place} ({row.target!r:.60})" for row in data.unanswerable]:
        yield f"left out, since the target is none of the row's choices: {_listed(lost)}"
    if data.labels and data.scorer not in ("choice", "numeric", "json", "list", "regex"):
        yield from _typos(data.rows)
    differing = ((a, b) for a, b in pool.twins if plain(a.target) != plain(b.target))
    if pairs := [(a, b) for a, b in differing if plain(a.input) == plain(b.input)]:
        first, row = pairs[0]
        yield (
            f"{first.place} and {row.place} have the same input and different targets "
            f"({len(pairs):,} such in all); each is scored by its own"
        )
    splits = pool.splits(seed)
    held_out, trained = [row.target for row in splits["id"]], {r.target for r in splits["train"]}
    if len(held_out) > 1 and len(set(held_out)) == 1 and held_out[0]:
        yield f"every held-out row has the target {held_out[0]!r:.60}: always giving it scores 100"
    unseen = sum(target not in trained for target in held_out)
    if data.scorer == "label" and trained and unseen > len(held_out) / 10:
        yield f"{unseen / len(held_out):.0%} of held-out rows have a label that no training row has"
