"""OpenAI's Responses API, and the Chat Completions that many other servers speak too."""

from itertools import takewhile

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

SHARED_FIELDS = """model stream stream_options tools tool_choice parallel_tool_calls temperature
top_p top_logprobs reasoning store metadata user safety_identifier service_tier prompt_cache_key
prompt_cache_retention"""
RESPONSES_FIELDS = "input instructions max_output_tokens include text truncation client_metadata"
CHAT_FIELDS = """messages max_tokens max_completion_tokens n stop seed reasoning_effort verbosity
response_format frequency_penalty presence_penalty logit_bias logprobs top_k min_p usage
repetition_penalty chat_template_kwargs"""
CALLS = {"function_call": "arguments", "custom_tool_call": "input"}


class ResponseReader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._items: list[Body] = []

    def feed(self, event: Body) -> None:
        self.writing |= "item" in event
        if event.get("type") == "response.output_item.done":
            self._items.append(event["item"])
            self.actionable |= event["item"]["type"].endswith("_call")
        elif event.get("type") in ("response.completed", "response.incomplete", "response.failed"):
            self.whole, self.finished = event["response"], True

    def usage(self) -> Usage:
        return _usage(self.whole, "input", "output")

    def orphans(self) -> list[str]:
        """Reasoning is only valid along with what followed it."""
        last = takewhile(lambda item: item["type"] == "reasoning", reversed(self._items))
        return [item["id"] for item in last if item.get("id")]

    def turn(self) -> Turn:
        items = self.whole.get("output") or self._items
        said = [part for item in items if item["type"] == "message" for part in item["content"]]
        turn = Turn(
            text=text_of(said),
            reasoning=text_of([part for item in items for part in item.get("summary") or []]),
            calls=[
                tool_call(item["call_id"], item["name"], item[CALLS[item["type"]]])
                for item in items
                if item["type"] in CALLS
            ],
            model=self.whole.get("model") or "",
            usage=self.usage(),
        )
        reason = (self.whole.get("incomplete_details") or {}).get("reason")
        if reason == "content_filter" or any(part.get("refusal") for part in said):
            turn.stop = "refusal"
        elif reason:
            turn.stop = "length"
        return turn


class CompletionReader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._message: Body = {"tool_calls": []}
        self._choice: Body = {"message": self._message}
        self._calls: dict[int, Body] = {}

    def feed(self, event: Body) -> None:
        self.whole |= {name: value for name, value in event.items() if value}
        self.whole["choices"] = [self._choice]
        for choice in event.get("choices") or []:
            self._add(choice.get("delta") or {})
            if choice.get("finish_reason"):
                self._choice["finish_reason"], self.finished = choice["finish_reason"], True

    def turn(self) -> Turn:
        choice = (self.whole.get("choices") or [{}])[0]
        check_stop(choice.get("finish_reason"))
        message = choice.get("message") or {}
        turn = Turn(
            text=text_of(message.get("content")),
            reasoning=message.get("reasoning") or message.get("reasoning_content") or "",
            calls=[
                tool_call(call["id"], call["function"]["name"], call["function"]["arguments"])
                for call in message.get("tool_calls") or []
                if "function" in call
            ],
            model=self.whole.get("model") or "",
            usage=self.usage(),
        )
        if choice.get("finish_reason") == "content_filter" or message.get("refusal"):
            turn.stop = "refusal"
        elif choice.get("finish_reason") == "length":
            turn.stop = "length"
        return turn

    def usage(self) -> Usage:
        return _usage(self.whole, "prompt", "completion")

    def _add(self, delta: Body) -> None:
        self.writing |= any(value for name, value in delta.items() if name != "role")
        _extend(self._message, delta, "content", "reasoning", "reasoning_content", "refusal")
        for part in delta.get("tool_calls") or []:
            blank: Body = {"id": part.get("id") or "", "function": {}}
            call = self._calls.setdefault(part.get("index", len(self._calls)), blank)
            _extend(call["function"], part.get("function") or {}, "name", "arguments")
            self._message["tool_calls"] = list(self._calls.values())


def _extend(whole: Body, delta: Body, *names: str) -> None:
    for name in names:
        whole[name] = whole.get(name, "") + (delta.get(name) or "")


def _usage(whole: Body, read: str, written: str) -> Usage:
    counts = whole.get("usage") or {}
    cache = counts.get(f"{read}_tokens_details") or {}
    return Usage(
        input=counts.get(f"{read}_tokens") or 0,
        output=counts.get(f"{written}_tokens") or 0,
        cache_read=cache.get("cached_tokens") or 0,
        cache_write=cache.get("cache_write_tokens") or 0,
        reasoning=(counts.get(f"{written}_tokens_details") or {}).get("reasoning_tokens") or 0,
    )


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
