"""Hosted models over real HTTP, against a server that checks each provider's wire format."""

import asyncio
import json
import math
import re
import socket
import time
from dataclasses import asdict

import pytest

from plasticity.errors import CapReachedError, InputError, StoppedError
from plasticity.models.clients.hosted import HostedModel
from plasticity.models.contract import Tool
from plasticity.models.meter import Meter
from plasticity.store.ledger import Ledger
from plasticity.store.records import Account, ExampleTurn, Transcript
from plasticity.study import AgentSpec, Price
from tests.models.routes import in_order
from tests.support.server import OPENROUTER_PRICE, Call, Fault, ModelServer, Reply, Usage

MODELS = {
    "anthropic": "claude-sonnet-5",
    "openai": "gpt-5.6-sol",
    "google": "gemini-3.1-pro-preview",
    "openrouter": "anthropic/claude-sonnet-5",
    "openai-chat": "local",
}
PRICE = Price(input=4, output=20, cache_read=0.4, cache_write=5, cache_write_1h=8)
ACCOUNT = Account(id="x", agent="a", task="hex", lineage=0, checkpoint=0, purpose="train")
LS = Reply("Looking.", [Call("bash", {"command": "ls"})])
each_provider = pytest.mark.parametrize("provider", MODELS)


def spec(provider, base_url, name=None, **keys):
    model = f"{provider}/{name or MODELS[provider]}"
    keys = {"price": PRICE, "api_key_env": "TEST_KEY"} | keys
    return AgentSpec(name="a", model=model, base_url=base_url, **keys)


class Talk:
    """One chat, played as the tool loop plays it."""

    def __init__(self, folder):
        self.ledger = Ledger(folder)
        self.transcript = Transcript(system="Play well.", prompt="Your move.")

    def __call__(self, provider, script, turns=1, result="a.py", cap=100, **keys):
        with ModelServer(script, models=keys.pop("models", None)) as self.server:
            self.run(spec(provider, self.server.base_url(provider), **keys), turns, result, cap)
        assert not self.server.rejected
        return self.transcript.turns

    def run(self, agent, turns=1, result="", cap=100):
        async def talk():
            model = HostedModel(agent, self.meter, 4)
            chat = model.chat([Tool("bash", "command", "Run a command.")], agent.effort, ACCOUNT)
            try:
                for number in range(turns):
                    turn = await chat.reply(self.transcript)
                    for call in turn.calls:
                        call.result, call.error = result, isinstance(call.arguments, str)
                    turn.note = f"{turns - number} calls left."
                    self.transcript.turns.append(turn)
            finally:
                await model.close()

        self.meter = Meter(self.ledger, cap)
        asyncio.run(talk())


@pytest.fixture
def talk(tmp_path):
    return Talk(tmp_path)


@each_provider
def test_a_chat_keeps_its_reasoning_and_is_billed_as_the_server_bills(talk, provider):
    script = in_order(LS, Reply(calls=LS.calls * 2), Reply("Hm."), Reply("Done.", model="snapshot"))
    turns = talk(provider, script, turns=4, result="é" * 9_000, effort="high")
    last = talk.server.requests[-1]
    assert ["é" * 9_000 in result for result in last.results] == [True] * 3
    assert all(f"{n} calls left." in last.text for n in (4, 3, 2))
    assert (last.system.strip(), last.prompt) == ("Play well.", "Your move.")
    assert (turns[0].text, turns[0].calls[0].arguments) == ("Looking.", {"command": "ls"})
    charges = list(talk.ledger.charges())
    assert charges[-1].served == turns[-1].model == "snapshot"
    hidden = {"reasoning": 0} if provider == "anthropic" else {}
    billed = [vars(usage) | hidden for usage in talk.server.bill]
    assert [asdict(charge.usage) for charge in charges] == billed
    assert provider == "openai-chat" or charges[-1].usage.cache_read
    price = OPENROUTER_PRICE if provider == "openrouter" else PRICE
    assert talk.meter.billed_usd == pytest.approx(talk.server.bill_usd(price))


@each_provider
def test_the_worst_case_covers_a_token_for_every_byte(talk, provider):
    def dearest(request):
        size = len(request.text.encode())
        written = size if provider == "anthropic" else 0
        return Reply(calls=LS.calls, usage=Usage(input=size, cache_write=written, output=2_000))

    talk(provider, dearest, turns=3, result="雪" * 5_000, max_output_tokens=2_000)
    for charge, usage in zip(talk.ledger.charges(), talk.server.bill, strict=True):
        assert usage.usd(PRICE) <= charge.reserved_usd < 1.5 * usage.usd(PRICE)


