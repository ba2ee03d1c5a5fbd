"""What a run's finished games and reflections scored and cost, read as the run goes."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

import numpy as np

from plasticity import metrics
from plasticity.metrics.curve import Floats
from plasticity.models.spend import Spend
from plasticity.store import files
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.ledger import Bookmark
from plasticity.store.run import Lineage, Run
from plasticity.store.trained import as_good_as_held_out
from plasticity.study import SPLITS, Split

PRIOR_GAMES = 4
"""A checkpoint's price of a game starts from its predecessor's, as if from so many games."""
RECENT_ROUNDS = 3
LEAST_REFLECTION = 2
"""Until one has been paid for, a reflection is taken to cost as much as so many games."""


@dataclass(frozen=True)
class CheckpointWork:
    """The finished work of one lineage at one checkpoint."""

    inventory: str
    counts: dict[Split, int]
    scored: list[metrics.ScoredGame]
    """The games that its score rests on."""
    seen: frozenset[str]
    """The keys of all that the lineage has learnt from, here and before."""
    costs: dict[Split, Spend]
    reflection: Spend
    """With any games of a gate or a learner."""
    total: Spend


@dataclass(frozen=True)
class Measured:
    """One agent on one task. Prices are for one lineage."""

    curve: metrics.Curve
    game_usd: Floats
    """At each checkpoint."""
    reflection_usd: float
    """Of the next one."""
    spent: Spend
    """On all finished work."""
    games: int


@dataclass(frozen=True)
class _Learning:
    """What more held-out games do not change of a checkpoint."""

    inventory: str
    accounts: list[str]
    trial_keys: list[str]


@dataclass
class Evidence:
    """Ask only when the latest decision on an agent and task has been played."""

    run: Run
    _costs: dict[Hashable, Spend] = field(default_factory=lambda: defaultdict(Spend))
    """By run and account. No record names the grading of held-out games: it is by checkpoint."""
    _ancestors: dict[str, list[Run]] = field(default_factory=dict)
    _marks: dict[Path, Bookmark] = field(default_factory=lambda: defaultdict(Bookmark))
    _work: dict[Hashable, CheckpointWork] = field(default_factory=dict)
    _learning: dict[tuple[Path, bool], _Learning] = field(default_factory=dict)

    def measure(self, agent: str, task: str, last: int | None = None) -> Measured:
        """Up to checkpoint `last`: by default, the last that is decided."""
        design = self.run.design
        if agent not in self._ancestors:
            self._ancestors[agent] = self.run.ancestors(agent)
        for run in (self.run, *self._ancestors[agent]):
            self._read_ledger(run)
        lineages = [self.run.lineage(agent, task, n) for n in range(design.lineages(agent, task))]
        first, last = design.first_own(agent), design.rounds(agent, task) if last is None else last
        chains = [self._chain(lineage, last) for lineage in lineages]
        own = [chain[first:] for chain in chains]
        game_usd = _game_prices(own)
        recent = [w.reflection.billed_usd for chain in own for w in chain[:-1][-RECENT_ROUNDS:]]
        return Measured(
            curve=_curve(chains, bounded=self.run.manifest.tasks[task].scale == "percent"),
            game_usd=np.array([game_usd[0]] * first + game_usd),
            reflection_usd=fmean(recent) if recent else LEAST_REFLECTION * game_usd[-1],
            spent=Spend.total(work.total for chain in own for work in chain),
            games=sum(sum(work.counts.values()) for chain in own for work in chain),
        )

    def _read_ledger(self, run: Run) -> None:
        for charge in run.ledger.settled(self._marks[run.path]):
            whose = charge.account
            place = whose.agent, whose.task, whose.lineage, whose.checkpoint
            key = place if whose.purpose == "judge" else whose.id
            self._costs[run.path, key] += Spend.of(charge, run.ledger.tariff_of(charge))

    def _cost(self, lineage: Lineage, t: int, accounts: list[Hashable]) -> Spend:
        own = t >= self.run.design.first_own(lineage.agent)
        payers = [self.run] if own else self._ancestors[lineage.agent]
        return Spend.total(self._costs[run.path, one] for run in payers for one in accounts)

    def _chain(self, lineage: Lineage, last: int) -> list[CheckpointWork]:
        chain: list[CheckpointWork] = []
        for t in range(last + 1):
            counts = self.run.design.games(lineage.agent, lineage.task, t)
            if (key := (lineage.path, t, t < last, *counts.values())) not in self._work:
                seen = chain[-1].seen if chain else frozenset()
                self._work[key] = self._read_work(lineage, t, t < last, seen)
            chain.append(self._work[key])
        return chain

    def _read_work(
        self, lineage: Lineage, t: int, reflected: bool, seen: frozenset[str]
    ) -> CheckpointWork:
        agent, task, checkpoint = lineage.agent, lineage.task, lineage.checkpoint(t)
        counts = self.run.design.games(agent, task, t)
        episodes = [e for e in checkpoint.episodes() if e.index < counts[e.split]]
        games = {split: [e for e in episodes if e.split == split] for split in SPLITS}
        held_out = games[self.run.manifest.tasks[task].scored_split]
        scored = [metrics.ScoredGame(t, e.score, e.key, lineage.number) for e in held_out]
        if self.run.counts_training(agent, task):
            new = as_good_as_held_out(games["train"], seen)
            scored += (metrics.ScoredGame(t, e.score, e.key, lineage.number, True) for e in new)
        learning = self._learning_at(checkpoint, reflected)
        costs = {s: self._cost(lineage, t, [e.account for e in games[s]]) for s in SPLITS}
        costs["id"] += self._cost(lineage, t, [(agent, task, lineage.number, t)])
        reflection = self._cost(lineage, t, [*learning.accounts])
        return CheckpointWork(
            inventory=learning.inventory,
            counts={split: len(games[split]) for split in SPLITS},
            scored=scored,
            seen=seen.union((e.key for e in games["train"]), learning.trial_keys),
            costs=costs,
            reflection=reflection,
            total=Spend.total([*costs.values(), reflection]),
        )

    def _learning_at(self, checkpoint: Checkpoint, reflected: bool) -> _Learning:
        if (key := (checkpoint.path, reflected)) not in self._learning:
            known = self._learning.get((checkpoint.path, False))
            by_purpose = checkpoint.learning_accounts().values() if reflected else ()
            self._learning[key] = _Learning(
                known.inventory if known else files.digest(checkpoint.inventory()),
                [account for accounts in by_purpose for account in accounts],
                [episode.key for episode in checkpoint.trial_games()] if reflected else [],
            )
        return self._learning[key]


def _curve(chains: list[list[CheckpointWork]], bounded: bool) -> metrics.Curve:
    """As results will fit it."""
    return metrics.from_games(
        (game for chain in chains for work in chain for game in work.scored),
        dict(enumerate(map(_learning_costs, chains))),
        {n: [work.inventory for work in chain] for n, chain in enumerate(chains)},
        bounded,
    )


def _learning_costs(chain: list[CheckpointWork]) -> Floats:
    """In dollars. Where learning is free, they are in tokens, or else in rounds."""
    rounds = [Spend.total([work.costs["train"], work.reflection]) for work in chain[:-1]]
    dollars, tokens = [one.list_usd for one in rounds], [one.tokens for one in rounds]
    costs = dollars if any(dollars) else tokens if any(tokens) else [1] * len(rounds)
    return np.cumsum([0.0, *costs])


def _game_prices(chains: list[list[CheckpointWork]]) -> list[float]:
    found: list[float] = []
    for works in zip(*chains, strict=True):
        usd = sum(work.costs[split].billed_usd for work in works for split in ("train", "id"))
        games = sum(work.counts[split] for work in works for split in ("train", "id"))
        prior = PRIOR_GAMES if found else 0
        found.append((usd + prior * (found[-1] if found else 0)) / max(1, games + prior))
    return found
