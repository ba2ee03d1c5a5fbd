"""One task in detail: each split by checkpoint, and the money."""

from collections.abc import Sequence

from plasticity.analysis.numbers import score
from plasticity.analysis.results.costs import Costs
from plasticity.analysis.results.lineages import CheckpointResult, LineageResult
from plasticity.report.charts.chart import (
    GREY,
    Axis,
    Chart,
    Kind,
    Mark,
    Style,
    amount_axis,
    checkpoint_axis,
    score_axis,
)
from plasticity.report.groups import Group, Lineup, Place, link
from plasticity.store.records import Purpose
from plasticity.study import SPLITS, Split
from plasticity.wording import counted, dollars

SPLIT_NAMES: dict[Split, str] = {"train": "Train", "id": "Held-out ID", "ood": "Held-out OOD"}
SPLIT_STYLES: dict[Split, Style] = {"train": Style(5, 1), "id": Style(0, 0), "ood": Style(1, 2)}
FORFEITS = Style(shape=1)
SPENDING: dict[str, tuple[Purpose, ...]] = {
    "training": ("train", "gate", "practice"),
    "reflection": ("reflection",),
    "held out": ("id", "ood"),
    "judging": ("judge",),
    "final test": ("experiment",),
}
SPENDING_COLOURS = (6, 5, GREY, 4, 2, 1)
"""These, like those of the splits, lie furthest apart for colour-blind readers."""


def split_charts(lineup: Lineup, group: Group) -> list[Chart]:
    """One for each agent, on the same axes."""
    (task,) = group.tasks
    lineages = [each for each in lineup.results.lineages if each.task == task]
    x = checkpoint_axis(max(len(each.checkpoints) for each in lineages) - 1)
    splits = [at.split(s) for each in lineages for at in each.checkpoints for s in SPLITS]
    y = score_axis("Score", (split.score or 0 for split in splits))
    legend = {SPLIT_NAMES[s]: SPLIT_STYLES[s] for s in SPLITS if _planned(lineages, s)}
    if any(split.forfeits for split in splits):
        legend["Games forfeited, %"] = FORFEITS
    charts = []
    for curve in group.curves:
        own = {
            n: lineup.results.lineages[n].checkpoints for n in lineup.lineages(curve.agent, task)
        }
        marks = [_forfeits(checkpoints) for checkpoints in own.values()]
        marks += [
            m for n, at in own.items() for s in SPLITS for m in _split(lineup.place(n), at, s)
        ]
        charts.append(Chart(lineup.label(curve.agent), x, y, [m for m in marks if m.x], legend))
    return charts


def _planned(lineages: list[LineageResult], split: Split) -> bool:
    return any(at.split(split).planned for each in lineages for at in each.checkpoints)


def _split(lineage: Place, checkpoints: list[CheckpointResult], split: Split) -> list[Mark]:
    played = {at.checkpoint: at.split(split) for at in checkpoints if at.split(split).games}
    whole = [t for t, result in played.items() if result.games >= result.planned]

    def tip(t: int) -> str:
        result = played[t]
        games = counted(max(result.games, result.planned), "game")
        games = games if t in whole else f"{result.games} of {games}"
        place = f"{SPLIT_NAMES[split]}, checkpoint {t}"
        return f"{place}\n{score(result.score)} in {games}, {result.forfeits} forfeited"

    def mark(kind: Kind, chosen: list[int]) -> Mark:
        scores = [played[t].score or 0 for t in chosen]
        drawn = Mark(kind, SPLIT_STYLES[split], list(chosen), scores)
        if kind in ("points", "hollow"):
            drawn.tips.extend(map(tip, chosen))
            drawn.links.extend(link(lineage, t, "games", split=split) for t in chosen)
        return drawn

    return [
        mark("line" if split == "id" else "dashes", whole),
        mark("points", whole),
        mark("hollow", [t for t in played if t not in whole]),
    ]


