"""Which agents the page compares."""

from collections import defaultdict
from itertools import pairwise

from plasticity.analysis.results.compare import Pair, compare
from plasticity.report.groups import COMBINED, Lineup
from plasticity.store.run import Run

MOST_IN_ALL_PAIRS = 4
"""Pairs grow with the square of the agents, so past this each meets only the next in rank."""


def compared(runs: list[Run], lineup: Lineup) -> list[Pair]:
    """The agents of the first group that has two fits, or else of the first that has two agents."""
    fields = [group.ranked for group in lineup.groups.values()]
    fitted = [[curve for curve in field if curve.best.p_sat is not None] for field in fields]
    field = next((each for each in fitted + fields if len(each) > 1), [])
    agents = [curve.agent for curve in field]
    if 1 < len(agents) <= MOST_IN_ALL_PAIRS:
        return compare(runs, agents).pairs
    return [pair for two in pairwise(agents) for pair in compare(runs, two).pairs]


def by_task(pairs: list[Pair]) -> dict[str, list[Pair]]:
    found = defaultdict(list)
    for pair in pairs:
        found[pair.task or COMBINED].append(pair)
    return dict(found)
