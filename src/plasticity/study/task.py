"""What is played, and under which limits."""

import tomllib
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import ConfigDict, SerializerFunctionWrapHandler, TypeAdapter, model_serializer

from plasticity.errors import InputError
from plasticity.study.request import Headers
from plasticity.study.settings import (
    Count,
    Positive,
    Seconds,
    Settings,
    UserPath,
)

Split = Literal["train", "id", "ood"]
SPLITS: tuple[Split, ...] = ("train", "id", "ood")


class Games(Settings):
    """Games a checkpoint. A split that is left out keeps the task's own count."""

    train: Count | None = None
    id: Count | None = None
    ood: Count | None = None


class TaskSpec(Settings):
    """One `[[task]]` table. Keys beyond these are the task's own options."""

    model_config = ConfigDict(extra="allow")

    name: str
    label: str | None = None
    """What results call the task, where a study holds two of one name."""
    games: Games = Games()
    max_calls: Positive | None = None
    tool_seconds: Seconds | None = None
    episode_seconds: Seconds | None = None
    reflection_attempts: Positive | None = None
    reflection_calls: Positive | None = None
    reflection_tool_seconds: Seconds | None = None
    reflection_seconds: Seconds | None = None
    imports: bool = True
    python_env: UserPath | None = None
    mounts: list[UserPath] = []

    @model_serializer(mode="wrap", when_used="json")
    def _without_secrets(self, dump: SerializerFunctionWrapHandler) -> Any:
        table = dump(self)
        if isinstance(judge := table.get("judge"), dict) and "headers" in judge:
            judge["headers"] = TypeAdapter(Headers).dump_python(judge["headers"], mode="json")
        return table

    @property
    def title(self) -> str:
        return self.label or self.name.rpartition(":")[2].rstrip("/").rpartition("/")[2]


def task_table(name: str, settings: Iterable[str] = ()) -> dict[str, Any]:
    """A `[[task]]` table from a command line's KEY=VALUE pairs. A value is TOML, or else text."""
    table: dict[str, Any] = {"name": name}
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not (key.strip() and equals):
            raise InputError(f"--set: write KEY=VALUE, not {setting!r:.60}")
        try:
            (value,) = tomllib.loads(f"value = {text}").values()
        except ValueError:
            value = text
        *outer, last = key.strip().split(".")
        inner = table
        for part in outer:
            if not isinstance(inner := inner.setdefault(part, {}), dict):
                raise InputError(f"--set: {part} has a value, so {key} cannot have one too")
        inner[last] = value
    return table
