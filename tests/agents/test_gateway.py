"""The gateway, through a command agent: a real program in the real sandbox."""

import json
import os
import pickle
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plasticity import AgentSpec, Run
from plasticity.episodes import executor
from plasticity.errors import CapReachedError, InputError, StoppedError
from plasticity.models.gateway.dialect import HttpRequest
from plasticity.models.gateway.endpoint import GatewayEndpoint
from plasticity.models.gateway.policy import RefusedError
from plasticity.models.meter import Meter
from tests.agents.programs import CLIENT, PATHS, Played
from tests.support import doubling
from tests.support.doubling import PRICE, indexes
from tests.support.server import OPENROUTER_PRICE, Call, Fault, ModelServer, Reply, Usage


def hello(request):
    return Reply("hello", calls=[Call("look", {"at": "é"})])


def in_turn(*replies):
    left = list(replies)
    return lambda request: left.pop(0) if left else hello(request)


def saying(*blocks):
    return [{"role": "user", "content": list(blocks)}]


@pytest.mark.parametrize("provider", PATHS)
def test_calls_are_passed_metered_and_recorded(provider, tmp_path):
    with ModelServer(hello) as server:
        played = Played(server, tmp_path, "ask(); ask(stream=True); win()", provider)
    assert [status for status, _ in played.seen] == [200, 200]
    assert "Submit twice the number" in server.requests[0].prompt
    for turn, usage in zip(played.turns, server.bill, strict=True):
        assert (turn.text, turn.calls[0].arguments) == ("hello", {"at": "é"})
        assert (turn.usage.input, turn.usage.output) == (usage.input, usage.output)
    price = OPENROUTER_PRICE if provider == "openrouter" else PRICE
    assert played.billed == pytest.approx(server.bill_usd(price))
    assert (played.episode.score, played.episode.calls) == (100, 2)


def test_repeated_counts_are_billed_once_and_cache_writes_by_their_life(tmp_path):
    usage = Usage(input=1_000_000, cache_write=600_000, cache_write_1h=400_000)
    agent = {"price": {"input": 5, "output": 0}}
    with ModelServer(lambda _: Reply("hi", usage=usage)) as server:
        played = Played(server, tmp_path, "ask(stream=True); win()", agent=agent)
    assert played.billed == pytest.approx(7.75)


@pytest.mark.parametrize("provider", PATHS)
def test_a_request_with_no_output_limit_gets_one_that_is_reserved(provider, tmp_path):
    with ModelServer(hello) as server:
        agent = {"max_output_tokens": None}
        played = Played(server, tmp_path, "ask(); win()", provider, agent=agent)
    [limit] = [n for name, n in server.requests[0].body.items() if name.startswith("max_")]
    worst = Usage(input=server.bill[0].input, output=limit)
    assert played.charges[0].reserved_usd >= worst.usd(PRICE)


def test_calls_side_by_side_stay_under_the_cap(tmp_path):
    code = (
        "from concurrent.futures import *; [*ThreadPoolExecutor(6).map(lambda _: ask(), 'x' * 6)]"
    )
    dear = Reply("hi", usage=Usage(500, 2000))
    with ModelServer(lambda _: dear, delay=0.1) as server, pytest.raises(CapReachedError):
        Played(server, tmp_path, code, budget_usd=0.12)
    assert 0.06 < server.bill_usd(PRICE) <= 0.12


REFUSED = {
    "anthropic": [
        {"path": "/v1/files"},
        {"path": "/v1/messages/batches"},
        {"path": "/v1/chat/completions"},
        {"model": "no-such-model"},
        {"model": None},
        {"max_tokens": -1},
        {"tools": [{"type": "web_search_20250305", "name": "web_search"}]},
        {"tools": [{"type": "code_execution_20250825", "name": "code_execution"}]},
        {"mcp_servers": [{"type": "url", "url": "https://example.invalid", "name": "m"}]},
        {"speed": "fast"},
        {"messages": saying({"type": "image", "source": {"url": "https://example.invalid"}})},
        {"messages": saying({"type": "image", "source": {"type": "file", "file_id": "f"}})},
    ],
    "openai": [
        {"path": "/v1/responses/resp_1"},
        {"model": "gpt-4o-search-preview"},
        {"tools": [{"type": "web_search"}]},
        {"tools": [{"type": "namespace", "name": "n", "tools": [{"type": "code_interpreter"}]}]},
        {"input": [{"type": "additional_tools", "tools": [{"type": "mcp"}]}]},
        {"input": saying({"type": "input_image", "image_url": "https://example.invalid"})},
        {"input": [{"id": "msg_1"}]},
        {"previous_response_id": "resp_1"},
        {"store": True},
        {"service_tier": "priority"},
    ],
    "openrouter": [{"plugins": [{"id": "web"}]}, {"web_search_options": {}}, {"n": 4}],
}


