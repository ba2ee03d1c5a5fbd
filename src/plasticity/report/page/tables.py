"""The page's tables."""

from dataclasses import dataclass, field

from plasticity.analysis.numbers import Write, as_precise_as, dollars, score, signed, span
from plasticity.analysis.results.compare import Difference, Pair
from plasticity.analysis.results.curves import CurveResult
from plasticity.metrics import Estimate
from plasticity.report import headline as words
from plasticity.report.charts.task_charts import SPLIT_NAMES
from plasticity.report.groups import Group, Lineup
from plasticity.study import SPLITS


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
    return Cell(write(estimate.value), span(estimate.interval, write)) if estimate else Cell("-")


def headline(lineup: Lineup, group: Group) -> Table:
    return Table(
        "Agent", [_row(lineup, c.agent, _headline(c)) for c in group.ranked + group.beside]
    )


def _row(lineup: Lineup, agent: str, cells: dict[str, Cell]) -> Row:
    return Row(lineup.label(agent), cells, agent)


def _headline(curve: CurveResult) -> dict[str, Cell]:
    best, paper = curve.best, curve.paper
    rise = "" if best.p_rise is None else f"P(rise) {words.chance(best.p_rise)}"
    return {
        "Start": Cell(score(curve.start)),
        "End": Cell(score(curve.end)),
        "Gain": estimated(words.gain(curve)),
        "Learning cost": Cell(dollars(curve.learning_cost), "nominal" * curve.nominal),
        "P_sat": Cell(words.p_sat(best), words.p_sat_range(best) if rise else "", True),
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
                text = f"{result.games} of {result.planned} games" if result.planned else "-"
                so_far = f"score {score(result.score)}" if result.games else ""
                cells[SPLIT_NAMES[split]] = Cell(text, so_far)
            rows.append(Row(lineup.lineage_title(n), cells, lineage.agent))
    return Table("Lineage", rows)


def transfer(lineup: Lineup, group: Group) -> Table:
    def cells(curve: CurveResult) -> dict[str, Cell]:
        return {
            "ID gain": estimated(words.id_gain(curve)),
            "OOD gain": estimated(curve.transfer.ood_gain),
            "Train less ID": Cell(signed(curve.transfer.train_minus_id)),
            "Gain from fewer forfeits": Cell(signed(curve.forfeit_gain or None)),
        }

    return Table("Transfer", [_row(lineup, curve.agent, cells(curve)) for curve in group.curves])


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

    return Table("Difference", [Row(f"{pair.a} less {pair.b}", cells(pair)) for pair in pairs])
