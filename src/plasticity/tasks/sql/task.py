"""The task's deals, judgement and feedback."""

import random
import sqlite3
from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from typing import Any, ClassVar

from plasticity.store.records import Case, Files, Grade, Limits, Outcome, Play, Review
from plasticity.tasks.contract import Deal, Game, Task
from plasticity.tasks.question import Question, answer_of, json_line
from plasticity.tasks.sql import company, probe, query
from plasticity.tasks.sql.company import SCHEMA, database
from plasticity.tasks.sql.conventions import CUES, FAILURES, Conventions
from plasticity.tasks.sql.questions import SUBJECTS, SqlQuestion, draw
from plasticity.tasks.sql.untrusted import QUERY_FAILURES, Rows, run_untrusted, same_rows

INSTRUCTIONS = f"""\
You answer questions about a company's SQLite database, which is the same in every episode. \
Each episode starts with a copy of it at `scratch/company.db`. Reflection gets no copy, unless a \
player leaves another in `scratch/`. \
Python's `sqlite3` reads it. Submit one SELECT statement as your one action. That ends the \
episode. It is right if its result is the one that the company's analysts would give: the same \
rows, in any order, with figures correct to two decimals. Days are written YYYY-MM-DD.

The company has conventions that are not written down. They are the same in every episode and \
in every table.

{SCHEMA}"""


class Sql(Task):
    """Each game is one question. The study's seed makes the company and its conventions."""

    limits = Limits(games={"train": 12, "id": 20, "ood": 10}, max_calls=16, tool_seconds=60)
    needs_tools = True
    cues = CUES
    failures: ClassVar[Mapping[str, str]] = FAILURES | QUERY_FAILURES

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
        return Question(ask.text(), partial(_mark, seed, rows), {"company.db": database(seed)})

    def review(self, play: Play, recordings: Files) -> Review:
        if not play.moves:
            return Review()
        if play.outcome.score == 100:
            return Review(grades=[Grade(move=0, note="Right.")])
        seed, ask, _ = _unpack(play.case)
        failures = _explain(play)
        topics = [name for name in failures if name in FAILURES] or ask.needs()
        known, grade = Conventions.of(seed), Grade(move=0, note="Wrong.", failures=failures)
        grade.lacked = [known.fact(n, ask.state, ask.region) for n in failures if n in FAILURES]
        review = Review(grades=[grade])
        if topics:
            topic = random.Random(f"{play.case.key} {answer_of(play)}").choice(topics)
            remark = known.remark(topic, ask.state, ask.region)
            review.reveals = [known.fact(topic, ask.state, ask.region).id]
            grade.note = f"Wrong. One convention that bears on this, kept or not: {remark}"
        return review

    def feedback(self, play: Play, review: Review, recordings: Files) -> Files:
        record = {
            "question": play.prompt,
            "query": answer_of(play),
            "result": play.outcome.details,
            "right_rows": play.case.setup["rows"],
            "note": " ".join(grade.note for grade in review.grades),
        }
        return {"answer.json": json_line(record)}


def _unpack(case: Case) -> tuple[int, SqlQuestion, Rows]:
    setup: dict[str, Any] = case.setup
    return setup["seed"], SqlQuestion(**setup["ask"]), setup["rows"]


def _result(seed: int, ask: SqlQuestion, known: Conventions) -> Rows:
    return query.run(database(seed), ask.query(known))


def _mark(seed: int, right: Rows, answer: str) -> Outcome:
    found = run_untrusted(database(seed), answer)
    if "error" in found:
        return Outcome(score=0, summary=f"the query failed: {found['error']}", details=found)
    correct = same_rows(found["rows"], right)
    return Outcome(score=100 * correct, summary="right" if correct else "wrong", details=found)


def _explain(play: Play) -> list[str]:
    """The conventions in whose columns the query acts otherwise than the right one."""
    seed, ask, right = _unpack(play.case)
    rows: Any = play.outcome.details.get("rows")
    if rows is None:
        return ["query_failed"]
    if rows and len(rows[0]) != len(right[0]):
        return ["wrong_shape"]
    table = "purchases" if ask.subject == "purchase lines" else ask.subject
    account = f"{SUBJECTS[ask.subject].account}s"
    columns = {
        "soft_deletes": {f"{table}.flag", f"{account}.flag"},
        "test_accounts": {f"{account}.kind"},
        "units": {probe.SCALE},
        "fiscal_year": {f"{table}.day"},
        "status_codes": {f"{table}.status"},
        "region_codes": {f"{account}.zone"},
    }
    plan = company.probe_plan({column for name in ask.needs() for column in columns[name]})
    given = run_untrusted(database(seed), answer_of(play) or "", plan).get("responses", {})
    differing = probe.differing(given, probe.responses(ask.query(Conventions.of(seed)), plan))
    return [name for name in ask.needs() if columns[name] & differing] or ["wrong_result"]
