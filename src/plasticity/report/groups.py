"""Which curves stand side by side, and how each agent is named and drawn."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from plasticity.analysis.results.curves import CurveResult
from plasticity.analysis.results.overview import Results
from plasticity.report import headline
from plasticity.report.charts.chart import Style

COMBINED = "Tasks combined"


@dataclass(frozen=True)
class Group:
    """The curves on one task, or on one set of tasks combined."""

    tasks: list[str]
    curves: list[CurveResult]

    @property
    def combined(self) -> bool:
        return len(self.tasks) > 1

    @property
    def ranked(self) -> list[CurveResult]:
        """By P_sat. Nominal dollars are no match for real ones, so reference agents come last."""
        return sorted(self.curves, key=lambda c: (c.nominal, -(c.best.p_sat or 0), -(c.end or 0)))


@dataclass(frozen=True)
class Lineup:
    """The agents and tasks of some results."""

    results: Results

    @cached_property
    def styles(self) -> dict[str, Style]:
        agents = dict.fromkeys(curve.agent for curve in self.results.curves)
        return {agent: Style.nth(n) for n, agent in enumerate(agents)}

    @cached_property
    def groups(self) -> dict[str, Group]:
        """By title, the combined ones first."""
        found = defaultdict(list)
        for curve in sorted(self.results.curves, key=lambda curve: curve.task is not None):
            found[frozenset(curve.weights)].append(curve)
        groups = [Group(list(curves[0].weights), curves) for curves in found.values()]
        one_mix = sum(group.combined for group in groups) == 1
        return {
            COMBINED if one_mix and group.combined else " + ".join(group.tasks): group
            for group in groups
        }

    @property
    def tasks(self) -> list[str]:
        return [title for title, group in self.groups.items() if not group.combined]

    def flags(self, group: Group) -> list[str]:
        """Each reason for care, once, with the agents that it applies to."""
        agents = defaultdict(list)
        for curve in group.ranked:
            for flag in curve.flags:
                agents[flag.message].append(curve.agent)
        notes = [f"{', '.join(names)}: {message}." for message, names in agents.items()]
        notes += headline.graders(group.curves)
        return notes + [headline.LOWER_BOUND] * any(map(headline.has_lower_bound, group.curves))

    def label(self, agent: str) -> str:
        return f"{agent} (reference)" if self.results.curve(agent).nominal else agent

    def lineages(self, agent: str, task: str) -> list[int]:
        """Places in `results.lineages`, which is how the page refers to a lineage."""
        lineages = enumerate(self.results.lineages)
        return [n for n, each in lineages if (each.agent, each.task) == (agent, task)]

    def lineage_title(self, n: int) -> str:
        lineage = self.results.lineages[n]
        siblings = self.lineages(lineage.agent, lineage.task)
        which = f", lineage {siblings.index(n)}" if len(siblings) > 1 else ""
        return f"{self.label(lineage.agent)} on {lineage.task}{which}"


def link(lineage: int, checkpoint: int) -> str:
    return f"#checkpoint-{lineage}-{checkpoint}"
