"""`plasticity export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from plasticity.store.run import Run

Format = Literal["csv", "atif", "pgn", "sgf", "pdf", "svg", "png"]


def export(
    run: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")],
    format: Annotated[
        Format, typer.Option(case_sensitive=False, help="Tables, transcripts, games or figures.")
    ] = "csv",
    out: Annotated[Path | None, typer.Option(help="A folder.", show_default="DIR/export")] = None,
) -> None:
    """Write a run's tables, transcripts, games or figures for other programs."""
    from plasticity.cli.output import console, plain
    from plasticity.report.write_errors import writing
    from plasticity.store.run import Run

    out = out or run / "export"
    with writing(out):
        count = len(_write(Run(run), format, out))
    console.print(plain(f"Wrote {count:,} file{'s' * (count != 1)} to {out}"), soft_wrap=True)


def _write(run: "Run", format: Format, out: Path) -> list[Path]:
    if format == "csv":
        from plasticity.report.exports.spreadsheets import export_csv

        return export_csv(run, out)
    if format == "atif":
        from plasticity.report.exports.atif import export_atif

        return export_atif(run, out)
    if format in ("pgn", "sgf"):
        from plasticity.report.exports import board_games

        return (
            board_games.export_pgn(run, out)
            if format == "pgn"
            else board_games.export_sgf(run, out)
        )
    from plasticity.report.exports.figures import export_figures

    return export_figures(run, out, format)
