"""`plasticity fit`."""

from pathlib import Path
from typing import Annotated

import typer

from plasticity.cli.options import Draws, Json, Spend, Threshold


def fit(
    curves: Annotated[Path, typer.Argument(help="A CSV: name, checkpoint, cost, score, games.")],
    json: Json = False,
    draws: Draws = 1000,
    threshold: Threshold = 0.9,
    spend: Spend = None,
    unbounded: Annotated[
        bool, typer.Option("--unbounded", help="Scores are points with no ceiling.")
    ] = False,
    figure: Annotated[
        Path | None, typer.Option(help="Also draw the fits, in a .pdf, .svg or .png file.")
    ] = None,
) -> None:
    """Get P_sat for curves that were measured elsewhere, from a CSV."""
    from plasticity.analysis.results.curve_file import fit_file
    from plasticity.cli.output import print_json

    fits = fit_file(
        curves,
        draws=draws,
        threshold=threshold,
        spend=spend,
        bounded=not unbounded,
        bands=bool(figure) or not json,
    )
    if figure:
        from plasticity.report.exports.figures import draw_fits

        draw_fits(fits.curves, figure)
    if json:
        print_json(fits)
        return
    from plasticity.cli.summary import print_fits, print_notes
    from plasticity.cli.terminal import print_chart
    from plasticity.wording import dollars

    print_chart("Score against learning cost", fits.curves, dollars)
    print_fits(fits.curves, "points per $1,000", dollars)
    print_notes(fits.curves)
