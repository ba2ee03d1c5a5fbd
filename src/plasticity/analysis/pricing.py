"""What a run's tokens cost: at its own list prices, as billed, or under another price table."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import get_args

from plasticity.errors import InputError
from plasticity.models.prices import bill
from plasticity.models.spend import By, Spend
from plasticity.store.records import Charge, Purpose, Tariff
from plasticity.store.run import Run
from plasticity.study import Price, nearest, parse
from plasticity.tables import Numbers, read_table

Prices = Mapping[str, Price]
"""By an agent's name, or a model's with or without its provider."""

LEAST_PRICE = 0.001
PRICE_COLUMNS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")


def check_by(by: str) -> None:
    if by not in get_args(By):
        raise InputError(f"by: {by!r} is not valid; {nearest(by, get_args(By))}")


def read_prices(path: str | Path) -> dict[str, Price]:
    """Read a CSV of dollars a million tokens: model, input, output and any cache prices."""
    table = read_table(path, ["model", "input", "output"])
    rows = list(table.rows())
    numbers = Numbers(table, rows, dict.fromkeys(PRICE_COLUMNS, "$"))
    prices: dict[str, Price] = {}
    for row in rows:
        model = row.cells["model"].strip().casefold()
        if not model or model in prices:
            raise table.error(row.line, f"model: {model!r} is blank or listed twice")
        cells = {
            column: numbers.read(row, column)
            for column in PRICE_COLUMNS
            if column in ("input", "output") or row.cells.get(column, "").strip()
        }
        if 0 < max(cells.values()) < LEAST_PRICE:
            raise table.error(row.line, "these look like dollars a token; give dollars a million")
        prices[model] = parse(Price, cells, f"{path}, row {row.line}")
    if not prices:
        raise InputError(f"{path}: there are no prices below the header")
    return prices


def price_for(prices: Prices, agent: str, model: str) -> Price | None:
    """The most specific entry of a price table that fits a model."""
    table = {name.casefold(): price for name, price in prices.items()}
    names = [agent, model, model.partition("/")[2], model.rpartition("/")[2]]
    return next((table[name.casefold()] for name in names if name.casefold() in table), None)


@dataclass(slots=True)
class AccountCost:
    """All the calls of one account, or of several with one purpose."""

    agent: str
    task: str
    purpose: Purpose
    used: Spend = field(default_factory=Spend)
    """Those whose reply reached the agent."""
    billed_usd: float = 0
    """The bill at the run's own prices, with calls whose reply was lost."""
    unused_usd: float = 0
    """The part of the bill for replies that never reached the agent."""
    unsettled_usd: float = 0
    squares: Spend = field(default_factory=Spend)
    """The sum of each account's squared dollars in `used`, which gives the spread of games."""

    def add(self, charge: Charge, tariff: Tariff, other: Price | None) -> Spend:
        """Count a call, and return what it added to `used`."""
        if charge.usage is None:
            self.unsettled_usd += charge.reserved_usd
        billed = bill(charge, tariff)
        self.billed_usd += billed
        self.unused_usd += 0 if charge.used else billed
        self.used += (spend := Spend.of(charge, tariff, other))
        return spend


def read_account_costs(
    run: Run, prices: Prices, known: Mapping[str, AccountCost] = {}
) -> dict[str, AccountCost]:
    """Add each call to its account's cost. Return the accounts that were not in `known`."""
    other = cache(partial(price_for, prices))
    account_costs: dict[str, AccountCost] = {}
    totals: dict[str, Spend] = defaultdict(Spend)
    for charge in run.ledger.charges():
        account = charge.account
        if not (cost := known.get(account.id) or account_costs.get(account.id)):
            cost = account_costs[account.id] = AccountCost(
                account.agent, account.task, account.purpose
            )
        tariff = run.ledger.tariff_of(charge)
        totals[account.id] += cost.add(charge, tariff, other(account.agent, charge.model))
    for name, total in totals.items():
        cost = known.get(name) or account_costs[name]
        cost.squares += Spend(total.recorded_usd**2, total.list_usd**2, total.billed_usd**2)
    return account_costs
