"""OpenAI's Chat Completions API, and OpenRouter's dialect of it."""

from tests.support.wire.anthropic import check_cache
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
from tests.support.wire.openai import OpenAIErrors

PARAMETERS = """messages model audio frequency_penalty function_call functions logit_bias logprobs
max_completion_tokens max_tokens metadata modalities moderation n parallel_tool_calls prediction
presence_penalty prompt_cache_key prompt_cache_options prompt_cache_retention reasoning_effort
response_format safety_identifier seed service_tier stop store stream stream_options temperature
tool_choice tools top_logprobs top_p user verbosity web_search_options"""
OPENROUTER_PRICE = {"input": 3.3, "output": 16.5, "cache_read": 0.33, "cache_write": 4.125}
"""Behind `usage.cost`. It is in no price table, so a test can tell which of the two was used."""


class Chat(OpenAIErrors):
    route = "/chat/completions"
    last_line = b"data: [DONE]\n\n"

    def error_event(self, error):
        return self.error(error)

    def check(self, body, headers):
        require_known(body, PARAMETERS, "Unrecognized request argument supplied: {}")
        require(
            body.get("stream") or not body.get("stream_options"),
            "The 'stream_options' parameter is only allowed when 'stream' is enabled.",
        )
        check_messages(body)

    def messages(self, body):
        return [
            Message(
                "system" if message["role"] == "developer" else message["role"],
                text_of(message.get("content"))
                + "".join(call["function"]["arguments"] for call in calls_of(message)),
            )
            for message in body["messages"]
        ]

    def tools(self, body):
        return [t.get("function", {}).get("name", t["type"]) for t in body.get("tools") or []]

    def empty(self, answer):
        return self.whole(answer) | {"choices": []}

    def whole(self, answer):
        reply, usage, body = answer.reply, answer.usage, answer.request.body
        message = {"role": "assistant", "content": reply.text or None}
        if reply.calls:
            message["tool_calls"] = [
                {
                    "id": answer.id("call_", n),
                    "type": "function",
                    "function": {"name": call.name, "arguments": call.raw},
                }
                for n, call in enumerate(reply.calls)
            ]
        end = "tool_calls" if reply.calls else "stop"
        finish = {"end": end, "refusal": "content_filter"}.get(reply.stop, reply.stop)
        counts = {
            "prompt_tokens": usage.input,
            "completion_tokens": usage.output,
            "total_tokens": usage.input + usage.output,
            "prompt_tokens_details": {
                "cached_tokens": usage.cache_read,
                "cache_write_tokens": usage.cache_write + usage.cache_write_1h,
            },
            "completion_tokens_details": {"reasoning_tokens": usage.reasoning},
        }
        return {
            "id": answer.id("chatcmpl-"),
            "object": "chat.completion",
            "created": 1_800_000_000,
            "model": answer.model,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": counts if self.reports_usage(body) else None,
        }

    def reports_usage(self, body):
        return not body.get("stream") or (body.get("stream_options") or {}).get("include_usage")

    def events(self, whole):
        chunk = whole | {"object": "chat.completion.chunk", "usage": None}
        for choice in whole["choices"]:
            for delta in deltas_of(choice["message"]):
                yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
            last = {name: value for name, value in choice.items() if name != "message"}
            yield chunk | {"choices": [last | {"delta": {}}]}
        if whole["usage"]:
            yield chunk | {"choices": [], "usage": whole["usage"]}


class OpenRouter(Chat):
    base = "/api/v1"

    def refusal(self, kind, model):
        full = "This endpoint's maximum context length is 200000 tokens. You requested more."
        return {
            "key": RejectedError("User not found.", 401),
            "model": RejectedError(f"{model} is not a valid model ID"),
            "overflow": RejectedError(full),
            "credit": RejectedError("Insufficient credits.", 402),
        }[kind]

    def error(self, error):
        return {"error": {"code": error.status, "message": error.message}}

    def check(self, body, headers):
        """OpenRouter ignores parameters that it does not know."""
        check_messages(body)
        check_cache(body)
        for message in body["messages"]:
            details = message.get("reasoning_details") or []
            require(
                details or not any(ISSUED in call["id"] for call in calls_of(message)),
                "Provider returned error: reasoning details must be preserved in each request.",
            )
            require(
                all(detail.get("signature") == sign(detail.get("text")) for detail in details),
                "Provider returned error: Invalid `signature` in `thinking` block",
            )

    def caching(self, body):
        if not body["model"].startswith("anthropic/"):
            return "automatic"
        return "5m" if breakpoints(body) else None

    def reports_usage(self, body):
        return True

    def whole(self, answer):
        whole = super().whole(answer) | {"provider": "Loopback"}
        whole["usage"] |= {"cost": answer.usage.usd(OPENROUTER_PRICE), "is_byok": False}
        choice = whole["choices"][0]
        choice["native_finish_reason"] = choice["finish_reason"]
        detail = {
            "type": "reasoning.text",
            "text": answer.thought,
            "signature": sign(answer.thought),
            "format": "anthropic-claude-v1",
            "index": 0,
        }
        choice["message"] |= {"reasoning": answer.thought, "reasoning_details": [detail]}
        return whole


def calls_of(message):
    return message.get("tool_calls") or []


def deltas_of(message):
    yield {name: value for name, value in message.items() if name not in ("content", "tool_calls")}
    for piece in halves(message["content"] or ""):
        yield {"content": piece}
    for index, call in enumerate(calls_of(message)):
        opening = {"index": index, "function": call["function"] | {"arguments": ""}}
        yield {"tool_calls": [call | opening]}
        for piece in halves(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def check_messages(body):
    for name in ("model", "messages"):
        require(body.get(name), f"Missing required parameter: '{name}'.")
    unanswered = (
        "An assistant message with 'tool_calls' must be followed by tool messages "
        "responding to each 'tool_call_id'."
    )
    waiting = set()
    for message in body["messages"]:
        require(
            message.get("content") is not None or calls_of(message),
            "Invalid value for 'content': expected a string, got null.",
        )
        if message["role"] == "tool":
            require(
                message["tool_call_id"] in waiting,
                "Messages with role 'tool' must be a response to a preceding message "
                "with 'tool_calls'.",
            )
            waiting.remove(message["tool_call_id"])
        else:
            require(not waiting, unanswered)
            waiting = {call["id"] for call in calls_of(message)}
    require(not waiting, unanswered)
