"""What a game and a reflection are likely to cost, before any is paid for."""

from dataclasses import dataclass
from typing import Self

from plasticity.models.prices import billed_usd, list_usd
from plasticity.store.records import Record, Usage
from plasticity.study import AgentSpec, Price

SPREAD = 3
"""Without a pilot, the range runs from a third of the typical cost to three times it."""


class Range(Record):
    """Billed dollars."""

    low: float = 0
    typical: float = 0
    high: float = 0

    def plus(self, other: Self, times: float = 1) -> "Range":
        return Range(**{name: value + times * getattr(other, name) for name, value in self})


@dataclass(frozen=True)
class Rate:
    """The cost of one game, or of one round's reflection."""

    billed: Range
    list_usd: float
    basis: str


@dataclass(frozen=True)
class Typical:
    """So many calls, each of so many tokens, with 85% of the input read from the cache."""

    calls: int
    input: int
    output: int

    def within(self, max_calls: int | None, agent: AgentSpec) -> "Typical":
        output = min(self.output, agent.max_output_tokens or self.output)
        return Typical(min(self.calls, max_calls or self.calls), self.input, output)

    def rate(self, price: Price) -> Rate:
        cached = round(0.85 * self.input)
        usage = Usage(
            input=self.input, output=self.output, cache_read=cached, cache_write=self.input - cached
        )
        usd = self.calls * billed_usd(usage, price)
        return Rate(
            Range(low=usd / SPREAD, typical=usd, high=usd * SPREAD),
            self.calls * list_usd(usage, price),
            f"assumed {self.calls} calls of {self.input:,} input and {self.output:,} output tokens",
        )


REFLECTION = Typical(20, 15_000, 500)
_GAMES = {
    "hex": Typical(12, 5_000, 250),
    "go": Typical(12, 5_000, 250),
    "chess": Typical(30, 15_000, 1_000),
    "terminal": Typical(200, 40_000, 400),
}


def typical_game(picture: str | None) -> Typical:
    return _GAMES.get(picture or "", Typical(5, 3_000, 300))
