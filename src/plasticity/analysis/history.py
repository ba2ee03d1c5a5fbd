"""What each lineage played and paid, read from the store a checkpoint at a time."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from plasticity.analysis.checkpoint_summary import CheckpointSummary, Sample
from plasticity.analysis.pricing import AccountCost, Prices, read_account_costs
from plasticity.analysis.sources import Source, agent_spec
from plasticity.analysis.troubles import Troubles
from plasticity.models.spend import Spend
from plasticity.store import design, files
from plasticity.store.forfeits import withdrawn
from plasticity.store.integrity import require_journals, require_training_games, require_whole
from plasticity.store.records import Purpose, TaskInfo
from plasticity.store.run import Lineage, Run
from plasticity.store.trained import as_good_as_held_out
from plasticity.study import SPLITS

LEARNING: tuple[Purpose, ...] = ("train", "reflection", "gate", "practice")


@dataclass(frozen=True)
class LineageHistory:
    """One lineage so far."""

    run: Run
    lineage: Lineage
    agent: str
    """The name in results, which tells namesakes apart."""
    summaries: list[CheckpointSummary]
    others: dict[str, AccountCost]
    """The whole run's accounts that no stored game or reflection names."""
    inherited: dict[str, AccountCost] = field(default_factory=dict, kw_only=True)
    """The accounts of the checkpoints that it took over from a parent, which paid for them."""
    troubles: Troubles = field(default_factory=Troubles)
    uncounted: set[str] = field(default_factory=set)
    """Accounts among `others` of finished games in a step that is unfinished, or was taken back."""
    replayed: set[str] = field(default_factory=set)
    """Accounts that may be among `others` because a forfeited game was taken out."""

    @property
    def task(self) -> str:
        return self.lineage.task

    @property
    def title(self) -> str:
        number = f" #{self.lineage.number}" if self.run.most_lineages > 1 else ""
        return f"{self.agent} on {self.task}{number}"

    @property
    def info(self) -> TaskInfo:
        return self.run.manifest.tasks[self.task]

    @property
    def model(self) -> str:
        return agent_spec(self.run, self.lineage.agent).model

    @cached_property
    def nominal(self) -> bool:
        tariff = self.run.ledger.tariffs().get(self.lineage.agent, {}).get(self.model)
        return bool(tariff and tariff.nominal)

    @cached_property
    def finished(self) -> bool:
        design, whose = self.run.design, (self.lineage.agent, self.task)
        played = all(
            len(summary.played[split]) >= count
            for summary in self.summaries
            for split, count in design.games(*whose, summary.number).items()
        )
        return played and design.finished(*whose) and len(self.summaries) > design.rounds(*whose)

    @cached_property
    def reach(self) -> int:
        """The number of checkpoints up to the last one that has a score."""
        scored = (
            summary.number for summary in self.summaries if summary.scored(self.info.scored_split)
        )
        return max(scored, default=-1) + 1


class Snapshot(Run):
    """A run that is read once, however many analyses ask for it."""

    @cached_property
    def histories(self) -> dict[tuple[str, ...], list[LineageHistory]]:
        """By the names that its agents were given."""
        return {}

    @classmethod
    def of(cls, run: Run) -> "Snapshot":
        return run if isinstance(run, cls) else cls(run.path)


def read_histories(sources: list[Source], prices: Prices | None = None) -> list[LineageHistory]:
    return [history for source in sources for history in _read_once(source, prices or {})]


def read_unpriced(sources: list[Source]) -> list[LineageHistory]:
    """For readers that need no cost, since the ledger takes most of the time."""
    return [history for source in sources for history in _read_once(source, None)]


def _read_once(source: Source, prices: Prices | None) -> list[LineageHistory]:
    run, names = source.run, tuple(source.names.values())
    if prices or not isinstance(run, Snapshot):
        return _read(source, prices)
    if names not in run.histories:
        run.histories[names] = _read(source, {})
    return run.histories[names]


