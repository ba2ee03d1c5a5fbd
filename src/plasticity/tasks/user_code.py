"""Loading a user's Python, so that it can travel to nodes that do not have the files."""

import hashlib
import importlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from plasticity.errors import InputError, PlasticityError
from plasticity.study import nearest
from plasticity.tasks import code_digest

_loaded: dict[tuple[str, Path], dict[Path, bytes]] = {}
"""The files behind each module that was asked for, as they were then."""


@dataclass(frozen=True)
class Code:
    """A user's module, as its files now are."""

    name: str
    module: ModuleType
    source: code_digest.UserSource | None
    """None for a module with no Python file."""

    def get(self, attribute: str) -> Any:
        if not hasattr(self.module, attribute):
            public = [key for key in vars(self.module) if not key.startswith("_")]
            raise InputError(f"{self.name} has no {attribute!r}; {nearest(attribute, public)}")
        return getattr(self.module, attribute)


@contextmanager
def loading(name: str) -> Iterator[None]:
    try:
        yield
    except PlasticityError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{name} could not be loaded:\n{their_traceback(error)}") from error


def their_traceback(error: BaseException) -> str:
    """A traceback without the frames of plasticity and of the import system."""
    ours = (str(Path(__file__).parents[1]), str(Path(importlib.__file__).parent), "<frozen ")
    trace = traceback.TracebackException.from_exception(error)
    trace.stack[:] = [frame for frame in trace.stack if not frame.filename.startswith(ours)]
    return "".join(trace.format()).rstrip()


def load(source: str, folder: Path) -> Code:
    """Run a file afresh, or import a module, which may lie in `folder`."""
    path = (folder / Path(source).expanduser()).resolve() if source.endswith(".py") else None
    if path and not path.is_file():
        raise InputError(f"there is no file {path}")
    home = path.parent if path else folder.resolve()
    if str(home) not in sys.path:
        sys.path.append(str(home))  # last, so that a file called random.py hides nothing
    _forget_if_edited(_loaded.get((source, home), {}))
    importlib.invalidate_caches()
    with loading(source):
        module = _run(path) if path else importlib.import_module(source)
        files = _loaded[source, home] = code_digest.sources(module)
    _pickle_by_value(home)
    return Code(
        source,
        module,
        code_digest.UserSource(tuple(files), code_digest.code_digest(files)) if files else None,
    )


def _forget_if_edited(files: dict[Path, bytes]) -> None:
    """Unload edited modules, or a notebook would play old code under the new code's digest."""
    if any(not path.is_file() or path.read_bytes() != text for path, text in files.items()):
        modules = {name: Path(_file_of(module)) for name, module in list(sys.modules.items())}
        tops = {name.partition(".")[0] for name, file in modules.items() if file.resolve() in files}
        for name in modules:
            if name.partition(".")[0] in tops - {"__main__"}:
                del sys.modules[name]


def _file_of(module: ModuleType) -> str:
    return getattr(module, "__dict__", {}).get("__file__") or ""


def _run(path: Path) -> ModuleType:
    stem = path.stem.replace(".", "_")  # a dot would make it part of a package
    module = ModuleType(f"{stem}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # where dataclasses and pydantic look for it
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _pickle_by_value(home: Path) -> None:
    """Have pickles carry the code of each module in `home`, unless it was installed there."""
    import cloudpickle  # type: ignore[import-untyped]

    for name, module in list(sys.modules.items()):
        file = _file_of(module)
        if not file.startswith(f"{home}/") or not file.endswith(".py") or "-packages/" in file:
            continue
        top = name.partition(".")[0]
        local = Path(file).parent == home or Path(file).is_relative_to(home / top)
        if local and top != "plasticity" and module.__name__ == name:
            cloudpickle.register_pickle_by_value(module)
