"""Falls in score that luck does not explain, each with the edit that came before it."""

import difflib
from collections import defaultdict
from itertools import pairwise
from statistics import NormalDist, fmean, variance

from plasticity.analysis.checkpoint_summary import CheckpointSummary
from plasticity.analysis.history import LineageHistory
from plasticity.diagnosis.artifact_timeline import edited, versions
from plasticity.diagnosis.decisions import CheckpointView
from plasticity.diagnosis.records import Drop
from plasticity.store import tracking
from plasticity.store.records import Files
from plasticity.study import Split

LEVEL = 0.05
DIFF_LINES = 200
COMPARED_BYTES = 200_000


class Drops:
    """Follows one lineage through its checkpoints.

    Checkpoints in a row with the same artifact files share one true score, and are pooled.
    """

    def __init__(self) -> None:
        self._last: CheckpointView | None = None
        self._spans: list[list[CheckpointSummary]] = []

    def follow(self, view: CheckpointView) -> None:
        if not self._last or _content(self._last) != _content(view):
            self._spans.append([])
        self._spans[-1].append(view.summary)
        self._last = view

    def found(self, history: LineageHistory) -> list[Drop]:
        scores = (_scores(span, history.info.scored_split) for span in self._spans)
        lineages = history.run.design.lineages(history.lineage.agent, history.lineage.task)
        found = []
        for span, (before, after) in zip(self._spans[1:], pairwise(scores), strict=True):
            p_value = _p_value(before, after) * (len(self._spans) - 1) * lineages
            if p_value < LEVEL:
                found.append(_drop(history, span[0].number, fmean(before), fmean(after), p_value))
        return found


def _content(view: CheckpointView) -> tuple[Files, list[object]]:
    """All that can steer a player: the files, and what the index says of them."""
    files = {p: data for p, data in view.inventory.items() if p not in tracking.EMPTY_INDEXES}
    return files, [(a.description, a.entrypoints) for a in view.artifacts]


def _scores(span: list[CheckpointSummary], split: Split) -> list[float]:
    """One for each case, however often it was replayed."""
    by_case = defaultdict(list)
    for summary in span:
        for games in [summary.played[split]] * summary.complete(split) + [summary.evidence]:
            for key, score in zip(games.keys, games.scores, strict=True):
                by_case[key].append(score)
    return [fmean(scores) for scores in by_case.values()]


def _p_value(before: list[float], after: list[float]) -> float:
    """A permutation test, by its normal approximation."""
    if not before or not after or fmean(after) >= fmean(before):
        return 1
    error = (variance(before + after) * (1 / len(before) + 1 / len(after))) ** 0.5
    return NormalDist(0, error).cdf(fmean(after) - fmean(before))


def _drop(history: LineageHistory, t: int, before: float, after: float, p_value: float) -> Drop:
    was, now = (history.lineage.checkpoint(n).inventory() for n in (t - 1, t))
    paths = [path for path in was | now if was.get(path) != now.get(path)]
    paths.sort(key=lambda path: path in tracking.EMPTY_INDEXES)
    # In a carried study, the reflection may have followed another task.
    reflections = (
        history.run.lineage(history.lineage.agent, task, history.lineage.number).checkpoint(t - 1)
        for task in (
            history.run.manifest.tasks if history.run.study.carry_rounds else [history.task]
        )
    )
    accounts = [a.explanation for c in reflections for a in c.attempts() if a.accepted]
    lines = [line for path in paths for line in _diff(path, was, now)]
    return Drop(
        run=str(history.run.path),
        lineage=history.lineage.number,
        checkpoint=t,
        before=before,
        after=after,
        p_value=p_value,
        artifacts=edited(versions(was), versions(now)),
        paths=paths,
        explanation="\n".join(accounts),
        diff="\n".join(lines[:DIFF_LINES] + ["..."] * (len(lines) > DIFF_LINES)),
    )


def _diff(path: str, was: Files, now: Files) -> list[str]:
    sides = [inventory.get(path, b"") for inventory in (was, now)]
    if any(len(data) > COMPARED_BYTES or b"\0" in data for data in sides):
        return [f"{path} changed, and is too large or not text"]
    old, new = (data.decode(errors="replace").splitlines() for data in sides)
    return list(difflib.unified_diff(old, new, path, path, n=2, lineterm=""))
