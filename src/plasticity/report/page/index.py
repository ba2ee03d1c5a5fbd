"""The JSON that the page's scripts start with: the lineages, their scores, and where to open."""

from statistics import fmean
from typing import Any

from plasticity.analysis.numbers import score
from plasticity.analysis.results.curves import CurveResult
from plasticity.analysis.results.lineages import CheckpointResult
from plasticity.improving.records import latest
from plasticity.report.groups import Lineup, Place
from plasticity.report.page.catalog import LineageCatalog, final_test
from plasticity.report.text import listed
from plasticity.store.run import Run
from plasticity.study import SPLITS
from plasticity.wording import dollars

Entry = dict[str, Any]


def page_index(
    runs: list[Run], lineup: Lineup, catalogs: list[LineageCatalog], leader: CurveResult | None
) -> Entry:
    lineages = [_lineage(lineup, n, catalogs[n]) for n in range(len(lineup.results.lineages))]
    tests = list(filter(None, (_final_test(run, lineup, len(runs) > 1) for run in runs)))
    first = next(iter(lineup.groups.values()))
    home = lineup.tab(first) if first.combined else {}
    if tests and len(runs) == 1:
        home |= tests[0]["place"]
    elif leader and leader.task:
        home = {"agent": leader.agent, "task": leader.task}
    elif leader:
        home |= {"agent": leader.agent}
    return {"lineages": lineages + tests, "means": _means(lineup), "home": home}


def final_place(run: Run, several: bool) -> Place:
    found = latest(run)
    assert found
    place = {"agent": found.agent, "task": found.task, "lineage": "final"}
    return place | ({"run": run.path.resolve().name} if several else {})


def _lineage(lineup: Lineup, n: int, catalog: LineageCatalog) -> Entry:
    lineage = lineup.results.lineages[n]
    return _entry(catalog, lineup.place(n), lineup.lineage_title(n), lineup) | {
        "checkpoints": [
            {
                "name": f"Checkpoint {at.checkpoint}",
                "cost": dollars(at.learning_cost_usd),
                "splits": _splits(at),
            }
            for at in lineage.checkpoints
        ]
    }


def _entry(catalog: LineageCatalog, place: Place, title: str, lineup: Lineup) -> Entry:
    style = lineup.styles.get(place["agent"])
    return {
        "id": catalog.id,
        "place": place,
        "title": title,
        "colour": style.colour if style else 0,
        "scored": catalog.info.scored_split,
        "percent": catalog.info.scale == "percent",
    }


def _splits(at: CheckpointResult) -> Entry:
    """Scores are rounded here, so that they read as in the tables and tips."""
    return {
        name: {"score": score(split.score), "games": split.games, "planned": split.planned}
        for name in SPLITS
        if (split := at.split(name)).planned
    }


def _final_test(run: Run, lineup: Lineup, several: bool) -> Entry | None:
    if not (catalog := final_test(run)):
        return None
    checkpoints = []
    for t, name in enumerate(["What you have", "The candidate"]):
        games = catalog.episodes(t)
        split = {"score": score(fmean(game.score for game in games) if games else None)}
        counts = {"games": len(games), "planned": len(games)}
        checkpoints.append({"name": name, "cost": None, "splits": {"id": split | counts}})
    title = "The final test" + f" of {run.path.resolve().name}" * several
    return _entry(catalog, final_place(run, several), title, lineup) | {"checkpoints": checkpoints}


def _means(lineup: Lineup) -> list[Entry]:
    """The curves whose points are means over several tasks or lineages."""
    return [
        {
            "tab": lineup.tab(group),
            "agent": curve.agent,
            "over": listed(group.tasks) if group.combined else "its lineages",
            "lineages": parts,
            "scores": {point.checkpoint: score(point.score) for point in curve.points},
        }
        for group in lineup.groups.values()
        for curve in group.curves
        if len(parts := [n for t in group.tasks for n in lineup.lineages(curve.agent, t)]) > 1
    ]
