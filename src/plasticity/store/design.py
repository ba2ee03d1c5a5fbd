"""How many games a run holds, and where: what its study settles, and what was decided since."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import Literal

from pydantic import RootModel

from plasticity.errors import InputError
from plasticity.metrics.schedule import id_games
from plasticity.store import files
from plasticity.store.records import Episode, Manifest, Record
from plasticity.study import SPLITS, Split, Study

Counts = dict[Split, list[int]]
"""The games of one lineage, by split and then by checkpoint."""
Stop = Literal[
    "precise",
    "levelled",
    "no_rise",
    "no_room",
    "decided",
    "budget",
    "cases",
    "rounds",
    "unaffordable",
]


class Decision(Record):
    """All that one agent is to have played on one task, from here on."""

    agent: str
    task: str
    lineages: int
    games: Counts
    """Every split lists the same checkpoints."""
    reason: str
    stop: Stop | None = None
    """Set where nothing more is to be played."""
    forecast: str = ""
    share_of_cap: float | None = None
    """Set where the agent's spend, by the end of this step, may reach only so much of its cap."""
    cut_at_usd: float | None = None
    """Set where this takes back a step that ran out of money: the agent's share at the time."""
    enough_usd: float | None = None
    """Set with the stop `unaffordable`: the agent's part of a budget that would do."""


class _Line(RootModel[list[Decision]]):
    model_config = Record.model_config


class Design:
    """The decisions of a run. A fixed schedule makes all of its own from the study alone."""

    def __init__(self, manifest: Manifest, journal: Path | None = None) -> None:
        self.manifest, self._journal = manifest, journal
        self.decisions: dict[tuple[str, str], list[Decision]] = defaultdict(list)
        """By agent and task, in order."""
        self._serials: dict[tuple[str, Split], list[list[int]]] = defaultdict(list)
        self._unsaved: list[Decision] = []
        for number, line in enumerate(files.read_lines(journal) if journal else (), 1):
            try:
                self._add(_Line.model_validate_json(line).root)
            except ValueError:
                raise InputError(f"{journal}: line {number} is damaged") from None
        if not self.adaptive:
            self._unsaved = list(self._from_study())
            self._add(self._unsaved)

    @property
    def adaptive(self) -> bool:
        return self.manifest.study.schedule == "adaptive"

    def record(self, decisions: Sequence[Decision] = ()) -> None:
        """Store these, after those that the study made. A kill leaves all of them or none."""
        if self._journal and (unsaved := [*self._unsaved, *decisions]):
            line = _Line(unsaved).model_dump_json(exclude_none=True)
            files.append_line(self._journal, line.encode() + b"\n")
        self._unsaved = []
        self._add(decisions)

    def latest(self, agent: str, task: str) -> Decision | None:
        made = self.decisions.get((agent, task))
        return made[-1] if made else None

    def lineages(self, agent: str, task: str) -> int:
        latest = self.latest(agent, task)
        return latest.lineages if latest else self.manifest.study.lineages

    def most_rounds(self, agent: str) -> int:
        """The number of the last checkpoint that the study allows."""
        study = self.manifest.study
        own = next(study.rounds_of(spec) for spec in study.agents if spec.name == agent)
        return self.first_own(agent) + own

    def inherited(self, agent: str) -> Counts:
        """The games of the checkpoints that it took over from a parent."""
        return self.manifest.inherited.get(agent) or {split: [] for split in SPLITS}

    def first_own(self, agent: str) -> int:
        """The first checkpoint that it plays itself."""
        return len(self.inherited(agent)["id"])

    def rounds(self, agent: str, task: str) -> int:
        """The number of the last checkpoint, as far as it is decided."""
        latest = self.latest(agent, task)
        return len(latest.games["id"]) - 1 if latest else 0

    def games(self, agent: str, task: str, checkpoint: int) -> dict[Split, int]:
        """The games that each lineage plays at a checkpoint."""
        return {split: _at(self.latest(agent, task), split, checkpoint) for split in SPLITS}

    def finished(self, agent: str, task: str) -> bool:
        """Whether nothing more will be decided. The games may still have to be played."""
        latest = self.latest(agent, task)
        return not self.adaptive or bool(latest and latest.stop not in (None, "unaffordable"))

    def revisited(self, agent: str, task: str, checkpoint: int) -> bool:
        """Whether its games were decided on more than one occasion."""
        made = self.decisions.get((agent, task), [])
        sizes = {sum(_at(one, split, checkpoint) for split in SPLITS) for one in made}
        return len(sizes - {0}) > 1

    def fair_sample(
        self, agent: str, task: str, checkpoint: int, split: Split, played: list[Episode]
    ) -> tuple[int, list[Episode]]:
        """How many games make up a split's score, and those of them that are played.

        Short games end first, so games that were added count only once they are all in. Until
        then, the score is that of the games before them. `played` is in order of index.
        """
        wanted = self.games(agent, task, checkpoint)[split]
        whole = next((n for n, episode in enumerate(played) if episode.index != n), len(played))
        if whole < wanted:
            earlier = (_at(one, split, checkpoint) for one in self.decisions[agent, task])
            wanted = max(count for count in (0, *earlier) if count <= whole) or wanted
        return wanted, [episode for episode in played if episode.index < wanted]

    def serials(self, task: str, checkpoint: int, split: Split) -> list[int]:
        """The places of a checkpoint's games among all the games of their split.

        Places are given out in the order in which games were first wanted, by whichever agent.
        So all agents meet the same games, and a finite pool is walked with no gap or repeat.
        """
        given = self._serials[task, split]
        checkpoint = 0 if self.repeats(split) else checkpoint
        return given[checkpoint] if checkpoint < len(given) else []

    def dealt(self, task: str, split: Split) -> int:
        """How many places have been given out."""
        return sum(map(len, self._serials[task, split]))

    def repeats(self, split: Split) -> bool:
        """Whether every checkpoint plays the games of checkpoint 0."""
        return split != "train" and self.manifest.study.held_out == "fixed"

    def _from_study(self) -> Iterator[Decision]:
        """What the study asks for beyond the stored decisions. It takes no game away."""
        study = self.manifest.study
        for agent, task in product([agent.name for agent in study.agents], self.manifest.tasks):
            latest = self.latest(agent, task)
            games = {split: list(counts) for split, counts in self.inherited(agent).items()}
            for t in range(self.first_own(agent), self.most_rounds(agent) + 1):
                for split, count in planned_games(self.manifest, task, t).items():
                    games[split].append(max(_at(latest, split, t), count))
            if not latest or (latest.games, latest.lineages) != (games, study.lineages):
                reason = f'schedule = "{study.schedule}"'
                yield Decision(
                    agent=agent, task=task, lineages=study.lineages, games=games, reason=reason
                )

    def _add(self, decisions: Sequence[Decision]) -> None:
        for one in decisions:
            self.decisions[one.agent, one.task].append(one)
            for split, counts in one.games.items():
                wanted = [max(counts)] if self.repeats(split) else counts
                given, dealt = self._serials[one.task, split], self.dealt(one.task, split)
                given += ([] for _ in range(len(given), len(wanted)))
                for places, count in zip(given, wanted, strict=False):
                    more = max(0, count - len(places))
                    places += range(dealt, dealt + more)
                    dealt += more


