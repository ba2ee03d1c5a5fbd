"""Which records go in a report file: every round and list, and as many whole games as fit."""

import base64
import gzip
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import groupby

from plasticity.report.page.catalog import LineageCatalog, clipped
from plasticity.report.page.inventory_files import inventory_files
from plasticity.store.records import Episode, Record

ROUND_BYTES = 2_500_000
FILE_BYTES = 2_500_000
LIST_BYTES = 2_000_000
GAME_BYTES = 4_500_000
LARGEST_GAME = 150_000
MOST_GAMES = 1_500
"""Without this, packing small games until `GAME_BYTES` is full would be slow."""
SHARES = 200
"""The bytes are divided among at most this many games. Further ones are left out, not cut more."""
OPPONENTS = 2
"""How many opponents or cases are followed through every checkpoint."""
TEXT_LIMITS = (40_000, 8_000, 2_000, 600, 200, 60, 0)
"""Limits on the characters of any one text. A record gets the highest that fits its share."""
LINKED, ENDS, SAMPLE, REST = range(4)
"""Games are added in this order: those that a link names, the first and last checkpoints', a few
of each checkpoint and split, and all others."""
TIER_SHARES = {LINKED: 0.25, ENDS: 0.6, SAMPLE: 1.0, REST: 1.0}
"""The fraction of the remaining bytes that each tier divides among its games."""


@dataclass(frozen=True)
class RankedGame:
    catalog: LineageCatalog
    checkpoint: int
    episode: Episode
    priority: tuple[int, ...]


@dataclass
class Selection:
    hide_paths: Callable[[str], str]
    records: dict[str, str] = field(default_factory=dict)
    """By name, as gzipped JSON in base64. The page unpacks one only when it is shown."""
    games: int = 0
    all_games: int = 0

    def pack(self, record: Record) -> str:
        text = self.hide_paths(record.model_dump_json())
        return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def select(
    catalogs: list[LineageCatalog],
    linked: set[tuple[int, int, int]],
    hide_paths: Callable[[str], str],
) -> Selection:
    """`linked` holds the lineage, checkpoint and index of scored games that links lead to."""
    selection = Selection(hide_paths)
    places = [(catalog, t) for catalog in catalogs for t in range(len(catalog.checkpoints))]
    builders: dict[str, Callable[[LineageCatalog, int], Callable[[int], Record]]] = {
        "round": lambda catalog, t: partial(catalog.round, t),
        "games": lambda catalog, t: partial(clipped, catalog.games(t)),
    }
    for (part, builder), left in zip(builders.items(), (ROUND_BYTES, LIST_BYTES), strict=True):
        fitter = _Fitter(selection.pack)
        for done, (catalog, t) in enumerate(places):
            packed = fitter.fit(builder(catalog, t), left // (len(places) - done))
            selection.records[f"{catalog.id}/{t}/{part}"] = packed
            left -= len(packed)
    _add_files(selection, catalogs)
    games = [
        game
        for n, catalog in enumerate(catalogs)
        for game in _ranked_games(catalog, {(t, index) for k, t, index in linked if k == n})
    ]
    selection.all_games = len(games)
    _add_games(selection, sorted(games, key=lambda game: game.priority)[:MOST_GAMES])
    return selection


def _add_files(selection: Selection, catalogs: list[LineageCatalog]) -> None:
    """The smallest lineages first, so that larger ones get the bytes that those do not need."""
    whole = [(selection.pack(inventory_files(c.checkpoints, math.inf)), c) for c in catalogs]
    left = FILE_BYTES
    for done, (packed, catalog) in enumerate(sorted(whole, key=lambda pair: len(pair[0]))):
        share = left // (len(catalogs) - done)
        for max_bytes in (3 * share, 2 * share, share, share // 2):  # text packs to about a third
            if len(packed) > share:
                packed = selection.pack(inventory_files(catalog.checkpoints, max_bytes))
        selection.records[f"{catalog.id}/files"] = packed
        left -= len(packed)


def _add_games(selection: Selection, games: list[RankedGame]) -> None:
    left, fitter = GAME_BYTES, _Fitter(selection.pack)
    for tier, group in groupby(games, key=lambda game: game.priority[0]):
        own = list(group)
        parts = len(own) if tier <= ENDS else min(len(own), SHARES)
        share = max(
            int(left * TIER_SHARES[tier] / parts), GAME_BYTES // 2 // SHARES * (tier > ENDS)
        )
        for game in own:
            build = partial(game.catalog.replay, game.checkpoint, game.episode)
            packed = fitter.fit(build, min(share, LARGEST_GAME))
            if (left := left - len(packed)) < 0:
                return
            selection.records[game.catalog.name(game.checkpoint, game.episode)] = packed
            selection.games += 1


def _ranked_games(catalog: LineageCatalog, linked: set[tuple[int, int]]) -> Iterator[RankedGame]:
    """Each game with its priority, which depends on its result only if a link leads to it."""
    played = [t for t in range(len(catalog.checkpoints)) if catalog.episodes(t)]
    if not played:
        return
    ends = played[0], played[-1]
    early, late = ([game.label for game in catalog.scored_games(t)] for t in ends)
    shared = list(dict.fromkeys(filter(set(late).__contains__, early)))[:OPPONENTS]
    for t in played:
        scored = catalog.scored_games(t)
        leading = {game.label: game for game in reversed(scored)}
        wanted = [leading[label] for label in shared if label in leading] + scored[:OPPONENTS]
        wanted += {game.split: game for game in reversed(catalog.episodes(t))}.values()
        order = dict.fromkeys((game.split, game.index) for game in wanted)
        ranks = {place: rank for rank, place in enumerate(order)}
        spread = -(t & -t)  # 8 and 16 come before 4 and 12, so that a part still spans the run
        for game in catalog.episodes(t):
            rank = ranks.get((game.split, game.index))
            if game.split == catalog.info.scored_split and (t, game.index) in linked:
                priority: tuple[int, ...] = (LINKED,)
            elif rank is None:
                priority = (REST, t not in ends, game.index, spread)
            else:
                priority = (ENDS,) if t in ends and not rank else (SAMPLE, rank, spread)
            yield RankedGame(catalog, t, game, priority)


class _Fitter:
    """Finds the highest text limit at which a record fits. It tries the last one's limit first."""

    def __init__(self, pack: Callable[[Record], str]) -> None:
        self.pack, self.at = pack, 0

    def fit(self, build: Callable[[int], Record], share: int) -> str:
        packed = cache(lambda n: self.pack(build(TEXT_LIMITS[n])))
        while self.at and len(packed(self.at - 1)) <= share:
            self.at -= 1
        while self.at + 1 < len(TEXT_LIMITS) and len(packed(self.at)) > share:
            self.at += 1
        return packed(self.at)
