"""Finds out what a query does with each column, whatever it does with the others.

Each table gets one row. Once the query counts those rows, one column at a time goes through all
its values. A result on real data could not tell two mistakes apart, or could be right by chance.
For an agent's query this runs in a sandbox, so it imports nothing of ours.
"""

import math
import random
import re
import sqlite3
from contextlib import closing
from typing import Any, TypedDict

SCALE = "scale"
"""Stands beside the columns for the size of the figure, which shows its unit."""
TRIES = 20_000
MAX_STEPS = 50_000_000

Responses = dict[str, list[float]]
"""For each column, the figure at each of its values, as a share of the figure at the start."""


class Plan(TypedDict):
    """Columns are named `table.column`. Any that is not listed holds 1, so that all ids join."""

    schema: str
    domains: dict[str, list[Any]]
    """The values among which to seek rows that the query counts."""
    fixed: dict[str, Any]
    probes: dict[str, list[Any]]


def responses(query: str, plan: Plan) -> Responses:
    """Empty if the query counts no rows at all."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(plan["schema"])
        for (table,) in db.execute("SELECT name FROM sqlite_master").fetchall():
            width = len(db.execute(f"PRAGMA table_info({table})").fetchall())
            db.execute(f"INSERT INTO {table} VALUES ({', '.join('1' * width)})")
        db.set_progress_handler(lambda: 1, MAX_STEPS)

        def figure(values: dict[str, Any]) -> float:
            for column, value in values.items():
                db.execute("UPDATE {} SET {} = ?".format(*column.split(".")), [value])
            try:
                cell = (db.execute(query).fetchone() or [0])[-1]
            except sqlite3.Error:
                return 0
            return cell if isinstance(cell, int | float) and math.isfinite(cell) else 0

        rng = random.Random(0)
        pools = {
            c: (values, _literals(query, c) or values) for c, values in plan["domains"].items()
        }
        for _ in range(TRIES):
            start = {c: rng.choice(rng.choice(pool)) for c, pool in pools.items()} | plan["fixed"]
            if scale := figure(start):
                found = {SCALE: [scale]}
                for column, values in plan["probes"].items():
                    found[column] = [figure({column: value}) / scale for value in values]
                    figure({column: start[column]})
                return found
    return {}


def differing(given: Responses, right: Responses) -> set[str]:
    """The columns that two queries treat differently. None can be told of an empty response."""
    return {
        column
        for column in given.keys() & right.keys()
        for ours, theirs in zip(given[column], right[column], strict=True)
        if not math.isclose(ours, theirs, rel_tol=1e-4)
    }


def _literals(query: str, column: str) -> list[Any]:
    """What the query compares a column with: a guess such as 'open' is in no real row."""
    name = column.partition(".")[2]
    clauses = re.findall(rf"(?is)\b{name}\b(.*?)(?=\b(?:and|or|from|where)\b|$)", query)
    found = re.findall(r"'([^']*)'|\"([^\"]*)\"|\b(\d{1,9})\b", " ".join(clauses))
    return [int(number) if number else single or double for single, double, number in found]
