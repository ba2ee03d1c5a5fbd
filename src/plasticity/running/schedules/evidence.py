"""What a run's finished games and reflections scored and cost, read as the run goes."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

import numpy as np

from plasticity import metrics
from plasticity.metrics.curve import Floats
from plasticity.models import prices
from plasticity.store import files
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.ledger import Bookmark
from plasticity.store.records import Episode
from plasticity.store.run import Lineage, Run
from plasticity.study import SPLITS, Split

PRIOR_GAMES = 4
"""A checkpoint's price of a game starts from its predecessor's, as if from so many games."""
RECENT_ROUNDS = 3
LEAST_REFLECTION = 2
"""Until one has been paid for, a reflection is taken to cost as much as so many games."""


@dataclass(slots=True)
class Cost:
    usd: float = 0
    """As billed. For a reference agent, what the bill would have been."""
    list_usd: float = 0
    tokens: int = 0
    worst_call_usd: float = 0
    """The most that one call had to reserve."""

    def add(self, other: "Cost") -> None:
        self.usd += other.usd
        self.list_usd += other.list_usd
        self.tokens += other.tokens
        self.worst_call_usd = max(self.worst_call_usd, other.worst_call_usd)


@dataclass(frozen=True)
class CheckpointWork:
    """The finished work of one lineage at one checkpoint."""

    inventory: str
    games: dict[Split, list[Episode]]
    costs: dict[Split, Cost]
    reflection: Cost
    """With any games of a gate or a learner."""


@dataclass(frozen=True)
class Measured:
    """One agent on one task. Prices are for one lineage."""

    curve: metrics.Curve
    game_usd: Floats
    """At each checkpoint."""
    reflection_usd: float
    """Of the next one."""
    spent: Cost
    """On all finished work."""
    games: int


@dataclass
class Evidence:
    """Ask only when the latest decision on an agent and task has been played."""

    run: Run
    _costs: dict[Hashable, Cost] = field(default_factory=lambda: defaultdict(Cost))
    """By run and account. No record names the grading of held-out games: it is by checkpoint."""
    _ancestors: dict[str, list[Run]] = field(default_factory=dict)
    _marks: dict[Path, Bookmark] = field(default_factory=lambda: defaultdict(Bookmark))
    _finished: dict[tuple[object, ...], CheckpointWork] = field(default_factory=dict)
    _frozen: dict[tuple[Path, bool], tuple[str, list[str]]] = field(default_factory=dict)
    """A checkpoint's inventory and its learning's accounts, which more games do not change."""

    def measure(self, agent: str, task: str, last: int | None = None) -> Measured:
        """Up to checkpoint `last`: by default, the last that is decided."""
        design = self.run.design
        if agent not in self._ancestors:
            self._ancestors[agent] = self.run.ancestors(agent)
        for run in (self.run, *self._ancestors[agent]):
            self._read_ledger(run)
        lineages = [self.run.lineage(agent, task, n) for n in range(design.lineages(agent, task))]
        first, last = design.first_own(agent), design.rounds(agent, task) if last is None else last
        chains = [[self._work_at(one, t, t < last) for t in range(last + 1)] for one in lineages]
        own = [chain[first:] for chain in chains]
        spent = _total(
            [c for chain in own for s in chain for c in (*s.costs.values(), s.reflection)]
        )
        game_usd = _game_prices(own)
        recent = [work.reflection.usd for chain in own for work in chain[:-1][-RECENT_ROUNDS:]]
        return Measured(
            curve=self._curve(agent, task, chains),
            game_usd=np.array([game_usd[0]] * first + game_usd),
            reflection_usd=fmean(recent) if recent else LEAST_REFLECTION * game_usd[-1],
            spent=spent,
            games=sum(len(games) for chain in own for s in chain for games in s.games.values()),
        )

    def _read_ledger(self, run: Run) -> None:
        for charge in run.ledger.settled(self._marks[run.path]):
            if charge.used and (usage := charge.usage):
                tariff = run.ledger.tariff_of(charge)
                usd = prices.bill(charge, tariff) or prices.billed_usd(usage, tariff.price)
                listed, tokens = prices.list_usd(usage, tariff.price), usage.input + usage.output
                whose = charge.account
                place = whose.agent, whose.task, whose.lineage, whose.checkpoint
                key = place if whose.purpose == "judge" else whose.id
                self._costs[run.path, key].add(Cost(usd, listed, tokens, charge.reserved_usd))

    def _cost(self, lineage: Lineage, t: int, account: Hashable) -> Cost:
        if t >= self.run.design.first_own(lineage.agent):
            return self._costs[self.run.path, account]
        return _total([self._costs[run.path, account] for run in self._ancestors[lineage.agent]])

    def _work_at(self, lineage: Lineage, t: int, reflected: bool) -> CheckpointWork:
        counts = self.run.design.games(lineage.agent, lineage.task, t)
        key = (lineage.path, t, reflected, *counts.values())
        if key not in self._finished:
            checkpoint = lineage.checkpoint(t)
            episodes = [e for e in checkpoint.episodes() if e.index < counts[e.split]]
            games = {split: [e for e in episodes if e.split == split] for split in SPLITS}
            inventory, learning = self._inventory_and_learning(checkpoint, reflected)
            costs = {
                s: _total([self._cost(lineage, t, e.account) for e in games[s]]) for s in SPLITS
            }
            costs["id"].add(
                self._cost(lineage, t, (lineage.agent, lineage.task, lineage.number, t))
            )
            self._finished[key] = CheckpointWork(
                inventory=inventory,
                games=games,
                costs=costs,
                reflection=_total([self._cost(lineage, t, account) for account in learning]),
            )
        return self._finished[key]

    def _inventory_and_learning(
        self, checkpoint: Checkpoint, reflected: bool
    ) -> tuple[str, list[str]]:
        if (key := (checkpoint.path, reflected)) not in self._frozen:
            learning = checkpoint.learning_accounts().values() if reflected else ()
            accounts = [account for some in learning for account in some]
            self._frozen[key] = files.digest(checkpoint.inventory()), accounts
        return self._frozen[key]

    def _curve(self, agent: str, task: str, chains: list[list[CheckpointWork]]) -> metrics.Curve:
        """As results will fit it. Where learning is free, its cost is in tokens, or else rounds."""
        info, counts_training = self.run.manifest.tasks[task], self.run.counts_training(agent, task)
        games: list[metrics.ScoredGame] = []
        costs = {}
        for n, chain in enumerate(chains):
            seen: set[str] = set()
            for t, work in enumerate(chain):
                scored = work.games[info.scored_split]
                games += (metrics.ScoredGame(t, e.score, e.key, n) for e in scored)
                for game in work.games["train"] if counts_training else ():
                    if game.like_id and game.key not in seen:
                        games.append(metrics.ScoredGame(t, game.score, game.key, n, True))
                    seen.add(game.key)
            rounds = [_total([work.costs["train"], work.reflection]) for work in chain[:-1]]
            ways = np.array([(cost.list_usd, cost.tokens, 1) for cost in rounds] or [(0, 0, 1)])
            costs[n] = np.cumsum([0, *ways[: len(rounds), ways.any(axis=0).argmax()]])
        inventories = {n: [work.inventory for work in chain] for n, chain in enumerate(chains)}
        return metrics.from_games(games, costs, inventories, info.scale == "percent")


def _total(costs: list[Cost]) -> Cost:
    total = Cost()
    for cost in costs:
        total.add(cost)
    return total


def _game_prices(chains: list[list[CheckpointWork]]) -> list[float]:
    found: list[float] = []
    for works in zip(*chains, strict=True):
        usd = sum(work.costs[split].usd for work in works for split in ("train", "id"))
        games = sum(len(work.games[split]) for work in works for split in ("train", "id"))
        prior = PRIOR_GAMES if found else 0
        found.append((usd + prior * (found[-1] if found else 0)) / max(1, games + prior))
    return found
