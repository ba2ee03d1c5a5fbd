"""The page, which is the same in a file and served live."""

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from pydantic_core import to_json

from plasticity.analysis.compare import Pair, compare
from plasticity.analysis.results import Results
from plasticity.analysis.sources import Source
from plasticity.diagnosis import diagnose, read_experiments
from plasticity.report import chart, findings, numbers, tables, task_charts
from plasticity.report.answer import answer, sentence
from plasticity.report.curve_charts import group_charts
from plasticity.report.groups import Cast
from plasticity.report.recipe import recipe
from plasticity.report.selection import Selection
from plasticity.study import SPLITS

STYLES = ("page", "tables", "charts", "inventory", "replays")
SCRIPTS = (
    "dom",
    "records",
    "tabs",
    "plot",
    "tips",
    "charts",
    "boards",
    "player",
    "inventory",
    "explore",
    "live",
)
MOST_COMPARED = 4
LONG_DECIMAL = re.compile(r"(?<=[\[,])(-?\d+\.\d{6})\d+(?=[\],])")


def render(
    sources: list[Source], results: Results, selection: Selection | None = None, stamp: str = ""
) -> str:
    """With no selection, the page asks its server for records, and whether `stamp` still holds."""
    cast, runs = Cast(results), [source.run for source in sources]
    pairs = _pairs(sources, cast)
    scripts = [_bokeh(), "".join(_static(f"{name}.js") for name in SCRIPTS)]
    pictures = {info.picture for run in runs for info in run.manifest.tasks.values()}
    return (
        _templates()
        .get_template("page.html")
        .render(
            cast=cast,
            results=results,
            answer=answer(cast, pairs),
            pairs=pairs,
            diagnosis=diagnose(runs),
            experiments=read_experiments(runs),
            recipes=[recipe(run) for run in runs],
            lineages=_lineages(cast),
            games=sum(
                at.split(split).games
                for lineage in results.lineages
                for at in lineage.checkpoints
                for split in SPLITS
            ),
            selection=selection,
            stamp=stamp,
            pieces=_chess_pieces() if "chess" in pictures else "",
            style=Markup("".join(_static(f"{name}.css") for name in STYLES)),
            scripts=[Markup(script) for script in scripts],
            digests=[
                base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts
            ],
        )
    )


def _pairs(sources: list[Source], cast: Cast) -> list[Pair]:
    """Among the leading agents, since pairs grow with the square of their number."""
    fields = [group.ranked for group in cast.groups.values() if len(group.curves) > 1]
    fitted = ([curve for curve in field if curve.best.p_sat is not None] for field in fields)
    if not (field := next((each for each in [*fitted, *fields] if len(each) > 1), None)):
        return []
    leaders = [curve.agent for curve in field[:MOST_COMPARED]]
    return compare([source.run for source in sources], leaders).pairs


def _lineages(cast: Cast) -> list[dict[str, object]]:
    """What the page's own controls need: each lineage's title and scores."""
    return [
        {
            "title": cast.lineage_title(n),
            "colour": cast.styles[lineage.agent].colour,
            "checkpoints": [
                {
                    "score": (at.id if at.id.planned else at.train).score,
                    "cost": numbers.dollars(at.learning_cost_usd),
                }
                for at in lineage.checkpoints
            ],
        }
        for n, lineage in enumerate(cast.results.lineages)
    ]


def _chess_pieces() -> Markup:
    import chess.svg

    return Markup("".join(chess.svg.PIECES.values()))


def _bokeh() -> str:
    """Read from its package, which takes most of a second to import."""
    spec = find_spec("bokeh")
    assert spec and spec.origin
    folder = Path(spec.origin).parent / "server/static/js"
    return "\n".join((folder / f"{n}.min.js").read_text("utf-8") for n in ("bokeh", "bokeh-api"))


def _static(name: str) -> str:
    return (files("plasticity.report") / "static" / name).read_text(encoding="utf-8")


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
        loader=PackageLoader("plasticity.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"data": _data, "subscript": _subscript, "dollars": numbers.dollars}
    templates.filters |= {"code": _code, "sentence": sentence}
    templates.globals |= {"tables": tables, "task_charts": task_charts, "palette": chart}
    templates.globals |= {"group_charts": group_charts, "findings": findings}
    return templates
