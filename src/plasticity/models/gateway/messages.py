"""Anthropic's Messages API."""

from plasticity.models.errors import check_stop
from plasticity.models.gateway.dialect import (
    Body,
    Dialect,
    NewMessages,
    Reader,
    ToolResult,
    since_reply,
    text_of,
    tool_call,
)
from plasticity.store.records import Turn, Usage

FIELDS = """model messages system max_tokens stream tools tool_choice thinking output_config
output_format temperature top_k top_p stop_sequences metadata cache_control context_management
diagnostics service_tier"""


class MessageReader(Reader):
    def feed(self, event: Body) -> None:
        match event.get("type"):
            case "message_start":
                self.whole = event["message"]
            case "content_block_start":
                self.whole["content"].append(event["content_block"])
                self.writing = True
            case "content_block_delta":
                block = self.whole["content"][event["index"]]
                for name in event["delta"].keys() & {"text", "thinking", "partial_json"}:
                    block[name] = block.get(name, "") + event["delta"][name]
            case "content_block_stop":
                self.actionable |= self.whole["content"][event["index"]]["type"] == "tool_use"
            case "message_delta":  # its counts are running totals
                counts = {name: n for name, n in (event.get("usage") or {}).items() if n}
                self.whole |= event["delta"] | {"usage": (self.whole.get("usage") or {}) | counts}
                self.finished = self.finished or bool(self.whole.get("stop_reason"))

    def turn(self) -> Turn:
        check_stop(self.whole.get("stop_reason"))
        blocks = self.whole.get("content") or []
        turn = Turn(
            text=text_of(blocks),
            reasoning="\n".join(block["thinking"] for block in blocks if block.get("thinking")),
            calls=[
                tool_call(block["id"], block["name"], block.get("partial_json") or block["input"])
                for block in blocks
                if block["type"] == "tool_use"
            ],
            model=self.whole.get("model") or "",
            usage=self.usage(),
        )
        if self.whole.get("stop_reason") == "refusal":
            turn.stop = "refusal"
        elif self.whole.get("stop_reason") in ("max_tokens", "model_context_window_exceeded"):
            turn.stop = "length"
        return turn

    def usage(self) -> Usage:
        counts = self.whole.get("usage") or {}
        read = counts.get("cache_read_input_tokens") or 0
        written = counts.get("cache_creation_input_tokens") or 0
        for_an_hour = (counts.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
        return Usage(
            input=(counts.get("input_tokens") or 0) + read + written,
            output=counts.get("output_tokens") or 0,
            cache_read=read,
            cache_write=written - for_an_hour,
            cache_write_1h=for_an_hour,
            reasoning=(counts.get("output_tokens_details") or {}).get("thinking_tokens") or 0,
        )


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
