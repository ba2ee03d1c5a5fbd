"""The task's deals, judgement and feedback."""

import json
import random
import sqlite3
from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from importlib import resources
from itertools import combinations
from typing import Any, ClassVar

from plasticity.sandbox import Spec, open_sandbox
from plasticity.store.records import Case, Files, Grade, Limits, Outcome, Play, Review
from plasticity.tasks.contract import Deal, Game, Task
from plasticity.tasks.question import Question, answer_of
from plasticity.tasks.sql import query
from plasticity.tasks.sql.company import SCHEMA, database
from plasticity.tasks.sql.conventions import FAILURES, Conventions
from plasticity.tasks.sql.questions import Ask, draw

QUERY_SECONDS = 60
TOLERANCE = 0.00501  # a figure may be rounded to cents
INSTRUCTIONS = f"""\
You answer questions about a company's SQLite database, which is the same in every episode. \
During an episode, and only then, `scratch/company.db` is a copy of it. \
Python's `sqlite3` reads it. Submit one SELECT statement as your one action. That ends the \
episode. It is right if its result is the one that the company's analysts would give: the same \
rows, in any order, with figures correct to two decimals. Days are written YYYY-MM-DD.

The company has conventions that are not written down. They are the same in every episode and \
in every table.

{SCHEMA}"""
_RUN = """\
import json, pathlib, sqlite3, query
try:
    rows = query.run(pathlib.Path("db").read_bytes(), pathlib.Path("sql").read_bytes().decode())
    found = {"rows": rows}
except (sqlite3.Error, ValueError, MemoryError) as error:
    found = {"error": str(error)[:300] or "out of memory"}
pathlib.Path("scratch/found").write_text(json.dumps(found))
"""

Rows = list[list[Any]]


class Sql(Task):
    """One question an episode. The study's seed makes the company and its conventions."""

    limits = Limits(games={"train": 12, "id": 20, "ood": 10}, max_calls=16, tool_seconds=60)
    needs_tools = True
    failures: ClassVar[Mapping[str, str]] = FAILURES | {
        "query_failed": "the query was invalid, did more than read, or passed a limit",
        "wrong_shape": "the result had other columns than those asked for",
        "wrong_result": "the result was wrong, and no plain guess at a convention explains it",
    }

    def instructions(self) -> str:
        return INSTRUCTIONS

    def engines(self) -> dict[str, str]:
        return {"sqlite": sqlite3.sqlite_version}

    def deal(self, deal: Deal) -> Case:
        rng, known = deal.rng(), Conventions.of(deal.seed)
        while True:
            ask = draw(rng, hard=deal.split == "ood")
            # Each wording belongs to one split, so a stored query never answers a held-out one.
            side = random.Random(f"{deal.seed} {ask.text()}").choice(["train", "id"])
            if deal.split in (side, "ood"):
                rows = _result(deal.seed, ask, known)
                if rows and all(row[-1] for row in rows):
                    setup = {"seed": deal.seed, "ask": asdict(ask), "rows": rows}
                    return Case.model_validate(
                        {"key": ask.text(), "setup": setup, "label": ask.subject}
                    )

    def start(self, case: Case) -> Game:
        seed, ask, rows = _unpack(case)
        return Question(ask.text(), partial(_judge, seed, rows), {"company.db": database(seed)})

    def review(self, play: Play, recordings: Files) -> Review:
        if not play.moves:
            return Review()
        if play.outcome.score == 100:
            return Review(grades=[Grade(move=0, note="Right.")])
        seed, ask, _ = _unpack(play.case)
        failures = _explain(play.case, play.outcome.details.get("rows"))
        topics = [name for name in failures if name in FAILURES] or ask.needs()
        note = "Wrong."
        if topics:
            topic = random.Random(f"{play.case.key} {answer_of(play)}").choice(topics)
            remark = Conventions.of(seed).remark(topic, ask.state, ask.region)
            note = f"Wrong. One convention that bears on this, kept or not: {remark}"
        return Review(grades=[Grade(move=0, note=note, failures=failures)])

    def feedback(self, play: Play, review: Review, recordings: Files) -> Files:
        record = {
            "question": play.prompt,
            "query": answer_of(play),
            "result": play.outcome.details,
            "right_rows": play.case.setup["rows"],
            "note": " ".join(grade.note for grade in review.grades),
        }
        return {"answer.json": f"{json.dumps(record, ensure_ascii=False)}\n".encode()}


def _unpack(case: Case) -> tuple[int, Ask, Rows]:
    setup: dict[str, Any] = case.setup
    return setup["seed"], Ask(**setup["ask"]), setup["rows"]


def _result(seed: int, ask: Ask, known: Conventions) -> Rows:
    return query.run(database(seed), ask.query(known))


def _judge(seed: int, right: Rows, answer: str) -> Outcome:
    found = _run_untrusted(seed, answer)
    if "error" in found:
        return Outcome(score=0, summary=f"the query failed: {found['error']}", details=found)
    correct = _same(found["rows"], right)
    return Outcome(score=100 * correct, summary="right" if correct else "wrong", details=found)


def _run_untrusted(seed: int, answer: str) -> dict[str, Any]:
    """SQLite's own limits leave its memory and planning time unbounded; a sandbox does not."""
    program = resources.files(__package__).joinpath("query.py").read_bytes()
    files = {"query.py": program, "db": database(seed), "sql": answer.encode()}
    with open_sandbox(Spec(files=files)) as sandbox:
        result = sandbox.python(_RUN, QUERY_SECONDS)
        left = sandbox.collect("scratch", 1_000_000, 1).files
    if "Traceback" in result.output:
        raise RuntimeError(f"SQLite does not run in the sandbox:\n{result.output}")
    found: dict[str, Any] = json.loads(left.get("found", '{"error": "out of time or memory"}'))
    return found


def _same(rows: Rows, right: Rows) -> bool:
    def alike(cell: Any, wanted: Any) -> bool:
        if isinstance(cell, int | float) and isinstance(wanted, int | float):
            return abs(cell - wanted) <= TOLERANCE
        return bool(cell == wanted)

    return len(rows) == len(right) and all(
        len(row) == len(wanted) and all(map(alike, row, wanted))
        for row, wanted in zip(sorted(rows, key=str), sorted(right, key=str), strict=True)
    )


def _explain(case: Case, rows: Any) -> list[str]:
    """The fewest conventions whose neglect gives these rows."""
    seed, ask, right = _unpack(case)
    if rows is None:
        return ["query_failed"]
    if rows and len(rows[0]) != len(right[0]):
        return ["wrong_shape"]
    known, needs = Conventions.of(seed), ask.needs()
    for size in range(1, len(needs) + 1):
        for names in combinations(needs, size):
            if _same(rows, _result(seed, ask, known.without(names))):
                return list(names)
    return ["wrong_result"]
