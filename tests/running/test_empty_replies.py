"""An empty reply is the provider's, unless something shows that it is the model's own."""

import re

import pytest
from pytest import approx

import plasticity
from plasticity import Run, StoppedError
from plasticity.models.requests import may_end_in_silence
from tests.running.test_forfeits import command
from tests.support.doubling import bash, number, run, save, scores, study, submit
from tests.support.server import Fault, ModelServer, Reply

CHAT = {
    "provider": "openai-chat",
    "agent": {"harness": "chat", "learner": "examples"},
    "task": {"games": {"train": 2, "id": 2, "ood": 0}},
    "rounds": 1,
}


def completion(content="", finish_reason="stop"):
    """With tokens, and with none of the reasoning that the server otherwise adds."""
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 100, "completion_tokens": 20}
    return Fault(200, body={"choices": [choice], "usage": usage})


def right(request):
    return Reply(str(2 * int(re.findall(r"number is (\d+)", request.text)[-1])))


def spoilt(count, reply):
    """Answers rightly, after so many of another reply."""
    left = [reply] * count
    return lambda request: left.pop() if left else right(request)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("plasticity.models.throttle.FIRST_WAIT_SECONDS", 0.001)


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    with ModelServer(right) as server:
        return run(server, tmp_path_factory.mktemp("calm"), **CHAT)


def learning_cost(done):
    return plasticity.results(done, draws=0).curves[0].learning_cost


@pytest.mark.parametrize("content", ["", None, " \n"])
def test_paid_empty_replies_change_no_score_and_no_learning_cost(content, calm, tmp_path):
    with ModelServer(spoilt(5, completion(content))) as server:
        done = run(server, tmp_path, **CHAT)
    assert (scores(done), learning_cost(done)) == (scores(calm), approx(learning_cost(calm)))
    (costs,), (clean,) = (plasticity.results(one, draws=0).costs for one in (done, calm))
    assert costs.retried_usd == approx(costs.billed_usd - clean.billed_usd) and costs.retried_usd
    assert "Retried replies were empty" in command("results", tmp_path, "--draws", 0)


def test_replies_that_stay_empty_stop_the_run_and_are_never_scored(calm, tmp_path):
    with ModelServer(spoilt(11, completion())) as server:
        with pytest.raises(StoppedError, match="6 replies in a row were empty"):
            run(server, tmp_path, concurrency=1, **CHAT)
        assert len(server.requests) < 11 and scores(Run(tmp_path)) == [[]]
        done = run(server, tmp_path, concurrency=1, **CHAT)
    assert (scores(done), learning_cost(done)) == (scores(calm), approx(learning_cost(calm)))


def test_a_request_that_alone_gets_empty_replies_has_had_the_models_turn(tmp_path, monkeypatch):
    monkeypatch.setattr("plasticity.models.throttle.FIRST_WAIT_SECONDS", 0.1)

    def script(request):
        unlucky = request.prompt == server.requests[0].prompt and len(request.messages) <= 2
        return completion() if unlucky else right(request)

    task = {"games": {"train": 0, "id": 8, "ood": 0}}
    with ModelServer(script) as server:
        done = run(server, tmp_path, concurrency=2, **CHAT | {"task": task, "rounds": 0})
    played = done.lineages()[0].checkpoint(0).episodes()
    assert sorted((e.calls, e.score) for e in played) == [*[(1, 100)] * 7, (2, 100)]


def test_the_user_can_say_that_empty_replies_are_the_models(tmp_path, monkeypatch):
    monkeypatch.setenv("PLASTICITY_ACCEPT_EMPTY", "1")
    with ModelServer(spoilt(6, completion())) as server:
        done = run(server, tmp_path, concurrency=1, **CHAT)
    assert sorted(e.calls for e in done.lineages()[0].checkpoint(0).episodes()) == [1, 1, 1, 2]


def test_a_model_that_ends_its_turn_after_a_tool_result_costs_little_more(tmp_path):
    def script(request):
        if request.tools == ["bash"]:
            return completion() if request.results else bash("ls")
        return submit(2 * number(request))

    task = {"games": {"train": 1, "id": 0, "ood": 0}}
    with ModelServer(script) as server:
        done = run(server, tmp_path, provider="openai-chat", task=task, rounds=3)
    used = [c.used for c in done.ledger.charges() if c.account.purpose == "reflection"]
    assert used == [True, False, False, True, *[True, False, True] * 2]


@pytest.mark.parametrize(
    ("field", "result"),
    [
        ("messages", {"role": "tool", "content": "ok"}),
        ("messages", {"role": "user", "content": [{"type": "tool_result"}, {"type": "text"}]}),
        ("input", {"type": "function_call_output", "output": "ok"}),
        ("contents", {"role": "user", "parts": [{"functionResponse": {}}]}),
    ],
)
def test_a_tool_result_is_known_in_each_api(field, result):
    user = {"role": "user", "content": "Go on."}
    assert may_end_in_silence({field: [user, result]})
    assert not may_end_in_silence({field: [result, {"role": "assistant", "content": "So."}, user]})


@pytest.mark.parametrize(
    ("refusal", "words"),
    [
        (Reply("Not this one.", stop="refusal"), "Not this one."),
        (completion(finish_reason="content_filter"), "finish_reason: content_filter"),
    ],
)
def test_the_last_games_refusals_are_shown_in_the_providers_words(refusal, words, tmp_path):
    with ModelServer(lambda r: right(r) if len(server.requests) <= 6 else refusal) as server:
        tables = study(server, concurrency=1, **CHAT)
        ran = command("run", save(tables, tmp_path / "study.toml"), "--out", tmp_path / "run")
    for said in ran, command("results", tmp_path / "run", "--draws", 0):
        assert f"2 games were forfeited as refusals. The last: {words}" in said
