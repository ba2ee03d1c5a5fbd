"""All that one or more runs have measured."""

from collections import defaultdict
from contextlib import suppress
from itertools import permutations
from pathlib import Path

from plasticity.analysis.efforts import efforts_sent
from plasticity.analysis.history import LineageHistory, read_histories
from plasticity.analysis.pricing import Prices, check_by, price_for, read_prices
from plasticity.analysis.published import UNKNOWN_SETUP, open_given
from plasticity.analysis.results.costs import Costs, Restarts, costs
from plasticity.analysis.results.curve_file import FileCurve, fit_curves
from plasticity.analysis.results.curves import CurveResult, RoundSizes, curve_result
from plasticity.analysis.results.fits import FitOptions
from plasticity.analysis.results.lineages import LineageResult, lineage_result
from plasticity.analysis.results.series import by_agent, series_of
from plasticity.analysis.sources import Runs
from plasticity.analysis.troubles import Replays, replays
from plasticity.errors import InputError
from plasticity.models.spend import Basis, By
from plasticity.store.records import Record


class Ranking(Record):
    """Agents with rounds of one size, from the highest P_sat to the lowest."""

    task: str | None
    """None for the combined curve."""
    before: list[str]
    """At the list prices that the runs recorded."""
    after: list[str]
    changed: bool
    uncertain: list[str] = []
    """Those that may belong higher: their P_sat is a lower bound, or they had no room to learn."""


class Results(Record):
    billed_usd: float
    """What was paid, whatever prices the curves use."""
    unsettled_usd: float
    """The most that calls which never reported their tokens can add to the bill."""
    restarts: Restarts
    replays: Replays
    notices: list[str]
    """What went wrong that the scores do not show, such as reflections that were all rejected."""
    efforts: dict[str, list[str]] = {}
    """By agent, the effort that its requests held, which a CLI may have chosen by itself."""
    nominal: bool
    """Some agent is a reference program, whose dollars nobody paid."""
    finished: bool
    by: By
    """By tokens, a curve's cost is in millions, and its P_sat in points per billion."""
    repriced: list[str]
    """The agents that the price table applied to."""
    rankings: list[Ranking]
    """Empty unless costs were counted in another way than the runs recorded."""
    curves: list[CurveResult]
    costs: list[Costs]
    lineages: list[LineageResult]

    def curve(self, agent: str, task: str | None = None) -> CurveResult:
        """One task's curve. With no task, the agent's first: the combined one, if it has one."""
        for curve in self.curves:
            if curve.agent == agent and task in (None, curve.task):
                return curve
        names = ", ".join(curve.name for curve in self.curves)
        raise InputError(
            f"there is no curve of {agent!r} on {task or 'any task'}; there are {names}"
        )


def results(
    runs: Runs,
    *,
    by: By = "list",
    prices: Prices | str | Path | None = None,
    draws: int = 1000,
    threshold: float = 0.9,
    spend: float | None = None,
) -> Results:
    """Read runs, finished or not, bundles, and CSV files of curves.

    `prices` replaces the runs' prices: a mapping, or a CSV file.
    """
    options = FitOptions(draws, threshold, spend)
    check_by(by)
    table = read_prices(prices) if isinstance(prices, str | Path) else prices or {}
    given = open_given(runs)
    histories = read_histories(given.sources, table)
    repriced = _repriced(histories, table)
    curves, money = _curves(histories, by, options), costs(histories)
    rankings = []
    if repriced or by != "list":
        rankings = _rankings(_curves(histories, "recorded", FitOptions(0, threshold)), curves)
    if from_files := list(given.curves(by, [n for c in curves for n in (c.agent, c.name)])):
        curves += _file_curves(from_files, options, beside_runs=bool(curves))
    return Results(
        billed_usd=sum(cost.billed_usd for cost in money),
        unsettled_usd=sum(cost.unsettled_usd for cost in money),
        restarts=Restarts(
            count=sum(cost.restarts.count for cost in money),
            replays_usd=sum(cost.restarts.replays_usd for cost in money),
            list_usd=sum(cost.restarts.list_usd for cost in money),
            billed_usd=sum(cost.restarts.billed_usd for cost in money),
        ),
        replays=replays(history.troubles for history in histories),
        notices=[f"{h.title}: {text}" for h in histories for text in h.troubles.sentences()],
        efforts=_efforts(histories),
        nominal=any(history.nominal for history in histories),
        finished=all(history.finished for history in histories),
        by=by,
        repriced=repriced,
        rankings=rankings,
        curves=curves,
        costs=money,
        lineages=[lineage_result(history, by) for history in histories],
    )


