"""What the tool loop needs of a model, hosted or reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from plasticity.store.records import Account, Transcript, Turn
from plasticity.study import Effort


@dataclass(frozen=True)
class Tool:
    """A tool that takes one string."""

    name: str
    parameter: str
    description: str


class WholePrompt(Transcript):
    """A prompt that would mislead if it were cut. It is sent whole, or raises ContextFullError."""


class Chat(Protocol):
    """One fresh context."""

    async def reply(self, transcript: Transcript) -> Turn:
        """The model's next turn, metered. The caller fills in results and appends it."""
        ...


class Model(Protocol):
    def chat(self, tools: Sequence[Tool], effort: Effort | None, account: Account) -> Chat: ...

    async def close(self) -> None: ...
