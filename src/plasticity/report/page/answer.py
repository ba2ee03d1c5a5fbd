"""The result in a sentence."""

from dataclasses import dataclass, replace

from plasticity.analysis.numbers import score
from plasticity.analysis.results.compare import Pair
from plasticity.analysis.results.curves import CurveResult
from plasticity.analysis.results.flags import SMALLEST_GAIN, FlagKind
from plasticity.report import headline
from plasticity.report.groups import Group, Lineup
from plasticity.report.text import listed, sentence
from plasticity.wording import dollars


@dataclass(frozen=True)
class Answer:
    headline: str
    context: str = ""
    curve: CurveResult | None = None
    """The one that the headline is about."""


def answer(lineup: Lineup, pairs: list[Pair]) -> Answer:
    """About the first group of curves in which an agent rose, or else the first with a fit."""
    answers = [
        _fitted(lineup, group, fitted, pairs)
        for group in lineup.groups.values()
        if (fitted := [curve for curve in group.ranked if curve.best.p_sat is not None])
    ]
    if answers:
        return _with_other_rises(lineup, min(answers, key=_interest))
    if all(curve.file for curve in lineup.results.curves):
        first = next(iter(lineup.groups.values())).beside[0]
        return _fitted(lineup, Group([], []), [first], [])
    return _unfitted(lineup)


def may_have_risen(curve: CurveResult) -> bool:
    """The end is well above the start, and yet the games are too few for a clear rise."""
    gained = curve.gain is not None and curve.gain.value >= SMALLEST_GAIN
    return gained and not curve.best.p_sat and (curve.best.p_rise or 0) > 0.5


def _interest(found: Answer) -> tuple[bool, bool]:
    """Sorts language models before reference agents, and a rise before none."""
    assert found.curve
    return found.curve.nominal, not found.curve.best.p_sat


def _with_other_rises(lineup: Lineup, found: Answer) -> Answer:
    """Name the tasks that rose and that the headline leaves out."""
    others = [
        f"{lineup.label(curve.agent)} on {curve.task}"
        for curve in lineup.results.curves
        if curve.task and curve.best.p_sat and curve.task not in _tasks_of(lineup, found.curve)
    ]
    more = f" Elsewhere, there is a clear rise for {listed(others)}." if others else ""
    return replace(found, context=found.context + more)


def _tasks_of(lineup: Lineup, curve: CurveResult | None) -> set[str]:
    """Its own, and those that it is combined with."""
    assert curve
    own = (c.weights for c in lineup.results.curves if c.agent == curve.agent)
    return {task for tasks in own if tasks.keys() >= curve.weights.keys() for task in tasks}


def _unfitted(lineup: Lineup) -> Answer:
    """Scores still have a start and an end when they are too few to fit, or cost nothing."""
    curves = [curve for group in lineup.groups.values() for curve in group.ranked]
    if lineup.results.finished and all(curve.flagged("no_room") for curve in curves):
        full = f"No room to learn on {listed(lineup.tasks)}."
        return Answer(full, sentence(_flag(curves[0], "no_room")), curves[0])
    for curve in curves:
        if curve.gain:
            luck = ", which may be luck" if round(curve.gain.value) and not curve.gain.sign else ""
            return Answer(
                f"{_name(curve)} went {_change(curve)} on {_where(lineup, curve)}{luck}.",
                f"Its plasticity is not measured: {_flag(curve, 'not_fitted')}.",
                curve,
            )
    reason = next(filter(None, (_flag(curve, "not_fitted") for curve in curves)), "")
    return Answer("There is not enough yet to measure plasticity.", sentence(reason))


def _fitted(lineup: Lineup, group: Group, ranked: list[CurveResult], pairs: list[Pair]) -> Answer:
    leader = ranked[0]
    rivals = [curve for curve in ranked[1:] if curve.nominal == leader.nominal]
    if leader.best.p_sat:
        sure = leader.gain and leader.gain.sign > 0
        went = f"{_name(leader)} went" if sure else f"{_name(leader)} probably improved: it went"
        went += f" {_change(leader)} on {_where(lineup, leader)}, for {_cost(leader)}."
        if group.combined and 0 < len(risen := _risen(lineup, leader)) < len(leader.weights):
            went += f" The rise is clear on {listed([str(curve.task) for curve in risen])}."
        return Answer(went, _plasticity(lineup, leader, rivals, pairs), leader)
    if group.combined and (partly := _rose_on_some_tasks(lineup, [leader, *rivals])):
        return partly
    kind = "language model" if len(rivals) + 1 < len(ranked) else "agent"
    if all(curve.flagged("no_room") for curve in [leader, *rivals]):
        who = f"any {kind}" if rivals else leader.agent
        full = f"No room to learn on {_tasks(leader)} for {who}."
        return Answer(full, sentence(_flag(leader, "no_room")), leader)
    if rivals:
        where = _tasks(leader) + _so_far(lineup)
        return Answer(f"No {kind} shows a clear rise on {where}.", curve=leader)
    return _no_rise(lineup, leader)


