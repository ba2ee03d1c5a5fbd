"""Who plays, and how it learns."""

from typing import Literal

from plasticity.study.model import Effort, ModelSpec
from plasticity.study.settings import (
    Dollars,
    Rounds,
    Settings,
    UserPath,
)


class Prompts(Settings):
    """Jinja templates that replace the built-in ones."""

    act: UserPath | None = None
    reflect: UserPath | None = None


class AgentSpec(ModelSpec):
    """One `[[agent]]` table."""

    harness: Literal["builtin", "chat", "claude-code", "codex", "command"] = "builtin"
    reflection_effort: Effort | None = None
    feedback: Literal["full", "outcomes", "none"] = "full"
    autoload: bool = False
    gate: Literal["valid", "plays", "improves"] = "valid"
    inventory: UserPath | None = None
    """A folder that checkpoint 0 starts from."""
    rounds: Rounds | None = None
    """Its own, in place of the study's."""
    budget_usd: Dollars | None = None
    """Its own cap, within the study's."""
    prompts: Prompts = Prompts()
    binary: UserPath | None = None
    command: list[str] | None = None
    mounts: list[UserPath] = []
    """Read-only folders that `command` needs."""