@each_provider
@pytest.mark.parametrize("name", [None, "next-generation"])
def test_effort_is_sent_for_known_and_unknown_models(talk, provider, name):
    name = f"maker/{name}" if provider == "openrouter" and name else name
    talk(provider, in_order(LS), turns=2, name=name, effort="low")
    assert '"low"' in json.dumps(talk.server.requests[-1].body).lower()
    assert talk.transcript.turns[-1].effort == "low"


def test_a_server_that_reasons_past_the_limit_gets_larger_reservations(talk):
    long = Usage(10, 4_020)
    for turns in (2, 1):  # the second time after a restart
        talk.transcript.turns.clear()
        talk("openai-chat", lambda _: Reply("Hm.", usage=long), turns, max_output_tokens=50)
    first, *later = (charge.reserved_usd for charge in talk.ledger.charges())
    assert first < long.usd(PRICE) < min(later)


def test_only_long_replies_are_streamed(talk):
    talk("anthropic", in_order(LS), max_output_tokens=4_000)
    assert not talk.server.requests[0].stream
    talk.transcript.turns.clear()
    talk("anthropic", in_order(LS))
    assert talk.server.requests[0].stream


@pytest.mark.parametrize(
    "name",
    [
        "claude-haiku-4-5",
        "anthropic.claude-haiku-4-5",
        "us.anthropic.claude-sonnet-4-20250514-v1:0",
        "claude-opus-4@20250514",
    ],
)
def test_an_older_claude_gets_a_thinking_budget_that_fits(talk, name):
    (turn,) = talk("anthropic", in_order(LS), name=name, effort="high", max_output_tokens=4_000)
    assert turn.effort == "3000 tokens"
    body = talk.server.requests[0].body
    assert (body["thinking"]["budget_tokens"], body["max_tokens"]) == (3_000, 4_000)


@each_provider
def test_every_passing_fault_is_retried_through_the_meter(talk, provider, monkeypatch, caplog):
    monkeypatch.setenv("PLASTICITY_STALL_SECONDS", "1.5")
    monkeypatch.setenv("PLASTICITY_RETRY_SECONDS", "60")
    monkeypatch.setattr("plasticity.models.throttle.LONGEST_WAIT_SECONDS", 0.01)
    faults = [500, 529, 429, "error_body", "no_choices", "empty", "cut", "stall"]
    assert talk(provider, in_order(*map(Fault, faults), LS))[0].calls
    charges = list(talk.ledger.charges())
    assert len(charges) == len(talk.server.requests) == len(faults) + 1
    assert sum(charge.used for charge in charges) == 1
    assert sum(charge.usage is None for charge in charges) == 2  # the cut and the stall
    assert caplog.text.count("trying again") == len(faults)


def test_a_provider_that_keeps_cutting_calls_cannot_use_up_the_cap(talk, caplog):
    with pytest.raises(StoppedError, match="cut off 5 times"):
        talk("anthropic", in_order(Fault("cut")))
    assert len(talk.server.requests) == 5
    assert caplog.text.count("stays held") == 4


@each_provider
def test_retry_after_is_honoured(talk, provider):
    times, script = [], in_order(Fault(429, retry_after=0.2), LS)
    talk(provider, lambda request: times.append(time.monotonic()) or script(request))
    assert times[1] - times[0] >= 0.2


@each_provider
@pytest.mark.parametrize("fault", [Fault(503), Fault(429, retry_after=3_600), Fault("credit")])
def test_an_outage_or_spent_credit_stops_resumably_at_no_cost(talk, provider, fault, monkeypatch):
    monkeypatch.setenv("PLASTICITY_RETRY_SECONDS", "0.05")
    with pytest.raises(StoppedError, match="is spent" if fault.kind == "credit" else "unavailable"):
        talk(provider, in_order(fault))
    assert talk.meter.billed_usd == talk.meter.unsettled_usd == 0


@each_provider
def test_a_request_that_never_left_holds_nothing(talk, provider, monkeypatch):
    monkeypatch.setenv("PLASTICITY_RETRY_SECONDS", "0")
    with socket.socket() as deaf, pytest.raises(StoppedError):
        deaf.bind(("127.0.0.1", 0))
        talk.run(spec(provider, f"http://127.0.0.1:{deaf.getsockname()[1]}"))
    assert talk.meter.unsettled_usd == 0


