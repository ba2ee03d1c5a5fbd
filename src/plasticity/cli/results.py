"""`plasticity results`."""

from pathlib import Path
from typing import Annotated

import typer

from plasticity.cli.options import By, Draws, Json, Readable, Spend, Threshold


def results(
    runs: Readable,
    json: Json = False,
    by: By = "list",
    prices: Annotated[Path | None, typer.Option(help="A CSV of other prices.")] = None,
    spend: Spend = None,
    threshold: Threshold = 0.9,
    draws: Draws = 1000,
) -> None:
    """Show the scores, P_sat and costs of finished or unfinished runs."""
    from plasticity.analysis.results import overview as analysis
    from plasticity.cli.output import print_json
    from plasticity.cli.summary import print_results, print_verdicts

    found = analysis.results(
        runs, by=by, prices=prices, draws=draws, threshold=threshold, spend=spend
    )
    if json:
        print_json(found)
        return
    print_results(found)
    print_verdicts(runs)
