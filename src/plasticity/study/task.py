"""What is played, and under which limits."""

from typing import Literal

from pydantic import (
    ConfigDict,
)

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

    @property
    def title(self) -> str:
        return self.label or self.name.rpartition(":")[2].rstrip("/").rpartition("/")[2]
