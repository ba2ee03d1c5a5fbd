"""Is one agent more plastic than another, and does it end higher?"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations
from typing import Literal

from plasticity import metrics
from plasticity.analysis.history import read_histories
from plasticity.analysis.pricing import check_by
from plasticity.analysis.published import UNKNOWN_SETUP, open_given
from plasticity.analysis.results.curves import caveats
from plasticity.analysis.results.flags import Flag, room_flags
from plasticity.analysis.results.series import Series, by_agent, series_of
from plasticity.analysis.sources import Runs, keep_apart
from plasticity.errors import InputError
from plasticity.models.spend import By
from plasticity.store.records import Record
from plasticity.study import nearest


class Difference(Record):
    """A less B."""

    value: float | None = None
    """None where there are too few games, or the two cannot be compared."""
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
    """In the end that `results` gives each, or else in their scores at `spend`."""
    spend: float | None = None
    """Where one was cut short: the most learning cost that both reached."""
    shared_games: int = 0
    """The held-out cases that both played."""
    notes: list[str] = []


class Comparisons(Record):
    by: By
    pairs: list[Pair]


def compare(runs: Runs, agents: Sequence[str] = (), *, by: By = "list") -> Comparisons:
    """Compare each two of the named agents, or of all, on the tasks that they share.

    A curve from a CSV file is set against an agent's combined curve, or else its first.
    """
    check_by(by)
    given = open_given(runs)
    sources = given.sources
    if (
        len(sources) > 1
        and not given.files
        and len({name for s in sources for name in s.names.values()}) == 1
    ):
        sources = keep_apart(sources, given.bundled)
    tasks = by_agent(read_histories(sources))
    from_files = {each.name: each.curve for each in given.curves(by, tasks)}
    names = [*tasks, *from_files]
    for name in agents:
        if name not in names:
            raise InputError(f"agent: there is no {name!r} in these runs; {nearest(name, names)}")
    chosen = list(dict.fromkeys(agents or names))
    if len(chosen) < 2:
        raise InputError(f"a comparison needs two agents, and there is only {chosen[0]!r}")

    @cache
    def sides(agent: str, *titles: str) -> list[_Side]:
        shared = {title: tasks[agent][title] for title in titles}
        return [_Side(series, by) for series in series_of(agent, shared)]

    @cache
    def alone(name: str) -> _Alone:
        if name in from_files:
            return _Alone(name, metrics.fit(from_files[name], draws=0))
        side = sides(name, *tasks[name])[0]
        comparable = side.series.bounded and side.series.length and side.best
        return _Alone(name, side.fit if comparable else None, side.series.nominal)

    pairs: list[Pair] = []
    for a, b in combinations(chosen, 2):
        if a in from_files or b in from_files:
            pairs.append(_pair_with_file(alone(a), alone(b)))
            continue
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
    def curve(self) -> metrics.Curve:
        return self.series.curve(self.by)

    @cached_property
    def fit(self) -> metrics.Fit:
        return metrics.fit(self.curve, draws=0)

    @cached_property
    def best(self) -> metrics.Best | None:
        """None where there is too little to fit."""
        try:
            return self.fit.best
        except ValueError:
            return None

    @cached_property
    def flags(self) -> list[Flag]:
        return caveats(self.series, self.curve, self.fit if self.best else None)

    @cached_property
    def notes(self) -> list[str]:
        """All that `results` says beside its numbers."""
        name, series = self.series.agent, self.series
        notes = [f"for {name}, {flag.message}" for flag in self.flags]
        if self.best and self.best.lower_bound:
            notes.append(f"{name} rose wholly in round 1, so its P_sat is a lower bound")
        for history in series.histories:
            notes += [f"{history.title}: {s.rstrip('.')}" for s in history.troubles.sentences()]
        for task, info in zip(series.by_task, series.infos, strict=True):
            if info.graded_by:
                notes.append(f"scores on {task} are model-graded, by {info.graded_by}")
        return notes

    @property
    def spent(self) -> float:
        return float(self.curve.cost[-1])

    @property
    def levelled_off(self) -> bool:
        return bool(self.best and self.best.status == "saturated")

    def cut_short(self, other: "_Side") -> bool:
        """Whether it has had fewer rounds than the other, and might have gained from more."""
        lengths = zip(self.series.lengths, other.series.lengths, strict=True)
        if not any(ours < theirs for ours, theirs in lengths):
            return False
        return not self.series.finished or (self.spent < other.spent and not self.levelled_off)


@dataclass(frozen=True)
class _Alone:
    """A curve, with nothing known of its games."""

    name: str
    fit: metrics.Fit | None
    nominal: bool = False


def _pair_with_file(a: _Alone, b: _Alone) -> Pair:
    pair = Pair(a=a.name, b=b.name, task=None)
    if not (a.fit and b.fit):
        pair.notes.append("one of them has no fitted curve of scores from 0 to 100")
        return pair
    pair.notes.append(f"{UNKNOWN_SETUP}; this holds only if both were the same")
    pair.end = _difference(metrics.end_difference(a.fit.curve, b.fit.curve))
    if a.nominal or b.nominal:
        pair.notes.append("a reference agent's dollars are nominal, so P_sat is not compared")
    else:
        with _noting_why_not(pair):
            _set_p_sat(pair, a.fit, b.fit)
    return pair


def _pair(first: _Side, second: _Side) -> Pair:
    a, b = first.series, second.series
    task, *others = a.by_task
    pair = Pair(a=a.agent, b=b.agent, task=None if others else task)
    if a.nominal or b.nominal:
        pair.notes.append("a reference agent's dollars are nominal, and so is its P_sat")
    if not (a.length and b.length):
        pair.notes.append("one of them has no checkpoint with all its games")
        return pair
    pair.shared_games = len(a.openings & b.openings)
    if a.length != b.length:
        pair.notes.append(f"they end at different checkpoints: {a.length - 1} and {b.length - 1}")
    if any(len(part) == 1 for part in a.begun + b.begun):
        pair.notes.append("with one lineage, this compares these runs; a repeat may differ")
    for add in _add_end, _add_p_sat:
        with _noting_why_not(pair):
            add(pair, first, second)
    pair.notes += dict.fromkeys(first.notes + second.notes)
    return pair


@contextmanager
def _noting_why_not(pair: Pair) -> Iterator[None]:
    try:
        yield
    except ValueError as why_not:
        pair.notes.append(str(why_not))


def _add_end(pair: Pair, a: _Side, b: _Side) -> None:
    if a.series.length == b.series.length == 1:
        pair.end = _difference(metrics.difference_at(a.curve, b.curve, 0))
    elif a.cut_short(b) or b.cut_short(a):
        spend = min(a.spent, b.spent)
        if not all(((side.curve.cost > 0) & (side.curve.cost <= spend)).any() for side in (a, b)):
            raise ValueError("there is no learning cost at which both have finished a round")
        pair.end, pair.spend = _difference(metrics.difference_at(a.curve, b.curve, spend)), spend
        pair.notes.append("scores are compared at the most learning cost that both reached")
    else:
        pair.end = _difference(metrics.end_difference(a.curve, b.curve))


def _add_p_sat(pair: Pair, a: _Side, b: _Side) -> None:
    for task, ours in a.series.round_sizes.items():
        if ours != (theirs := b.series.round_sizes[task]):
            raise ValueError(
                f"their rounds on {task} have {ours} and {theirs} training games, and P_sat "
                "depends on that; to compare it, run both with the same games.train"
            )
    for side, other in (a, b), (b, a):
        needed = other.fit.best.saturation_cost
        too_soon = side.spent < (needed.value if needed else other.spent)
        if side.cut_short(other) and not side.levelled_off and too_soon:
            name = side.series.agent
            raise ValueError(f"{name} stopped too soon for its P_sat to be compared")
    _set_p_sat(pair, a.fit, b.fit)


def _set_p_sat(pair: Pair, a: metrics.Fit, b: metrics.Fit) -> None:
    """No verdict may rest on a P_sat that understates its agent being the lower."""
    found = metrics.compare(a, b)
    lead = found.difference.value
    for name, fit, gap in (pair.a, a, -lead), (pair.b, b, lead):
        doubt = f"{name} is not shown to be less plastic"
        if gap >= 0 and fit.best.lower_bound:
            raise ValueError(f"{doubt}: its P_sat is only a lower bound, and may be the higher")
        if gap >= 0 and any(room_flags(fit.curve, "")):
            raise ValueError(f"{doubt}: it had no room to learn")
    pair.p_sat, pair.p_greater = _difference(found.difference), found.p_greater


def _difference(estimate: metrics.Estimate) -> Difference:
    verdict: Literal["a", "b"] = "a" if estimate.sign > 0 else "b"
    return Difference(
        value=estimate.value,
        interval=estimate.interval,
        verdict=verdict if estimate.sign else "cannot_tell",
    )
