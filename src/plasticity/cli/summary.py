"""Results and fits, as a terminal shows them."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from plasticity.analysis.numbers import Write, points, score, signed
from plasticity.analysis.published import open_given
from plasticity.analysis.results.curves import CurveResult
from plasticity.analysis.results.fits import FitResult
from plasticity.analysis.results.lineages import LineageResult, SplitResult
from plasticity.analysis.results.overview import Results
from plasticity.cli.terminal import print_chart, print_table, say
from plasticity.improving import note, records
from plasticity.report import headline
from plasticity.report.charts.task_charts import SPENDING, spending
from plasticity.study import SPLITS
from plasticity.wording import dollars, number

UNITS = {
    "list": "points per $1,000 at list prices",
    "billed": "points per $1,000 billed",
    "tokens": "points per billion tokens",
}
NO_BOOTSTRAP = (
    "The paper's interval needs a slow bootstrap: `results` and `fit` give it, unless --draws is 0."
)
P_SAT = (
    "P_sat is how fast the score rose for its cost, until it levelled off. "
    'Quote the "best" estimate; the paper\'s is for comparing with the paper.'
)


def print_results(results: Results) -> None:
    cost = cost_writer(results.by)
    charts = defaultdict(list)
    for curve in results.curves:
        charts[curve.file or curve.task or "all tasks combined"].append(curve)
    for task, curves in sorted(charts.items(), key=lambda item: item[1][0].task is None):
        print_chart(f"Score against learning cost: {task}", curves, cost)
    _print_partial(results.lineages)
    print_fits(results.curves, UNITS[results.by] + ", repriced" * bool(results.repriced), cost)
    _print_transfer(results.curves)
    _print_game_costs(results.curves)
    if results.lineages:
        _print_money(results)
    _print_rankings(results)
    print_notes(results.curves, _remarks(results), results.notices)


def print_verdicts(runs: list[Path]) -> None:
    """The curves of a race rest on a few games each, and may seem to contradict its final test."""
    for path in runs:
        for source in open_given(path).sources:
            if verdict := records.latest(source.run):
                say(f"\n{path} was made by improve. {note.headline(verdict)}", "bold")
                say("That is the figure to quote. Those above come from the race's few games.")


def print_fits(curves: Sequence[FitResult], unit: str, cost: Write) -> None:
    print_table(
        "Scores, and the gain with its 90% interval",
        ["", "start", "end", "gain", "learning cost", "gain at spend"],
        (
            [
                *(_label(curve), score(curve.start), score(curve.end)),
                points(headline.gain(curve)),
                *(cost(curve.learning_cost), points(curve.gain_at_spend)),
            ]
            for curve in curves
        ),
    )
    print_table(
        f"Plasticity (P_sat), in {unit}",
        ["", "estimate", "P_sat", "90% interval", "status", "P(rise)"],
        (row for curve in curves for row in _estimates(curve)),
    )
    if any(curve.best.p_sat is not None for curve in curves):
        rise = any(curve.best.p_rise is not None for curve in curves)
        say(P_SAT + " P(rise) is the chance that the score rose at all." * rise, "dim")
    if any(map(headline.has_lower_bound, curves)):
        say(headline.LOWER_BOUND, "dim")
    if any(curve.paper.p_sat is not None and not curve.paper.interval for curve in curves):
        say(NO_BOOTSTRAP, "dim")


def print_notes(
    curves: Sequence[FitResult], remarks: Sequence[str] = (), notices: Sequence[str] = ()
) -> None:
    """The curves' flags and the notices are warnings, and so are coloured."""
    flagged = defaultdict(list)
    for curve in curves:
        for flag in curve.flags:
            flagged[flag.message].append(curve.name)
    warnings = [*notices, *(f"{', '.join(names)}: {text}." for text, names in flagged.items())]
    if warnings or remarks:
        say("\nNotes", "bold")
    for line in warnings:
        say(f"- {line}", "yellow")
    for line in remarks:
        say(f"- {line}")


def _remarks(results: Results) -> list[str]:
    curves = results.curves
    return [
        *(f"{curve.name}: {curve.ideal.sentence}." for curve in curves if curve.ideal),
        *headline.graders(curves),
        *[headline.COMBINED] * any(len(curve.weights) > 1 for curve in curves),
        *headline.one_lineage(curves),
        *(f"{a}: the effort sent was {', '.join(sent)}." for a, sent in results.efforts.items()),
    ]


