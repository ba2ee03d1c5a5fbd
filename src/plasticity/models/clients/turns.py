"""From the library's messages to our turns, and back."""

import secrets
import time
from collections.abc import Sequence

from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.tools import ToolDefinition

from plasticity.models.errors import CallError
from plasticity.models.replies.reader import tool_call
from plasticity.store.records import ToolCall, Turn


def copy_content(turn: Turn, response: ModelResponse) -> None:
    """Prefer the library's reading: it gives each call an id, and splits reasoning from text."""
    turn.text = response.text or (turn.text if turn.stop == "refusal" else "")
    turn.reasoning = response.thinking or turn.reasoning
    turn.calls = [tool_call(c.tool_call_id, c.tool_name, c.args) for c in response.tool_calls]


def as_message(turn: Turn) -> ModelResponse:
    """For a turn that the library has not read. Broken arguments would be refused again."""
    for call in turn.calls:
        call.id = call.id or f"call_{secrets.token_hex(8)}"
    calls = [
        ToolCallPart(
            call.name,
            {"INVALID_JSON": call.arguments} if isinstance(call.arguments, str) else call.arguments,
            call.id,
        )
        for call in turn.calls
    ]
    return ModelResponse([TextPart("" if turn.stop == "refusal" else turn.text), *calls])


def from_error(error: CallError, tools: Sequence[ToolDefinition]) -> Turn:
    """A refusal, or a tool call that the server could not read, which the harness answers."""
    if error.kind == "refusal":
        return Turn(text=str(error), stop="refusal", time=time.time())
    if not tools:
        return Turn(text=error.generation, time=time.time())
    name = next((tool.name for tool in tools if tool.name in error.generation), tools[0].name)
    call = ToolCall(id="", name=name, arguments=error.generation or str(error))
    return Turn(calls=[call], time=time.time())
