"""`plasticity results`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Folders = Annotated[list[Path], typer.Argument(metavar="DIR...", help="Run folders.")]
Readable = Annotated[
    list[Path], typer.Argument(metavar="DIR...", help="Run folders, bundles or CSVs of curves.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]
Draws = Annotated[int, typer.Option(help="The size of the paper's bootstrap; 0 skips it.")]
Threshold = Annotated[float, typer.Option(help="The share of the rise that stops the clock.")]
Spend = Annotated[float | None, typer.Option(help="Also show the gain for this learning cost.")]
By = Annotated[Literal["list", "billed", "tokens"], typer.Option(help="How cost is counted.")]


def results(
    runs: Readable,
    json: Json = False,
    by: By = "list",
    prices: Annotated[Path | None, typer.Option(help="A CSV of other prices.")] = None,
    spend: Spend = None,
    threshold: Threshold = 0.9,
    draws: Draws = 1000,
) -> None:
    """Show learning curves, P_sat and costs, of finished or unfinished runs."""
    from plasticity.analysis.results import overview as analysis
    from plasticity.cli.output import print_json
    from plasticity.cli.summary import print_results

    found = analysis.results(
        runs, by=by, prices=prices, draws=draws, threshold=threshold, spend=spend
    )
    (print_json if json else print_results)(found)
