"""What the calls whose replies were used add up to."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

from plasticity.models.prices import bill, billed_usd, list_usd
from plasticity.store.records import Charge, Tariff
from plasticity.study import Price

By = Literal["list", "billed", "tokens"]
"""List prices with no cache discount, as the paper; the bill; or millions of tokens."""

Basis = By | Literal["recorded"]
"""Also the list prices that the run recorded, whatever a price table says."""


@dataclass(slots=True)
class Spend:
    """Some calls, priced in every way that results and schedules ask for."""

    recorded_usd: float = 0
    list_usd: float = 0
    billed_usd: float = 0
    """With cache discounts. For a reference agent, what the bill would have been."""
    tokens: int = 0
    worst_call_usd: float = 0
    """The most that one call had to reserve."""

    @classmethod
    def of(cls, charge: Charge, tariff: Tariff, other: Price | None = None) -> Self:
        """One call, at the run's own prices or at `other`. Nothing, if its reply was lost."""
        if not (charge.used and (usage := charge.usage)):
            return cls()
        own = list_usd(usage, tariff.price)
        listed = list_usd(usage, other) if other else own
        repriced = other or tariff.nominal
        billed = billed_usd(usage, other or tariff.price) if repriced else bill(charge, tariff)
        return cls(own, listed, billed, usage.input + usage.output, charge.reserved_usd)

    @staticmethod
    def total(spends: Iterable["Spend"]) -> "Spend":
        total = Spend()
        for spend in spends:
            total += spend
        return total

    def __iadd__(self, other: "Spend") -> Self:
        self.recorded_usd += other.recorded_usd
        self.list_usd += other.list_usd
        self.billed_usd += other.billed_usd
        self.tokens += other.tokens
        self.worst_call_usd = max(self.worst_call_usd, other.worst_call_usd)
        return self

    def usd(self, basis: Basis) -> float:
        if basis == "recorded":
            return self.recorded_usd
        return self.billed_usd if basis == "billed" else self.list_usd

    def cost(self, basis: Basis) -> float:
        return self.tokens / 1e6 if basis == "tokens" else self.usd(basis)
