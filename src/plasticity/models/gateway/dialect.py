"""What the gateway has to know of an API, and what passes between it and a sandbox."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json

from plasticity.store.records import ToolCall, Turn, Usage

Body = dict[str, Any]


@dataclass(frozen=True)
class HttpRequest:
    """An HTTP request as a program made it. Header names are in lower case."""

    method: str
    path: str
    headers: dict[str, str]
    body: bytes


@dataclass(frozen=True)
class ResponseChunk:
    """A part of the response. The first one's status and content type are the response's."""

    data: bytes = b""
    status: int = 200
    content_type: str = "application/json"
    last: bool = False
    broken: bool = False
    """Hang up in mid-response, which tells the program to ask again."""


HANG_UP = ResponseChunk(last=True, broken=True)


@dataclass(frozen=True)
class ToolResult:
    id: str
    text: str
    error: bool = False


@dataclass
class NewMessages:
    """What a request tells the model after the model's last reply."""

    results: list[ToolResult] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Reader(ABC):
    """Puts one reply together, from a whole body or from the events of a stream."""

    def __init__(self) -> None:
        self.whole: Body = {}
        self.writing = False
        """Whether the model has begun its output. Before that, a stream only acknowledges."""
        self.finished = False
        self.actionable = False
        """Whether a tool call is complete, which a program may run as soon as it has it."""

    @abstractmethod
    def feed(self, event: Body) -> None: ...

    @abstractmethod
    def turn(self) -> Turn: ...

    @abstractmethod
    def usage(self) -> Usage: ...

    def orphans(self) -> list[str]:
        """The ids of items that the provider sent, and would not take back."""
        return []


@dataclass(frozen=True)
class Dialect:
    path: str
    fields: frozenset[str]
    """The only ones that a request may have."""
    tool_types: str
    """A pattern for the tools that the program runs itself."""
    limits: tuple[str, ...]
    """The names of the output limit."""
    default_limit: int
    imposed: Callable[[Body], Body]
    """Fields that the gateway sets."""
    new_messages: Callable[[Body], NewMessages]
    reader: Callable[[], Reader]


def text_of(content: Any) -> str:
    """The text of a string, or of a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(str(block["text"]) for block in content or [] if block.get("text"))


def since_reply(items: list[Body], is_reply: Callable[[Body], bool]) -> list[Body]:
    """The items after the model's last one, or none if it has not spoken."""
    return next((items[n + 1 :] for n in reversed(range(len(items))) if is_reply(items[n])), [])


def tool_call(id: str, name: str, arguments: Body | str) -> ToolCall:
    if isinstance(arguments, str):
        with suppress(ValueError):
            parsed = from_json(arguments, allow_inf_nan=False)
            arguments = parsed if isinstance(parsed, dict) else arguments
    return ToolCall(id=id, name=name, arguments=arguments)