def _estimates(curve: FitResult) -> list[list[str]]:
    best, paper = ([headline.p_sat(f), headline.p_sat_range(f)] for f in (curve.best, curve.paper))
    if curve.best.p_sat is None:
        return [[_label(curve), "-", *best, headline.status(curve), "-"]]
    rise = "-" if curve.best.p_rise is None else headline.chance(curve.best.p_rise)
    return [
        [_label(curve), "best", *best, headline.status(curve), rise],
        ["", "paper's", *paper, headline.paper_status(curve), "-" * (rise == "-")],
    ]


def cost_writer(by: str) -> Write:
    return _megatokens if by == "tokens" else dollars


def _megatokens(millions: float | None) -> str:
    return "-" if millions is None else f"{number(millions)}M tokens"


def _label(curve: FitResult) -> str:
    nominal = isinstance(curve, CurveResult) and curve.nominal
    return f"{curve.name} (nominal)" if nominal else curve.name


def _print_partial(lineages: list[LineageResult]) -> None:
    def cell(split: SplitResult) -> str:
        return f"{score(split.score)} ({split.games}/{split.planned})" if split.planned else "-"

    rows = []
    for lineage in lineages:
        for at in lineage.checkpoints:
            splits = [at.split(split) for split in SPLITS]
            if any(split.games < split.planned for split in splits):
                name = f"{lineage.agent} / {lineage.task} / {lineage.lineage}"
                rows.append([name, str(at.checkpoint), *map(cell, splits)])
    print_table(
        "Partly played: score (games played/planned)",
        ["lineage", "checkpoint", "train", "ID", "OOD"],
        rows,
    )


def _print_transfer(curves: list[CurveResult]) -> None:
    ood = any(curve.transfer.ood_gain for curve in curves)
    gap = any(curve.transfer.train_minus_id is not None for curve in curves)
    print_table(
        "More about the gain",
        ["", "ID gain", "OOD gain", "train - ID", "gain from fewer forfeits"],
        (
            [
                *(_label(c), points(headline.id_gain(c) if ood else None)),
                *(points(c.transfer.ood_gain), signed(c.transfer.train_minus_id)),
                signed(c.forfeit_gain or None),
            ]
            for c in curves
        ),
    )
    key = ["ID games are like the training games, and OOD games are harder or different."] * ood
    key += ['"train - ID" is how far the training score ends above the held-out one.'] * gap
    if key:
        say(" ".join(key), "dim")


def _print_game_costs(curves: list[CurveResult]) -> None:
    print_table(
        "The cost of a game",
        ["", "at the start", "at the end", "learning pays back after"],
        (
            [
                _label(curve),
                dollars(curve.deployment[0].usd_per_episode),
                dollars(curve.deployment[-1].usd_per_episode),
                headline.payback(curve),
            ]
            for curve in curves
            if len(curve.deployment) > 1
        ),
    )


def _discount(usd: float) -> str:
    """Writing to a cache can turn it into a surcharge."""
    return ("-" if usd > 0 else "+") + dollars(abs(usd)) if usd else "-"


def _print_money(results: Results) -> None:
    rows = []
    for cost in results.costs:
        cells = [dollars(part or None) for part in spending(cost).values()]
        cells += [dollars(cost.retried_usd or None), _discount(cost.discount_usd)]
        bill = "nominal" if cost.nominal else dollars(cost.billed_usd)
        rows.append([f"{cost.agent} / {cost.task}", *cells, bill])
    headings = ["", *SPENDING, "restarts", "retried", "discounts", "billed"]
    print_table("Spend at list prices, and the bill", headings, rows)
    say(f"Billed in all: {dollars(results.billed_usd)}.")
    for line in headline.money_caveats(results):
        say(line)


def _print_rankings(results: Results) -> None:
    if results.repriced:
        kept = dict.fromkeys(c.agent for c in results.curves if c.agent not in results.repriced)
        rest = f" Not in the table, and unchanged: {', '.join(kept)}." if kept else ""
        say(f"\nRepriced: {', '.join(results.repriced)}.{rest}")
    for ranking in results.rankings:
        where, order = ranking.task or "all tasks", ", ".join(ranking.after)
        if ranking.changed:
            was = ", ".join(ranking.before)
            say(f"The ranking on {where} changes from {was} to {order}.", "yellow")
        else:
            say(f"The ranking on {where} stays the same: {order}.")
        if ranking.uncertain:
            names = ", ".join(ranking.uncertain)
            say(f"That is no verdict on {names}, whose P_sat this task may understate.", "yellow")
