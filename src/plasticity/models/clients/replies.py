"""What a hosted model's reply says: its turn, its tokens, and whether it is whole."""

import math
import re
import time
from typing import Any

from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart, ToolCallPart
from pydantic_ai.usage import RequestUsage

from plasticity.models.errors import CallError, check_stop
from plasticity.store.records import ToolCall, Turn, Usage

_MODELS_OWN_ERRORS = r"MALFORMED|UNEXPECTED_TOOL_CALL|TOO_MANY_TOOL_CALLS|LANGUAGE"


def to_turn(response: ModelResponse) -> Turn:
    turn = Turn(
        text=response.text or "",
        reasoning=response.thinking or "",
        calls=[_tool_call(part) for part in response.tool_calls],
        model=response.model_name or "",
        usage=usage_of(response.usage),
        time=time.time(),
    )
    if response.finish_reason == "content_filter":
        turn.stop = "refusal"
        turn.text = turn.text or str((response.provider_details or {}).get("refusal", ""))
    elif response.finish_reason == "length":
        turn.stop = "length"
    return turn


def usage_of(usage: RequestUsage) -> Usage:
    return Usage(
        input=usage.input_tokens,
        output=usage.output_tokens,
        cache_read=usage.cache_read_tokens,
        cache_write=usage.cache_write_tokens - usage.cache_write_1h_tokens,
        cache_write_1h=usage.cache_write_1h_tokens,
        reasoning=usage.output_reasoning_tokens or usage.details.get("thinking_tokens", 0),
    )


def reported_usd(response: ModelResponse) -> float | None:
    cost = response.usage.cost
    return float(cost) if cost is not None and response.provider_name == "openrouter" else None


def _tool_call(part: ToolCallPart) -> ToolCall:
    try:
        arguments: Any = part.args_as_dict(raise_if_invalid=True)
    except (ValueError, AssertionError):
        arguments = str(part.args)
    return ToolCall(id=part.tool_call_id, name=part.tool_name, arguments=arguments)


def stop_reason(response: ModelResponse) -> str:
    """In the provider's own word, where it has one."""
    own = (response.provider_details or {}).get("finish_reason")
    return str(own or response.finish_reason or "")


def require_whole(response: ModelResponse) -> None:
    reason = stop_reason(response)
    check_stop(reason)
    if response.finish_reason == "error":
        whole = re.search(_MODELS_OWN_ERRORS, reason) is not None
    elif not response.parts and not response.usage.input_tokens:
        whole = response.finish_reason == "content_filter"
    else:
        whole = bool(reason)
    if not whole:
        raise CallError("outage", f"the reply was empty or unfinished ({reason or 'no reason'})")


def mend(response: ModelResponse) -> ModelResponse:
    """Replace half characters and infinities, which could be neither stored nor sent back."""
    for part in response.parts:
        if isinstance(part, TextPart | ThinkingPart):
            part.content = _plain(part.content)
        elif isinstance(part, ToolCallPart):
            part.tool_name, part.args = _plain(part.tool_name), _plain(part.args)
            arguments = _tool_call(part).arguments
            if (plain := _plain(arguments)) != arguments:  # they were escaped in the raw text
                part.args = plain
    return response


def _plain(value: Any) -> Any:
    match value:
        case str():
            return value.encode(errors="replace").decode()
        case float() if not math.isfinite(value):
            return str(value)
        case list():
            return [_plain(item) for item in value]
        case dict():
            return {_plain(key): _plain(item) for key, item in value.items()}
    return value
