"""`plasticity doctor`."""

from pathlib import Path
from typing import Annotated

import typer


def doctor(
    study: Annotated[Path | None, typer.Argument(help="Check just what this study needs.")] = None,
) -> None:
    """Check the sandbox, engines and keys, and print the fix for what is missing."""
    from plasticity.cli.output import console, plain
    from plasticity.errors import InputError
    from plasticity.running.health import examine
    from plasticity.study import load_study

    findings = examine(load_study(study) if study else None)
    for finding in findings:
        mark, style = ("ok", "green") if finding.ok else ("missing", "yellow")
        console.print(f"{mark:8}", style=style, end="")
        console.print(plain(f"{finding.name}: {finding.detail}"), soft_wrap=True)
    if lacking := [finding.name for finding in findings if finding.needed and not finding.ok]:
        raise InputError(f"not ready to run: {', '.join(lacking)}")
