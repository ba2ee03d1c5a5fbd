"""A run's study as it can be passed on: with relative paths, and no secret."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from pydantic import TypeAdapter

import plasticity
from plasticity.store.run import Run
from plasticity.study import TaskSpec, slug
from plasticity.study.request import Headers
from plasticity.tasks.registry import BUILT_IN

SECRET_IN_URL = re.compile(r"(?<=://)[^/]*@|[?#].*")
SECRET_KEY = re.compile(r"(api.?key|token|secret|password|authorization)$", re.IGNORECASE)
CLASS_SUFFIX = re.compile(r"(?<=\.py):\w+$")
PATH_KEYS = {"parent", "act", "reflect", "binary", "mounts", "python_env", "test_file", "engine"}
MACHINE_KEYS = {"binary", "mounts", "python_env", "engine", "command", "parent"}
"""Keys that name programs and environments, which differ from machine to machine."""
TEXT_KEYS = {"model", "label", "base_url", "description", "rubric", "template", "test", "setup"}
COMMON_FOLDERS = {"usr", "bin", "app", "workspace", "tests"}
"""Paths in these mean the same on every machine, or lie in the sandbox."""
PACKAGE = Path(plasticity.__file__).parent


@dataclass
class SharedStudy:
    tables: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, Path] = field(default_factory=dict)
    """The local path of each file or folder that it names, by its new relative name."""
    programs: dict[str, Path] = field(default_factory=dict)
    """The same for `MACHINE_KEYS`, which are never bundled."""
    originals: set[str] = field(default_factory=set)
    """The local paths that it held."""

    @property
    def toml(self) -> str:
        top = {key: value for key, value in self.tables.items() if key not in ("agent", "task")}
        parts = [(f"\n[[{k}]]\n", table) for k in ("agent", "task") for table in self.tables[k]]
        return "".join(
            heading + "".join(f"{_entry(k, v)}\n" for k, v in table.items() if v not in ({}, []))
            for heading, table in [("", top), *parts]
        )


def shared_study(run: Run, *, keep_parents: bool = False) -> SharedStudy:
    """Unless `keep_parents`, an agent that went on from another run starts from its inventory."""
    tables = without_secrets(run.study.model_dump(mode="json", exclude_none=True))
    del tables["folder"]
    paths = _Paths(run.study.folder, SharedStudy(tables))
    for table in tables["agent"]:
        name = table.pop("name")
        if _is_improve_prompt(table["prompts"].get("reflect", "")):  # `improve` adds it again
            del table["prompts"]["reflect"]
        start = table.pop("inventory", None) or (not keep_parents and table.pop("parent", None))
        moved = {"name": name} | {key: paths.moved(key, value) for key, value in table.items()}
        if start:
            paths.study.originals.add(start)
            first = run.lineage(name, run.study.tasks[0].title).checkpoint(
                run.design.first_own(name)
            )
            moved["inventory"] = f"inventories/{slug(name)}"
            paths.study.inputs[moved["inventory"]] = first.path / "inventory"
        table.clear()
        table.update(moved)
    for table, spec in zip(tables["task"], run.study.tasks, strict=True):
        table.update({key: paths.moved(key, value) for key, value in table.items()})
        if TaskSpec.model_construct(name=table["name"], label=spec.label).title != spec.title:
            table["label"] = spec.title
    return paths.study


def without_secrets(value: Any) -> Any:
    """Tables less their keys and header values, and the passwords and queries of their URLs."""
    if isinstance(value, list):
        return list(map(without_secrets, value))
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, item in value.items():
        if key == "headers" and isinstance(item, dict):
            kept[key] = TypeAdapter(Headers).dump_python(item, mode="json", warnings=False)
        elif key.endswith("url") and isinstance(item, str):
            kept[key] = SECRET_IN_URL.sub("", item)
        elif not (isinstance(item, str) and SECRET_KEY.search(key)):
            kept[key] = without_secrets(item)
    return kept


def _is_improve_prompt(path: str) -> bool:
    return Path(path).parts[-3:] == (PACKAGE.name, "improving", "reflect.md")


@dataclass(frozen=True)
class _Paths:
    folder: Path
    study: SharedStudy

    def moved(self, key: str, value: Any) -> Any:
        """The value with each local path made relative, and noted in the study."""
        if isinstance(value, dict) and key != "extra_body":
            return {inner: self.moved(inner, item) for inner, item in value.items()}
        if isinstance(value, list):
            return [self.moved(key, item) for item in value]
        if not isinstance(value, str) or key in TEXT_KEYS:
            return value
        text = CLASS_SUFFIX.sub("", value)
        if not (path := self._local(key, text)):
            return value
        self.study.originals.add(str(path))
        if _is_absolute(text):
            self.study.originals.add(text)
        return self._name(key, path) + value[len(text) :]

    def _local(self, key: str, text: str) -> Path | None:
        """The path that a value names, if it is one of the user's."""
        if not text or "\n" in text or "\0" in text or (key == "name" and text in BUILT_IN):
            return None
        try:
            path = (self.folder / Path(text).expanduser()).resolve()
            exists = path.exists()
        except (OSError, RuntimeError):
            return None
        if key in PATH_KEYS:
            return path
        if _is_absolute(text):
            parts = PureWindowsPath(text).parts
            common = len(parts) < 3 or parts[1] in COMMON_FOLDERS
            return path if key in ("name", "learner") or not common else None
        if key == "command":  # its relative paths lie in the sandbox
            return None
        named = key in ("name", "image") or (bool(path.suffix) and path.is_file())
        return path if (exists and named) or text.endswith(".py") else None

    def _name(self, key: str, path: Path) -> str:
        taken = self.study.inputs | self.study.programs
        inside = path != self.folder and path.is_relative_to(self.folder)
        name = path.relative_to(self.folder).as_posix() if inside else PureWindowsPath(path).name
        reserved = PurePosixPath(name).parts[:1] in [("run",), ("study.toml",), ("report.html",)]
        while reserved or taken.get(name, path) != path:
            name, reserved = f"inputs/{name}", False
        (self.study.programs if key in MACHINE_KEYS else self.study.inputs)[name] = path
        return name


def _is_absolute(text: str) -> bool:
    return text.startswith(("/", "~/")) or PureWindowsPath(text).is_absolute()


def _entry(key: str, value: Any) -> str:
    return f"{key if key.isidentifier() and key.isascii() else toml(key)} = {toml(value)}"


def toml(value: Any) -> str:
    if isinstance(value, dict):
        entries = (_entry(key, item) for key, item in value.items() if item is not None)
        return f"{{ {', '.join(entries)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