@each_provider
def test_a_wrong_model_or_key_is_named_at_once(talk, provider, monkeypatch):
    with pytest.raises(InputError, match="model not found"):
        talk(provider, in_order(LS), models=[])
    monkeypatch.setenv("TEST_KEY", "hunter2")
    with pytest.raises(InputError, match="key in TEST_KEY was refused") as raised:
        talk(provider, in_order(LS))
    assert "hunter2" not in str(raised.value)
    assert len(talk.server.rejected) == 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": "antropic/claude-opus-5"}, "did you mean 'anthropic'"),
        ({"api_key_env": "NOT_SET"}, "set NOT_SET"),
        ({"api_key_env": "sk-ant-pasted"}, "^api_key_env must name"),
        ({"price": None}, "price"),
        ({"base_url": None}, "needs base_url"),
        ({"base_url": "localhost:8080"}, "http://"),
    ],
)
def test_bad_settings_are_refused_before_any_call(talk, keys, message):
    agent = spec("openai-chat", "http://127.0.0.1/v1").model_copy(update=keys)
    with pytest.raises(InputError, match=message):
        HostedModel(agent, Meter(talk.ledger, 1), 1)


def test_a_call_that_might_pass_the_cap_is_not_sent(talk):
    with pytest.raises(CapReachedError):
        talk("anthropic", in_order(LS), cap=0.1)
    assert not talk.server.requests


@each_provider
@pytest.mark.parametrize("window", [25_000, 3_000])
def test_history_is_cut_to_fit_the_context_window(talk, provider, window):
    def small(request):
        return Fault("overflow") if len(request.text) > window else LS

    turns = talk(provider, small, turns=5, result="x" * 10_000 + "the end", effort="low")
    assert turns[0].left_out == 0 < turns[-1].left_out
    assert "the end" in talk.server.requests[-1].results[-1]
    assert "left out" in talk.server.requests[-1].text


@pytest.mark.parametrize(("size", "fits"), [(10_000, True), (100, False)])
def test_an_unknown_error_after_a_long_history_gets_one_shorter_try(talk, size, fits):
    def odd(request):
        return Fault(400, message="Nope.") if len(request.results) > 2 else LS

    if fits:
        assert talk("openai-chat", odd, turns=4, result="x" * size)[-1].left_out == 1
        talk.transcript.turns.clear()
    with pytest.raises(InputError, match="Nope"):
        talk("openai-chat", in_order(LS, LS, LS, Fault(400, message="Nope.")), 4, "x" * size)
    assert len(talk.server.requests) == 4 + fits


def test_examples_give_way_before_the_question_does(talk):
    talk.transcript.examples = [ExampleTurn(prompt=f"q{n}", reply="a") for n in range(8)]
    (turn,) = talk("openai-chat", lambda r: Fault("overflow") if r.turn > 5 else Reply("b"))
    assert (turn.left_out, talk.server.requests[-1].prompt) == (4, "q4")
    assert talk.server.requests[-1].system.strip() == "Play well."


@pytest.mark.parametrize("provider", ["openai", "openai-chat", "openrouter"])
def test_a_tool_call_that_the_server_could_not_read_is_a_tool_error(talk, provider):
    wrote = '{"name": "bash", "arguments": {"command": "echo credit balance'
    error = {"code": "tool_use_failed", "message": "Failed.", "failed_generation": wrote}
    script = in_order(Fault(400, body={"error": error}), LS)
    with ModelServer(script) as server:
        talk.run(spec(provider, server.base_url(provider)), turns=2, result="Not JSON.")
    (call,) = talk.transcript.turns[0].calls
    assert (call.name, call.arguments, call.error) == ("bash", wrote, True)
    assert "Not JSON." in server.requests[1].results[0]


@pytest.mark.parametrize("provider", ["anthropic", "openrouter"])
def test_a_blank_block_is_never_sent_back(talk, provider):
    talk(provider, in_order(Reply("\n\n", LS.calls), Reply(" "), LS), turns=3)
    assert not re.search(r'"(text|content)": "(\\n| )+"', json.dumps(talk.server.requests[-1].body))


def test_a_refused_prompt_is_a_refusal_that_costs_nothing(talk):
    (turn,) = talk("openrouter", in_order(Fault(403, message="Your input was flagged")))
    assert turn.stop == "refusal"
    assert talk.meter.billed_usd == talk.meter.unsettled_usd == 0


def test_a_window_too_small_for_anything_is_an_error(talk):
    with pytest.raises(InputError, match="context window"):
        talk("openai", in_order(Fault("overflow")))


