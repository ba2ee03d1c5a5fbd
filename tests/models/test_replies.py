"""Replies that stray from their API, as those of real servers do."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.models.replies.openai import CompletionReader
from tests.models.routes import Client
from tests.support.server import Fault, Reply

COUNTS = {"prompt_tokens": 1_000, "completion_tokens": 20}
THOUGHT = {"completion_tokens_details": {"reasoning_tokens": 4_000}}


def completion(message=None, usage=COUNTS, **choice):
    """With none of the fields that we have no need of."""
    choice = {"message": message or {"content": "Hello."}, "finish_reason": "stop"} | choice
    return Fault(200, body={"choices": [choice], "usage": usage})


def stream(*events):
    return Fault(200, body="".join(f"data: {json.dumps(e)}\n\n" for e in events) + "data: [DONE]")


@pytest.mark.parametrize(
    "more",
    [
        THOUGHT | {"total_tokens": 5_020},
        THOUGHT | {"total_tokens": 1_020},
        THOUGHT,
        {"total_tokens": 5_020},
        {"reasoning_tokens": 4_000},
        THOUGHT | {"completion_tokens": 4_020, "total_tokens": 5_020},
    ],
)
def test_reasoning_is_billed_once_wherever_it_is_counted(route, more):
    route(completion(usage=COUNTS | more))
    assert route.tokens == [(1_000, 4_020)]
    assert route.meter.billed_usd == pytest.approx(0.0633)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 50), min_size=6, max_size=6))
def test_no_count_of_the_servers_is_above_ours(numbers):
    prompt, output, total, reasoning, hits, writes = numbers
    reader = CompletionReader()
    reader.whole["usage"] = {
        "prompt_tokens": prompt + 1,
        "completion_tokens": output,
        "total_tokens": total,
        "completion_tokens_details": {"reasoning_tokens": reasoning},
        "prompt_tokens_details": {"cached_tokens": hits, "cache_write_tokens": writes},
    }
    usage = reader.usage()
    assert usage.input > prompt and usage.output >= max(output, reasoning)
    assert usage.input + usage.output >= total
    assert 0 <= usage.cache_write <= usage.input - usage.cache_read


def test_words_that_were_not_counted_are_not_free(route):
    route(completion(usage={"prompt_tokens": 1_000}))
    (charge,) = route.ledger.charges()
    assert charge.usage.output and route.meter.billed_usd == charge.reserved_usd


@pytest.mark.parametrize("provider", ["openai-chat", "openrouter"])
@pytest.mark.parametrize("reason", ["", None, "eos"])
def test_a_reply_needs_no_reason_for_finishing(route, provider, reason):
    turn = route(completion(finish_reason=reason), provider=provider)
    assert (turn.text, turn.stop, route.tokens) == ("Hello.", "end", [(1_000, 20)])


@pytest.mark.parametrize("provider", ["openai-chat", "openrouter"])
@pytest.mark.parametrize(
    ("given", "read"),
    [({}, {}), ({"arguments": None}, {}), ({"arguments": ""}, {}), ({"arguments": {"a": 1}},) * 2],
)
def test_a_tool_call_needs_only_a_name(route, provider, given, read):
    message = {"tool_calls": [{"function": {"name": "bash"} | given}]}
    (call,) = route(completion(message), provider=provider).calls
    assert (call.name, call.arguments) == ("bash", read.get("arguments", {}))


def test_a_stream_may_end_with_its_closing_mark_alone(route):
    words = {"choices": [{"delta": {"content": [{"type": "text", "text": "Hello."}]}}]}
    assert route(stream(words, {"x_groq": {"usage": COUNTS}})).text == "Hello."
    assert route.tokens == [(1_000, 20)]


def test_the_output_limit_is_no_error_even_when_it_is_sent_as_one(route):
    cut = {"choices": [{"delta": {"content": "He"}, "finish_reason": "length"}]}
    error = {"error": {"code": 400, "message": "Token limit reached"}, "usage": COUNTS}
    assert route(stream(cut, error), provider="openrouter").stop == "length"


def test_a_reply_that_is_still_queued_is_no_turn(route):
    queued = Fault(200, body={"status": "queued", "output": [], "usage": {"output_tokens": 1}})
    assert route(queued, Reply("Hello."), provider="openai").text == "Hello."


def test_a_prompt_that_google_blocked_is_not_billed_as_a_whole_reply(tmp_path):
    client = Client(tmp_path)
    blocked = Fault(200, body={"promptFeedback": {"blockReason": "OTHER"}})
    assert client(blocked, provider="google").stop == "refusal"
    assert client.meter.billed_usd < 0.001
