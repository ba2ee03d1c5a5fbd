"""The database. Every code is as common as any other and some mean nothing, so rows betray none."""

import random
from functools import lru_cache
from typing import Any

from plasticity.tasks.generated.rules import rulebook
from plasticity.tasks.generated.sql_hard.conventions import CODED, EXCEPTIONS, NUMBERS, RULES, TERMS
from plasticity.tasks.sql.company import EDGE_DAYS, random_database

SCHEMA = """\
CREATE TABLE customers (id INTEGER PRIMARY KEY, kind INT, zone INT, tier INT, staff INT, score INT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INT, store INT, day TEXT, status INT, \
channel INT, pay INT, flag INT, amount INT, fee INT, cost INT, tax INT, weight INT);"""
SIZES = {"customers": 1000, "orders": 6000}
SPARE_CODES = 4
_FIGURES: dict[str, Any] = {
    "orders.customer_id": range(1, SIZES["customers"] + 1),
    "orders.amount": range(20_000, 900_000),
    **dict.fromkeys(["orders.fee", "orders.cost", "orders.tax"], range(500, 20_000)),
    "orders.weight": range(100, 30_000),
}


@lru_cache(8)
def domains(seed: int) -> dict[str, list[Any]]:
    """The values of each column that a condition can be about."""
    book, rng = rulebook(RULES, seed), random.Random(f"spare codes {seed}")
    coded = ["orders.flag", "customers.kind", *(coded.column for coded in CODED.values())]
    codes = {column: rng.sample(NUMBERS, SPARE_CODES) for column in coded}
    usual = {exception: rule for (rule, _), exception in EXCEPTIONS.items()}
    for rule, values in book.items():
        if (term := TERMS.get(usual.get(rule, rule))) and term.column in codes:
            codes[term.column] += values
    return {column: sorted(set(values)) for column, values in codes.items()} | {
        "orders.store": list(range(1, 100)),
        "orders.day": EDGE_DAYS,
        "customers.staff": list(NUMBERS),
        "customers.score": list(NUMBERS),
    }


@lru_cache(8)
def database(seed: int) -> bytes:
    """The content of the SQLite file."""
    rng, choices = random.Random(f"rows {seed}"), domains(seed) | _FIGURES
    choices["orders.day"] = [f"{day[:8]}{n:02}" for day in EDGE_DAYS[::2] for n in range(1, 29)]
    return random_database(SCHEMA, SIZES, rng, lambda table, column: choices[f"{table}.{column}"])
