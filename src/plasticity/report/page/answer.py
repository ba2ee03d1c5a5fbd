"""The result in a sentence."""

from dataclasses import dataclass

from plasticity.analysis.numbers import dollars, score
from plasticity.analysis.results.compare import Pair
from plasticity.analysis.results.curves import CurveResult
from plasticity.report import headline
from plasticity.report.groups import Group, Lineup
from plasticity.report.text import listed, sentence


@dataclass(frozen=True)
class Answer:
    headline: str
    context: str = ""
    curve: CurveResult | None = None
    """The one that the headline is about."""


def answer(lineup: Lineup, pairs: list[Pair]) -> Answer:
    """About the first group of curves that has a fit."""
    for group in lineup.groups.values():
        if fitted := [curve for curve in group.ranked if curve.best.p_sat is not None]:
            return _about(lineup, group, fitted, pairs)
    curves = [curve for curve in lineup.results.curves if not curve.file]
    if not curves:
        first = next(iter(lineup.groups.values())).beside[0]
        return _about(lineup, Group([], []), [first], [])
    if lineup.results.finished and curves and all(map(_no_room, curves)):
        full = f"No room to learn on {listed(lineup.tasks)}."
        return Answer(full, sentence(_no_room(curves[0])), curves[0])
    reasons = (f.message for c in curves for f in c.flags if f.kind == "not_fitted")
    reason = next(reasons, "")
    return Answer("There is not enough yet to measure plasticity.", sentence(reason))


def _about(lineup: Lineup, group: Group, fitted: list[CurveResult], pairs: list[Pair]) -> Answer:
    leader = fitted[0]
    rivals = [curve for curve in fitted[1:] if curve.nominal == leader.nominal]
    so_far = "" if lineup.results.finished else " so far"
    where = listed(group.tasks or [f"the games of {leader.file}"]) + so_far
    change = f"from {score(leader.start)} to {score(leader.end)}"
    if group.combined and (partly := _some_tasks(lineup, [leader, *rivals], so_far)):
        return partly
    if leader.best.p_sat:
        if group.combined:
            where = f"average over {where}"
        went = f"{_name(leader)} went {change} on {where}, for {_cost(leader)}."
        if group.combined and 0 < len(risen := _risen(lineup, leader)) < len(leader.weights):
            went += f" The rise is clear on {listed([str(curve.task) for curve in risen])}."
        return Answer(went, _plasticity(lineup, leader, rivals, pairs), leader)
    kind = "language model" if len(rivals) + 1 < len(fitted) else "agent"
    advice = _no_room(leader)
    if advice and all(map(_no_room, rivals)):
        who = f"any {kind}" if rivals else leader.agent
        full = f"No room to learn on {where.removesuffix(so_far)} for {who}."
        return Answer(full, sentence(advice), leader)
    if rivals:
        return Answer(f"No {kind} shows a clear rise on {where}.", curve=leader)
    context = f"Its {'mean ' * group.combined}score went {change}, for {_cost(leader)}."
    return Answer(f"{_name(leader)} shows no clear rise on {where}.", context, leader)


def _name(curve: CurveResult) -> str:
    return f"The reference agent “{curve.agent}”" if curve.nominal else curve.agent


def _cost(curve: CurveResult) -> str:
    cost = f"{'a nominal ' * curve.nominal}{dollars(curve.learning_cost)} of learning"
    return cost + " a task" * (len(curve.weights) > 1)


def _no_room(curve: CurveResult) -> str:
    return next((flag.message for flag in curve.flags if flag.kind == "no_room"), "")


def _risen(lineup: Lineup, combined: CurveResult) -> list[CurveResult]:
    """The curves of the tasks on which this agent rose."""
    tasks = (lineup.results.curve(combined.agent, task) for task in combined.weights)
    return [curve for curve in tasks if curve.best.p_sat]


def _some_tasks(lineup: Lineup, ranked: list[CurveResult], so_far: str) -> Answer | None:
    """Where no mean over the tasks rises, the first agent that rose on some of them."""
    if ranked[0].best.p_sat:
        return None
    for mean in ranked:
        if risen := _risen(lineup, mean):
            changes = [f"from {score(c.start)} to {score(c.end)} on {c.task}" for c in risen]
            return Answer(
                f"{_name(mean)} went {listed(changes)}{so_far}.",
                f"Its mean over {listed(list(mean.weights))} went from {score(mean.start)} to "
                f"{score(mean.end)}, which is no clear rise.",
                risen[0],
            )
    return None


def _plasticity(
    lineup: Lineup, leader: CurveResult, rivals: list[CurveResult], pairs: list[Pair]
) -> str:
    alike = [curve for curve in rivals if curve.league == leader.league]
    rank = f", the highest of {len(alike) + 1} agents" if len(alike) > 1 else ""
    context = (
        f"Its plasticity is {headline.p_sat(leader.best)} points per $1,000{rank} "
        f"(90% interval {headline.p_sat_range(leader.best)}). That is P_sat: the points gained "
        "for the money, until the score levels off."
    )
    if alike:
        context += f" {_rival(lineup, leader, alike[0], pairs)}"
    if others := [lineup.label(curve.agent) for curve in rivals if curve.league != leader.league]:
        context += f" It cannot be ranked against {listed(others)}, whose rounds differ in size."
    return context


def _rival(lineup: Lineup, leader: CurveResult, rival: CurveResult, pairs: list[Pair]) -> str:
    name = lineup.label(rival.agent)
    if not rival.best.p_sat:
        lacking = "no room to learn" if _no_room(rival) else "no clear rise"
        return f"There is {lacking} for {name}."
    clear = any(
        pair.task == leader.task
        and {pair.a, pair.b} == {leader.agent, rival.agent}
        and pair.p_sat.verdict == ("a" if pair.a == leader.agent else "b")
        for pair in pairs
    )
    lead = "clearly behind" if clear else "the games cannot tell the two apart"
    return f"Next is {name}, at {headline.p_sat(rival.best)}: {lead}."
