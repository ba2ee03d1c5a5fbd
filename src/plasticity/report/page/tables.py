"""The page's tables."""

from dataclasses import dataclass, field

from plasticity.analysis.numbers import Write, as_precise_as, score, signed, span
from plasticity.analysis.results.compare import Difference, Pair
from plasticity.analysis.results.curves import CurveResult
from plasticity.metrics import Estimate
from plasticity.report import headline as words
from plasticity.report.charts.task_charts import SPLIT_NAMES
from plasticity.report.groups import Group, Lineup
from plasticity.study import SPLITS
from plasticity.wording import counted, dollars

HEADLINE_HINTS = {
    "Start": "first score",
    "End": "last scores",
    "Gain": "90% interval",
    "Learning cost": "training, reflection",
    "P_sat": "points per $1,000",
    "Status": "chance of a rise",
    "Paper's estimate": "of P_sat",
}
TRANSFER_HINTS = {
    "ID gain": "on games like training",
    "OOD gain": "on harder or different ones",
    "Train minus ID": "at the end; high if it overfits",
}


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    """In small type, below."""
    strong: bool = False
    link: str = ""


@dataclass(frozen=True)
class Row:
    title: str
    cells: dict[str, Cell]
    """By heading."""
    agent: str = ""
    """Whose mark stands before the title."""
    detail: str = ""


@dataclass(frozen=True)
class Table:
    corner: str
    rows: list[Row]
    hints: dict[str, str] = field(default_factory=dict)
    """By heading, a few words on what the column holds."""

    @property
    def headings(self) -> list[str]:
        """Of the columns with something in them."""
        names = dict.fromkeys(name for row in self.rows for name in row.cells)
        return [name for name in names if any(row.cells[name].text != "-" for row in self.rows)]


def estimated(estimate: Estimate | None, write: Write = signed) -> Cell:
    if not estimate:
        return Cell("-")
    low, high = estimate.interval
    return Cell(write(estimate.value), span(estimate.interval, write) if low != high else "")


def headline(lineup: Lineup, group: Group) -> Table:
    rows = []
    for curve in group.shown:
        source = f"from {curve.file}" if curve.file and group.curves else ""
        rows.append(Row(lineup.label(curve.agent), _headline(curve), curve.agent, source))
    return Table("Agent", rows, HEADLINE_HINTS)


def _headline(curve: CurveResult) -> dict[str, Cell]:
    best, paper = curve.best, curve.paper
    rise = "" if best.p_rise is None else f"P(rise) {words.chance(best.p_rise)}"
    ranged = best.interval and best.interval.low != best.interval.high
    return {
        "Start": Cell(score(curve.start)),
        "End": Cell(score(curve.end)),
        "Gain": estimated(words.gain(curve)),
        "Learning cost": Cell(dollars(curve.learning_cost), "nominal" * curve.nominal),
        "P_sat": Cell(words.p_sat(best), words.p_sat_range(best) if rise and ranged else "", True),
        "Status": Cell(words.status(curve), rise),
        "Paper's estimate": Cell(words.p_sat(paper), _paper_detail(curve) if rise else ""),
    }


def _paper_detail(curve: CurveResult) -> str:
    status = words.paper_status(curve)
    return f"{words.p_sat_range(curve.paper)}, {status}" if curve.paper.interval else status


def progress(lineup: Lineup) -> Table:
    """Where each unfinished lineage stands."""
    rows = []
    for n, lineage in enumerate(lineup.results.lineages):
        if not lineage.finished and lineage.checkpoints:
            last = lineage.checkpoints[-1]
            cells = {"At checkpoint": Cell(str(last.checkpoint))}
            for split in SPLITS:
                result = last.split(split)
                planned = counted(result.planned, "game")
                text = f"{result.games} of {planned}" if result.planned else "-"
                so_far = f"score {score(result.score)}" if result.games else ""
                cells[SPLIT_NAMES[split]] = Cell(text, so_far)
            rows.append(Row(lineup.lineage_title(n), cells, lineage.agent))
    return Table("Lineage", rows)


def transfer(lineup: Lineup, group: Group) -> Table:
    def cells(curve: CurveResult) -> dict[str, Cell]:
        return {
            "ID gain": estimated(words.id_gain(curve)),
            "OOD gain": estimated(curve.transfer.ood_gain),
            "Train minus ID": Cell(signed(curve.transfer.train_minus_id)),
            "Gain from fewer forfeits": Cell(signed(curve.forfeit_gain or None)),
        }

    rows = [Row(lineup.label(curve.agent), cells(curve), curve.agent) for curve in group.curves]
    return Table("Points gained", rows, TRANSFER_HINTS)


def comparison(pairs: list[Pair]) -> Table:
    def answer(pair: Pair, difference: Difference, write: Write, where: str = "") -> Cell:
        verdict = {"a": pair.a, "b": pair.b, "cannot_tell": "cannot tell"}[difference.verdict]
        if difference.value is None:
            return Cell(verdict)
        detail = f"{write(difference.value)} ({span(difference.interval, write)}){where}"
        return Cell(verdict, detail, difference.verdict != "cannot_tell")

    def cells(pair: Pair) -> dict[str, Cell]:
        where = f", after {dollars(pair.spend)} each" if pair.spend else ""
        return {
            "More plastic": answer(pair, pair.p_sat, as_precise_as(pair.p_sat.interval)),
            "Ends higher": answer(pair, pair.end, signed, where),
            "Shared games": Cell(f"{pair.shared_games:,}"),
        }

    return Table("Difference", [Row(f"{pair.a} minus {pair.b}", cells(pair)) for pair in pairs])
