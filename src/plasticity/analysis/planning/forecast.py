"""The games that a lineage will play, or that a budget will buy, and what they cost."""

from dataclasses import dataclass

from plasticity.analysis.planning.rates import Range, Rates
from plasticity.metrics import policy
from plasticity.metrics.schedule import id_games
from plasticity.models.shares import divide
from plasticity.running.schedules.budgets import PLANNED, free_games
from plasticity.running.schedules.standing import ood_count
from plasticity.running.schedules.supply import Supply
from plasticity.store.design import Counts, Design, trains
from plasticity.study import Study


@dataclass(frozen=True)
class Work:
    """What one agent does on one task."""

    rates: Rates
    games: Counts
    """Of each lineage, from its first own checkpoint."""
    lineages: int
    reflections: int
    """In each lineage. `learning_games` are the training games that they follow."""
    learning_games: int

    @property
    def rounds(self) -> int:
        return len(self.games["id"]) - 1

    @property
    def trial_games(self) -> int:
        return self.reflections * self.rates.trial_games

    @property
    def all_games(self) -> int:
        return self.lineages * (sum(map(sum, self.games.values())) + self.trial_games)

    @property
    def billed(self) -> Range:
        games = Range().plus(self.rates.game.billed, self.all_games)
        return games.plus(self.rates.reflection.billed, self.lineages * self.reflections)

    @property
    def learning_usd(self) -> float:
        games = (self.learning_games + self.trial_games) * self.rates.game.list_usd
        return games + self.reflections * self.rates.reflection.list_usd


def settled(design: Design, rates: Rates) -> Work:
    """Under a fixed schedule."""
    agent, task, study = rates.agent.name, rates.task, design.manifest.study
    decision, first = design.decisions[agent, task][-1], design.first_own(agent)
    rounds = [t for t in range(first, design.rounds(agent, task)) if trains(study, task, t)]
    games = {split: counts[first:] for split, counts in decision.games.items()}
    learning = sum(decision.games["train"][t] for t in rounds)
    return Work(rates, games, decision.lineages, len(rounds), learning)


def shares(study: Study, rates: list[Rates]) -> list[float | None]:
    """The dollars that the adaptive schedule plans with. None where money sets no limit."""
    found: dict[str, float] = {}
    own = {agent.name: agent.budget_usd for agent in study.agents if agent.budget_usd is not None}
    for nominal in (False, True) if study.cap_usd is not None else ():
        agents = [one.agent.name for one in rates if one.nominal == nominal and one.round_usd(1)]
        found |= divide(study.cap_usd or 0, dict.fromkeys(agents, 0.0), own)

    def share(one: Rates) -> float:
        return max(0, PLANNED * found[one.agent.name] - one.worst_call_usd) / len(study.tasks)

    return [share(one) if one.agent.name in found else None for one in rates]


def bought(supply: Supply, rates: Rates, share: float | None, dearer: float = 1) -> Work:
    """The most that the adaptive schedule would play, for an agent that keeps rising.

    Where its ID games go depends on the scores: here they are front-loaded. With no rounds, the
    share cannot buy a curve.
    """
    design, agent, task = supply.design, rates.agent.name, rates.task
    study, info = design.manifest.study, design.manifest.tasks[task]
    train, held_out = info.limits.games["train"], info.scored_split == "id"
    game, each_round = max(rates.game.billed.typical, 1e-9), rates.round_usd(train)
    money = free_games(design, agent, task) if share is None else share / dearer
    if share is None:
        game, each_round = 1.0, float(train)
    money /= study.lineages
    ood = ood_count(design, task, money / (2 * game))
    money -= 2 * ood * game
    first = policy.FIRST_GAMES if held_out else train
    each_round += first * game * held_out
    most = supply.most_rounds(agent, task) - design.first_own(agent)
    rounds = min(most, int((money - first * game) / each_round))
    if rounds < min(most, policy.FEWEST_ROUNDS):
        return Work(
            rates, {"train": [0], "id": [first * held_out], "ood": [0]}, study.lineages, 0, 0
        )
    if held_out:
        in_time = int((1 - policy.START_SHARE - policy.END_SHARE) * money / each_round)
        rounds = min(rounds, max(policy.FEWEST_ROUNDS, in_time))
    spare = (money - rounds * each_round) / game + first * rounds
    each = int(max(first, min(spare, supply.size(task, "id")) / (rounds + 1))) if held_out else 0
    games: Counts = {
        "train": [train] * rounds + [0 if held_out else train],
        "id": id_games(each, rounds, True),
        "ood": [ood if t in (0, rounds) else 0 for t in range(rounds + 1)],
    }
    return Work(rates, games, study.lineages, rounds, rounds * train)
