"""What a study adds to requests, and what else a program may ask through the gateway."""

import asyncio
import json

import pytest
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider

from plasticity import Run
from plasticity.errors import InputError
from plasticity.models.gateway.policy import RefusedError
from plasticity.report.page.recipe import recipe
from plasticity.study import AgentSpec, parse
from tests.agents.programs import PATHS, Played
from tests.models.routes import Client, Gateway, spec, user
from tests.running.test_forfeits import command
from tests.support.server import Fault, ModelServer, Reply

HELLO = Reply("Hello.")


@pytest.mark.parametrize("provider", PATHS)
def test_temperature_fields_and_headers_are_sent(route, provider, monkeypatch):
    monkeypatch.setenv("TEAM", "blue")
    headers = {"X-Team": "of ${TEAM}", "anthropic-workspace-id": "w1"}
    route(HELLO, provider=provider, temperature=0, extra_body={"top_p": 0.5}, headers=headers)
    (request,) = route.server.requests
    assert (request.body["temperature"], request.body["top_p"]) == (0, 0.5)
    assert (request.headers["x-team"], request.headers["anthropic-workspace-id"]) == (
        "of blue",
        "w1",
    )


def test_tables_are_merged_so_that_the_limits_stay(route, tmp_path):
    route(HELLO, provider="openrouter", extra_body={"provider": {"order": ["a"]}})
    assert route.server.requests[0].body["provider"].keys() == {"order", "max_price"}
    google = Client(tmp_path)
    google(HELLO, provider="google", temperature=1, extra_body={"generationConfig": {"seed": 3}})
    config = google.server.requests[0].body["generationConfig"]
    assert (config["temperature"], config["seed"], config["maxOutputTokens"]) == (1, 3, 32_000)


@pytest.mark.parametrize(
    "fields",
    [
        {"max_tokens": 10**6},
        {"n": 8},
        {"model": "dearer"},
        {"generationConfig": {"candidateCount": 4}},
        {"options": {"num_predict": -1}},
        {"provider": {"max_price": {}}},
        {"plugins": [{"id": "web"}]},
        {"service_tier": "priority"},
        {"seed": float("inf")},
    ],
)
def test_extra_fields_cannot_raise_a_calls_worst_case(fields):
    with pytest.raises(InputError, match="extra_body"):
        parse(AgentSpec, {"model": "openai/m", "extra_body": fields}, "study")


@pytest.mark.parametrize("headers", ["hunter2", {"a": ["hunter2"]}, {"a": "hunter2\n"}])
def test_no_message_about_headers_quotes_one(headers):
    with pytest.raises(InputError, match="headers") as raised:
        parse(AgentSpec, {"model": "openai/m", "headers": headers}, "study")
    assert "hunter2" not in str(raised.value)


def test_a_headers_variable_must_be_set(route):
    with pytest.raises(InputError, match="set NOT_SET"):
        route(HELLO, headers={"x-token": "${NOT_SET}"})


def test_no_header_is_stored_and_one_may_change(tmp_path):
    for secret in ("hunter2", "hunter3"):
        with ModelServer(lambda _: HELLO) as server:
            Played(server, tmp_path, "ask(); win()", agent={"headers": {"x-a": secret}})
    assert not [p for p in tmp_path.rglob("*") if p.is_file() and b"hunter" in p.read_bytes()]
    assert Run(tmp_path).study.agents[0].headers == {"x-a": "${PLASTICITY_HEADER_X_A}"}


def post(tmp_path, provider, path, fields, **keys):
    gateway = Gateway(tmp_path)
    with ModelServer(lambda _: HELLO) as gateway.server:
        agent = spec(provider, gateway.server.base_url(provider), **keys)
        gateway.relayed = asyncio.run(gateway.post(agent, path, fields))
    return gateway


