"""Running an agent's query, and comparing its rows."""

import json
from functools import lru_cache
from importlib import resources
from typing import Any

from plasticity.errors import InterruptedEpisodeError
from plasticity.sandbox import Spec, open_sandbox
from plasticity.tasks.sql.probe import Plan

QUERY_SECONDS = 60
TOLERANCE = 0.00501  # a figure may be rounded to cents
_RUN = """\
import json, pathlib, sqlite3, probe, query
sql, plan = pathlib.Path("sql").read_bytes().decode(), json.loads(pathlib.Path("plan").read_bytes())
try:
    found = {"rows": query.run(pathlib.Path("db").read_bytes(), sql)}
    if plan:  # a figure that is text responds to nothing, and the search takes a second to give up
        is_text = found["rows"] and all(isinstance(row[-1], str) for row in found["rows"])
        found["responses"] = {} if is_text else probe.responses(sql, plan)
except (sqlite3.Error, ValueError, MemoryError) as error:
    found = {"error": str(error)[:300] or "out of memory"}
pathlib.Path("scratch/found").write_text(json.dumps(found))
"""

QUERY_FAILURES = {
    "query_failed": "the query was invalid, did more than read, or passed a limit",
    "wrong_shape": "the result had other columns than those asked for",
    "wrong_result": "the result was wrong, though no convention was found broken",
}

Rows = list[list[Any]]


def run_untrusted(database: bytes, sql: str, plan: Plan | None = None) -> dict[str, Any]:
    """Its `rows` and, given a plan, its `responses`; or else an `error`.

    SQLite's own limits leave its memory and planning time unbounded; a sandbox does not.
    """
    try:
        return dict(json.loads(_run(database, sql, json.dumps(plan))))
    except _NoResultError:
        return {"error": "out of time or memory"}


class _NoResultError(Exception):
    """Raised, so that it is not cached."""


@lru_cache(64)  # a wrong answer is run to score it, and then again for its feedback
def _run(database: bytes, sql: str, plan: str) -> bytes:
    here = resources.files(__package__)
    files = {name: here.joinpath(name).read_bytes() for name in ("query.py", "probe.py")}
    files |= {"db": database, "sql": sql.encode(), "plan": plan.encode()}
    with open_sandbox(Spec(files=files)) as sandbox:
        result = sandbox.python(_RUN, QUERY_SECONDS)
        left = sandbox.collect("scratch", 1_000_000, 1).files
    if result.killed:
        raise InterruptedEpisodeError("a query was killed from outside; is memory short?")
    if "Traceback" in result.output:
        raise RuntimeError(f"SQLite does not run in the sandbox:\n{result.output}")
    if "found" not in left:
        raise _NoResultError
    return left["found"]


def same_rows(rows: Rows, right: Rows) -> bool:
    def alike(cell: Any, wanted: Any) -> bool:
        if isinstance(cell, int | float) and isinstance(wanted, int | float):
            return abs(cell - wanted) <= TOLERANCE
        return bool(cell == wanted)

    return len(rows) == len(right) and all(
        len(row) == len(wanted) and all(map(alike, row, wanted))
        for row, wanted in zip(sorted(rows, key=str), sorted(right, key=str), strict=True)
    )
