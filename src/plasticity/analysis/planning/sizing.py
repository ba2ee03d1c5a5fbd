"""What a design would cost, and the design that a budget can pay for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from plasticity.analysis.planning.rates import Range, Rate
from plasticity.learning.gate import TRIAL_GAMES
from plasticity.store import design
from plasticity.store.records import Manifest
from plasticity.study import SPLITS, AgentSpec, Games, Split, Study

HEADROOM = 0.85
"""The share of a budget that is planned for. The rest is for bad guesses and calls in flight."""
FEWEST_ROUNDS = 3
FEWEST_GAMES = 4
MOST_LINEAGES = 5

Stock = dict[str, dict[Split, int]]
"""The distinct cases of each task that has only so many, such as the rows of a data file."""


@dataclass(frozen=True)
class Rates:
    """The likely costs of one agent on one task."""

    agent: AgentSpec
    task: str
    game: Rate
    reflection: Rate
    nominal: bool

    def gate_games(self, train: int) -> int:
        return {"valid": 0, "plays": min(TRIAL_GAMES, train), "improves": 2 * train}[
            self.agent.gate
        ]


@dataclass(frozen=True)
class Work:
    """What one lineage does in all."""

    games: dict[Split, int]
    learning_games: int
    """The training games that reflection follows."""
    gate_games: int
    reflections: int

    def billed(self, rates: Rates) -> Range:
        games = Range().plus(rates.game.billed, sum(self.games.values()) + self.gate_games)
        return games.plus(rates.reflection.billed, self.reflections)

    def learning_usd(self, rates: Rates) -> float:
        games = self.learning_games + self.gate_games
        return games * rates.game.list_usd + self.reflections * rates.reflection.list_usd


def work(manifest: Manifest, rates: Rates) -> Work:
    study, task = manifest.study, rates.task
    counts = [design.planned_games(manifest, task, t) for t in range(study.rounds + 1)]
    learning = [counts[t]["train"] for t in range(study.rounds) if design.trains(study, task, t)]
    return Work(
        games={split: sum(count[split] for count in counts) for split in SPLITS},
        learning_games=sum(learning),
        gate_games=sum(map(rates.gate_games, learning)),
        reflections=len(learning),
    )


def billed(manifest: Manifest, rates: list[Rates]) -> Range:
    total = Range()
    for rate in rates:
        total = total.plus(work(manifest, rate).billed(rate), manifest.study.lineages)
    return total


@dataclass(frozen=True)
class Size:
    """The settings that a budget decides."""

    rounds: int
    lineages: int
    games: dict[str, dict[Split, int]]

    @staticmethod
    def of(manifest: Manifest) -> "Size":
        games = {
            title: {split: info.limits.games.get(split, 0) for split in SPLITS}
            for title, info in manifest.tasks.items()
        }
        return Size(manifest.study.rounds, manifest.study.lineages, games)

    def scaled(self, train: float, id: float, ood: float) -> "Size":
        factors: dict[Split, float] = {"train": train, "id": id, "ood": ood}
        games = {
            title: {split: _scale(count, factors[split]) for split, count in counts.items()}
            for title, counts in self.games.items()
        }
        return replace(self, games=games)

    def lasting(self, stock: Stock) -> "Size":
        """With no round that could only train on old cases, beyond those that a fit needs."""
        rounds = self.rounds
        for title, cases in stock.items():
            if train := self.games[title]["train"]:
                rounds = min(rounds, max(FEWEST_ROUNDS, cases["train"] // train - 1))
        return replace(self, rounds=rounds)

    def outgrows(self, earlier: "Size", stock: Stock) -> bool:
        """Whether it adds ID games for which a task has no new cases."""
        return any(
            self.games[title]["id"] > earlier.games[title]["id"]
            and self.games[title]["id"] * (self.rounds + 1) > cases["id"]
            for title, cases in stock.items()
        )

    def applied(self, manifest: Manifest) -> Manifest:
        """The same study at this size, with its ID games front-loaded."""
        specs = [
            task.model_copy(update={"games": Games.model_validate(self.games[task.title])})
            for task in manifest.study.tasks
        ]
        settings = {"rounds": self.rounds, "lineages": self.lineages, "schedule": "front-loaded"}
        study: Study = manifest.study.model_copy(update=settings | {"tasks": specs})
        tasks = {title: info.model_copy(deep=True) for title, info in manifest.tasks.items()}
        for title, info in tasks.items():
            info.limits.games = self.games[title]
        changes = {"study": study, "tasks": tasks, "scheduled_rounds": self.rounds}
        return manifest.model_copy(update=changes)


def _scale(count: int, factor: float) -> int:
    """In pairs, so that both colours are played equally."""
    if factor in (0, 1):
        return int(count * factor)
    return min(10_000, max(min(count, FEWEST_GAMES), 2 * round(count * factor / 2)))


def afford(
    manifest: Manifest, rates: list[Rates], budget_usd: float, more_id: float, stock: Stock
) -> Manifest:
    """The largest design that the budget is likely to cover, or else the smallest one.

    `more_id` is the most by which the ID games may be multiplied.
    """
    paid = [rate for rate in rates if not rate.nominal] or rates
    size = Size.of(manifest)
    if not billed(manifest, paid).typical:
        return size.applied(manifest)
    for candidate in _ladder(size, more_id):
        if candidate.outgrows(size, stock):
            continue
        sized = candidate.applied(manifest)
        if billed(sized, paid).typical <= HEADROOM * budget_usd:
            break
    return sized


def _ladder(full: Size, more_id: float) -> Iterator[Size]:
    """From the most wanted to the least.

    A lineage more is worth half the ID games, since training games count too and only lineages
    show how much runs differ. Rounds and training games are what is measured, and are cut last.
    """
    for lineages in range(max(MOST_LINEAGES, full.lineages), 0, -1):
        for quarters in range(round(4 * more_id), 1, -1):
            yield replace(full.scaled(1, quarters / 4, 1), lineages=lineages)
    yield replace(full.scaled(1, 0.5, 0), lineages=1)
    for percent in range(74, 0, -2):
        share = percent / 100
        rounds = max(min(full.rounds, FEWEST_ROUNDS), round(share**0.8 * full.rounds))
        yield replace(full.scaled(share, share, 0), rounds=rounds, lineages=1)
