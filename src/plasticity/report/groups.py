"""Which curves stand side by side, and how each agent is named and drawn."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from urllib.parse import urlencode

from plasticity.analysis.results.curves import CurveResult
from plasticity.analysis.results.overview import Results
from plasticity.report.charts.chart import Style

COMBINED = "Tasks combined"

Place = dict[str, str]
"""Part of an address within the page, such as `{"agent": "sonnet", "task": "hex"}`."""


@dataclass(frozen=True)
class Group:
    """The curves on one task, or on one set of tasks combined."""

    tasks: list[str]
    curves: list[CurveResult]
    beside: list[CurveResult] = field(default_factory=list)
    """Curves from files, which are shown with these and never ranked against them."""

    @property
    def combined(self) -> bool:
        return len(self.tasks) > 1

    @property
    def ranked(self) -> list[CurveResult]:
        """By P_sat. Reference agents come last, since their dollars are not real."""
        return sorted(self.curves, key=lambda c: (c.nominal, -(c.best.p_sat or 0), -(c.end or 0)))

    @property
    def shown(self) -> list[CurveResult]:
        """With the curves from files, which are of language models too."""
        return sorted(self.ranked + self.beside, key=lambda curve: curve.nominal)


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
        files = sorted(found.pop(frozenset(), []), key=lambda curve: -(curve.best.p_sat or 0))
        if not found:
            return {"Curves": Group([], [], files)}
        groups = [
            Group(list(curves[0].weights), curves, files if curves[0].scale == "percent" else [])
            for curves in found.values()
        ]
        one_mix = sum(group.combined for group in groups) == 1
        return {
            COMBINED if one_mix and group.combined else " + ".join(group.tasks): group
            for group in groups
        }

    @property
    def tasks(self) -> list[str]:
        return [title for title, group in self.groups.items() if len(group.tasks) == 1]

    def label(self, agent: str) -> str:
        return f"{agent} (reference)" if self.results.curve(agent).nominal else agent

    def lineages(self, agent: str, task: str) -> list[int]:
        """Their indexes in `results.lineages`."""
        lineages = enumerate(self.results.lineages)
        return [n for n, each in lineages if (each.agent, each.task) == (agent, task)]

    def held_out(self, group: Group) -> bool:
        """Whether it is scored on held-out games. NetHack is scored on its training games."""
        lineages = [each for each in self.results.lineages if each.task in group.tasks]
        checkpoints = [at for each in lineages for at in each.checkpoints]
        return not checkpoints or any(at.id.planned for at in checkpoints)

    def lineage_title(self, n: int) -> str:
        lineage, place = self.results.lineages[n], self.place(n)
        siblings = (self.results.lineages[k] for k in self.lineages(lineage.agent, lineage.task))
        which = f", lineage {lineage.lineage}" * any(each.lineage for each in siblings)
        where = f", in {place['run']}" if "run" in place else ""
        return f"{self.label(lineage.agent)} on {lineage.task}{which}{where}"

    def place(self, n: int) -> Place:
        """A lineage by name, so that an address outlasts the run's growth."""
        lineage = self.results.lineages[n]
        place = {"agent": lineage.agent, "task": lineage.task, "lineage": str(lineage.lineage)}
        runs = {self.results.lineages[k].run for k in self.lineages(lineage.agent, lineage.task)}
        return place | ({"run": self._run_names[lineage.run]} if len(runs) > 1 else {})

    @cached_property
    def _run_names(self) -> dict[str, str]:
        names = {each.run: Path(each.run).resolve().name for each in self.results.lineages}
        if len(set(names.values())) == len(names):
            return names
        return {run: f"{name} ({n})" for n, (run, name) in enumerate(names.items(), 1)}

    def tab(self, group: Group) -> Place:
        """What the address holds while a group's tab is open."""
        return self.tab_of(next(title for title, each in self.groups.items() if each is group))

    def tab_of(self, title: str) -> Place:
        return {"task" if title in self.tasks else "mean": title}


def link(place: Place, checkpoint: int, section: str = "inventory", **more: object) -> str:
    """An address within the page. `static/address.js` lists its keys."""
    return "#" + urlencode(place | {"checkpoint": checkpoint} | more | {"section": section})
