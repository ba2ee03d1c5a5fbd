"""The records that the page asks for by name: lineages, rounds and games."""

import re
from dataclasses import dataclass
from functools import cached_property

from plasticity.report.page.replays import Replay, every_key, replay
from plasticity.report.page.rounds import Round, round_before
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.records import Episode, Record, TaskInfo
from plasticity.store.run import Lineage, Run

ROOMY = 100_000
"""Characters of any one text, where space is no concern."""
NAME = re.compile(
    r"(\d{1,6})(?:/(\d{1,4})(?:/(?:(train|id|ood)/(\d{1,6})(?:/keys/(\d{1,9}))?|(round)))?)?",
    re.ASCII,
)


class Listed(Record):
    name: str
    split: str
    index: int
    label: str
    summary: str
    score: float
    forfeit: str | None


class Contents(Record):
    """The games of a lineage that can be replayed, by checkpoint."""

    games: list[list[Listed]]


@dataclass(frozen=True)
class LineageCatalog:
    """One lineage. Its number is its place in `Results.lineages`."""

    number: int
    lineage: Lineage
    info: TaskInfo

    @cached_property
    def checkpoints(self) -> list[Checkpoint]:
        return self.lineage.checkpoints()

    def name(self, t: int, episode: Episode) -> str:
        return f"{self.number}/{t}/{episode.split}/{episode.index}"

    def scored_games(self, t: int) -> list[Episode]:
        """Until a checkpoint has one, its other games stand in."""
        checkpoint = self.checkpoints[t]
        return checkpoint.episodes(self.info.scored_split) or checkpoint.episodes()

    def contents(self, games: list[list[Episode]]) -> Contents:
        fields = set(Listed.model_fields)
        return Contents(
            games=[
                [Listed(name=self.name(t, e), **e.model_dump(include=fields)) for e in episodes]
                for t, episodes in enumerate(games)
            ]
        )

    def round(self, t: int, room: int) -> Round:
        return round_before(self.checkpoints[t], self.checkpoints[t - 1] if t else None, room)

    def replay(self, t: int, episode: Episode, room: int) -> Replay:
        return replay(self.checkpoints[t], episode, self.info, room)


def lineage_catalogs(runs: list[Run]) -> list[LineageCatalog]:
    lineages = [(each, run.manifest.tasks[each.task]) for run in runs for each in run.lineages()]
    return [LineageCatalog(n, lineage, info) for n, (lineage, info) in enumerate(lineages)]


def look_up(catalogs: list[LineageCatalog], name: str) -> Record | None:
    """A name holds only numbers and fixed words, so it cannot lead to any other file."""
    if not (match := NAME.fullmatch(name)) or int(match[1]) >= len(catalogs):
        return None
    catalog = catalogs[int(match[1])]
    if match[2] is None:
        return catalog.contents([checkpoint.episodes() for checkpoint in catalog.checkpoints])
    if (t := int(match[2])) >= len(catalog.checkpoints):
        return None
    if match[6]:
        return catalog.round(t, ROOMY)
    for episode in catalog.checkpoints[t].episodes():
        if (episode.split, str(episode.index)) == (match[3], match[4]):
            if match[5]:
                return every_key(
                    catalog.checkpoints[t], episode, catalog.info, int(match[5]), ROOMY
                )
            return catalog.replay(t, episode, ROOMY)
    return None
