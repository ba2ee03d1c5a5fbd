"""Where the runs stand, and what their reader might do next."""

from dataclasses import dataclass
from typing import Literal

from plasticity.analysis.results.curves import CurveResult
from plasticity.analysis.results.overview import Results
from plasticity.improving.records import Improvement, latest
from plasticity.store import activity
from plasticity.store.run import Run

UNKNOWN = "it recorded no reason"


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
    decided = _decided(runs)
    if stops or not (results.finished or all(map(latest, runs))):
        return Status("stopped", stops or decided or [UNKNOWN])
    return Status("finished", decided)


def _decided(runs: list[Run]) -> list[str]:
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
        return "Mend what stopped it, and give the same command again. Finished work is kept."
    if verdict:
        if verdict.handover:
            folder = f"verdicts/{verdict.number}"
            return (
                f"Take the files in `{folder}/handover`. `{folder}/note.md` says how to use them."
            )
        return "Keep what you have. The games below show where the agent still goes wrong."
    if not curve:
        return "Give the study more `rounds` or held-out games, and run it again."
    if curve.flagged("no_room") and not curve.best.p_sat:
        return "Choose a harder task, on which this agent starts lower."
    if not curve.best.p_sat:
        return "Read the diagnosis below, and the games that it got wrong, before you spend more."
    if curve.nominal:
        return "Measure a real model: `plasticity run --model MODEL --task TASK --budget 5`."
    if curve.best.status != "saturated":
        return "Raise `rounds` or the budget and give the same command, to see where it levels off."
    return (
        "Take what it learnt with `plasticity export DIR --format inventory`. "
        "More rounds are unlikely to pay."
    )
