"""A digest of a user's Python, so that one curve never holds the scores of two programs."""

import ast
import re
import sys
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from plasticity.store.files import digest

_VOUCHER = re.compile(rb"#\s*plasticity:\s*(\w+)\s+scores\s+as\s+(\w+)")


class _Parsed(NamedTuple):
    program: str
    """Without comments, in one layout."""
    imports: list[ast.Import | ast.ImportFrom]
    """Those inside functions too."""


class UserSource(NamedTuple):
    """The files of a user's task or scorer."""

    files: tuple[Path, ...]
    digest: str


def code_digest(files: Mapping[Path, bytes]) -> str:
    """Blind to comments, layout and folders. A comment can vouch that one edit changes no score.

    The comment names the edited code's digest, so the next edit is noticed again.
    """
    programs = sorted(_parsed(path, text).program for path, text in files.items())
    found = digest({str(n): program.encode() for n, program in enumerate(programs)})[:8]
    vouched = dict(pair for text in files.values() for pair in _VOUCHER.findall(text))
    return str(vouched.get(found.encode(), found.encode()).decode())


def sources(module: ModuleType) -> dict[Path, bytes]:
    """A module's file, and those that it imports, however indirectly, from its folder or package.

    They are found in the text, since what a process has imported so far differs by command.
    """
    file = Path(getattr(module, "__file__", None) or "").resolve()
    top, *below = module.__name__.split(".")
    if file.suffix != ".py" or top in sys.stdlib_module_names:
        return {}
    root = file.parents[len(below) + (file.name == "__init__.py")]
    installed = root.name.endswith("-packages")
    found: dict[Path, bytes] = {}
    waiting = [file]
    while waiting:
        if (path := waiting.pop()) in found:
            continue
        found[path] = path.read_bytes()
        for name in _names(_parsed(path, found[path]).imports, path.parent.relative_to(root).parts):
            foreign = name[0] in sys.stdlib_module_names or name[0] == "plasticity"
            if name[0] == top if installed else not foreign:
                waiting += _files(root, name)
    return found


@lru_cache(1000)
def _parsed(path: Path, text: bytes) -> _Parsed:
    tree = ast.parse(text, path)
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    return _Parsed(ast.unparse(tree), imports)


def _names(
    imports: list[ast.Import | ast.ImportFrom], package: tuple[str, ...]
) -> Iterator[list[str]]:
    """Each dotted name that is imported, in parts."""
    for node in imports:
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        else:
            base = [*package[: len(package) + 1 - node.level]] if node.level else []
            base += node.module.split(".") if node.module else []
            yield from ([*base, alias.name] for alias in node.names)


def _files(root: Path, name: list[str]) -> list[Path]:
    """Those that importing this name runs."""
    stems = [root.joinpath(*name[: end + 1]) for end in range(len(name))]
    paths = [path for stem in stems for path in (stem.with_suffix(".py"), stem / "__init__.py")]
    return [path for path in paths if path.is_file()]
