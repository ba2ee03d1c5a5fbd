"""The result in a sentence."""

from dataclasses import dataclass

from plasticity.analysis.results.compare import Pair
from plasticity.analysis.results.curves import CurveResult
from plasticity.report.groups import Group, Lineup
from plasticity.report.numbers import dollars, number, score, span
from plasticity.report.text import listed, sentence


@dataclass(frozen=True)
class Answer:
    headline: str
    context: str = ""


def answer(lineup: Lineup, pairs: list[Pair]) -> Answer:
    """About the first group of curves that has a fit."""
    for group in lineup.groups.values():
        if fitted := [curve for curve in group.ranked if curve.best.p_sat is not None]:
            return _about(lineup, group, fitted, pairs)
    reasons = (f.message for c in lineup.results.curves for f in c.flags if f.kind == "not_fitted")
    reason = next(reasons, "")
    return Answer("There is not enough yet to measure plasticity.", sentence(reason))


def _about(lineup: Lineup, group: Group, fitted: list[CurveResult], pairs: list[Pair]) -> Answer:
    leader = fitted[0]
    rivals = [curve for curve in fitted[1:] if curve.nominal == leader.nominal]
    where = listed(group.tasks) + ("" if lineup.results.finished else " so far")
    name = f"The reference agent “{leader.agent}”" if leader.nominal else leader.agent
    change = f"from {score(leader.start)} to {score(leader.end)}"
    cost = f"{'a nominal ' * leader.nominal}{dollars(leader.learning_cost)} of learning"
    cost += " a task, on average" * group.combined
    if not leader.best.p_sat:
        if rivals:
            kind = "language model" if len(rivals) + 1 < len(fitted) else "agent"
            return Answer(f"No {kind} shows a clear rise on {where}.")
        context = f"Its score went {change}, for {cost}."
        return Answer(f"{name} shows no clear rise on {where}.", context)
    rank = f", the highest of {len(rivals) + 1} agents" if len(rivals) > 1 else ""
    context = (
        f"Its plasticity is {number(leader.best.p_sat)} points per $1,000{rank} "
        f"(90% interval {span(leader.best.interval, number)})."
    )
    if rivals:
        context += f" {_rival(lineup, leader, rivals[0], pairs)}"
    return Answer(f"{name} went {change} on {where}, for {cost}.", context)


def _rival(lineup: Lineup, leader: CurveResult, rival: CurveResult, pairs: list[Pair]) -> str:
    name = lineup.label(rival.agent)
    if not rival.best.p_sat:
        return f"There is no clear rise for {name}."
    clear = any(
        pair.task == leader.task
        and {pair.a, pair.b} == {leader.agent, rival.agent}
        and pair.p_sat.verdict == ("a" if pair.a == leader.agent else "b")
        for pair in pairs
    )
    lead = "clearly behind" if clear else "the games cannot tell the two apart"
    return f"Next is {name}, at {number(rival.best.p_sat)}: {lead}."
