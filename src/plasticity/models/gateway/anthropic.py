"""Requests to Anthropic's Messages API."""

from plasticity.models.gateway.dialect import Dialect, NewMessages, ToolResult, since_reply
from plasticity.models.replies.anthropic import MessageReader
from plasticity.models.replies.reader import Body, text_of

FIELDS = """model messages system max_tokens stream tools tool_choice thinking output_config
output_format temperature top_k top_p stop_sequences metadata cache_control context_management
diagnostics service_tier speed inference_geo"""


def _new_messages(body: Body) -> NewMessages:
    new_messages = NewMessages()
    for message in since_reply(body["messages"], lambda m: m["role"] == "assistant"):
        content = message["content"]
        if message["role"] == "user":
            new_messages.notes.append(text_of(content))
        new_messages.results += [
            ToolResult(
                str(block["tool_use_id"]),
                text_of(block.get("content")),
                bool(block.get("is_error")),
            )
            for block in (content if isinstance(content, list) else [])
            if block["type"] == "tool_result"
        ]
    return new_messages


MESSAGES = Dialect(
    path="/v1/messages",
    fields=frozenset(FIELDS.split()),
    tool_types=r"custom|tool_reference|(bash|text_editor|memory)_\d+",
    limits=("max_tokens",),
    default_limit=32_000,
    imposed=lambda _: {},
    new_messages=_new_messages,
    reader=MessageReader,
)
