"""`plasticity doctor --model`, against servers with each kind of flaw."""

import re

import pytest
from typer.testing import CliRunner

from plasticity.cli import build
from plasticity.errors import InputError
from tests.support.server import Call, Fault, ModelServer, Reply, Usage

PRICE = {"input": 3, "output": 15}


def able(request):
    if request.results:
        return Reply(f"It is {request.results[0]}.")
    return Reply(calls=[Call("look_up", {"name": "Ada"})]) if request.tools else Reply("ready")


@pytest.fixture
def doctor(monkeypatch):
    def run(script, *options, provider="openai-chat", key="test-key"):
        monkeypatch.setenv("TEST_KEY", key)
        with ModelServer(script) as run.server:
            access = ["--base-url", run.server.base_url(provider), "--api-key-env", "TEST_KEY"]
            model = ["--model", f"{provider}/m", "--price", "3,15"]
            return CliRunner().invoke(build(), ["doctor", *model, *access, *options])

    return run


@pytest.mark.parametrize("provider", ["anthropic", "openai-chat"])
def test_an_able_model_passes_for_a_few_cents(doctor, provider):
    result = doctor(able, provider=provider)
    assert (result.exit_code, doctor.server.rejected) == (0, [])
    passed = re.findall(r"(?m)^ok +([\w ]+):", result.output)
    assert passed == ["key", "usage", "tool calls", "round trip", "context"]
    assert '"builtin"' in result.output
    assert f"Billed: ${doctor.server.bill_usd(PRICE):.4f}" in result.output
    assert doctor.server.bill_usd(PRICE) < 0.05


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (Reply('<tool_call>{"name": "look_up"}</tool_call>'), "left in the reply's text"),
        (Reply("I cannot know."), "called no tool"),
        (Fault(400, message="m does not support tools"), "cannot call tools"),
    ],
)
def test_a_model_without_tool_calls_is_given_the_chat_harness(doctor, answer, said):
    result = doctor(lambda request: answer if request.tools else able(request))
    assert result.exit_code == 0 and said in result.output
    assert 'Use harness = "chat"' in result.output


@pytest.mark.parametrize("window", [2_050, 4_096])
def test_a_server_that_cuts_prompts_fails(doctor, window):
    result = doctor(lambda r: Reply("ready", usage=Usage(min(len(r.text) // 4, window), 1)))
    assert isinstance(result.exception, InputError)
    assert "raise the server's context" in result.output


def test_a_small_window_and_missing_counts_are_told(doctor):
    small = doctor(lambda r: Fault("overflow") if len(r.text) > 16_000 else able(r))
    assert "10,000 tokens did not fit" in small.output
    assert "counts no tokens" in doctor(lambda _: Reply("ready", usage=Usage())).output


def test_a_wrong_key_ends_the_check(doctor):
    result = doctor(able, key="wrong")
    assert isinstance(result.exception, InputError) and "was refused" in result.output
    assert len(doctor.server.rejected) == 1


def test_the_cap_holds(doctor):
    assert "cap" in str(doctor(able, "--budget", "0.01").exception)
    assert not doctor.server.requests
    assert doctor(able, "--budget", "0.08").exit_code == 0  # with a shorter prompt
