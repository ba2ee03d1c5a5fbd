"""The page, which is the same in a file and served live."""

import re
from functools import cache
from io import BytesIO

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from pydantic_core import to_json

from plasticity.analysis.results.overview import Results
from plasticity.experiments.records import read_experiments
from plasticity.improving import note
from plasticity.improving.records import latest
from plasticity.report import trials
from plasticity.report.charts import chart, task_charts
from plasticity.report.charts.curve_charts import group_charts
from plasticity.report.groups import Lineup, link
from plasticity.report.page import assets, caveats, findings, improvement, key_figures, tables
from plasticity.report.page.answer import answer
from plasticity.report.page.bill import bill
from plasticity.report.page.catalog import lineage_catalogs
from plasticity.report.page.index import final_place, page_index
from plasticity.report.page.pairs import by_task, compared
from plasticity.report.page.recipe import recipe
from plasticity.report.page.selection import select
from plasticity.report.page.status import next_step, status
from plasticity.report.sharing.paths import path_hider
from plasticity.report.text import sentence
from plasticity.store.run import Run
from plasticity.study import SPLITS
from plasticity.wording import counted, dollars

LONG_DECIMAL = re.compile(r"(?<=[\[,])(-?\d+\.0*+\d{6})\d+(?=[\],])")
"""In a list. Six digits after any leading zeros are enough to draw it."""


def render(runs: list[Run], results: Results, stamp: str | None = None) -> bytes:
    """With a `stamp`, the page asks its server for records, and whether the stamp still holds."""
    lineup, catalogs, hide_paths = Lineup(results), lineage_catalogs(runs), path_hider(runs)
    verdicts = [
        (run, found, final_place(run, len(runs) > 1)) for run in runs if (found := latest(run))
    ]
    # The games of a race chose its winner, so no other conclusion is drawn from them.
    verdict = verdicts[0][1] if verdicts and len(runs) == 1 else None
    pairs = [] if verdict else compared(runs, lineup)
    diagnosed = {}
    if runs and not verdict:
        diagnosed = findings.by_rules(runs, lineup) | findings.by_judges(runs, lineup)
    linked = {game for each in diagnosed.values() for game in each.linked_games()}
    said, now = answer(lineup, pairs), status(runs, results)
    pictures = {info.picture for run in runs for info in run.manifest.tasks.values()}
    template = _templates().get_template("page.html")
    parts = template.generate(
        lineup=lineup,
        results=results,
        games=_games(results) + sum(2 * found.games for _, found, _ in verdicts),
        answer=said,
        status=now,
        next_step=next_step(now, said.curve, verdict),
        pairs=by_task(pairs),
        diagnosed=diagnosed,
        diagnosed_tabs={title: each.tab for title, each in diagnosed.items()},
        experiments=read_experiments(runs) if runs else [],
        verdict=verdict,
        verdicts=verdicts,
        recipes=[recipe(run) for run in runs],
        index=page_index(runs, lineup, catalogs, said.curve),
        selection=select(catalogs, linked, hide_paths) if stamp is None else None,
        stamp=stamp or "",
        hide_paths=lambda markup: Markup(hide_paths(str(markup))),
        has_boards=any(pictures),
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
    templates.filters |= {"data": _data, "subscript": _subscript, "code": _code}
    templates.filters |= {"dollars": dollars, "sentence": sentence, "counted": counted}
    # Templates call these modules and functions by their own names.
    helpers = caveats, findings, improvement, key_figures, note, tables, task_charts, trials
    for helper in (*helpers, bill, group_charts, link):
        templates.globals[helper.__name__.rpartition(".")[2]] = helper
    templates.globals["palette"] = chart
    return templates
