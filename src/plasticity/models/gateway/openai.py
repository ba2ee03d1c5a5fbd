"""Requests to OpenAI's APIs: Responses, and the two that many other servers speak too."""

from plasticity.models.gateway.dialect import Dialect, NewMessages, ToolResult, since_reply
from plasticity.models.replies.openai import (
    CALLS,
    CompletionReader,
    EmbeddingReader,
    ResponseReader,
)
from plasticity.models.replies.reader import Body, text_of

SHARED_FIELDS = """model stream stream_options tools tool_choice parallel_tool_calls temperature
top_p top_logprobs reasoning store metadata user safety_identifier service_tier prompt_cache_key
prompt_cache_retention prompt_cache_options moderation"""
RESPONSES_FIELDS = """input instructions max_output_tokens include text truncation client_metadata
max_tool_calls background"""
CHAT_FIELDS = """messages max_tokens max_completion_tokens n stop seed reasoning_effort verbosity
response_format frequency_penalty presence_penalty logit_bias logprobs top_k min_p usage
repetition_penalty chat_template_kwargs functions function_call modalities thinking
enable_thinking clear_thinking reasoning_format include_reasoning"""


def _is_reply(item: Body) -> bool:
    return item.get("role") == "assistant" or item.get("type") in CALLS


def _new_messages(history: list[Body] | str) -> NewMessages:
    new_messages = NewMessages()
    for item in [] if isinstance(history, str) else since_reply(history, _is_reply):
        if item.get("role") == "user":
            new_messages.notes.append(text_of(item["content"]))
        elif id := item.get("call_id") or item.get("tool_call_id"):
            said = item.get("output") or item.get("content")
            new_messages.results.append(ToolResult(str(id), text_of(said)))
    return new_messages


RESPONSES = Dialect(
    path="/responses",
    fields=frozenset(f"{SHARED_FIELDS} {RESPONSES_FIELDS}".split()),
    tool_types="function|custom|namespace|local_shell|apply_patch",
    limits=("max_output_tokens",),
    default_limit=64_000,
    imposed=lambda _: {"store": False},
    new_messages=lambda body: _new_messages(body["input"]),
    reader=ResponseReader,
)
CHAT = Dialect(
    path="/chat/completions",
    fields=frozenset(f"{SHARED_FIELDS} {CHAT_FIELDS}".split()),
    tool_types="function|custom",
    limits=("max_tokens", "max_completion_tokens"),
    default_limit=8_192,
    imposed=lambda body: {"stream_options": {"include_usage": True}} if body.get("stream") else {},
    new_messages=lambda body: _new_messages(body["messages"]),
    reader=CompletionReader,
)
EMBEDDINGS = Dialect(
    path="/embeddings",
    fields=frozenset({"model", "input", "dimensions", "encoding_format", "user"}),
    tool_types="",
    limits=(),
    default_limit=0,
    imposed=lambda _: {},
    new_messages=lambda _: NewMessages(),
    reader=EmbeddingReader,
)
