"""Where the runs stand, and what their reader might do next."""

from dataclasses import dataclass
from typing import Literal

from plasticity.analysis.results.curves import CurveResult
from plasticity.analysis.results.overview import Results
from plasticity.improving.records import Improvement, latest
from plasticity.report.page.answer import may_have_risen
from plasticity.store import activity
from plasticity.store.run import Run

UNKNOWN = "it recorded no reason"
AGAIN = "and give the same command again."


@dataclass(frozen=True)
class Status:
    state: Literal["running", "finished", "stopped"]
    reasons: list[str]
    """Why it stopped early, or why an adaptive schedule went no further."""


def status(runs: list[Run], results: Results) -> Status:
    if any(activity.is_running(run.path) for run in runs):
        return Status("running", [])
    stops = [
        f"{run.path.resolve().name}: " * (len(runs) > 1) + why
        for run in runs
        if (why := activity.why_stopped(run.path))
    ]
    decided = _schedule_stops(runs)
    if stops or not (results.finished or all(map(latest, runs))):
        return Status("stopped", stops or decided or [UNKNOWN])
    return Status("finished", decided)


def _schedule_stops(runs: list[Run]) -> list[str]:
    """Each reason that an adaptive schedule gave for stopping, with the curves that it ended."""
    whose: dict[str, list[str]] = {}
    for run in runs:
        for (agent, task), made in run.design.decisions.items():
            if made and made[-1].stop:
                whose.setdefault(made[-1].reason, []).append(f"{agent} on {task}")
    return [f"{', '.join(names)}: {reason}" for reason, names in whose.items()]


def next_step(now: Status, curve: CurveResult | None, verdict: Improvement | None) -> str:
    """With commands in backticks."""
    if now.state == "running":
        return "Let it run. These figures will change as games finish."
    if now.state == "stopped":
        return "Deal with what stopped it, and give the same command again. Finished work is kept."
    return _after_verdict(verdict) if verdict else _after_run(curve)


def _after_verdict(verdict: Improvement) -> str:
    if not verdict.handover:
        return "Keep what you have. The games below show what was tried, and what went wrong."
    return f"Use the files in `verdicts/{verdict.number}/handover`. They are shown below the race."


def _after_run(curve: CurveResult | None) -> str:
    if curve and curve.flagged("no_room") and not curve.best.p_sat:
        return "Choose a harder task, on which this agent starts lower."
    if curve and curve.best.status == "no_cost":
        return "No dollars were spent, so count tokens: `plasticity results DIR --by tokens`."
    if not curve or curve.best.p_sat is None:
        return "Give the study more `rounds` or `games`, and run it again."
    if may_have_risen(curve):
        return f"More games would tell a rise from luck. Raise `lineages` or the budget, {AGAIN}"
    if not curve.best.p_sat:
        return "Read the diagnosis below, and the games that it got wrong, before you spend more."
    if curve.nominal:
        return "Measure a real model: `plasticity run --model MODEL --task TASK --budget 5`."
    if curve.best.status != "saturated":
        return f"To see where the score levels off, raise `rounds` or the budget, {AGAIN}"
    return "Take what it learnt with `plasticity export DIR --format inventory`."
