"""A game with no board, as a marked piece of work: the input, the answer and the verdict."""

import json
from pkgutil import resolve_name
from typing import Any

from plasticity.report.text import clip
from plasticity.store.records import Play, Record, Review, TaskInfo
from plasticity.tasks.registry import BUILT_IN


class Marking(Record):
    input: str = ""
    answer: str = ""
    result: str = ""
    """What the answer gave when it was run, as a query is."""
    expected: str = ""
    reason: str = ""

    def clipped(self, max_chars: int) -> "Marking":
        return Marking(**{name: clip(text, max_chars) for name, text in self})


def marking(play: Play, review: Review, info: TaskInfo) -> Marking:
    summary, details = play.outcome.summary, play.outcome.details
    notes = [grade.note for grade in review.grades if grade.note]
    expected = _expected(play, review, info)
    if any(grade.expected for grade in review.grades):  # the note only repeats it and the summary
        notes = [note for note in notes if not note.startswith("expected: ")]
    if not any(summary.casefold() in note.casefold() for note in notes):
        notes = [summary, *(note for note in notes if note.casefold() not in summary.casefold())]
    results = (grade.result for grade in review.grades if grade.result)
    return Marking(
        input=play.prompt,
        answer="\n".join(move.action for move in play.moves),
        result=_rows(details["rows"]) if "rows" in details else next(results, ""),
        expected=expected,
        reason="\n".join(filter(None, notes)),
    )


def _expected(play: Play, review: Review, info: TaskInfo) -> str:
    """From the records alone, or a built-in task. No code of a user's is ever loaded."""
    setup: dict[str, Any] = play.case.setup
    if info.name in ("sql", "sql-hard") and "rows" in setup:
        return _rows(setup["rows"])
    if isinstance(accepted := setup.get("references"), list) and len(accepted) > 1:
        return "\nor ".join(map(str, accepted))
    if given := [grade.expected for grade in review.grades if grade.expected]:
        return "\n".join(given)
    if info.known_truth and info.name in BUILT_IN:
        kind = resolve_name(BUILT_IN[info.name])
        if kind.version == info.version:
            task = kind.model_construct()
            return str(task.solve(setup, task.book(setup["seed"])))
    return str(setup.get("target", ""))


def _rows(rows: object) -> str:
    return json.dumps(rows, ensure_ascii=False).replace("], [", "],\n [")
