"""Anthropic's Messages API."""

import json
import re

from tests.support.wire.neutral import (
    ISSUED,
    Message,
    RejectedError,
    breakpoints,
    halves,
    require,
    require_known,
    sign,
    text_of,
)

PARAMETERS = """max_tokens messages model cache_control container diagnostics inference_geo metadata
output_config service_tier speed stop_sequences stream system temperature thinking tool_choice tools
top_k top_p"""
BETA_PARAMETERS = """billing_policy compaction context_management fallback_credit_token fallbacks
mcp_servers output_format resumption server_timeout_minutes thread"""
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class Anthropic:
    base = ""
    route = "/v1/messages"
    last_line = b""

    def key(self, headers):
        return headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")

    def refusal(self, kind, model):
        return {
            "key": RejectedError("invalid x-api-key", 401),
            "model": RejectedError(f"model: {model}", 404),
            "overflow": RejectedError("prompt is too long: 1000417 tokens > 1000000 maximum"),
            "credit": RejectedError("Your credit balance is too low to access the Anthropic API."),
        }[kind]

    def error(self, error):
        kind = ERROR_TYPES.get(error.status, "api_error")
        return {"type": "error", "error": {"type": kind, "message": error.message}}

    error_event = error

    def check(self, body, headers):
        require("anthropic-version" in headers, "anthropic-version: header is required")
        known = f"{PARAMETERS} {BETA_PARAMETERS if 'anthropic-beta' in headers else ''}"
        require_known(body, known, "{}: Extra inputs are not permitted")
        for name in ("model", "max_tokens", "messages"):
            require(body.get(name), f"{name}: Field required")
        names = [tool.get("name") for tool in body.get("tools", [])]
        require(len(set(names)) == len(names), "tools: Tool names must be unique.")
        if isinstance(body.get("system"), list):
            filled = all(block["text"].strip() for block in body["system"])
            require(filled, "system: text content blocks must be non-empty")
        check_cache(body)
        check_thinking_settings(body)
        check_messages(body["messages"])

    def messages(self, body):
        found = [Message("system", text_of(body.get("system")))]
        for message in body["messages"]:
            blocks = blocks_of(message)
            found += [Message("tool", text_of(b.get("content"))) for b in of(blocks, "tool_result")]
            calls = "".join(json.dumps(block["input"]) for block in of(blocks, "tool_use"))
            if of(blocks, "text") or message["role"] == "assistant":
                found.append(Message(message["role"], text_of(blocks) + calls))
        return found

    def tools(self, body):
        return [tool.get("name", tool.get("type")) for tool in body.get("tools", [])]

    def caching(self, body):
        marks = breakpoints(body)
        return marks[-1].get("ttl", "5m") if marks else None

    def empty(self, answer):
        return self.whole(answer) | {"content": []}

    def whole(self, answer):
        reply, usage = answer.reply, answer.usage
        content = [
            {"type": "thinking", "thinking": answer.thought, "signature": sign(answer.thought)}
        ]
        content += [{"type": "text", "text": reply.text}] if reply.text else []
        content += [
            {"type": "tool_use", "id": answer.id("toolu_", n), "name": c.name, "input": c.arguments}
            for n, c in enumerate(reply.calls)
        ]
        end = "tool_use" if reply.calls else "end_turn"
        stops = {"end": end, "length": "max_tokens", "refusal": "refusal"}
        return {
            "id": answer.id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": answer.model,
            "content": content,
            "stop_reason": stops.get(reply.stop, reply.stop),
            "stop_sequence": None,
            "usage": {
                "input_tokens": usage.uncached,
                "output_tokens": usage.output,
                "cache_read_input_tokens": usage.cache_read,
                "cache_creation_input_tokens": usage.cache_write + usage.cache_write_1h,
                "cache_creation": {
                    "ephemeral_5m_input_tokens": usage.cache_write,
                    "ephemeral_1h_input_tokens": usage.cache_write_1h,
                },
                "service_tier": "standard",
            },
        }

    def events(self, whole):
        usage = whole["usage"]
        start = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
        yield {"type": "message_start", "message": whole | start}
        yield {"type": "ping"}
        for index, block in enumerate(whole["content"]):
            blank, deltas = in_pieces(block)
            yield {"type": "content_block_start", "index": index, "content_block": block | blank}
            for delta in deltas:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        # The counts are running totals, so the input comes a second time.
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": whole["stop_reason"], "stop_sequence": None},
            "usage": {name: n for name, n in usage.items() if name.endswith("_tokens")},
        }
        yield {"type": "message_stop"}


