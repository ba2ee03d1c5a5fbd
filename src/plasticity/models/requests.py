"""A request on its way to a provider, and what can be told from its body in any API."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from plasticity.models.errors import CallError
from plasticity.models.replies.reader import Body, Reader
from plasticity.store.records import Usage
from plasticity.study import Effort, ModelSpec

OUTPUT_TOKENS = 32_000
COMPATIBLE_OUTPUT_TOKENS = 8_192
SMALLEST_CONTEXT = 1_024
"""A server that cuts prompts keeps more tokens than this."""
MOST_BYTES_A_TOKEN = 6
"""Of ordinary text. Only a prompt that is counted as sparser has its words counted."""
FEWEST_TOKENS_A_WORD = 0.75

_WORD = re.compile(r"[A-Za-z]{1,16}|\d{1,3}|[^\W\x00-\x7f]{1,8}")
_HOLDS_TEXT = """system instructions systemInstruction messages input contents content parts text
output functionResponse response return_value"""


def output_limit(spec: ModelSpec, effort: Effort | None, ceiling: float = math.inf) -> int:
    """The most tokens that our own clients ask for. `ceiling` lowers only the default."""
    default = COMPATIBLE_OUTPUT_TOKENS if spec.model.startswith("openai-chat/") else OUTPUT_TOKENS
    if effort in ("xhigh", "max"):
        default *= 2
    return spec.max_output_tokens or int(min(default, ceiling))


@dataclass(frozen=True)
class Outgoing:
    """A request, exactly as it will be sent."""

    model: str
    """As `provider/name`."""
    url: str
    headers: dict[str, str]
    fields: Body
    body: bytes
    """The fields as JSON."""
    worst: Usage
    reader: Callable[[], Reader]


def merged(body: Body, extra: Body) -> Body:
    """Tables are merged at any depth, and other values of `extra` replace those of `body`."""
    result = body | extra
    for name in body.keys() & extra.keys():
        if isinstance(body[name], dict) and isinstance(extra[name], dict):
            result[name] = merged(body[name], extra[name])
    return result


def drop_blank_blocks(body: Body) -> None:
    """Claude writes text blocks of mere white space, and its API refuses to take them back."""
    for message in body.get("messages") or []:
        content = message.get("content")
        if isinstance(content, list):
            message["content"] = [
                block for block in content if block.get("type") != "text" or block["text"].strip()
            ] or [{"type": "text", "text": "(empty)"}]
        elif isinstance(content, str) and not content.strip():
            message["content"] = "(empty)"


def may_end_in_silence(body: Body) -> bool:
    """Whether a model may well add nothing: to a tool's result, or before a stop sequence."""
    if body.get("stop") or body.get("stop_sequences"):
        return True
    history = body.get("messages") or body.get("input") or body.get("contents")
    for item in reversed(history if isinstance(history, list) else []):
        if not isinstance(item, dict) or item.get("role") in ("assistant", "model"):
            break
        parts = item.get("content") or item.get("parts")
        if any(map(_is_tool_result, [item, *(parts if isinstance(parts, list) else [])])):
            return True
    return False


def _is_tool_result(part: Any) -> bool:
    return isinstance(part, dict) and (
        part.get("role") == "tool"
        or "functionResponse" in part
        or str(part.get("type")).endswith(("tool_result", "_call_output"))
    )


def effort_in(body: Body) -> str:
    """The effort that a request asks for, or "" if it leaves that to the provider."""

    def at(*path: str) -> Any:
        value: Any = body
        for name in path:
            value = value.get(name) if isinstance(value, dict) else None
        return value

    gemini = at("generationConfig", "thinkingConfig") or {}
    level = at("reasoning", "effort") or at("reasoning_effort") or at("output_config", "effort")
    level = level or gemini.get("thinking_level") or gemini.get("thinkingLevel")
    budget = gemini.get("thinking_budget", gemini.get("thinkingBudget"))
    budget = at("thinking", "budget_tokens") or budget
    if at("thinking", "type") == "disabled" or budget == 0:
        return "none"
    return str(level).lower() if level else f"{budget} tokens" if budget else ""


def require_read_whole(request: Outgoing, counted: int) -> None:
    """Raise if the server counted fewer tokens than the prompt can have: it has cut the prompt."""
    body = request.fields
    if counted <= SMALLEST_CONTEXT or len(request.body) < MOST_BYTES_A_TOKEN * counted:
        return
    if body.get("truncation") == "auto" or body.get("context_management"):  # the program's choice
        return
    texts = list(_texts(body))
    if sum(len(text.encode()) for text in texts) <= MOST_BYTES_A_TOKEN * counted:
        return
    words = sum(len(_WORD.findall(text)) for text in texts)
    if counted < FEWEST_TOKENS_A_WORD * words:
        raise CallError("truncated", f"it counted {counted:,} tokens for {words:,} words")


def _texts(value: Any) -> Iterator[str]:
    """The text that a model surely reads. Servers may drop its earlier reasoning."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict) and value.get("type") != "reasoning":
        if value.get("role") == "assistant" and isinstance(value.get("content"), str):
            yield value["content"].rpartition("</think>")[2]
        elif value.get("role") not in ("assistant", "model"):
            for name in value.keys() & _HOLDS_TEXT.split():
                yield from _texts(value[name])
