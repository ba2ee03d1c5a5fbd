"""`plasticity view`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer


def view(
    runs: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Run folders or bundles.")],
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="On 127.0.0.1.", show_default="any that is free")
    ] = 0,
) -> None:
    """Serve the report with every game, live, to this machine alone."""
    from plasticity.cli.output import console
    from plasticity.report.page.server import Viewer

    with Viewer(runs, port) as viewer, suppress(KeyboardInterrupt):
        console.print(f"Open {viewer.url} in a browser. Ctrl-C stops serving it.", soft_wrap=True)
        viewer.serve_forever()