def _read(source: Source, prices: Prices | None) -> list[LineageHistory]:
    """With None for `prices`, the ledger is left unread."""
    run = source.run
    require_whole(run)
    others: dict[str, AccountCost] = {}
    histories = [LineageHistory(run, k, source.names[k.agent], [], others) for k in run.lineages()]
    by_inventory = defaultdict(list)
    for history in histories:
        task = None if run.study.carry_rounds else history.task
        by_inventory[history.agent, task, history.lineage.number].append(history)
    stored: dict[str, AccountCost] = {}
    for sharing in by_inventory.values():
        _read_rounds(sharing, stored)
    if prices is not None:
        # The ledger is read last, so that in a live run every game above has all its charges.
        others |= read_account_costs(run, prices, stored)
        for history in histories:
            for ancestor in run.ancestors(history.lineage.agent):
                read_account_costs(ancestor, prices, history.inherited)
        for sharing in by_inventory.values():
            _add_up_learning(sharing)
    return histories


def _read_rounds(sharing: list[LineageHistory], stored: dict[str, AccountCost]) -> None:
    """Read the lineages of one inventory round by round, noting the cases that it trains on."""
    lengths = [len(history.lineage.checkpoints()) for history in sharing]
    seen: set[str] = set()
    for t in range(max(lengths)):
        reached = [history for history, length in zip(sharing, lengths, strict=True) if t < length]
        seen.update(
            [key for history in reached for key in _add_checkpoint(history, t, seen, stored)]
        )


def _add_checkpoint(
    history: LineageHistory, t: int, seen: set[str], stored: dict[str, AccountCost]
) -> list[str]:
    """Summarise checkpoint `t`, and return the keys of the games that it may learn from.

    `stored` gains the account of each finished game and reflection, for the ledger to add up.
    """
    run, lineage = history.run, history.lineage
    checkpoint = lineage.checkpoint(t)
    learnt = lineage.checkpoint(t + 1).exists()  # first, since a live run goes on meanwhile
    episodes = checkpoint.episodes()
    wanted = run.design.games(lineage.agent, lineage.task, t)
    planned, games = {}, {}
    for split in SPLITS:
        played = [episode for episode in episodes if episode.split == split]
        planned[split], games[split] = run.design.fair_sample(
            lineage.agent, lineage.task, t, split, played
        )
        history.uncounted.update(e.account for e in played[len(games[split]) :])
    accounts: dict[Purpose, list[str]] = {s: [e.account for e in games[s]] for s in SPLITS}
    accounts |= checkpoint.learning_accounts()
    taken_out = withdrawn(checkpoint)
    history.troubles.add(checkpoint, episodes, taken_out)
    if learnt:
        known = [*episodes, *(game.episode for game in taken_out)]
        require_training_games(run, lineage, t, {e.index for e in known if e.split == "train"})
    lacks_games = len(episodes) < sum(wanted.values())
    require_journals(checkpoint, lacks_games=lacks_games)
    if lacks_games:
        history.troubles.add_unscored(checkpoint, episodes, wanted)
    inventory = checkpoint.inventory()
    if t == 0:
        history.troubles.add_start(inventory)
    # A forfeit that the learner read is the learning cost, and its replay is not.
    if read := [game.episode for game in taken_out if game.read]:
        paid = {e.index: e.account for e in (*games["train"], *read)}
        history.replayed.update(accounts["train"])
        accounts["train"] = list(paid.values())
    history.replayed.update(game.episode.account for game in taken_out)
    summary = CheckpointSummary(
        number=t,
        inventory=files.digest(inventory),
        planned=planned,
        played={split: Sample(games[split]) for split in SPLITS},
        trains=design.trains(run.study, lineage.task, t),
        account_costs={
            p: AccountCost(lineage.agent, lineage.task, p) for p in accounts if accounts[p]
        },
    )
    if t < run.design.first_own(lineage.agent):
        stored = history.inherited
    for purpose, account_cost in summary.account_costs.items():
        stored.update(dict.fromkeys(accounts[purpose], account_cost))
    if summary.complete("train") and run.counts_training(lineage.agent, lineage.task):
        summary.evidence = Sample(as_good_as_held_out(games["train"], seen))
    history.summaries.append(summary)
    return summary.played["train"].keys + [episode.key for episode in checkpoint.trial_games()]


def _add_up_learning(sharing: list[LineageHistory]) -> None:
    spent = Spend()
    for t in range(max(len(history.summaries) for history in sharing)):
        now = [history.summaries[t] for history in sharing if t < len(history.summaries)]
        for summary in now:
            summary.learning += spent
        for summary in now:
            for purpose in LEARNING if summary.trains else ():
                spent += summary.spend(purpose)