def test_the_default_output_limit_gives_way_to_the_models_own(talk):
    def modest(request):
        fits = request.body["max_output_tokens"] <= 16_384
        return LS if fits else Fault(400, message="max_output_tokens is too large")

    talk("openai", modest, turns=2)
    assert [r.body["max_output_tokens"] for r in talk.server.requests] == [32_000, 16_000, 16_000]


@pytest.mark.parametrize("provider", [name for name in MODELS if name != "google"])
def test_broken_tool_json_is_kept_as_text_and_the_chat_goes_on(talk, provider):
    turns = talk(provider, in_order(Reply(calls=[Call("bash", '{"command": "l')]), LS), turns=2)
    assert turns[0].calls[0].arguments == '{"command": "l'


@each_provider
@pytest.mark.parametrize("stop", ["end", "length", "refusal"])
def test_a_reply_with_no_words_is_a_paid_turn(talk, provider, stop):
    turns = talk(provider, in_order(Reply(stop=stop), LS), turns=2)
    assert [turn.stop for turn in turns] == [stop, "end"]
    assert [charge.used for charge in talk.ledger.charges()] == [True, True]


@pytest.mark.parametrize(
    ("provider", "stop"),
    [
        ("anthropic", "server_timeout"),
        ("openai-chat", "abort"),
        ("openai-chat", "insufficient_system_resource"),
        ("openrouter", "error"),
    ],
)
def test_a_reply_that_the_provider_broke_off_is_paid_for_and_asked_again(talk, provider, stop):
    assert talk(provider, in_order(Reply("I will", stop=stop), LS))[0].calls
    broken, _ = talk.ledger.charges()
    assert not broken.used and broken.usage.output


def test_a_disabled_account_is_never_the_agents_refusal(talk):
    with pytest.raises(InputError, match="disabled the account"):
        talk("google", in_order(Reply(stop="PUP_LIMITED_DISABLED")))


def test_no_library_continues_a_reply_behind_the_meter(talk):
    (turn,) = talk("google", in_order(Reply("A long", stop="CONTINUATION"), LS))
    assert (turn.stop, len(talk.server.requests)) == ("length", 1)


def test_openai_is_asked_for_the_tier_that_was_priced(talk):
    talk("openai", in_order(LS))
    assert talk.server.requests[0].body["service_tier"] == "default"


@pytest.mark.filterwarnings("ignore::Warning:pydantic_ai")
@pytest.mark.parametrize("name", ["claude-opus-5-5", "next-generation"])
def test_thinking_that_is_bound_to_a_cut_history_is_dropped(talk, name):
    def binding(request):
        if len(request.text) > 25_000:
            return Fault("overflow")
        if "left out" in request.prompt and "block_binding" not in request.body["thinking"]:
            return Fault(400, message="The block is bound to a different conversation.")
        return LS

    turns = talk("anthropic", binding, turns=5, result="x" * 10_000, name=name, effort="low")
    assert turns[-1].left_out


@each_provider
@pytest.mark.parametrize("odd", ["half an emoji: \ud83d", math.inf], ids=["surrogate", "infinity"])
def test_what_json_cannot_hold_is_stored_and_sent_back(talk, provider, odd):
    talk(provider, in_order(Reply(str(odd), [Call("bash", {"command": odd})]), LS), turns=2)
    assert Transcript.model_validate_json(talk.transcript.model_dump_json()) == talk.transcript
    assert [charge.used for charge in talk.ledger.charges()] == [True, True]


@each_provider
def test_a_reply_with_no_usage_is_never_free(talk, provider):
    talk(provider, in_order(Reply("Hello.", usage=Usage())))
    (charge,) = talk.ledger.charges()
    assert charge.usage.input and charge.usage.output
    assert talk.meter.billed_usd == charge.reserved_usd


@pytest.mark.parametrize(("window", "tokens"), [(8_192, 500), (8_192, 5_000), (16_384, 9_000)])
def test_room_for_the_reply_goes_before_a_prompt_that_fits(talk, window, tokens):
    def script(request):
        if len(request.prompt) // 4 + request.body["max_tokens"] <= window:
            return Reply("Done.")
        said = f"This model's maximum context length is {window} tokens (some in the completion)."
        return Fault(400, message=said)

    talk.transcript.prompt = "abc " * tokens
    (turn,) = talk("openai-chat", script)
    assert not turn.left_out and talk.server.requests[-1].prompt == talk.transcript.prompt
