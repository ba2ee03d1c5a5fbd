"""What a file has room for: every round, and games that are chosen blind to their results."""

import base64
import gzip
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial

from plasticity.report.page.catalog import LineageCatalog
from plasticity.store.records import Episode, Record

ROUND_BYTES = 3_000_000
GAME_BYTES = 4_500_000
LARGEST_GAME = 150_000
SHARES = 200
"""The most parts into which the room is cut. Past that, games are left out, not shortened."""
OPPONENTS = 2
ROOMS = (40_000, 8_000, 2_000, 600, 200, 60, 0)
"""Characters of any one text. A record takes the first with which it fits its share."""


@dataclass
class Selection:
    records: dict[str, str] = field(default_factory=dict)
    """By name, as gzipped JSON in base64. The page unpacks one only when it is shown."""
    games: int = 0


@dataclass(frozen=True)
class Pick:
    catalog: LineageCatalog
    checkpoint: int
    episode: Episode
    priority: tuple[int, ...]


def select(catalogs: list[LineageCatalog]) -> Selection:
    selection = Selection()
    rounds = [(catalog, t) for catalog in catalogs for t in range(len(catalog.checkpoints))]
    left, fitter = ROUND_BYTES, _Fitter()
    for done, (catalog, t) in enumerate(rounds):
        packed = fitter.fit(partial(catalog.round, t), left // (len(rounds) - done))
        selection.records[f"{catalog.number}/{t}/round"] = packed
        left -= len(packed)
    held = _add_games(selection, [pick for catalog in catalogs for pick in _picks(catalog)])
    for catalog in catalogs:
        games: list[list[Episode]] = [[] for _ in catalog.checkpoints]
        for pick in held:
            if pick.catalog is catalog:
                games[pick.checkpoint].append(pick.episode)
        selection.records[str(catalog.number)] = pack(catalog.contents(games))
    selection.games = len(held)
    return selection


def _add_games(selection: Selection, picks: list[Pick]) -> list[Pick]:
    """Half of the room is for the first and last checkpoints, which the page opens with."""
    held, left, fitter = [], GAME_BYTES, _Fitter()
    ends = sum(pick.priority[0] == 0 for pick in picks)
    for pick in sorted(picks, key=lambda pick: pick.priority):
        share = GAME_BYTES // 2 // (ends if pick.priority[0] == 0 else min(len(picks), SHARES))
        build = partial(pick.catalog.replay, pick.checkpoint, pick.episode)
        packed = fitter.fit(build, min(share, LARGEST_GAME))
        if (left := left - len(packed)) < 0:
            break
        selection.records[pick.catalog.name(pick.checkpoint, pick.episode)] = packed
        held.append(pick)
    return held


def _picks(catalog: LineageCatalog) -> Iterator[Pick]:
    """At each checkpoint, the first games against the opponents that both ends have met."""
    numbers = range(len(catalog.checkpoints))
    if (first := next((t for t in numbers if catalog.scored_games(t)), None)) is None:
        return
    last = next(t for t in reversed(numbers) if catalog.scored_games(t))
    late = {game.label for game in catalog.scored_games(last)}
    shared = list(dict.fromkeys(g.label for g in catalog.scored_games(first) if g.label in late))
    for t in numbers:
        games = catalog.scored_games(t)
        leading = {game.label: game for game in reversed(games)}
        wanted = [leading[label] for label in shared[:OPPONENTS] if label in leading]
        wanted += [game for game in games[:OPPONENTS] if game not in wanted]
        for rank, game in enumerate(wanted[:OPPONENTS]):
            # Checkpoints 8 and 16 come before 4 and 12, so that a part still spans the run.
            priority = (0 if t in (first, last) and not rank else 1 + rank, -(t & -t))
            yield Pick(catalog, t, game, priority)


class _Fitter:
    """Finds the most room with which a record fits, starting from what suited the last one."""

    def __init__(self) -> None:
        self.at = 0

    def fit(self, build: Callable[[int], Record], share: int) -> str:
        packed = cache(lambda n: pack(build(ROOMS[n])))
        while self.at and len(packed(self.at - 1)) <= share:
            self.at -= 1
        while self.at + 1 < len(ROOMS) and len(packed(self.at)) > share:
            self.at += 1
        return packed(self.at)


def pack(record: Record) -> str:
    return base64.b64encode(gzip.compress(record.model_dump_json().encode(), 6, mtime=0)).decode()