@pytest.mark.parametrize("provider", REFUSED)
def test_all_but_plain_model_calls_are_refused(provider, tmp_path):
    schema = {"type": "object", "properties": {"url": {"type": "file"}}}
    fine = {
        "anthropic": {"name": "look", "input_schema": schema},
        "openai": {"type": "function", "name": "look", "parameters": schema},
        "openrouter": {"type": "function", "function": {"name": "look", "parameters": schema}},
    }
    code = f"for fields in {REFUSED[provider]}: ask(**fields)\nask(tools=[{fine[provider]}]); win()"
    with ModelServer(hello) as server:
        played = Played(server, tmp_path, code, provider)
    *refused, passed = played.seen
    assert all(status >= 400 and "Refused by the gateway" in text for status, text in refused)
    assert passed[0] == 200
    assert (len(server.requests), server.rejected, len(played.charges)) == (1, [], 1)
    assert not server.requests[0].body.get("store", provider == "openai")


def test_openai_is_held_to_the_tier_of_the_list_price(tmp_path):
    with ModelServer(hello) as server:
        Played(server, tmp_path, "ask(); ask(service_tier='auto'); win()", "openai")
    assert [request.body["service_tier"] for request in server.requests] == ["default"] * 2


def test_agents_that_share_a_key_and_a_model_slow_down_together(tmp_path):
    meter = Meter(Run(tmp_path).ledger, 1)
    access = {"base_url": "http://127.0.0.1", "api_key_env": "PLASTICITY_TEST_KEY"}
    one, two = (
        GatewayEndpoint(AgentSpec(name=name, model="openai/m", price=PRICE, **access), meter, 4)
        for name in "ab"
    )
    assert one.throttle("openai/m") is two.throttle("openai/m") is not one.throttle("openai/n")
    assert one.throttle("openai/m").limit == 8  # until a rate limit, each has its own four


@pytest.mark.parametrize("provider", PATHS)
def test_any_body_is_refused_or_bounded(provider, tmp_path):
    access = {"base_url": "http://127.0.0.1", "api_key_env": "PLASTICITY_TEST_KEY"}
    agent = AgentSpec(model=f"{provider}/m", price=PRICE, max_output_tokens=50, **access)
    gateway = GatewayEndpoint(agent, Meter(Run(tmp_path).ledger, 1), 1)
    names = "type role content tools tool input messages max_tokens max_output_tokens assistant"
    words = st.sampled_from(names.split())
    values = st.recursive(
        st.none() | st.integers() | words,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
        max_leaves=8,
    )
    plain = {"model": "m", "input" if provider == "openai" else "messages": []}

    @given(st.dictionaries(words, values, max_size=2))
    def check(fields):
        with suppress(RefusedError):
            body = json.dumps(plain | fields).encode()
            admitted = gateway.admit(HttpRequest("POST", PATHS[provider], {}, body))
            sent = json.loads(admitted.body)
            limits = {n for name, n in sent.items() if name.startswith("max_") and n is not None}
            assert limits == {admitted.worst.output} and admitted.worst.output <= 50
            assert admitted.worst.input >= len(admitted.body)

    check()


@pytest.mark.parametrize("provider", ["anthropic", "openai", "openai-chat"])
@pytest.mark.parametrize("stream", [False, True])
def test_failures_are_retried_unseen(provider, stream, tmp_path, monkeypatch):
    monkeypatch.setattr("plasticity.models.throttle.FIRST_WAIT_SECONDS", 0.001)
    faults = [Fault(500), Fault(429), Fault("error_body")]
    faults += [] if stream else [Fault("no_choices"), Fault("cut")]
    with ModelServer(in_turn(*faults)) as server:
        played = Played(
            server, tmp_path, f"ask(stream={stream}); win()", provider, {"max_calls": 1}
        )
    assert [status for status, _ in played.seen] == [200]
    assert (played.episode.score, played.episode.calls) == (100, 1)
    assert played.billed == pytest.approx(server.bill_usd(PRICE))
    assert sum(charge.usage is None for charge in played.charges) == (0 if stream else 1)


@pytest.mark.parametrize(
    "fault", [Fault(503), Fault("credit"), Fault(403, message="Key limit exceeded")]
)
def test_a_lasting_failure_stops_the_run_with_no_score(fault, tmp_path, monkeypatch):
    monkeypatch.setenv("PLASTICITY_RETRY_SECONDS", "0.1")
    with ModelServer(lambda _: fault) as server, pytest.raises(StoppedError):
        Played(server, tmp_path, "ask(); win()")
    with ModelServer(hello) as server:
        assert Played(server, tmp_path, "ask(); win()").episode.score == 100


def test_an_error_reaches_the_program_without_the_key(tmp_path):
    with ModelServer(in_turn(Fault(400, message="prompt is too long, test-key"))) as server:
        [[status, text]] = Played(server, tmp_path, "ask(); win()").seen
    assert status == 400 and "prompt is too long, [key]" in text


def test_the_clock_counts_the_model_but_not_retries(tmp_path):
    limit = {"episode_seconds": 4}
    with ModelServer(in_turn(Fault(429, retry_after=4.5))) as server:
        assert Played(server, tmp_path / "a", "ask(); win()", task=limit).episode.score == 100
    with ModelServer(hello, delay=2.1) as server:
        played = Played(server, tmp_path / "b", "while True: ask()", task=limit)
    assert (played.episode.forfeit, played.episode.calls) == ("time", 2)


