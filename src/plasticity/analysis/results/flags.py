"""What a reader must know about a fitted curve, beside its numbers."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from plasticity import metrics
from plasticity.metrics.hill import LEAST_RISE
from plasticity.store.records import Record

HIGH_START = 80
FEWEST_GAMES = 8
"""Fewer are often all won by luck."""
SMALLEST_GAIN = LEAST_RISE / 0.9
BOARD_GAMES = ("hex", "go", "hex-hard", "go-hard")

FlagKind = Literal[
    "not_fitted",
    "no_room",
    "still_rising",
    "gain",
    "unchanged",
    "late_collapse",
    "poor_fit",
    "forfeits",
    "round_size",
    "schedule",
    "self_play",
    "unfinished",
    "spend",
    "file",
]


class Flag(Record):
    """A reason to read a number with care."""

    kind: FlagKind
    message: str


def harder_task(task: str = "") -> str:
    """What to try when an agent has mastered this task."""
    from plasticity.tasks.registry import BUILT_IN

    if (harder := f"{task.removesuffix('-easy')}-hard") in BUILT_IN:
        return harder
    if task in BOARD_GAMES:
        return "chess-hard"
    if task.endswith("-hard"):
        return "nethack"
    return "sql-hard" if task in BUILT_IN else "harder cases, or a task such as sql-hard"


def room_flags(curve: metrics.Curve, task: str) -> Iterator[Flag]:
    """A score that starts high and may be at the ceiling says nothing of the power to learn."""
    if not curve.bounded or not curve.games[0] or curve.games.sum() < FEWEST_GAMES:
        return
    start, games = metrics.start_score(curve), curve.games.sum()
    mean = curve.held_out.total.sum() / games
    highest = mean + 1.645 * np.sqrt(mean * max(0, 100 - mean) / games)
    if min(start, mean) >= HIGH_START and highest >= 100 - SMALLEST_GAIN:
        room = "no room" if start > 99 else "almost no room"
        message = f"it starts at {start:.0f} of 100, which leaves {room} to learn on this task"
        yield Flag(kind="no_room", message=f"{message}; try {harder_task(task)}")


def fit_flags(fit: metrics.Fit, gain: metrics.Estimate | None) -> Iterator[Flag]:
    if fit.best.status == "still_rising":
        yield Flag(kind="still_rising", message=still_rising(fit.best))
    if gain and not fit.late_collapse and (message := _gain_against_fit(fit.best, gain)):
        yield Flag(kind="gain", message=message)
    if fit.late_collapse:
        message = "the score fell late in the run, which P_sat does not show"
        yield Flag(kind="late_collapse", message=message)
    if fit.best.poor_fit:
        yield Flag(kind="poor_fit", message="the fitted curve describes these scores badly")


def still_rising(best: metrics.Best) -> str:
    if best.p_plateau < 0.5:
        return "saturation probably lies beyond the run; more rounds would narrow P_sat"
    return "the games do not yet show whether the score has levelled off; more rounds would tell"


def _gain_against_fit(best: metrics.Best, gain: metrics.Estimate) -> str:
    """The gain reads two ends of the curve and the fit all of it, so one may be clear alone."""
    if best.p_sat and gain.sign <= 0:
        return "all the games together point to a rise, but the gain from start to end may be luck"
    if best.p_sat or gain.sign <= 0:
        return ""
    if best.gain.value < SMALLEST_GAIN and best.gain.sign > 0:
        return f"the score rose, but by less than the {SMALLEST_GAIN:.0f} points that P_sat needs"
    return "the end is above the start, but all the games together show no clear rise"
