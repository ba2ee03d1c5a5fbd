"""The bill as a table, whose rows and columns add up."""

from functools import partial

from plasticity.analysis.results.costs import Costs
from plasticity.analysis.results.overview import Results
from plasticity.report.charts.task_charts import spending
from plasticity.report.page.tables import Cell, Row, Table

HINTS = {
    "Judging": "not of training games",
    "Final test": "with pruning",
    "Restarts": "unfinished work",
    "Retried": "unusable replies",
    "Discounts": "cache; + is a surcharge",
}


def bill(results: Results) -> Table:
    """Every charge has a row, also that of a model which only diagnosed the games."""
    costs = results.costs
    parts = [_parts(cost) for cost in costs]
    largest = max((sum(spending(cost).values()) for cost in costs), default=0)
    cell = partial(_cell, decimals=2 if largest >= 1 else 4 if largest >= 0.01 else 6)
    rows = []
    for cost, own in zip(costs, parts, strict=True):
        cells = {heading: cell(heading, usd) for heading, usd in own.items()}
        if cost.nominal:
            cells["Billed"] = Cell("nothing", "nominal dollars")
        rows.append(Row(" on ".join(filter(None, [cost.agent, cost.task])), cells, cost.agent))
    paid = [own for cost, own in zip(costs, parts, strict=True) if not cost.nominal]
    if len(paid) > 1:
        totals = {heading: cell(heading, sum(own[heading] for own in paid)) for heading in paid[0]}
        rows.append(Row("All that was paid for" if results.nominal else "In all", totals))
    return Table("At list prices", rows, HINTS)


def _parts(cost: Costs) -> dict[str, float]:
    """The last is the sum of the others."""
    listed = {name.capitalize(): usd for name, usd in spending(cost).items()}
    rest = {"Retried": cost.retried_usd, "Discounts": -cost.discount_usd}
    return listed | rest | {"Billed": cost.billed_usd}


def _cell(heading: str, usd: float, decimals: int) -> Cell:
    """All cells have the same decimals, so that a reader can add them."""
    if heading != "Billed" and not round(usd, decimals):
        return Cell("-")
    sign = "-" if usd < 0 else "+" * (heading == "Discounts")
    return Cell(f"{sign}${abs(usd):,.{decimals}f}", strong=heading == "Billed")
