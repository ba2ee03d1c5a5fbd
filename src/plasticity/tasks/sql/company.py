"""The database. Its rows are drawn without regard to the conventions, so they betray none."""

import calendar
import random
import re
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from datetime import date, timedelta
from functools import lru_cache

from plasticity.tasks.sql.probe import Plan

SCHEMA = """\
CREATE TABLE customers (id INTEGER PRIMARY KEY, segment TEXT, zone INT, kind TEXT, flag INT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INT, day TEXT, channel TEXT, amount INT, \
status INT, flag INT);
CREATE TABLE expenses (id INTEGER PRIMARY KEY, day TEXT, department TEXT, method TEXT, amount INT);
CREATE TABLE suppliers (id INTEGER PRIMARY KEY, trade TEXT, zone INT, kind TEXT, flag INT);
CREATE TABLE warehouses (id INTEGER PRIMARY KEY, city TEXT);
CREATE TABLE parts (id INTEGER PRIMARY KEY, material TEXT);
CREATE TABLE purchases (id INTEGER PRIMARY KEY, supplier_id INT, warehouse_id INT, day TEXT, \
status INT, flag INT);
CREATE TABLE purchase_lines (id INTEGER PRIMARY KEY, purchase_id INT, part_id INT, quantity INT, \
unit_price INT);"""

WORDS = {
    "segment": ("retail", "wholesale", "education", "government"),
    "channel": ("web", "phone", "store"),
    "department": ("sales", "legal", "research", "support", "finance", "marketing"),
    "method": ("card", "transfer", "cash"),
    "trade": ("maker", "importer", "broker"),
    "city": ("Lyon", "Osaka", "Denver", "Porto"),
    "material": ("steel", "copper", "rubber", "glass"),
}
ZONES = (1, 2, 3, 4)
KINDS = ("K", "M", "R", "V", "W")
FLAGS = (1, 2, 3, 4, 5)
STATUSES = (10, 20, 30, 40, 50, 60)
_CODED: dict[str, Sequence[object]] = {
    **WORDS,
    "zone": ZONES,
    "kind": KINDS,
    "flag": FLAGS,
    "status": STATUSES,
}
FIRST_DAY, DAYS = date(2019, 1, 1), 2557
YEARS = range(2020, 2025)
"""Fiscal years that the data covers whole, wherever they start."""
EDGE_DAYS = [
    f"{year}-{month:02}-{day:02}"
    for year in range(2019, 2026)
    for month in range(1, 13)
    for day in (1, calendar.monthrange(year, month)[1])
]
"""The first and last day of each month, on which a wrong period shows."""
SIZES = {
    "customers": 300,
    "orders": 3000,
    "expenses": 1500,
    "suppliers": 150,
    "warehouses": 12,
    "parts": 60,
    "purchases": 1500,
    "purchase_lines": 3000,
}


@lru_cache(8)
def database(seed: int) -> bytes:
    """The content of the SQLite file."""
    rng = random.Random(f"rows {seed}")
    choices: dict[str, Sequence[object]] = {
        **_CODED,
        "day": [str(FIRST_DAY + timedelta(n)) for n in range(DAYS)],
        "amount": range(5_000, 900_000),
        "unit_price": range(500, 60_000),
        "quantity": range(1, 40),
        **{f"{table[:-1]}_id": range(1, size + 1) for table, size in SIZES.items()},
    }
    return random_database(SCHEMA, SIZES, rng, lambda table, column: choices[column])


def random_database(
    schema: str,
    sizes: Mapping[str, int],
    rng: random.Random,
    values: Callable[[str, str], Sequence[object]],
) -> bytes:
    """Each column but the id is drawn from the `values` for its table and name."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(schema)
        for table, size in sizes.items():
            names = [column[1] for column in db.execute(f"PRAGMA table_info({table})")][1:]
            columns = [rng.choices(values(table, name), k=size) for name in names]
            insert = f"INSERT INTO {table} VALUES (NULL{', ?' * len(names)})"
            db.executemany(insert, zip(*columns, strict=True))
        db.commit()
        return db.serialize()


def probe_plan(probed: set[str]) -> Plan:
    columns = {
        f"{table}.{name}": name
        for table, declared in re.findall(r"TABLE (\w+) \((.*)\)", SCHEMA)
        for name in re.findall(r"(\w+) [A-Z]", declared)
    }
    values = _CODED | {"day": EDGE_DAYS}
    domains = {column: list(values[name]) for column, name in columns.items() if name in values}
    money = [column for column, name in columns.items() if name in ("amount", "unit_price")]
    return {
        "schema": SCHEMA,
        "domains": domains,
        "fixed": dict.fromkeys(money, 10**9),
        "probes": {column: domains[column] for column in probed & domains.keys()},
    }
