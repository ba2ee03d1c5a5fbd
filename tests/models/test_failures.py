"""What an error means, and what then becomes of the call."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.errors import InputError, StoppedError
from plasticity.models.errors import quote
from plasticity.models.replies.failures import failure
from tests.agents.programs import PATHS
from tests.models.routes import Gateway
from tests.running.test_empty_replies import completion
from tests.support.server import Fault, Reply, Usage

HELLO = Reply("Hello.")
TOO_LARGE = "Request too large for model `m` on tokens per minute (TPM): Limit 6000, Requested 9100"
each_api = pytest.mark.parametrize("provider", PATHS)


def kind_of(status, error):
    error = {"message": error} if isinstance(error, str) else error
    return failure(status, json.dumps({"error": error}).encode(), []).kind


@pytest.mark.parametrize(
    ("status", "error", "kind"),
    [
        (429, "You exceeded your current quota, please check your plan and billing", "rate"),
        (429, {"code": "insufficient_quota"}, "credit"),
        (429, {"details": [{"violations": [{"quotaId": "RequestsPerDayPerModel"}]}]}, "credit"),
        (429, {"code": "credit_balance_exhausted"}, "credit"),
        (429, {"code": "organization_usage_limit_exceeded"}, "credit"),
        (429, {"details": {"error_code": "enforced_spend_limit_reached"}}, "credit"),
        (429, TOO_LARGE, "tier"),
        (413, TOO_LARGE, "tier"),
        (413, {"code": "rate_limit_exceeded", "message": "Reduce your message size"}, "tier"),
        (413, {"type": "request_too_large"}, "overflow"),
        (429, "Too many tokens, please wait before trying again.", "rate"),
        (200, "Too many tokens, please wait before trying again.", "rate"),
        (400, {"type": "ThrottlingException", "message": "Too many tokens"}, "rate"),
        (503, "Too many tokens, please wait before trying again.", "outage"),
        (500, "CUDA is out of memory: lower the context size", "outage"),
        (429, {"type": "budget_exceeded"}, "credit"),
        (422, "`inputs` tokens + `max_new_tokens` must be <= 8193. Given: 500", "overflow"),
        (400, "Content Exists Risk", "refusal"),
        (400, {"code": "moderation_blocked"}, "refusal"),
        (402, {"message": "Add credits", "metadata": {"reason": "in_flight_budget_out"}}, "rate"),
        (402, "Payment required", "credit"),
        (403, "Key limit exceeded", "credit"),
        (403, {"metadata": {"flagged_input": "my invalid API key and balance"}}, "refusal"),
        (403, "Your chosen model requires moderation and your input was flagged", "refusal"),
        (403, "Your resource has been temporarily blocked under our content policy", "blocked"),
        (403, {"code": "content_policy_violation", "message": "Denied"}, "blocked"),
        (400, "This organization has been disabled.", "blocked"),
        (400, "Your account was flagged for breaking our usage policy", "blocked"),
        (403, "Permission denied", "key"),
        (400, "You have reached your specified API usage limits", "credit"),
        (400, "the request exceeds the available context size", "overflow"),
        (400, "Please reduce the length of the messages or completion.", "overflow"),
        (400, "This model's maximum prompt length is 131072 but the request has more", "overflow"),
        (400, "'max_tokens' is too large: 9. This model's maximum context length is 8", "overflow"),
        (400, {"metadata": {"raw": '{"error": {"message": "prompt is too long"}}'}}, "overflow"),
        (400, 'AnthropicException - {"error": {"message": "prompt is too long"}}', "overflow"),
        (400, "Output blocked by content filtering policy", "refusal"),
        (400, {"code": "misalignment_policy_violation"}, "refusal"),
        (400, {"innererror": {"code": "ResponsibleAIPolicyViolation"}}, "refusal"),
        (400, "The feature flagged here is against our usage policy", "rejected"),
        (400, "Unsupported value: 'xhigh'", "rejected"),
        (500, "error parsing tool call: raw='context length', err=unexpected end", "tool"),
        (529, "Overloaded", "outage"),
        (200, {"code": "tool_use_failed", "status_code": 400}, "tool"),
        (200, "Something new", "outage"),
    ],
)
def test_errors_are_told_apart(status, error, kind):
    assert kind_of(status, error) == kind


LOADED = ["balance", "credit balance", "context length", "invalid api key", "content_policy"]
LOADED += ["account blocked", "rate limit", "input was flagged", "'", '"', "`", "}", "\n", "x['a']"]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(LOADED)).map(" ".join), st.sampled_from("'\"`"))
def test_the_agents_words_never_change_what_an_error_means(words, mark):
    assert kind_of(400, {"code": "tool_use_failed", "failed_generation": words}) == "tool"
    assert kind_of(400, {"message": "Bad value", "input": words, "param": words}) == "rejected"
    assert kind_of(400, f"Bad value {mark}print( {words} ){mark} in message 3") == "rejected"
    assert kind_of(500, f"Could not render {mark}print( {words} ){mark}") == "outage"


def test_a_quote_holds_no_key_and_no_terminal_codes():
    said = quote("bad key hunter2: sk-proj-ab***cd\n\x1b[2J", "hunter2")
    assert said == "bad key [key]: [key] [2J"


@each_api
def test_a_blocked_account_stops_the_run_in_the_providers_words(route, provider):
    with pytest.raises(StoppedError, match="resource has been temporarily blocked"):
        route(Fault("blocked"), provider=provider)
    assert route.tokens == [(0, 0)]


def test_an_empty_reply_is_asked_for_again_even_if_it_has_tokens(route):
    assert route(completion(), completion(), HELLO).text == "Hello."
    assert [charge.used for charge in route.ledger.charges()] == [False, False, True]
    assert route.tokens[:2] == [(100, 20)] * 2


@each_api
def test_an_empty_reply_is_asked_for_again(route, provider):
    assert route(Fault("empty"), Fault("empty"), HELLO, provider=provider).text == "Hello."
    assert [charge.used for charge in route.ledger.charges()] == [False, False, True]
    assert route.meter.unsettled_usd == 0


@pytest.mark.parametrize("status", [413, 429])
def test_the_accounts_tier_never_shortens_a_request(route, status, monkeypatch):
    prompt = "A long prompt. " * 500
    route(Fault(status, message=TOO_LARGE), HELLO, prompt=prompt)
    assert [request.prompt for request in route.server.requests] == [prompt] * 2
    monkeypatch.setattr("plasticity.models.throttle.TIER_SECONDS", 0)
    with pytest.raises(StoppedError, match="raise the account's tier"):
        route(Fault(status, message=TOO_LARGE))


def test_a_tool_call_that_the_server_could_not_read_is_the_models_turn(route):
    error = {"code": "tool_use_failed", "message": "Failed.", "failed_generation": "balance"}
    turn = route(Fault(400, body={"error": error}))
    assert turn.stop == "end" and "balance" in turn.model_dump_json()


@each_api
@pytest.mark.parametrize("text", ["Keep to the left wall. ", "左の壁に沿って進む。", "x" * 23])
def test_a_server_that_cuts_the_prompt_stops_the_run(route, provider, text):
    cut = Reply("Hello.", usage=Usage(2_050, 5))
    with pytest.raises(StoppedError, match="raise the server's context"):
        route(cut, provider=provider, prompt=text * 3_500)
    assert [(charge.used, charge.usage.input) for charge in route.ledger.charges()] == [
        (False, 2_050)
    ]


def test_text_with_few_tokens_for_its_size_was_not_cut(route):
    table = ("name" + " " * 60 + "-" * 60 + "\n") * 600
    assert route(Reply("Hello.", usage=Usage(2_050, 5)), prompt=table).text == "Hello."


def test_a_header_that_is_missing_is_named_with_the_way_to_send_it(route):
    words = "anthropic-workspace-id is required when authenticating with this API key"
    with pytest.raises(InputError, match=r"headers = \{ anthropic-workspace-id = "):
        route(Fault(400, message=words), provider="anthropic")


def test_a_server_with_no_tools_is_pointed_to_the_chat_harness(route):
    with pytest.raises(InputError, match='harness = "chat"'):
        route(Fault(400, message="library/gemma:2b does not support tools"))


@pytest.mark.parametrize("fault", [Fault(200, body="<html>Log in</html>"), Fault(302, body="")])
def test_an_address_that_is_no_api_holds_nothing(route, fault, monkeypatch):
    monkeypatch.setenv("PLASTICITY_RETRY_SECONDS", "0")
    with pytest.raises(StoppedError if fault.kind == 200 else InputError, match="check base_url"):
        route(fault)
    assert route.meter.unsettled_usd == 0


def test_a_program_is_shown_no_secret_of_a_header(tmp_path):
    gateway = Gateway(tmp_path)
    with pytest.raises(InputError, match=r"bad \[key\]"):
        gateway(Fault(400, message="bad hunter22"), headers={"x-token": "Bearer hunter22"})


@pytest.mark.parametrize(
    ("said", "advice"),
    [("support tool use", 'harness = "chat"'), ("satisfy the max price", "higher `price`")],
)
def test_a_router_with_no_route_gets_the_fix_and_not_a_wrong_name(route, said, advice):
    fault = Fault(404, message=f"No endpoints found that {said}")
    with pytest.raises(InputError, match=advice):
        route(fault, provider="openrouter")
