"""What a game and a reflection are likely to cost, before any is paid for."""

from dataclasses import dataclass, replace
from typing import Self

from plasticity.learning.gate import TRIAL_GAMES
from plasticity.learning.gepa import Gepa
from plasticity.models.meter import BYTES_A_TOKEN
from plasticity.models.prices import billed_usd, list_usd, tariff
from plasticity.models.requests import output_limit
from plasticity.running.description import Description
from plasticity.store.records import Limits, Record, Usage
from plasticity.study import AgentSpec, ModelSpec, Price
from plasticity.tasks.contract import Task
from plasticity.wording import counted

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
    """So many calls, each of so many tokens."""

    calls: int
    input: int
    output: int
    cached: float = 0.85
    """The share of the input that is read from the cache."""

    def within(self, max_calls: int | None, agent: ModelSpec) -> "Typical":
        output = min(self.output, agent.max_output_tokens or self.output)
        return replace(self, calls=min(self.calls, max_calls or self.calls), output=output)

    def worst_call_usd(self, model: ModelSpec) -> float:
        """What the meter must keep free for a call. It takes each byte of input for a token."""
        worst = Usage(input=BYTES_A_TOKEN * self.input, output=output_limit(model, model.effort))
        listed = tariff(model)
        return billed_usd(worst, listed.price) if self.calls and not listed.nominal else 0.0

    def rate(self, price: Price) -> Rate:
        cached = round(self.cached * self.input)
        usage = Usage(
            input=self.input,
            output=self.output,
            cache_read=cached,
            cache_write=(self.input - cached) * bool(cached),
        )
        usd = self.calls * billed_usd(usage, price)
        calls = counted(self.calls, "call")
        return Rate(
            Range(low=usd / SPREAD, typical=usd, high=usd * SPREAD),
            self.calls * list_usd(usage, price),
            f"assumed {calls} of {self.input:,} input and {self.output:,} output tokens",
        )


REFLECTION = Typical(20, 15_000, 500)
LESSON = Typical(1, 8_000, 1_000, cached=0)
"""One call of a learner other than `reflect`."""
GAME = Typical(5, 3_000, 300)
ANSWER = Typical(1, 2_000, 200, cached=0)
"""A question under the chat harness."""
GRADING = Typical(1, 1_500, 200, cached=0)
SCRIPTED_GAME, SCRIPTED_REFLECTION = Typical(1, 700, 150, 0), Typical(2, 2_000, 1_000, 0)
"""Of a reference agent."""
_GAMES = {
    "hex": Typical(12, 5_000, 250),
    "go": Typical(12, 5_000, 250),
    "chess": Typical(30, 15_000, 1_000),
    "terminal": Typical(200, 40_000, 400),
}


@dataclass
class Rates:
    """The likely costs of one agent on one task."""

    agent: AgentSpec
    task: str
    game: Rate
    reflection: Rate
    trial_games: int
    """Those that a gate or a learner plays in a round."""
    nominal: bool
    worst_call_usd: float
    """So much of a cap can never be spent."""

    def round_usd(self, train: int) -> float:
        games = (train + self.trial_games) * self.game.billed.typical
        return games + self.reflection.billed.typical


def assumed(described: Description, agent: AgentSpec, task: str) -> Rates:
    info, listed = described.manifest.tasks[task], tariff(agent)
    typical = SCRIPTED_GAME if listed.nominal else _typical_game(described.tasks[task], agent)
    game = typical.within(info.limits.max_calls, agent).rate(listed.price)
    if judge := described.tasks[task].make_scorer().model:
        grading = GRADING.rate(tariff(judge).price)
        basis = f"{game.basis}, and for its grading {grading.basis}"
        game = Rate(game.billed.plus(grading.billed), game.list_usd + grading.list_usd, basis)
    train, learner = info.limits.games["train"], described.learners[agent.name].learner
    trials = {"valid": 0, "plays": min(TRIAL_GAMES, train), "improves": 2 * train}[agent.gate]
    model = agent.learning_model
    calls = SCRIPTED_REFLECTION if tariff(model).nominal else REFLECTION
    if isinstance(learner, Gepa):
        calls = replace(LESSON, calls=learner.proposals)
        validation = learner.validation_games or train
        trials += validation + learner.proposals * (validation + 2 * learner.minibatch)
    elif learner:
        calls = replace(LESSON, calls=int(learner.calls_model))
    reflection = calls.within(info.limits.reflection_calls, model).rate(tariff(model).price)
    worst = max(typical.worst_call_usd(agent), calls.worst_call_usd(model))
    return Rates(agent, task, game, reflection, trials, listed.nominal, worst)


def _typical_game(task: Task, agent: AgentSpec) -> Typical:
    typical = _GAMES.get(task.picture or "", ANSWER if agent.harness == "chat" else GAME)
    if task.picture in ("hex", "go"):  # a task with longer games allows more calls
        longer = (task.limits.max_calls or 0) / (Limits(games={}).max_calls or 1)
        return replace(typical, calls=round(typical.calls * max(1, longer)))
    return typical
