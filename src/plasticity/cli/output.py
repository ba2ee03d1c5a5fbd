"""Printing. What users and models wrote stays text."""

import json
import re
import sys
from typing import Any

from pydantic_core import to_jsonable_python
from rich.console import Console

from plasticity.errors import PlasticityError, StoppedError

console = Console(markup=False, highlight=False, emoji=False)
errors = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)
if not console.is_terminal:
    console.width = 10_000  # in a file or a pipe, no sentence, path or table is broken

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Text with nothing in it that a terminal would obey."""
    return _CONTROL.sub("\ufffd", text)


def print_json(value: Any) -> None:
    json.dump(to_jsonable_python(value, inf_nan_mode="null"), sys.stdout, indent=2)
    sys.stdout.write("\n")


def complain(error: PlasticityError) -> None:
    if isinstance(error, StoppedError):
        errors.print(f"stopped: {plain(str(error))}", style="yellow")
        errors.print("Finished work is kept, and the same command goes on from here.")
    else:
        errors.print(f"error: {plain(str(error))}", style="red")