def _efforts(histories: list[LineageHistory]) -> dict[str, list[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for name, run, agent in dict.fromkeys((h.agent, h.run, h.lineage.agent) for h in histories):
        with suppress(InputError):  # no number needs a transcript, so a copy may have none
            found[name].update(efforts_sent(run, agent))
    return {name: sorted(efforts) for name, efforts in found.items() if efforts}


def _file_curves(
    curves: list[FileCurve], options: FitOptions, *, beside_runs: bool
) -> list[CurveResult]:
    unknown: dict[str, object] = {"task": None, "weights": {}, "lineages": 0}
    unknown |= {"scale": "percent", "nominal": False}
    found = [
        CurveResult.model_validate(dict(fit) | unknown | {"agent": fit.name, "file": given.file})
        for given, fit in zip(curves, fit_curves(curves, options), strict=True)
    ]
    for curve in found if beside_runs else ():
        curve.flag("file", f"from {curve.file}; {UNKNOWN_SETUP}, and P_sat depends on both")
    return found


def _repriced(histories: list[LineageHistory], prices: Prices) -> list[str]:
    agents = [h.agent for h in histories if price_for(prices, h.lineage.agent, h.model)]
    if prices and not agents:
        models = ", ".join(dict.fromkeys(history.model for history in histories))
        raise InputError(f"prices: the table names no model of these runs, which are {models}")
    return list(dict.fromkeys(agents))


def _curves(
    histories: list[LineageHistory], basis: Basis, options: FitOptions
) -> list[CurveResult]:
    one_task = len({history.task for history in histories}) == 1
    curves = []
    for agent, tasks in by_agent(histories).items():
        for series in series_of(agent, tasks):
            task, *others = series.by_task
            name = agent if one_task or others else f"{agent} / {task}"
            curves.append(curve_result(series, name, basis, options))
    _flag_round_sizes(curves)
    return curves


def _flag_round_sizes(curves: list[CurveResult]) -> None:
    sizes = defaultdict(set)
    for curve in (fitted := [curve for curve in curves if curve.best.p_sat is not None]):
        sizes[frozenset(curve.weights)].add(curve.league)
    for curve in fitted:
        if len(sizes[frozenset(curve.weights)]) > 1:
            games = " and ".join(map(str, curve.round_sizes.values()))
            message = f"its rounds have {games} training games and another agent's do not"
            curve.flag("round_size", f"{message}, so their P_sat cannot be compared")


def _rankings(before: list[CurveResult], after: list[CurveResult]) -> list[Ranking]:
    old: dict[RoundSizes, dict[str, float]] = defaultdict(dict)
    new: dict[RoundSizes, dict[str, float]] = defaultdict(dict)
    uncertain: dict[RoundSizes, set[str]] = defaultdict(set)
    for was, now in zip(before, after, strict=True):
        if was.best.p_sat is not None and now.best.p_sat is not None:
            old[now.league][now.agent] = was.best.p_sat
            new[now.league][now.agent] = now.best.p_sat
            if now.best.lower_bound or now.flagged("no_room"):
                uncertain[now.league].add(now.agent)
    return [_ranking(k, old[k], new[k], uncertain[k]) for k in new if len(new[k]) > 1]


def _ranking(
    tasks: RoundSizes, old: dict[str, float], new: dict[str, float], uncertain: set[str]
) -> Ranking:
    after = sorted(new, key=lambda agent: -new[agent])
    return Ranking(
        task=min(tasks)[0] if len(tasks) == 1 else None,
        before=sorted(old, key=lambda agent: -old[agent]),
        after=after,
        uncertain=[agent for agent in after[1:] if agent in uncertain],
        changed=any(old[a] > old[b] and new[a] < new[b] for a, b in permutations(old, 2)),
    )
