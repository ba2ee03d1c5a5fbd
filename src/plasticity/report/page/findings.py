"""The diagnosis and the experiments, as charts and tables."""

from dataclasses import dataclass

from plasticity.analysis.numbers import score, signed
from plasticity.diagnosis import AgentDiagnosis, diagnose, judges
from plasticity.diagnosis.records import ArtifactTimeline, Drop, Example, Tally
from plasticity.experiments.records import Trial
from plasticity.metrics import Estimate
from plasticity.report import headline, trials
from plasticity.report.charts.chart import GREY, Axis, Chart, Mark, score_axis
from plasticity.report.charts.task_charts import SPLIT_NAMES, stacked
from plasticity.report.groups import Lineup, Place, link
from plasticity.report.page.tables import Cell, Row, Table, estimated
from plasticity.report.text import clip
from plasticity.store.run import Run
from plasticity.wording import counted

DECISIONS = {"reused": "reused well", "reused_failed": "reused, and failed", "missed": "missed"}
CAUSES = {"no_artifact": "no artifact", "not_used": "had one, unused", "used": "used, and failed"}
COLOURS = {"decisions": (2, 4, 6), "failures": (GREY, 6, 4)}
"""Parts that mean the same in the two charts look the same."""
LONGEST_TITLE = 200
MOST_ARTIFACTS = 30


@dataclass(frozen=True)
class Findings:
    """The diagnosis of the agents on one task."""

    lineup: Lineup
    agents: list[AgentDiagnosis]
    tab: Place

    def charts(self) -> dict[str, Chart]:
        """By file name, those for which there is something to draw."""
        charts = {
            "reuse": self._shares("Relevant decisions", "decisions", DECISIONS),
            "failures": self._shares("Identified failures", "failures", CAUSES),
        }
        return {name: chart for name, chart in charts.items() if chart}

    def _shares(self, title: str, field: str, names: dict[str, str]) -> Chart | None:
        rows, tips = {}, {}
        for agent in self.agents:
            if total := getattr(agent, field).total:
                counts = {names[part]: count for part, count in getattr(agent, field)}
                label = f"{self.lineup.label(agent.agent)}: {total:,}"
                rows[label] = {name: 100 * count / total for name, count in counts.items()}
                tips[label] = {name: f"{n:,} ({n / total:.0%})" for name, n in counts.items()}
        axis = Axis("", (-2, 104), {f"{n}%": float(n) for n in range(0, 101, 25)})
        return stacked(title, axis, rows, tips, COLOURS[field]) if rows else None

    def table(self) -> Table:
        rows = [
            Row(
                self.lineup.label(a.agent),
                _rates(a) | {"Gain": estimated(self._gain(a))},
                a.agent,
            )
            for a in self.agents
            if a.games
        ]
        return Table("Agent", rows, {"Reuse": "how often it used an artifact"})

    def _gain(self, agent: AgentDiagnosis) -> Estimate | None:
        return headline.gain(self.lineup.results.curve(agent.agent, agent.task))

    @property
    def origin(self) -> str:
        """Where the labels come from."""
        if not (judged := [agent.judge for agent in self.agents if agent.judge]):
            return "Fixed rules made these counts, and no model judged them."
        games, eligible = sum(a.games for a in self.agents), sum(j.eligible for j in judged)
        return (
            f"{games:,} of {counted(eligible, 'game')}, model-labelled by {judged[0].model}. "
            f"Replies that could not be read: {sum(j.unusable for j in judged):,}. "
            f"Claims overruled by the record: {sum(j.overruled for j in judged):,}."
        )

    def link(
        self, agent: AgentDiagnosis, found: Drop | Example | ArtifactTimeline, checkpoint: int
    ) -> str:
        place = self.lineup.place(self._lineage(agent, found)) | self.tab
        if isinstance(found, Example):
            return link(place, checkpoint, "replays", game=found.game, move=found.move)
        return link(place, checkpoint)

    def _lineage(self, agent: AgentDiagnosis, found: Drop | Example | ArtifactTimeline) -> int:
        lineages = self.lineup.results.lineages
        return next(
            n
            for n in self.lineup.lineages(agent.agent, agent.task)
            if (lineages[n].run, lineages[n].lineage) == (found.run, found.lineage)
        )

    def linked_games(self) -> set[tuple[int, int, int]]:
        """The lineage, checkpoint and index of each scored game that a link leads to."""
        return {
            (self._lineage(agent, each), each.checkpoint, each.game)
            for agent in self.agents
            for each in _latest_failures(agent)
        }

    def artifacts(self, agent: AgentDiagnosis) -> Table:
        """Those that bore on the most decisions."""
        rows = []
        for timeline in sorted(agent.artifacts, key=lambda a: -a.tally.decisions.total)[
            :MOST_ARTIFACTS
        ]:
            first, last = timeline.events[0], timeline.events[-1]
            later = f"{last.change} at {last.checkpoint}" if last is not first else ""
            made = Cell(
                str(first.checkpoint), later, link=self.link(agent, timeline, first.checkpoint)
            )
            title = clip(f"{timeline.id}: {timeline.description}", LONGEST_TITLE)
            rates = _rates(timeline.tally)
            if timeline.never_opened:
                rates["Reuse"] = Cell("Never opened")
            rows.append(Row(title, {"Made at": made} | rates))
        return Table("Artifact", rows)

    def examples(self, agent: AgentDiagnosis) -> Table:
        rows = []
        for each in _latest_failures(agent):
            where = f"game {each.game}, move {each.move + 1}: {clip(each.action, 30)}"
            cells = {
                "Cause": Cell(CAUSES[each.cause], clip(", ".join(each.artifacts), LONGEST_TITLE)),
                "Checkpoint": Cell(
                    str(each.checkpoint), where, link=self.link(agent, each, each.checkpoint)
                ),
            }
            told = each.note if each.note.startswith(each.kind) else f"{each.kind}: {each.note}"
            rows.append(Row(clip(told, LONGEST_TITLE), cells))
        return Table("Latest failures", rows)