def _no_rise(lineup: Lineup, curve: CurveResult) -> Answer:
    name, change, where = _name(curve), _change(curve), _where(lineup, curve)
    if curve.gain and curve.gain.sign < 0:
        return Answer(f"{name} got worse: it went {change} on {where}.", curve=curve)
    if may_have_risen(curve):
        return Answer(f"{name} went {change} on {where}, but that may be luck.", curve=curve)
    return Answer(
        f"{name} shows no clear rise on {_tasks(curve)}{_so_far(lineup)}.",
        f"Its {'mean ' * (len(curve.weights) > 1)}score went {change}, for {_cost(curve)}.",
        curve,
    )


def _rose_on_some_tasks(lineup: Lineup, means: list[CurveResult]) -> Answer | None:
    """Where no mean over the tasks rises, the first agent that rose on some of them."""
    for mean in means:
        if risen := _risen(lineup, mean):
            changes = listed([f"{_change(curve)} on {curve.task}" for curve in risen])
            return Answer(
                f"{_name(mean)} went {changes}{_so_far(lineup)}.",
                f"Its mean over {_tasks(mean)} went {_change(mean)}, which is no clear rise.",
                risen[0],
            )
    return None


def _risen(lineup: Lineup, combined: CurveResult) -> list[CurveResult]:
    """The curves of the tasks on which this agent rose."""
    tasks = (lineup.results.curve(combined.agent, task) for task in combined.weights)
    return [curve for curve in tasks if curve.best.p_sat]


def _name(curve: CurveResult) -> str:
    return f"The reference agent “{curve.agent}”" if curve.nominal else curve.agent


def _change(curve: CurveResult) -> str:
    return f"from {score(curve.start)} to {score(curve.end)}"


def _tasks(curve: CurveResult) -> str:
    return listed(list(curve.weights) or [f"the games of {curve.file}"])


def _so_far(lineup: Lineup) -> str:
    return "" if lineup.results.finished else " so far"


def _where(lineup: Lineup, curve: CurveResult) -> str:
    """To follow the word "on"."""
    return "average over " * (len(curve.weights) > 1) + _tasks(curve) + _so_far(lineup)


def _cost(curve: CurveResult) -> str:
    cost = f"{'a nominal ' * curve.nominal}{dollars(curve.learning_cost)} of learning"
    each = ["task"] * (len(curve.weights) > 1) + ["lineage"] * (curve.lineages > 1)
    return f"{cost} per {' and '.join(each)}" if each else cost


def _flag(curve: CurveResult, kind: FlagKind) -> str:
    return next((flag.message for flag in curve.flags if flag.kind == kind), "")


def _plasticity(
    lineup: Lineup, leader: CurveResult, rivals: list[CurveResult], pairs: list[Pair]
) -> str:
    alike = [curve for curve in rivals if curve.league == leader.league]
    rank = f", the highest of {len(alike) + 1} agents" if len(alike) > 1 else ""
    context = (
        f"Its plasticity is {headline.p_sat(leader.best)} points per $1,000{rank} "
        f"(90% interval {headline.p_sat_range(leader.best)}). This rate, called P_sat, is the "
        "points gained until the score levels off, divided by what they cost."
    )
    if alike:
        context += f" {_rival(lineup, leader, alike[0], pairs)}"
    if others := [lineup.label(curve.agent) for curve in rivals if curve.league != leader.league]:
        context += f" It cannot be ranked against {listed(others)}, whose rounds differ in size."
    return context


def _rival(lineup: Lineup, leader: CurveResult, rival: CurveResult, pairs: list[Pair]) -> str:
    name = lineup.label(rival.agent)
    if not rival.best.p_sat:
        lacking = "no room to learn" if rival.flagged("no_room") else "no clear rise"
        return f"There is {lacking} for {name}."
    clear = any(
        pair.task == leader.task
        and {pair.a, pair.b} == {leader.agent, rival.agent}
        and pair.p_sat.verdict == ("a" if pair.a == leader.agent else "b")
        for pair in pairs
    )
    lead = "clearly behind" if clear else "the games cannot tell the two apart"
    return f"Next is {name}, at {headline.p_sat(rival.best)}: {lead}."
