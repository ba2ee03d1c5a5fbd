"""The records that the page asks for by name: rounds, files, lists of games, and games."""

import math
import re
from dataclasses import dataclass, field
from functools import cached_property

from plasticity.improving.records import FinalTest, folder_of, latest, read
from plasticity.report.page.inventory_files import inventory_files
from plasticity.report.page.marking import Marking, marking
from plasticity.report.page.replays import Replay, every_key, replay
from plasticity.report.page.rounds import Round, round_before
from plasticity.store import files, tracking
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.records import Episode, Record, TaskInfo
from plasticity.store.run import Run
from plasticity.study import Split

LONGEST_TEXT = 100_000
"""Characters of any one text that `plasticity view` serves."""
LONGEST_CELL = 4_000
"""The same, in a list of games."""
NAME = re.compile(
    r"(?P<lineage>\w+)/(?:files|(?P<t>\d{1,4})/(?:(?P<part>round|games)"
    r"|(?P<split>train|id|ood)/(?P<index>\d{1,6})(?:/keys/(?P<move>\d{1,9}))?))",
    re.ASCII,
)


class EarlierGame(Record):
    """The last time that a lineage played the same case."""

    checkpoint: int
    split: Split
    index: int
    score: float


class GameRow(Record):
    split: Split
    index: int
    label: str
    summary: str
    score: float
    forfeit: str | None
    earlier: EarlierGame | None
    marking: Marking | None


class GameList(Record):
    games: list[GameRow]


@dataclass(frozen=True)
class LineageCatalog:
    id: str
    """It stays the same as runs grow, and as they are moved."""
    checkpoints: list[Checkpoint]
    info: TaskInfo
    _episodes: dict[int, list[Episode]] = field(default_factory=dict)
    _owners: dict[int, dict[str, str]] = field(default_factory=dict)

    def name(self, t: int, episode: Episode) -> str:
        return f"{self.id}/{t}/{episode.split}/{episode.index}"

    def episodes(self, t: int) -> list[Episode]:
        if t not in self._episodes:
            self._episodes[t] = self.checkpoints[t].episodes()
        return self._episodes[t]

    def scored_games(self, t: int) -> list[Episode]:
        """The games that the curve is scored on, or all games while there are none of those."""
        games = self.episodes(t)
        return [game for game in games if game.split == self.info.scored_split] or games

    @cached_property
    def _plays(self) -> dict[str, list[tuple[int, Episode]]]:
        """Each case's games with their checkpoints, by the case's key."""
        found: dict[str, list[tuple[int, Episode]]] = {}
        for t in range(len(self.checkpoints)):
            for episode in self.episodes(t):
                found.setdefault(episode.key, []).append((t, episode))
        return found

    def games(self, t: int) -> GameList:
        return GameList(games=[self._row(t, episode) for episode in self.episodes(t)])

    def _row(self, t: int, episode: Episode) -> GameRow:
        checkpoint, marked, earlier = self.checkpoints[t], None, None
        if not self.info.picture:
            marked = marking(checkpoint.play(episode), checkpoint.review(episode), self.info)
        for then, game in reversed(self._plays[episode.key]):
            if then < t:
                earlier = EarlierGame(
                    checkpoint=then, split=game.split, index=game.index, score=game.score
                )
                break
        return GameRow(
            split=episode.split,
            index=episode.index,
            label=episode.label,
            summary="" if marked else episode.summary,
            score=episode.score,
            forfeit=episode.forfeit,
            earlier=earlier,
            marking=marked,
        )

    def round(self, t: int, max_chars: int) -> Round:
        return round_before(self.checkpoints[t], self.checkpoints[t - 1] if t else None, max_chars)

    def replay(self, t: int, episode: Episode, max_chars: int) -> Replay:
        if t not in self._owners:
            artifacts = tracking.artifacts(self.checkpoints[t].inventory())
            self._owners[t] = {path: each.id for each in artifacts for path in each.paths}
        return replay(self.checkpoints[t], episode, self.info, self._owners[t], max_chars)


def clipped(listing: GameList, max_chars: int) -> GameList:
    max_chars = min(max_chars, LONGEST_CELL)
    return GameList(
        games=[
            game.model_copy(update={"marking": game.marking.clipped(max_chars)})
            if game.marking
            else game
            for game in listing.games
        ]
    )


def lineage_id(run: Run, *names: object) -> str:
    return files.digest({"": repr((run.manifest.created, *names)).encode()})[:10]


def lineage_catalogs(runs: list[Run]) -> list[LineageCatalog]:
    """In the order of `Results.lineages`, and then the final test of each run of `improve`."""
    catalogs = [
        LineageCatalog(
            lineage_id(run, each.agent, each.task, each.number),
            each.checkpoints(),
            run.manifest.tasks[each.task],
        )
        for run in runs
        for each in run.lineages()
    ]
    return catalogs + list(filter(None, map(final_test, runs)))


def final_test(run: Run) -> LineageCatalog | None:
    """The games of a verdict, as a lineage of two checkpoints: the baseline and the candidate."""
    if not (found := latest(run)) or not found.games:
        return None
    arms = [Checkpoint(folder_of(run, found.number) / arm) for arm in ("baseline", "candidate")]
    test = read(FinalTest, folder_of(run, found.number) / "test.json")
    counted = set(test.serials[: found.games] if test else ())  # a cap may have cut the last ones
    games = {t: [e for e in arm.episodes() if e.index in counted] for t, arm in enumerate(arms)}
    return LineageCatalog(
        lineage_id(run, found.number), arms, run.manifest.tasks[found.task], games
    )


def look_up(catalogs: list[LineageCatalog], name: str) -> Record | None:
    """A name only chooses among what the catalogs hold, so it cannot lead to any other file."""
    match = NAME.fullmatch(name)
    catalog = match and next((each for each in catalogs if each.id == match["lineage"]), None)
    if not match or not catalog:
        return None
    if match["t"] is None:
        return inventory_files(catalog.checkpoints, math.inf)
    if (t := int(match["t"])) >= len(catalog.checkpoints):
        return None
    if match["part"] == "round":
        return catalog.round(t, LONGEST_TEXT)
    if match["part"] == "games":
        return clipped(catalog.games(t), LONGEST_TEXT)
    for episode in catalog.episodes(t):
        if (episode.split, str(episode.index)) == (match["split"], match["index"]):
            found = catalog.replay(t, episode, LONGEST_TEXT)
            if match["move"]:
                found.steps = every_key(catalog.checkpoints[t], episode, int(match["move"]))
            return found
    return None
