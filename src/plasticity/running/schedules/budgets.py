"""Each agent's part of the money, under the adaptive schedule."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from plasticity.metrics.policy import END_SHARE, FIRST_GAMES, MARGIN
from plasticity.models.meter import Meter
from plasticity.models.shares import divide
from plasticity.running.schedules.standing import Key, Standing
from plasticity.running.schedules.supply import MORE_GAMES
from plasticity.store.design import Design

PLANNED = 0.95
"""The part of a cap that is planned for. The rest absorbs restarts, and leaves decisions alone."""
ENOUGH = 2
"""The budget that is said to do is so many times the forecast for the shortest curve."""


@dataclass(frozen=True)
class Budgets:
    design: Design
    meter: Meter

    @property
    def cap(self) -> float:
        cap = self.design.manifest.study.cap_usd
        return math.inf if cap is None else cap

    @property
    def own_caps(self) -> dict[str, float]:
        agents = self.design.manifest.study.agents
        return {agent.name: agent.budget_usd for agent in agents if agent.budget_usd is not None}

    def limits(self, ended: Collection[Key]) -> dict[str, float]:
        """What the meter is to let each agent spend, restarts and lost calls included."""
        manifest, spent, done = self.design.manifest, {}, {}
        for agent in (agent.name for agent in manifest.study.agents):
            keys = [(agent, task) for task in manifest.tasks]
            usd = self.meter.spent.by_agent.get(agent, 0.0)
            if usd or all(len(self.design.decisions[key]) <= 1 for key in keys):  # else it is free
                spent[agent] = usd
            if all(key in ended for key in keys):
                done[agent] = usd
        shares = divide(self.cap, spent, self.own_caps | done)
        # One that has ended takes nothing from the others, but may have to play a game again.
        return self.own_caps | {a: usd for a, usd in shares.items() if a not in done}

    def equal(self, standings: Mapping[Key, Standing]) -> dict[Key, float]:
        """What each would have, whatever the others do."""
        return self._divide(standings, dict.fromkeys(standings, 0.0), {})

    def planned(
        self, standings: Mapping[Key, Standing], ended: Mapping[Key, float]
    ) -> dict[Key, float]:
        """What each has, by finished work alone, once those that have ended have had theirs."""
        return self._divide(standings, {k: one.state.spent for k, one in standings.items()}, ended)

    def after_losses(
        self,
        standings: Mapping[Key, Standing],
        planned: Mapping[Key, float],
        prices: Mapping[Key, float],
        ended: Collection[Key],
    ) -> dict[Key, float]:
        """Smaller budgets for an agent whose next steps no longer fit, as after many restarts."""
        smaller = {}
        for agent, limit in self.limits(ended).items():
            own = {k: one for k, one in standings.items() if k[0] == agent and k in prices}
            left = sum(planned[key] - one.state.spent for key, one in own.items() if one.paid)
            room = limit - self.meter.spent.by_agent.get(agent, 0.0) - _worst(standings, agent)
            wanted = sum(
                MARGIN * prices[key] + END_SHARE * planned[key] + one.ood_price(planned[key])
                for key, one in own.items()
            )
            if left > 0 and room < min(left, wanted) and self.meter.spent.by_agent.get(agent):
                for key, one in own.items():
                    spent = one.state.spent
                    smaller[key] = spent + (planned[key] - spent) * max(0.0, room) / left
        return smaller

    def _divide(
        self,
        standings: Mapping[Key, Standing],
        spent: Mapping[Key, float],
        most: Mapping[Key, float],
    ) -> dict[Key, float]:
        budgets = {
            key: free_games(self.design, *key) for key, one in standings.items() if not one.paid
        }
        manifest, billed = self.design.manifest, self.meter.spent.by_agent
        paid = {agent for (agent, _), one in standings.items() if one.paid}
        payers = {agent.name for agent in manifest.study.agents if billed.get(agent.name)}
        # Reference agents share a cap of their own, since nobody pays their dollars.
        for agents in (sorted(payers), sorted(paid - payers)):
            keys = {agent: [(agent, task) for task in manifest.tasks] for agent in agents}
            worst = {agent: _worst(standings, agent) for agent in agents}
            needs = {
                agent: min(
                    PLANNED * self.own_caps.get(agent, math.inf) - worst[agent],
                    sum(most.get(key, math.inf) for key in keys[agent]),
                )
                for agent in agents
            }
            so_far = {agent: sum(spent.get(key, 0.0) for key in keys[agent]) for agent in agents}
            total = PLANNED * self.cap - sum(worst.values())
            for agent, share in divide(total, so_far, needs).items():
                parts = divide(share, {key: spent.get(key, 0.0) for key in keys[agent]}, most)
                budgets = parts | budgets
        return budgets


def enough_usd(shortest_curve: float, worst_call: float) -> float:
    """The budget to advise. Calls grow with the inventory, and so does their worst case."""
    return (ENOUGH * shortest_curve + MARGIN * worst_call) / PLANNED


def free_games(design: Design, agent: str, task: str) -> float:
    """With no money to run out, the games of an even schedule are the budget."""
    study, games = design.manifest.study, design.manifest.tasks[task].limits.games
    each = games["train"] + max(games.get("id", 0), FIRST_GAMES)
    total = ((design.most_rounds(agent) + 1) * each + 2 * games.get("ood", 0)) * study.lineages
    return MARGIN * total * (MORE_GAMES if study.precision else 1)


def _worst(standings: Mapping[Key, Standing], agent: str) -> float:
    """The last dollars of a cap cannot be spent: every call needs room for its worst case."""
    calls = (one.measured.spent.worst_call_usd for k, one in standings.items() if k[0] == agent)
    return max(calls, default=0.0)
