"""`plasticity export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from plasticity.cli.options import Checkpoint, Lineage
from plasticity.errors import InputError
from plasticity.wording import counted

if TYPE_CHECKING:
    from plasticity.store.run import Run

Format = Literal["csv", "atif", "pgn", "sgf", "pdf", "svg", "png", "inventory", "bundle"]


def export(
    run: Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.")],
    format: Annotated[
        Format,
        typer.Option(
            case_sensitive=False,
            help="Tables, transcripts, games, figures, an inventory or a bundle.",
        ),
    ] = "csv",
    out: Annotated[
        Path | None, typer.Option(help="A folder, or a bundle's file.", show_default="DIR/export")
    ] = None,
    target: Annotated[
        Literal["claude", "codex", "prompt"] | None,
        typer.Option("--as", help="For an inventory: whom it is for.", show_default="its harness"),
    ] = None,
    agent: Annotated[str | None, typer.Option(help="For an inventory: whose.")] = None,
    task: Annotated[str | None, typer.Option(help="For an inventory: the task it learnt.")] = None,
    lineage: Lineage = None,
    checkpoint: Checkpoint = None,
) -> None:
    """Write a run's tables, transcripts, games, figures or an inventory for other programs."""
    from plasticity.cli.output import console, plain
    from plasticity.report.write_errors import writing
    from plasticity.store.run import Run

    out = out or run / "export"
    chosen = agent, task, lineage, checkpoint
    if format != "inventory" and any(option is not None for option in (target, *chosen)):
        raise InputError(
            "--as, --agent, --task, --lineage and --checkpoint need --format inventory"
        )
    with writing(out):
        if format == "bundle":
            _bundle(Run(run), out)
            return
        if format == "inventory":
            from plasticity.experiments.subjects import Choice
            from plasticity.improving.export import export_inventory

            count = len(export_inventory(Run(run), Choice(*chosen), target, out))
        else:
            count = len(_write(Run(run), format, out))
    console.print(plain(f"Wrote {counted(count, 'file')} to {out}"), soft_wrap=True)


def _bundle(run: "Run", out: Path) -> None:
    from plasticity.cli.output import console, plain
    from plasticity.report.exports.bundle import export_bundle

    made = export_bundle(run, out)
    lines = [f"Wrote {made.path} ({made.path.stat().st_size / 1e6:,.1f} MB)."]
    own = f", and your {', '.join(made.inputs)}" if made.inputs else ""
    lines.append(f"It holds every game, with the held-out answers{own}.")
    if made.lacking:
        lines.append(f"To run its study, a reader must supply {', '.join(made.lacking)}.")
    console.print(plain("\n".join(lines)), soft_wrap=True)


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
