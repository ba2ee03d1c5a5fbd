"""The page, which is the same in a file and served live."""

import re
from functools import cache
from io import BytesIO

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from pydantic_core import to_json

from plasticity.analysis.results.lineages import CheckpointResult
from plasticity.analysis.results.overview import Results
from plasticity.experiments.records import read_experiments
from plasticity.improving import note
from plasticity.improving.records import latest
from plasticity.report import numbers
from plasticity.report.charts import chart, task_charts
from plasticity.report.charts.curve_charts import group_charts
from plasticity.report.groups import Lineup
from plasticity.report.page import assets, findings, improvement, tables
from plasticity.report.page.answer import answer
from plasticity.report.page.pairs import by_task, compared
from plasticity.report.page.recipe import recipe
from plasticity.report.page.selection import Selection
from plasticity.report.text import sentence
from plasticity.store.run import Run
from plasticity.study import SPLITS

LONG_DECIMAL = re.compile(r"(?<=[\[,])(-?\d+\.\d{6})\d+(?=[\],])")


def render(
    runs: list[Run], results: Results, selection: Selection | None = None, stamp: str = ""
) -> bytes:
    """With no selection, the page asks its server for records, and whether `stamp` still holds."""
    lineup = Lineup(results)
    pairs = compared(runs, lineup)
    pictures = {info.picture for run in runs for info in run.manifest.tasks.values()}
    template = _templates().get_template("page.html")
    parts = template.generate(
        lineup=lineup,
        results=results,
        games=_games(results),
        answer=answer(lineup, pairs),
        pairs=by_task(pairs),
        diagnosed=findings.by_rules(runs, lineup) | findings.by_judges(runs, lineup),
        experiments=read_experiments(runs),
        improvements=list(filter(None, map(latest, runs))),
        recipes=[recipe(run) for run in runs],
        lineages=_lineages(lineup),
        selection=selection,
        stamp=stamp,
        pieces=assets.chess_pieces() if "chess" in pictures else "",
        style=assets.style(),
        libraries=assets.bokeh_scripts(),
        script=assets.own_script(),
    )
    page = BytesIO()  # as one string, the page would take several times its size
    page.writelines(part.encode() for part in parts)
    return page.getvalue()


def _games(results: Results) -> int:
    checkpoints = (at for lineage in results.lineages for at in lineage.checkpoints)
    return sum(at.split(split).games for at in checkpoints for split in SPLITS)


def _lineages(lineup: Lineup) -> list[dict[str, object]]:
    """What the page's own controls need: each lineage's title and scores."""
    return [
        {
            "title": lineup.lineage_title(n),
            "colour": lineup.styles[lineage.agent].colour,
            "checkpoints": [
                {"score": _score(at), "cost": numbers.dollars(at.learning_cost_usd)}
                for at in lineage.checkpoints
            ],
        }
        for n, lineage in enumerate(lineup.results.lineages)
    ]


def _score(at: CheckpointResult) -> float | None:
    """None until all are played, since short games end first."""
    scored = at.id if at.id.planned else at.train
    return scored.score if scored.games >= scored.planned else None


def _data(value: object) -> Markup:
    """JSON that cannot end the script element that holds it."""
    text = LONG_DECIMAL.sub(r"\1", to_json(value, inf_nan_mode="null").decode())
    return Markup(text.replace("<", "\\u003c"))


def _subscript(text: str) -> Markup:
    return escape(text).replace("P_sat", Markup("P<sub>sat</sub>"))


def _code(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("plasticity.report.page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"data": _data, "subscript": _subscript, "dollars": numbers.dollars}
    templates.filters |= {"code": _code, "sentence": sentence}
    templates.globals |= {"tables": tables, "task_charts": task_charts, "palette": chart}
    templates.globals |= {"group_charts": group_charts, "findings": findings}
    templates.globals |= {"improvement": improvement, "note": note}
    return templates
