"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from plasticity.errors import InputError

# Reading runs.
Folders = Annotated[list[Path], typer.Argument(metavar="DIR...", help="Run folders.")]
Readable = Annotated[
    list[Path], typer.Argument(metavar="DIR...", help="Run folders, bundles or CSVs of curves.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
Draws = Annotated[int, typer.Option(help="Bootstrap draws for the paper's interval; 0 skips it.")]
Threshold = Annotated[float, typer.Option(help="The share of the rise that counts as saturation.")]
Spend = Annotated[float | None, typer.Option(help="Also show the gain for this learning cost.")]
By = Annotated[
    Literal["list", "billed", "tokens"],
    typer.Option(help="Count learning cost at list prices, as billed, or in tokens."),
]

# Choosing a checkpoint, and playing with it.
Lineage = Annotated[int | None, typer.Option(help="A lineage's number, from 0.")]
Checkpoint = Annotated[
    int | None, typer.Option(help="A checkpoint's number. [default: the last that is scored]")
]
Games = Annotated[
    int | None, typer.Option(help="Games with each inventory. [default: as a checkpoint plays]")
]
Budget = Annotated[float | None, typer.Option(help="The most to spend in all, in dollars.")]

# Reaching a model.
BaseUrl = Annotated[str | None, typer.Option(help="The address of the model's server.")]
KeyName = Annotated[str | None, typer.Option(help="The variable that holds the API key.")]
Effort = Annotated[str | None, typer.Option(help="The model's reasoning effort.")]
Price = Annotated[
    str | None, typer.Option(metavar="INPUT,OUTPUT", help="Dollars per million tokens, as 3,15.")
]


def agent_settings(price: str | None = None, **options: object) -> dict[str, Any]:
    """The keys of an `[[agent]]` table that were given as options."""
    if price is not None:
        try:
            options["price"] = dict(
                zip(("input", "output"), map(float, price.split(",")), strict=True)
            )
        except ValueError:
            raise InputError(f"--price: give two numbers, as 3,15, not {price!r}") from None
    return {key: value for key, value in options.items() if value is not None}
