"""Results as tidy CSV: a row for each thing measured, and a column for each measure."""

from pathlib import Path
from typing import Any

import pandas as pd

from plasticity.analysis.history import Snapshot
from plasticity.analysis.results.curves import CurveResult
from plasticity.analysis.results.frame import frame
from plasticity.analysis.results.overview import Results, results
from plasticity.metrics import Interval
from plasticity.report.write_errors import writing
from plasticity.store.run import Run
from plasticity.study import SPLITS

Rows = list[dict[str, Any]]
FORMULA_SIGNS = ("=", "+", "-", "@")
POINTS = ["name", "checkpoint", "cost", "score", "games"]


def export_csv(run: Run, out: Path) -> list[Path]:
    """Write the tables into a folder, and return their paths."""
    run = Snapshot.of(run)
    found = results(run)
    points = [{"name": c.name} | dict(point) for c in found.curves for point in c.points]
    tables = {
        "fits": pd.DataFrame(map(_fit, found.curves)),
        "curves": pd.DataFrame(points, columns=POINTS),
        "checkpoints": pd.DataFrame(_checkpoints(found)),
        "costs": pd.DataFrame(_costs(found)),
        "games": frame(run),
    }
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        for name, table in tables.items():
            # Without the byte order mark, Excel misreads all that is not ASCII.
            encoding = "utf-8" if (text := _csv(table)).isascii() else "utf-8-sig"
            (out / f"{name}.csv").write_bytes(text.encode(encoding))
    return [out / f"{name}.csv" for name in tables]


def _csv(table: pd.DataFrame) -> str:
    return table.map(_inert).to_csv(index=False, lineterminator="\r\n")


def _inert(value: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    risky = isinstance(value, str) and value.lstrip().startswith(FORMULA_SIGNS)
    return f"'{value}" if risky else value


def _bounds(name: str, value: float | None, interval: Interval | None) -> dict[str, float | None]:
    low, high = interval or (None, None)
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def _fit(curve: CurveResult) -> dict[str, Any]:
    best, paper, gain = curve.best, curve.paper, curve.gain
    return {
        **curve.model_dump(include={"name", "agent", "task", "lineages", "nominal"}),
        "start": curve.start,
        "end": curve.end,
        **_bounds("gain", gain.value if gain else None, gain.interval if gain else None),
        "learning_cost_usd": curve.learning_cost,
        **_bounds("p_sat", best.p_sat, best.interval),
        "status": best.status,
        "p_rise": best.p_rise,
        **_bounds("paper_p_sat", paper.p_sat, paper.interval),
        "paper_status": paper.status,
        "flags": "; ".join(flag.message for flag in curve.flags),
        "lower_bound": best.lower_bound,
        "paper_lower_bound": paper.lower_bound,
        "graded_by": "; ".join(dict.fromkeys(curve.graded_by.values())),
        "round_size": curve.round_sizes[curve.task] if curve.task else None,
    }


def _checkpoints(found: Results) -> Rows:
    return [
        lineage.model_dump(include={"agent", "task", "lineage", "nominal"})
        | at.model_dump(include={"checkpoint", "learning_cost_usd", "learning_tokens"})
        | {"split": split}
        | dict(at.split(split))
        for lineage in found.lineages
        for at in lineage.checkpoints
        for split in SPLITS
        if at.split(split).planned
    ]


def _costs(found: Results) -> Rows:
    return [
        {"agent": cost.agent, "task": cost.task, "nominal": cost.nominal, "purpose": purpose}
        | dollars.model_dump(include={"list_usd", "billed_usd"})
        for cost in found.costs
        for purpose, dollars in [*cost.purposes.items(), ("restarts", cost.restarts)]
    ]