def _at(decision: Decision | None, split: Split, checkpoint: int) -> int:
    counts = decision.games[split] if decision else []
    return counts[checkpoint] if checkpoint < len(counts) else 0


def trains(study: Study, task: str, checkpoint: int) -> bool:
    """Whether this task's training games feed the reflection that follows this checkpoint."""
    if study.carry_rounds is None:
        return True
    return study.tasks[checkpoint // study.carry_rounds % len(study.tasks)].title == task


def planned_games(manifest: Manifest, task: str, checkpoint: int) -> dict[Split, int]:
    """What a fixed schedule gives a checkpoint. For the games that a run holds, ask `Design`."""
    info = manifest.tasks[task]
    counts = {split: info.limits.games.get(split, 0) for split in SPLITS}
    if manifest.study.schedule == "front-loaded" and checkpoint <= manifest.scheduled_rounds:
        counts["id"] = _front_loaded(counts["id"], manifest.scheduled_rounds)[checkpoint]
    if info.scored_split != "train" and not trains(manifest.study, task, checkpoint):
        counts["train"] = 0
    return counts


@cache
def _front_loaded(per_checkpoint: int, rounds: int) -> list[int]:
    return id_games(per_checkpoint, rounds, True)


def game_id(checkpoint: int, index: int) -> str:
    """What feedback and the tracking indexes call a training game."""
    return f"r{checkpoint:02}-g{index:03}"