def _forfeits(checkpoints: list[CheckpointResult]) -> Mark:
    mark = Mark("columns", FORFEITS, [], [])
    for at in checkpoints:
        if forfeits := sum(at.split(split).forfeits for split in SPLITS):
            games = sum(at.split(split).games for split in SPLITS)
            mark.x.append(at.checkpoint)
            mark.y.append(100 * forfeits / games)
            mark.tips.append(f"{forfeits} of {counted(games, 'game')} forfeited")
    return mark


def spending(cost: Costs) -> dict[str, float]:
    """Dollars at list prices, by what they bought."""
    parts = {
        name: sum(cost.purposes[each].list_usd for each in purposes if each in cost.purposes)
        for name, purposes in SPENDING.items()
    }
    return parts | {"restarts": cost.restarts.list_usd}


def money_charts(lineup: Lineup, group: Group) -> dict[str, Chart]:
    charts = {}
    costs = [cost for cost in lineup.results.costs if cost.task in group.tasks]
    parts = {lineup.label(c.agent): spending(c) for c in costs if c.agent in lineup.styles}
    if any(any(part.values()) for part in parts.values()):
        x = amount_axis("At list prices", [max(sum(p.values()) for p in parts.values())], "$")
        tips = {name: {k: dollars(v) for k, v in part.items()} for name, part in parts.items()}
        caption = (
            "All lineages together. Learning cost counts the reflection, and the training games of "
            "every checkpoint but the last, from which nothing was learnt."
        )
        charts["money"] = stacked("Where the money went", x, parts, tips, SPENDING_COLOURS, caption)
    if any(curve.deployment for curve in group.curves):
        charts["episode-cost"] = _game_cost(lineup, group)
    return charts


def stacked(
    title: str,
    x: Axis,
    rows: dict[str, dict[str, float]],
    tips: dict[str, dict[str, str]],
    colours: Sequence[int],
    caption: str = "",
) -> Chart:
    """A bar for each row, made of its named parts."""
    marks, legend, bases = [], {}, [0.0] * len(rows)
    for colour, name in zip(colours, next(iter(rows.values())), strict=True):
        ends = [base + parts[name] for base, parts in zip(bases, rows.values(), strict=True)]
        if ends != bases:
            legend[name] = Style(colour, 1)
            texts = [f"{row}\n{name}: {tips[row][name]}" for row in rows]
            y = [float(n) for n in range(len(rows))]
            marks.append(Mark("bars", legend[name], ends, y, base=bases, tips=texts))
        bases = ends
    return Chart(title, x, Axis(), marks, legend, caption, list(rows))


def _game_cost(lineup: Lineup, group: Group) -> Chart:
    curves = [curve for curve in group.curves if curve.deployment]
    prices = [at.usd_per_episode for curve in curves for at in curve.deployment]
    y, marks = amount_axis("Cost", prices, "$", spread=30), []
    for curve in curves:
        style, place = lineup.styles[curve.agent], lineup.tab(group) | {"agent": curve.agent}
        x = [float(at.checkpoint) for at in curve.deployment]
        heights = y.places(at.usd_per_episode for at in curve.deployment)
        tips = [
            f"{lineup.label(curve.agent)}, checkpoint {at.checkpoint}\n"
            + dollars(at.usd_per_episode)
            for at in curve.deployment
        ]
        links = [link(place, at.checkpoint, "games") for at in curve.deployment]
        marks.append(Mark("line", style, x, heights))
        marks.append(Mark("points", style, x, heights, tips=tips, links=links))
    paybacks = [
        f"{lineup.label(curve.agent)} plays so much more cheaply that its learning pays back "
        f"after {counted(games, 'game')}."
        for curve in curves
        if (games := curve.deployment[-1].payback_episodes)
    ]
    if not paybacks and any(len(curve.deployment) > 1 for curve in curves):
        paybacks = ["Learning brought no clear saving."]
    caption = "What one scored game costs with each checkpoint's inventory, at list prices."
    return Chart(
        "Cost of a game",
        checkpoint_axis(max(curve.deployment[-1].checkpoint for curve in curves)),
        y,
        marks,
        {lineup.label(curve.agent): lineup.styles[curve.agent] for curve in curves},
        " ".join([caption, *paybacks]),
    )