def in_pieces(block):
    """How a block starts, and the deltas that fill it."""
    kind = block["type"]
    if kind == "tool_use":
        raw = block["input"] if isinstance(block["input"], str) else json.dumps(block["input"])
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": p} for p in halves(raw)]
    deltas = [{"type": f"{kind}_delta", kind: piece} for piece in halves(block[kind])]
    if kind == "text":
        return {"text": ""}, deltas
    signature = {"type": "signature_delta", "signature": block["signature"]}
    return {"thinking": "", "signature": ""}, [*deltas, signature]


def blocks_of(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def of(blocks, kind):
    return [block for block in blocks if block["type"] == kind]


def check_cache(body):
    lives = [mark.get("ttl", "5m") for mark in breakpoints(body)]
    require(
        len(lives) <= 4,
        f"A maximum of 4 blocks with cache_control may be provided. Found {len(lives)}.",
    )
    require(
        lives == sorted(lives),
        "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block.",
    )


def check_thinking_settings(body):
    thinking = body.get("thinking") or {"type": "disabled"}
    if thinking["type"] == "disabled":
        return
    require(
        body.get("temperature", 1) == 1,
        "`temperature` may only be set to 1 when thinking is enabled.",
    )
    if thinking["type"] == "enabled":
        budget = thinking.get("budget_tokens", 0)
        require(budget >= 1024, "thinking.enabled.budget_tokens: Input should be at least 1024")
        require(
            budget < body["max_tokens"],
            "`max_tokens` must be greater than `thinking.budget_tokens`.",
        )
        require(
            body.get("tool_choice", {}).get("type") not in ("any", "tool"),
            "Thinking may not be enabled when tool_choice forces tool use.",
        )


def check_messages(messages):
    waiting = []
    for n, message in enumerate(messages):
        blocks, where = blocks_of(message), f"messages.{n}"
        require(blocks, f"{where}: all messages must have non-empty content")
        for block in blocks:
            check_block(block, where)
        for block in of(blocks, "tool_result"):
            require(
                block["tool_use_id"] in waiting,
                f"{where}: unexpected `tool_use_id` found in `tool_result` blocks: "
                f"{block['tool_use_id']}.",
            )
        first = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
        require_answered([id for id in waiting if id not in first], n - 1)
        waiting = [block["id"] for block in of(blocks, "tool_use")]
        require(
            blocks[0]["type"] == "thinking" or not any(ISSUED in id for id in waiting),
            f"{where}.content.0.type: Expected `thinking` or `redacted_thinking`, "
            f"but found `{blocks[0]['type']}`.",
        )
    require_answered(waiting, len(messages) - 1)
    require(
        messages[-1]["role"] != "assistant",
        "This model does not support assistant message prefill. "
        "The conversation must end with a user message.",
    )


def require_answered(waiting, n):
    require(
        not waiting,
        f"messages.{n}: `tool_use` ids were found without `tool_result` blocks immediately after: "
        f"{', '.join(waiting)}.",
    )


def check_block(block, where):
    if block["type"] == "text":
        require(block["text"].strip(), f"{where}: text content blocks must be non-empty")
    elif block["type"] == "thinking":
        require(
            block.get("signature") == sign(block["thinking"]),
            f"{where}: Invalid `signature` in `thinking` block",
        )
        require("cache_control" not in block, f"{where}.thinking.cache_control: not permitted")
    elif block["type"] == "tool_use":
        require(isinstance(block["input"], dict), f"{where}.tool_use.input: should be a dictionary")
        require(re.fullmatch(r"[\w-]+", block["id"]), f"{where}.tool_use.id: should match pattern")
    elif block["type"] == "tool_result":
        require(
            block.get("content") or not block.get("is_error"),
            f"{where}.tool_result: content cannot be empty if `is_error` is true",
        )
        if isinstance(block.get("content"), list):
            for inner in block["content"]:
                check_block(inner, where)
