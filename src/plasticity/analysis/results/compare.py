"""Is one agent more plastic than another, and does it end higher?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations
from typing import Literal

import numpy as np

from plasticity import metrics
from plasticity.analysis.history import LineageHistory, read_histories
from plasticity.analysis.pricing import By, check_by
from plasticity.analysis.results.fits import STILL_RISING
from plasticity.analysis.results.series import Series, as_games, by_agent, series_of
from plasticity.analysis.sources import Runs, keep_apart, open_sources
from plasticity.errors import InputError
from plasticity.metrics.gains import LAST, difference
from plasticity.store.records import Record
from plasticity.study import nearest


class Difference(Record):
    """A less B."""

    value: float | None = None
    """None where there are too few games."""
    interval: metrics.Interval | None = None
    verdict: Literal["a", "b", "cannot_tell"] = "cannot_tell"
    """Which is the higher."""


class Pair(Record):
    a: str
    b: str
    task: str | None
    """None for all their shared tasks, combined."""
    p_sat: Difference = Difference()
    p_greater: float | None = None
    """The probability that A's P_sat is the greater."""
    end: Difference = Difference()
    """In the score of each one's last five checkpoints."""
    shared_games: int = 0
    """The held-out openings that both played."""
    notes: list[str] = []


class Comparisons(Record):
    by: By
    pairs: list[Pair]


def compare(runs: Runs, agents: Sequence[str] = (), *, by: By = "list") -> Comparisons:
    """Compare each two of the named agents, or of all, on the tasks that they share."""
    check_by(by)
    sources = open_sources(runs)
    if len(sources) > 1 and len({name for s in sources for name in s.names.values()}) == 1:
        sources = keep_apart(sources)
    tasks = by_agent(read_histories(sources))
    for name in agents:
        if name not in tasks:
            raise InputError(f"agent: there is no {name!r} in these runs; {nearest(name, tasks)}")
    chosen = list(dict.fromkeys(agents or tasks))
    if len(chosen) < 2:
        raise InputError(f"a comparison needs two agents, and there is only {chosen[0]!r}")

    @cache
    def sides(agent: str, *titles: str) -> list[_Side]:
        shared = {title: tasks[agent][title] for title in titles}
        return [_Side(series, by) for series in series_of(agent, shared)]

    pairs: list[Pair] = []
    for a, b in combinations(chosen, 2):
        titles = [title for title in tasks[a] if title in tasks[b]]
        pairs += map(_pair, sides(a, *titles), sides(b, *titles))
    if not pairs:
        raise InputError("these agents share no task, so their scores cannot be compared")
    return Comparisons(by=by, pairs=pairs)


@dataclass(frozen=True)
class _Side:
    """One agent's curve, which is fitted once however many pairs it is in."""

    series: Series
    by: By

    @cached_property
    def fit(self) -> metrics.Fit:
        return metrics.fit(self.series.curve(self.by, training=True), draws=0)


def _pair(first: _Side, second: _Side) -> Pair:
    a, b = first.series, second.series
    task, *others = a.by_task
    pair = Pair(a=a.agent, b=b.agent, task=None if others else task)
    if a.nominal or b.nominal:
        pair.notes.append("a reference agent's dollars are nominal, and so is its P_sat")
    if not (_last_checkpoints(a) and _last_checkpoints(b)):
        pair.notes.append("one of them has no checkpoint with all its games")
        return pair
    pair.shared_games = len(a.openings & b.openings)
    pair.end = _difference(_end_difference(a, b))
    if a.length != b.length:
        pair.notes.append(f"they end at different checkpoints: {a.length - 1} and {b.length - 1}")
    if any(len(part) == 1 for part in a.begun + b.begun):
        pair.notes.append("with one lineage, this compares these runs; a repeat may differ")
    try:
        found = metrics.compare(first.fit, second.fit)
    except ValueError as error:
        pair.notes.append(str(error))
        return pair
    pair.p_sat, pair.p_greater = _difference(found.difference), found.p_greater
    for side in (first, second):
        if side.fit.best.status == "still_rising":
            pair.notes.append(f"for {side.series.agent}, {STILL_RISING}")
    return pair


def _difference(estimate: metrics.Estimate) -> Difference:
    verdict: Literal["a", "b"] = "a" if estimate.sign > 0 else "b"
    return Difference(
        value=estimate.value,
        interval=estimate.interval,
        verdict=verdict if estimate.sign else "cannot_tell",
    )


def _end_difference(a: Series, b: Series) -> metrics.Estimate:
    """Measured along a curve whose checkpoints are A's last five and then B's.

    That pairs the openings that they share, and allows for replays and the spread of lineages.
    """
    ends = [_last_checkpoints(side) for side in (a, b)]
    costs = np.arange(len(ends[0]) + len(ends[1]))
    tasks = []
    for ours, theirs in zip(a.begun, b.begun, strict=True):
        curves = []
        for n in range(max(len(ours), len(theirs))):
            games = _games(ours[n % len(ours)], ends[0], 0)
            games += _games(theirs[n % len(theirs)], ends[1], len(ends[0]))
            curves.append(metrics.from_games(games, {0: costs}, bounded=a.bounded))
        tasks.append(metrics.pool(curves))
    contrast = np.array(
        [sign / len(end) for sign, end in zip((1, -1), ends, strict=True) for _ in end]
    )
    found = difference(metrics.combine(tasks, a.weights), contrast)
    # The side with fewer lineages lent some twice, which must not move the estimate.
    value = float(a.held_out.score[ends[0]].mean() - b.held_out.score[ends[1]].mean())
    low, high = (bound + value - found.value for bound in found.interval)
    return metrics.Estimate(value, metrics.Interval(low, high))


def _games(history: LineageHistory, checkpoints: list[int], first: int) -> list[metrics.ScoredGame]:
    split = history.info.scored_split
    return [
        game
        for place, t in enumerate(checkpoints, first)
        for game in as_games(history, history.summaries[t].played[split], place)
    ]


def _last_checkpoints(series: Series) -> list[int]:
    """The last five that have a score. Checkpoint 0 is among them only if it is alone."""
    scored = np.flatnonzero(series.held_out.games).tolist() if series.length else []
    return [t for t in scored if t][-LAST:] or scored
