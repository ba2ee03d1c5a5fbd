"""A check of an inventory's tools that runs none of their code."""

import ast
import warnings
from collections.abc import Iterator

from plasticity.store import tracking
from plasticity.store.records import Files


def syntax_errors(inventory: Files) -> Iterator[str]:
    for path in tracking.tool_files(inventory) if inventory else ():
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(inventory.get(path, b""), path)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            yield f"{path} does not load: {type(error).__name__}: {error}"
