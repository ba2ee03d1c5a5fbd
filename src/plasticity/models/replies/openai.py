"""Replies of OpenAI's APIs: Responses, and the two that many other servers speak too."""

import json
import secrets
from itertools import takewhile

from plasticity.models.errors import CallError
from plasticity.models.replies.events import DONE
from plasticity.models.replies.reader import Body, Reader, check_stop, count, text_of, tool_call
from plasticity.store.records import Turn, Usage

CALLS = {"function_call": "arguments", "custom_tool_call": "input"}
_FILTERED = ("content_filter", "guardrail_intervened", "sensitive")
_OUT_OF_ROOM = ("length", "model_length", "max_tokens", "max_output_tokens")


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

    def holds_more(self) -> bool:
        return any(item["type"] != "message" for item in self.whole.get("output") or self._items)

    def why_refused(self) -> str:
        return f"incomplete: {(self.whole.get('incomplete_details') or {}).get('reason')}"

    def orphans(self) -> list[str]:
        """Reasoning is only valid along with what followed it."""
        last = takewhile(lambda item: item["type"] == "reasoning", reversed(self._items))
        return [item["id"] for item in last if item.get("id")]

    def turn(self) -> Turn:
        items = self.whole.get("output") or self._items
        messages = [item for item in items if item["type"] == "message"]
        said = [part for item in messages for part in item.get("content") or []]
        turn = Turn(
            text=text_of(said) or "".join(part.get("refusal") or "" for part in said),
            reasoning=text_of([part for item in items for part in item.get("summary") or []]),
            calls=[
                tool_call(item["call_id"], item["name"], item.get(CALLS[item["type"]]))
                for item in items
                if item["type"] in CALLS
            ],
            model=self.whole.get("model") or "",
            usage=self.usage(),
        )
        status = self.whole.get("status")
        reason = (self.whole.get("incomplete_details") or {}).get("reason")
        if reason in _FILTERED or any(part.get("refusal") for part in said):
            turn.stop = "refusal"
        elif reason in _OUT_OF_ROOM:
            turn.stop = "length"
        elif reason or status in ("incomplete", "queued", "in_progress", "cancelled"):
            raise CallError("outage", f"the provider broke off the reply ({reason or status})")
        return turn


class CompletionReader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._message: Body = {"tool_calls": []}
        self._choice: Body = {"message": self._message}
        self._calls: dict[int, Body] = {}

    def feed(self, event: Body) -> None:
        if event is DONE:  # some servers never give a reason for finishing
            self.finished = True
            return
        self.whole |= {name: value for name, value in event.items() if value}
        self.whole["choices"] = [self._choice]
        for choice in event.get("choices") or []:
            self._add(choice.get("delta") or {})
            if choice.get("finish_reason"):
                self._choice["finish_reason"], self.finished = choice["finish_reason"], True

    def turn(self) -> Turn:
        choice = (self.whole.get("choices") or [{}])[0]
        check_stop(reason := choice.get("finish_reason"))
        message = choice.get("message") or {}
        turn = Turn(
            text=text_of(message.get("content")) or message.get("refusal") or "",
            reasoning=message.get("reasoning") or message.get("reasoning_content") or "",
            calls=[
                tool_call(call.get("id") or "", function["name"], function.get("arguments"))
                for call in message.get("tool_calls") or []
                if (function := call.get("function"))
            ],
            model=self.whole.get("model") or "",
            usage=self.usage(),
        )
        if reason in _FILTERED or message.get("refusal"):
            turn.stop = "refusal"
        elif reason in _OUT_OF_ROOM:
            turn.stop = "length"
        return turn

    def usage(self) -> Usage:
        whole = self.whole if self.whole.get("usage") else self.whole.get("x_groq") or {}
        return _usage(whole, "prompt", "completion")

    def holds_more(self) -> bool:
        message = (self.whole.get("choices") or [{}])[0].get("message") or {}
        return any(map(message.get, ("tool_calls", "function_call", "reasoning_details")))

    def is_empty(self, turn: Turn) -> bool:
        """A reply with no message is in some other form, whatever its tokens."""
        has_message = (self.whole.get("choices") or [{}])[0].get("message")
        return super().is_empty(turn) or not (has_message or turn.stop != "end")

    def why_refused(self) -> str:
        return f"finish_reason: {self.whole['choices'][0].get('finish_reason')}"

    def normalised(self) -> Body:
        """Only the message is kept: servers differ most in the rest, which has been read."""
        message = self.whole["choices"][0]["message"] | {"role": "assistant"}
        for call in message.get("tool_calls") or []:
            call["id"] = call.get("id") or f"call_{secrets.token_hex(8)}"
            if function := call.get("function"):
                arguments = function.get("arguments") or {}
                text = arguments if isinstance(arguments, str) else json.dumps(arguments)
                function["arguments"] = text
        return {
            "id": "",
            "object": "chat.completion",
            "created": 1,
            "model": self.whole.get("model") or "",
            "provider": self.whole.get("provider") or "",
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        }

    def _add(self, delta: Body) -> None:
        self.writing |= any(value for name, value in delta.items() if name != "role")
        _extend(self._message, delta, "content", "reasoning", "reasoning_content", "refusal")
        for part in delta.get("tool_calls") or []:
            blank: Body = {"id": part.get("id") or "", "function": {}}
            call = self._calls.setdefault(part.get("index", len(self._calls)), blank)
            _extend(call["function"], part.get("function") or {}, "name", "arguments")
            self._message["tool_calls"] = list(self._calls.values())


class EmbeddingReader(Reader):
    def turn(self) -> Turn:
        return Turn(model=self.whole.get("model") or "", usage=self.usage())

    def usage(self) -> Usage:
        return Usage(input=count(self.whole.get("usage") or {}, "prompt_tokens", "total_tokens"))

    def is_empty(self, turn: Turn) -> bool:
        return not self.whole.get("data")


def _extend(whole: Body, delta: Body, *names: str) -> None:
    for name in names:
        whole[name] = whole.get(name, "") + text_of(delta.get(name))


def _usage(whole: Body, read: str, written: str) -> Usage:
    """Some servers count reasoning, or the cache, beside the totals that should include it."""
    counts = whole.get("usage") or {}
    details = counts | (counts.get(f"{read}_tokens_details") or {})
    details |= counts.get(f"{written}_tokens_details") or {}
    hits = count(details, "cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens")
    writes = count(details, "cache_write_tokens", "cache_creation_input_tokens")
    reasoning = count(details, "reasoning_tokens")
    input = count(counts, "prompt_tokens", "input_tokens")
    output = count(counts, "completion_tokens", "output_tokens")
    if hits > input or writes > input:
        input += hits + writes
    if reasoning > output:
        output += reasoning
    if input:
        output = max(output, count(counts, "total_tokens") - input)
    writes = min(writes, input - hits)
    return Usage(input, output, cache_read=hits, cache_write=writes, reasoning=reasoning)
