"""The task: one question, one query."""

import json
import random
import sqlite3
from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from typing import ClassVar

from plasticity.store.records import Case, Cues
from plasticity.tasks.contract import Game
from plasticity.tasks.generated.faults import Faults
from plasticity.tasks.generated.rules import Rulebook, describe
from plasticity.tasks.generated.sql_hard import conventions, questions
from plasticity.tasks.generated.sql_hard.company import SCHEMA, database, domains
from plasticity.tasks.generated.sql_hard.questions import SqlQuestion
from plasticity.tasks.generated.task import UNWRITTEN, Generated, Setup
from plasticity.tasks.question import Question
from plasticity.tasks.sql import probe, query
from plasticity.tasks.sql.conventions import CUES as SQL_CUES
from plasticity.tasks.sql.untrusted import QUERY_FAILURES, run_untrusted, same_rows

INSTRUCTIONS = f"""\
You answer questions about a company's SQLite database. Submit one SELECT statement as your one \
action. That ends the episode. It must give one row with one number, the one that the company's \
analysts would give, to two decimals, on this database and on any other rows. Revenue is the sum \
of `amount`, and days are written YYYY-MM-DD. A player with tools has a copy at \
`scratch/company.db`, but the rows do not show what their codes mean.

The company has its own codes, units and definitions. {UNWRITTEN}

{SCHEMA}"""
_SHOWN_ROWS = 20
_LARGE = 10**9
"""A figure in a probe, so large that rounding does not matter."""


class SqlHard(Generated):
    """A query is run on the database, and probed for each convention by itself."""

    rules = conventions.RULES
    cues = Cues(kinds={kind: SQL_CUES.kinds[kind] for kind in ("query_failed", "wrong_shape")})
    failures: ClassVar[Mapping[str, str]] = describe(rules) | {
        **QUERY_FAILURES,
        "wrong_shape": "the result was not one row with one column",
    }

    def instructions(self) -> str:
        return INSTRUCTIONS

    def engines(self) -> dict[str, str]:
        return {"sqlite": sqlite3.sqlite_version}

    def draw(self, rng: random.Random, seed: int, hard: bool) -> Setup:
        while True:
            ask = questions.draw(rng, hard)
            rows = query.run(database(seed), ask.query(self.book(seed)))
            if rows[0][0]:
                return {"text": ask.text(), "ask": asdict(ask), "rows": rows}

    def start(self, case: Case) -> Game:
        setup: Setup = case.setup
        files = {"company.db": database(setup["seed"])}
        return Question(setup["text"], partial(self._mark, setup), files)

    def needs(self, setup: Setup) -> list[str]:
        return list(SqlQuestion(**setup["ask"]).columns())

    def solve(self, setup: Setup, book: Rulebook) -> str:
        return SqlQuestion(**setup["ask"]).query(book)

    def find_faults(self, setup: Setup, actions: list[str]) -> Faults:
        seed, columns = setup["seed"], SqlQuestion(**setup["ask"]).columns()
        plan = _plan(seed, list(columns.values()))
        found = run_untrusted(database(seed), actions[-1], plan)
        if "error" in found:
            return Faults(slips={"query_failed": f"The query failed: {found['error']}."})
        result = json.dumps(found["rows"][:_SHOWN_ROWS], ensure_ascii=False)
        if [len(row) for row in found["rows"]] not in ([], [1]):
            return Faults(slips={"wrong_shape": "Give one row with one number."}, result=result)
        if any(isinstance(figure, str) for (figure,) in found["rows"]):
            return Faults(slips={"wrong_shape": "Give a number, and not text."}, result=result)
        right = probe.responses(self.solve(setup, self.book(seed)), plan)
        differing = probe.differing(found["responses"], right)
        broken = [rule for rule, column in columns.items() if column in differing]
        if broken or (found["responses"] and same_rows(found["rows"], setup["rows"])):
            return Faults(broken, result=result)
        slips = {"wrong_result": "The query does not answer the question."}
        return Faults(slips=slips, result=result)


def _plan(seed: int, columns: list[str]) -> probe.Plan:
    parts = ["orders.fee", "orders.cost", "orders.tax"]
    tried = domains(seed) | {part: [0, _LARGE // 2] for part in parts}
    return {
        "schema": SCHEMA,
        "domains": domains(seed),
        "fixed": {"orders.amount": _LARGE, "orders.weight": _LARGE} | dict.fromkeys(parts, 0),
        "probes": {column: tried[column] for column in columns if column in tried},
    }
