"""What games and reflections cost in an earlier run."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from plasticity.analysis.planning.rates import Range, Rate
from plasticity.analysis.pricing import read_account_costs
from plasticity.analysis.sources import agent_spec
from plasticity.models.spend import Spend
from plasticity.store.run import Run
from plasticity.study import AgentSpec, Price


@dataclass
class Pilot:
    """One model's work on one task."""

    games: list[Spend] = field(default_factory=list)
    reflections: list[Spend] = field(default_factory=list)
    """A round's retries count, and its gate's games do not."""


def read_pilots(runs: list[Run], agent: AgentSpec, price: Price) -> dict[str, Pilot]:
    """By task: that of the agent's namesake, or else of all agents with its model."""
    namesakes: dict[str, Pilot] = defaultdict(Pilot)
    others: dict[str, Pilot] = defaultdict(Pilot)
    for run in runs:
        work: list[tuple[list[Spend], list[str]]] = []
        for lineage in run.lineages():
            if agent_spec(run, lineage.agent).model == agent.model:
                pilot = (namesakes if lineage.agent == agent.name else others)[lineage.task]
                for checkpoint in lineage.checkpoints():
                    work += ((pilot.games, [game.account]) for game in checkpoint.episodes())
                    if attempts := checkpoint.attempts():
                        work.append((pilot.reflections, [n for a in attempts for n in a.accounts]))
        # The ledger is read last, so that in a live run all this work has its charges.
        account_costs = read_account_costs(run, {agent.model: price}) if work else {}
        for spends, accounts in work:
            paid = account_costs.keys() & accounts
            spends.append(Spend.total(account_costs[account].used for account in paid))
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