def test_a_program_that_hangs_forfeits(tmp_path, monkeypatch):
    monkeypatch.setattr("plasticity.agents.programs.conversation.START_SECONDS", 0)
    with ModelServer(hello) as server:
        played = Played(server, tmp_path, "time.sleep(60)", task={"tool_seconds": 0.3})
    assert played.episode.forfeit == "timeout"


def test_a_program_that_is_killed_from_outside_plays_again(tmp_path):
    def script(request):
        if len(server.requests) == 1:
            [program] = [p for p in psutil.Process().children(True) if is_the_program(p)]
            program.kill()
        return hello(request)

    def is_the_program(process):
        with suppress(psutil.Error):
            return process.cmdline()[:2] == ["python3", "-c"]

    with ModelServer(script) as server:
        played = Played(server, tmp_path, "ask(); win()")
    assert (played.episode.score, played.episode.forfeit, len(server.requests)) == (100, None, 2)


def test_a_program_that_prints_without_end_forfeits(tmp_path, monkeypatch):
    monkeypatch.setattr("plasticity.agents.programs.conversation.START_SECONDS", 0)
    with ModelServer(hello) as server:
        played = Played(server, tmp_path, "while True: print('y' * 9999)", task={"tool_seconds": 1})
    assert played.episode.forfeit == "timeout"
    assert sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) < 100_000


def test_no_call_follows_the_end_of_the_game(tmp_path):
    with ModelServer(hello) as server:
        assert Played(server, tmp_path, "win(); ask()").episode.forfeit is None
    assert not server.requests


def test_games_that_wait_for_their_model_hold_no_core(tmp_path):
    games = len(os.sched_getaffinity(0)) + 2
    task = {"games": {"train": games, "id": 0, "ood": 0}}
    waiting = set()

    def script(request):  # answers nobody until all have asked
        waiting.add(request.prompt)
        return Reply("go" if len(waiting) == games else "wait", pause=0.05)

    code = "while '\"go\"' not in post().read().decode(): pass\nwin()"
    command = ["python3", "-c", f"PATH = '/v1/messages'\n{CLIENT}\n{code}"]
    agent = {"harness": "command", "command": command}
    with ModelServer(script) as server:
        run = doubling.run(
            server, tmp_path, agent=agent, task=task | {"max_calls": 400}, concurrency=games
        )
    assert [score for _, _, score, _ in doubling.scores(run)[0]] == [100] * games


def test_a_gate_sees_a_programs_tool_crash(tmp_path):
    files = {"tool.py": "def play(): 1 / 0"} | indexes(["tool.py"])
    code = f"""
if os.environ["PLASTICITY_ROLE"] == "reflect":
    for name, text in {files!r}.items(): open("inventory/" + name, "w").write(text)
elif os.path.exists("inventory/tool.py"):
    import tool; tool.play()
else:
    win()
"""
    task, agent = {"reflection_attempts": 1}, {"gate": "plays"}
    with ModelServer(hello) as server:
        played = Played(server, tmp_path, code, task=task, agent=agent, rounds=1)
    assert "ZeroDivisionError" in played.checkpoint.attempts()[0].problems[0]


def test_all_that_crosses_to_the_sandboxs_machine_can_be_pickled(tmp_path, monkeypatch):
    def copy(value):
        return pickle.loads(pickle.dumps(value))

    async def call(self, method, *args):
        return copy(await self.send(copy(method), *copy(args)))

    monkeypatch.setattr(executor.Handle, "call", call)
    with ModelServer(hello) as server:
        assert Played(server, tmp_path, "ask(stream=True); win()").episode.score == 100


def test_a_program_is_run_from_its_mount(tmp_path):
    (tmp_path / "agent").mkdir(0o755)
    (tmp_path / "agent/main.sh").write_text("game submit 1")
    agent = {"command": ["sh", f"{tmp_path}/agent/main.sh"], "mounts": [tmp_path / "agent"]}
    with ModelServer(hello) as server:
        assert Played(server, tmp_path / "run", "", agent=agent).episode.moves == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"agent": {"command": ["no-such-program"]}}, "no-such-program: not found"),
        ({"agent": {"command": None}}, "go together"),
        ({"agent": {"harness": "builtin"}}, "go together"),
        ({"agent": {"harness": "codex", "command": None}}, "needs a model from openai/"),
        ({"agent": {"model": "google/gemini"}}, "needs a model from"),
        ({"agent": {"price": None}}, "price"),
        ({"task": {"imports": False}}, "needs the built-in harness"),
    ],
)
def test_an_agent_that_cannot_run_is_refused(changes, message, tmp_path):
    with ModelServer(hello) as server, pytest.raises(InputError, match=message):
        Played(server, tmp_path, "win()", **changes)


def test_the_built_in_loop_does_not_load_the_gateways_client():
    code = (
        "import sys, plasticity.running.runner, plasticity.agents.registry as r, plasticity as p;"
        "r.harness_kind(p.AgentSpec(model='reference/static')); print('aiohttp' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
