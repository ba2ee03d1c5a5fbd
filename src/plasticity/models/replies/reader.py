"""What is needed of a reply in any API, and the JSON that all of them are written in."""

import json
import math
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from plasticity.models.errors import CallError
from plasticity.store.records import ToolCall, Turn, Usage

Body = dict[str, Any]

_BROKEN_OFF = re.compile(r"abort|cancel|error|timeout|insufficient_system_resource")


class Reader(ABC):
    """Puts one reply together, from a whole body or from the events of a stream."""

    def __init__(self) -> None:
        self.whole: Body = {}
        self.writing = False
        """Whether the model has begun its output. Before that, a stream only acknowledges."""
        self.finished = False
        self.actionable = False
        """Whether a tool call is complete, which a program may run as soon as it has it."""

    def feed(self, event: Body) -> None:
        """Take the next event of a stream."""
        raise ValueError("a stream was not asked for")

    @abstractmethod
    def turn(self) -> Turn:
        """Raises `CallError` for a reply that the provider broke off."""

    @abstractmethod
    def usage(self) -> Usage: ...

    def is_empty(self, turn: Turn) -> bool:
        """Whether nothing shows what the model wrote, or that it declined to."""
        said = turn.text.strip() or turn.reasoning or turn.calls or turn.stop == "refusal"
        unseen = turn.stop == "length" or turn.usage.reasoning or self.holds_more()
        return not (said or (turn.usage.output and unseen))

    def holds_more(self) -> bool:
        """Whether there is output that a turn does not record, such as sealed reasoning."""
        return False

    def why_refused(self) -> str:
        """The provider's own word for a refusal that came with no text."""
        return ""

    def normalised(self) -> Body:
        """The whole reply, in the form that a strict client library expects."""
        return self.whole

    def orphans(self) -> list[str]:
        """The ids of items that the provider sent, and would not take back."""
        return []


def check_stop(reason: str | None) -> None:
    """Raise for a reply that the provider ended, which must not count against the agent."""
    if reason and _BROKEN_OFF.search(reason):
        raise CallError("outage", f"the provider broke off the reply ({reason})")


def count(counts: Body, *names: str) -> int:
    """The largest of the token counts that go by these names."""
    return max(0, *(int(counts.get(name) or 0) for name in names))


def parse_json(text: bytes | str) -> Any:
    """Half characters and infinities are replaced: they could be neither stored nor sent back."""
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError:
        return _storable(json.loads(text))


def _storable(value: Any) -> Any:
    match value:
        case str():
            return value.encode(errors="replace").decode()
        case float() if not math.isfinite(value):
            return str(value)
        case list():
            return [_storable(item) for item in value]
        case dict():
            return {_storable(key): _storable(item) for key, item in value.items()}
    return value


def text_of(content: Any) -> str:
    """The text of a string, or of a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(str(block["text"]) for block in content or [] if block.get("text"))


def tool_call(id: str, name: str, arguments: Any) -> ToolCall:
    """Arguments that are no JSON object are kept as text, and none at all are an empty object."""
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            parsed = parse_json(arguments or "{}")
            arguments = parsed if isinstance(parsed, dict) else arguments
    elif not isinstance(arguments, dict):
        arguments = {} if arguments is None else json.dumps(arguments)
    return ToolCall(id=id, name=name, arguments=arguments)