def test_a_programs_blank_blocks_are_not_sent(tmp_path):
    blank = {"role": "assistant", "content": [{"type": "text", "text": t} for t in ("\n\n", "Hi")]}
    fields = {"model": "m", "messages": [user("a"), blank, user("b")]}
    (request,) = post(tmp_path, "anthropic", "/v1/messages", fields).server.requests
    assert request.body["messages"][1]["content"] == [{"type": "text", "text": "Hi"}]


def test_an_effort_that_a_program_chose_is_recorded_and_shown(tmp_path, caplog):
    with ModelServer(lambda _: HELLO) as server:
        played = Played(server, tmp_path, "ask(reasoning={'effort': 'low'}); win()", "openai")
    assert played.turns[0].effort == "low" and "effort 'low'" in caplog.text
    assert "effort sent low" in recipe(played.run).facts["Agent script"]
    assert "script: the effort sent was low." in command("results", played.run.path, "--draws", 0)


@pytest.mark.parametrize("kind", [OpenAIResponsesModel, OpenAIChatModel])
def test_a_default_pydantic_ai_agent_is_let_through(kind, tmp_path):
    provider = "openai" if kind is OpenAIResponsesModel else "openai-chat"
    with ModelServer(lambda _: HELLO) as server:
        access = OpenAIProvider(base_url=server.base_url(provider), api_key="test-key")
        agent = Agent(kind("gpt-5.6-sol", provider=access), instructions="Be brief.")
        asyncio.run(agent.run("Hi."))
    fields, model = server.requests[0].body, f"{provider}/gpt-5.6-sol"
    assert post(tmp_path, provider, PATHS[provider], fields, model=model).relayed.turn.text


@pytest.mark.parametrize(
    ("provider", "model", "price"),
    [("openai", "text-embedding-3-small", 0.02), ("openai-chat", "nomic", 3)],
)
@pytest.mark.parametrize("text", ["one text", ["two", "texts"], [[1, 2], [3]]])
def test_embeddings_are_passed_and_billed(provider, model, price, text, tmp_path):
    gateway = post(tmp_path, provider, "/v1/embeddings", {"model": model, "input": text})
    assert json.loads(gateway.relayed.last.data)["data"][0]["embedding"]
    assert gateway.meter.billed_usd == pytest.approx(gateway.server.embedding_tokens * price / 1e6)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_embeddings_with_no_price_or_provider_are_refused_with_the_fix(provider, tmp_path):
    with pytest.raises(RefusedError, match="embedding_model"):
        post(tmp_path, provider, "/v1/embeddings", {"model": "new", "input": "a"})


def test_embeddings_may_have_their_own_server_and_use_up_no_calls(tmp_path):
    url, fields = "os.environ['OPENAI_BASE_URL'] + '/embeddings'", b'{"model": "x", "input": "a"}'
    embed = f"seen.append(urllib.request.urlopen({url}, {fields}).status)"
    with ModelServer(lambda _: HELLO) as server:
        table = spec("openai-chat", server.base_url("openai-chat"), price={"input": 7, "output": 0})
        agent = {"embedding_model": table.model_dump(include={*table.model_fields_set})}
        code = f"{embed}; post().read(); {embed}; win()"
        played = Played(server, tmp_path, code, task={"max_calls": 1}, agent=agent)
    assert (played.seen, played.episode.score, played.episode.calls) == ([200, 200], 100, 1)
    assert [body["model"] for body in server.embedded] == ["m", "m"]
    assert played.run.ledger.tariff_of(played.charges[0]).price.input == 7


@pytest.mark.parametrize("code", ["ask()", "ask(); ask()"])
def test_an_error_that_a_program_swallows_is_no_forfeit(code, tmp_path):
    replies = [Fault(400, message="Something new"), HELLO][: code.count("ask")]
    with ModelServer(lambda _: replies.pop()) as server, pytest.raises(InputError, match="new"):
        Played(server, tmp_path, code)


@pytest.mark.parametrize("provider", ["openai-chat", "openrouter"])
def test_settings_for_openai_reach_no_other_server(route, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "x-login: private\nAuthorization: Bearer private")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-private")
    route(HELLO, provider=provider)
    assert "private" not in str(route.server.requests[0].headers)
