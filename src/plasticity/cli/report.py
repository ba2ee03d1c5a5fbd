"""`plasticity report`."""

from pathlib import Path
from typing import Annotated

import typer

from plasticity.cli.options import Draws, Readable


def report(
    runs: Readable,
    out: Annotated[
        Path | None, typer.Option(help="The HTML file.", show_default="DIR/report.html")
    ] = None,
    draws: Draws = 0,
) -> None:
    """Write one HTML file, with curves, diffs and replays, that opens offline."""
    from plasticity.report import write_report

    announce(write_report(runs, out, draws=draws))


def announce(path: Path) -> None:
    from plasticity.cli.output import console, plain

    console.print(plain(f"Report: {path}"), soft_wrap=True)
