"""Finding and building the task that a study names."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from plasticity.errors import InputError
from plasticity.study import Study, TaskSpec, nearest, parse, read_toml
from plasticity.study.task import task_table
from plasticity.tasks import user_code
from plasticity.tasks.code_digest import UserSource
from plasticity.tasks.contract import Task
from plasticity.tasks.scoring.judge import JudgeOptions

BUILT_IN = {
    "hex": "plasticity.tasks.hex:Hex",
    "hex-hard": "plasticity.tasks.hex:HexHard",
    "go": "plasticity.tasks.go:Go",
    "go-hard": "plasticity.tasks.go:GoHard",
    "chess-hard": "plasticity.tasks.chess:ChessHard",
    "chess-easy": "plasticity.tasks.chess:ChessEasy",
    "nethack": "plasticity.tasks.nethack:NetHack",
    "sql": "plasticity.tasks.sql:Sql",
    "sql-hard": "plasticity.tasks.generated.sql_hard:SqlHard",
    "desk": "plasticity.tasks.generated.desk:Desk",
    "extract": "plasticity.tasks.generated.extract:Extract",
}
ENTRY_POINTS = "plasticity.tasks"


@dataclass(frozen=True)
class _Found:
    kind: type[Task]
    fixed: dict[str, Any] = field(default_factory=dict)
    """Those of its fields that follow from the name."""
    source: UserSource | None = None


def load_task(spec: TaskSpec, folder: Path) -> Task:
    """Build a task with the study's options. Paths are relative to `folder`."""
    found = _find(spec, folder)
    options, judge = dict(spec.model_extra or {}), None
    if "scorer" in options and "scorer" not in found.kind.model_fields:
        given = {key: options.pop(key) for key in JudgeOptions.model_fields if key in options}
        judge = parse(JudgeOptions, given, f"task {spec.title}", folder)
    known = [key for key in found.kind.model_fields if key not in found.fixed]
    for key in sorted(options.keys() - known):
        hint = nearest(key, [*TaskSpec.model_fields, *known])
        if key in Study.model_fields:
            hint = "it belongs at the top of the file, above every table"
        raise InputError(f"task {spec.title}: unknown key {key!r}; {hint}")
    with user_code.loading(spec.name):
        task = parse(found.kind, options | found.fixed, f"task {spec.title}", folder)
    task._source = task._source or found.source
    task._judge_options = judge
    return task


def study_of(name: str, settings: Sequence[str] = ()) -> Study:
    """For commands that need no model: a study file, or a study of the one task so named."""
    nobody: dict[str, Any] = {"agent": [{"model": "reference/static"}]}
    if name.endswith(".toml"):
        if settings:
            raise InputError("--set goes with a task's name; a study file has its own options")
        folder = Path(name).resolve().parent
        return parse(Study, nobody | {"folder": folder} | read_toml(Path(name)), name, folder)
    return parse(Study, nobody | {"task": [task_table(name, settings)]}, "")


def _find(spec: TaskSpec, folder: Path) -> _Found:
    name = spec.name
    if name in BUILT_IN:
        return _Found(resolve_name(BUILT_IN[name]))
    path = (folder / Path(name).expanduser()).resolve()
    if name.endswith(".py"):
        return _own(name, name, None, folder)
    if name.startswith("hf:"):
        hub_name = "hf:" + name.removeprefix("hf:").removeprefix("//datasets/")
        return _Found(resolve_name("plasticity.tasks.data:HubData"), {"path": hub_name})
    if path.is_file():
        return _Found(resolve_name("plasticity.tasks.data:Data"), {"path": path})
    if ":" in name and not path.is_dir():
        source, _, attribute = name.rpartition(":")
        return _own(name, source, attribute, folder)
    installed = entry_points(group=ENTRY_POINTS)
    if name in installed.names:
        return _own(name, installed[name].module, installed[name].attr, folder)
    work = {"path": path, "python_env": spec.python_env, "mounts": spec.mounts}
    repository = "plasticity.tasks.repository:Repository"
    if path.is_dir() and "test" in (spec.model_extra or {}):
        return _Found(resolve_name(repository), work)
    if path.is_dir() and resolve_name("plasticity.tasks.data.sources:holds_data")(path):
        return _Found(resolve_name("plasticity.tasks.data:Data"), {"path": path})
    if (path / ".git").exists() and not any(path.glob("*/instruction.md")):
        return _Found(resolve_name(repository), work)
    if path.is_dir():
        return _Found(resolve_name("plasticity.tasks.cases:Cases"), work)
    if path.suffix or "/" in name:
        hint = f"; a Hugging Face data set is named hf:{name}" * (
            name.count("/") == 1 and not path.suffix
        )
        raise InputError(f"task.name: there is no file or folder {path}{hint}")
    hint = nearest(name, [*BUILT_IN, *sorted(installed.names)])
    raise InputError(f"task.name: unknown task {name!r}; {hint}")


def _own(name: str, source: str, attribute: str | None, folder: Path) -> _Found:
    code = user_code.load(source, folder)
    kind = code.get(attribute) if attribute else _only_task(name, code.module)
    if not _is_task(kind):
        raise InputError(f"{name} is not a subclass of plasticity.Task")
    if missing := sorted(kind.__abstractmethods__):
        raise InputError(f"{name} lacks the methods {', '.join(missing)}")
    return _Found(kind, source=code.source)


def _only_task(name: str, module: ModuleType) -> Any:
    found = {
        value
        for value in vars(module).values()
        if _is_task(value) and value.__module__ == module.__name__
    }
    finished = {kind for kind in found if not inspect.isabstract(kind)} or found
    if len(finished) != 1:
        names = ", ".join(sorted(kind.__name__ for kind in finished)) or "none"
        raise InputError(
            f"{name} must define one subclass of plasticity.Task, and has {names}; "
            f"to choose, write {name}:CLASS"
        )
    return finished.pop()


def _is_task(value: object) -> bool:
    return isinstance(value, type) and Task in value.__mro__
