"""What a game and a reflection are likely to cost, before any is paid for."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import reduce
from operator import iadd
from typing import Self

import numpy as np

from plasticity.analysis.pricing import Spend, Tab, read_tabs
from plasticity.analysis.sources import agent_spec
from plasticity.models.prices import billed_usd, list_usd
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.records import Record, Usage
from plasticity.store.run import Run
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


@dataclass
class Pilot:
    """What one agent's games and reflections on one task used, in an earlier run."""

    games: list[Spend] = field(default_factory=list)
    reflections: list[Spend] = field(default_factory=list)
    """A round's retries count, and its gate's games do not."""

    def add(self, checkpoint: Checkpoint, tabs: dict[str, Tab]) -> None:
        def spend(accounts: list[str]) -> Spend:
            return reduce(iadd, (tabs[a].used for a in accounts if a in tabs), Spend())

        self.games += (spend([episode.account]) for episode in checkpoint.episodes())
        if attempts := checkpoint.attempts():
            self.reflections.append(spend([attempt.account for attempt in attempts]))


def read_pilots(runs: list[Run], agent: AgentSpec, price: Price) -> dict[str, Pilot]:
    """By task: those of the agent's namesake, or else of all agents with its model."""
    namesakes: dict[str, Pilot] = defaultdict(Pilot)
    others: dict[str, Pilot] = defaultdict(Pilot)
    for run in runs:
        ours = [k for k in run.lineages() if agent_spec(run, k.agent).model == agent.model]
        tabs = read_tabs(run, {agent.model: price}) if ours else {}
        for lineage in ours:
            pilot = (namesakes if lineage.agent == agent.name else others)[lineage.task]
            for checkpoint in lineage.checkpoints():
                pilot.add(checkpoint, tabs)
    return dict(others) | {task: pilot for task, pilot in namesakes.items() if pilot.games}


def measured(spends: list[Spend], what: str) -> Rate | None:
    if not spends:
        return None
    billed = [spend.billed_usd for spend in spends]
    mean = float(np.mean(billed))
    low, high = map(float, np.percentile(billed, [10, 90]))
    return Rate(
        Range(low=min(low, mean), typical=mean, high=max(high, mean)),
        float(np.mean([spend.list_usd for spend in spends])),
        f"measured on the pilot's {len(spends):,} {what}",
    )
