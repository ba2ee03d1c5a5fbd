"""What the gateway has to know of an API, and what passes between it and a sandbox."""

from collections.abc import Callable
from dataclasses import dataclass, field

from plasticity.models.replies.reader import Body, Reader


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


def since_reply(items: list[Body], is_reply: Callable[[Body], bool]) -> list[Body]:
    """The items after the model's last one, or none if it has not spoken."""
    return next((items[n + 1 :] for n in reversed(range(len(items))) if is_reply(items[n])), [])