def _latest_failures(agent: AgentDiagnosis) -> list[Example]:
    """One of each kind and cause."""
    latest = {(each.cause, each.kind): each for each in reversed(agent.examples)}
    return list(reversed(latest.values()))


def by_rules(runs: list[Run], lineup: Lineup) -> dict[str, Findings]:
    """By task."""
    agents = diagnose(runs).agents
    return {
        task: Findings(lineup, [a for a in agents if a.task == task], {"task": task})
        for task in lineup.tasks
    }


def by_judges(runs: list[Run], lineup: Lineup) -> dict[str, Findings]:
    """By a title that names the task and the judge, where the runs hold a judge's labels."""
    found: dict[str, Findings] = {}
    for model in dict.fromkeys(model for run in runs for model in judges(run)):
        for agent in diagnose(runs, judge=model).agents:
            if agent.games:
                title = f"{agent.task}, model-labelled by {model}"
                tab = {"task": agent.task, "labels": model}
                found.setdefault(title, Findings(lineup, [], tab)).agents.append(agent)
    return found


def _rates(tally: Tally) -> dict[str, Cell]:
    reuse, failures = tally.reuse, tally.failures_per_decision
    return {
        "Relevant decisions": Cell(f"{tally.decisions.total:,}"),
        "Reuse": Cell("-" if reuse is None else f"{reuse:.0%}"),
        "Failures per decision": Cell("-" if failures is None else f"{failures:.2f}"),
    }


def reuse_against_gain(lineup: Lineup, diagnosed: dict[str, Findings]) -> Chart | None:
    """By the rules, given three or more agents on tasks that are scored from 0 to 100."""
    marks, legend = [], {}
    for each in (agent for task in lineup.tasks for agent in diagnosed[task].agents):
        percent = lineup.results.curve(each.agent, each.task).scale == "percent"
        if percent and each.gain and each.reuse is not None:
            label, gain = lineup.label(each.agent), each.gain.value
            legend[label] = lineup.styles[each.agent]
            tip = f"{label} on {each.task}\nreuse {each.reuse:.0%}, gain {signed(gain)}"
            marks.append(Mark("points", legend[label], [100 * each.reuse], [gain], tips=[tip]))
    if len(marks) < 3:
        return None
    x, y = score_axis("Reuse, %", []), score_axis("Held-out gain", (m.y[0] for m in marks))
    caption = "A mark is one agent on one task. This is an observation, and shows no cause."
    return Chart("Reuse against gain", x, y, marks, legend, caption)


def trial_table(trial: Trial) -> Table:
    """An inventory's score, and what each part of it is worth."""
    rows = []
    for one in trials.variants(trial):
        forfeits = f"{one.forfeits:,} forfeited" if one.forfeits else ""
        cells = {"Score": Cell(score(one.score), forfeits), "Worth": estimated(one.worth)}
        rows.append(Row(one.title, cells | {"Verdict": Cell(one.verdict)}))
    hints = {"Score": SPLIT_NAMES[trial.split], "Worth": "in points"}
    return Table(trials.title(trial), rows, hints)
