"""Kills, caps and outages lose only the games in flight."""

import shutil
import signal
import threading

import pytest

import plasticity
from plasticity import InputError, Run, StoppedError
from plasticity.analysis.results.overview import results
from tests.support.doubling import PRICE, cli, launch, learner, reflecting, run, save, scores, study
from tests.support.server import Fault, ModelServer
from tests.support.wire.chat import Chat

ROUNDS = 2


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    with ModelServer(learner) as server:
        done = run(server, tmp_path_factory.mktemp("calm"), rounds=ROUNDS)
    assert {score for games in scores(done) for _, _, score, _ in games} == {0, 100}
    return done


def costs(done):
    return [c.learning_cost_usd for c in results([done]).lineages[0].checkpoints]


def assert_same(done, calm):
    assert scores(done) == scores(calm)
    assert costs(done) == pytest.approx(costs(calm))
    inventories = [[c.inventory() for c in r.lineages()[0].checkpoints()] for r in (done, calm)]
    assert inventories[0] == inventories[1]


def stop_at(moment, how, tmp_path):
    """Run the command line, and signal it when the model gets a request that `moment` picks."""
    sent = threading.Event()

    def script(request):
        if not sent.is_set() and moment(request, len(server.requests)):
            sent.set()
            process.send_signal(how)
        return learner(request)

    with ModelServer(script, delay=0.02) as server:
        file = save(study(server, rounds=ROUNDS, concurrency=3), tmp_path / "study.toml")
        process = launch("run", file, "--out", tmp_path / "run")
        _, errors = process.communicate()
    assert sent.is_set(), errors
    return process.returncode, errors, server


def test_a_run_killed_at_many_points_gets_the_scores_of_one_never_killed(tmp_path, calm):
    half_edited = lambda request, _: reflecting(request) and request.turn == 1  # noqa: E731
    edited = lambda request, _: reflecting(request) and request.turn == 2  # noqa: E731
    after = lambda calls: lambda _, count: count == calls  # noqa: E731
    kept = 0
    for moment in [after(1), after(6), half_edited, edited, after(9), half_edited, after(8)]:
        code, _, _ = stop_at(moment, signal.SIGKILL, tmp_path)
        assert code == -signal.SIGKILL
        games = sum(map(len, scores(Run(tmp_path / "run"))))
        assert games >= kept
        kept = games
    with ModelServer(learner) as server:
        done = run(server, tmp_path / "run", rounds=ROUNDS)
    assert_same(done, calm)
    assert len({r.prompt for r in server.requests if not reflecting(r)}) == 21 - kept


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_after_an_interrupt_the_ledger_equals_the_servers_bill(tmp_path, calm, how):
    code, errors, first = stop_at(lambda _, count: count == 20, how, tmp_path)
    assert code == 3
    assert "Traceback" not in errors
    with ModelServer(learner) as second:
        done = run(second, tmp_path / "run", rounds=ROUNDS)
    assert_same(done, calm)
    bill = first.bill_usd(PRICE) + second.bill_usd(PRICE)
    assert results([done]).billed_usd == pytest.approx(bill)


def test_the_cap_holds_and_a_higher_one_goes_on(tmp_path, calm):
    cap = results([calm]).billed_usd * 0.6 + 0.04
    with ModelServer(learner, delay=0.01) as server:
        with pytest.raises(StoppedError, match="cap"):
            run(server, tmp_path, rounds=ROUNDS, budget_usd=cap)
        assert cap - 0.06 < server.bill_usd(PRICE) <= cap
        assert all(len(games) == 7 for games in scores(Run(tmp_path))[:-2])
        assert_same(run(server, tmp_path, rounds=ROUNDS), calm)


def test_an_outage_is_never_a_loss(tmp_path, calm, monkeypatch):
    monkeypatch.setenv("PLASTICITY_RETRY_SECONDS", "0.5")

    def script(request):
        return Fault(429, retry_after=0.1) if len(server.requests) > 20 else learner(request)

    with ModelServer(script) as server, pytest.raises(StoppedError):
        run(server, tmp_path, rounds=ROUNDS)
    with ModelServer(learner) as server:
        assert_same(run(server, tmp_path, rounds=ROUNDS), calm)


def test_more_rounds_extend_a_run_and_a_finished_one_makes_no_call(tmp_path, calm):
    with ModelServer(learner) as server:
        run(server, tmp_path, rounds=1)
        assert_same(run(server, tmp_path, rounds=ROUNDS), calm)
        calls = len(server.requests)
        run(server, tmp_path, rounds=ROUNDS)
    assert len(server.requests) == calls == len(list(calm.ledger.charges()))


def test_a_game_that_an_early_round_lacks_is_played_again(tmp_path, calm):
    copy = Run(shutil.copytree(calm.path, tmp_path / "run"))
    journal = copy.lineages()[0].checkpoint(0).path / "episodes.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[1:]))
    with ModelServer(learner) as server:
        assert_same(run(server, copy.path, rounds=ROUNDS), calm)
    assert len({request.prompt for request in server.requests}) == 1


@pytest.mark.parametrize(
    ("change", "key"),
    [
        ({"seed": 1}, "seed"),
        ({"rounds": 1}, "rounds"),
        ({"held_out": "fixed"}, "held_out"),
        ({"agent": {"effort": "low"}}, "effort"),
        ({"agent": {"model": "anthropic/other"}}, "model"),
        ({"agent": {"name": "other"}}, "agent.name"),
        ({"task": {"steps": 2}}, "steps"),
        ({"task": {"imports": False}}, "imports"),
        ({"task": {"games": {"id": 2}}}, "games.id"),
        ({"task": {"games": {"train": 4}}}, "games.train"),
        ({"agent": {"rounds": 1}}, "script.rounds"),
    ],
)
def test_a_change_that_would_mix_experiments_is_refused(calm, change, key):
    before = (calm.path / "run.json").read_bytes()
    with ModelServer(learner) as server, pytest.raises(InputError, match=f"{key} was"):
        run(server, calm.path, **{"rounds": ROUNDS} | change)
    assert (calm.path / "run.json").read_bytes() == before


def test_a_second_process_on_the_folder_is_refused(calm, tmp_path):
    with ModelServer(learner) as server, calm.locked():
        done = cli(
            "run", save(study(server, rounds=ROUNDS), tmp_path / "s.toml"), "--out", calm.path
        )
    assert done.returncode == 2
    assert "another process" in done.stderr


def test_a_torn_line_costs_one_game(tmp_path, calm):
    with ModelServer(learner) as server:
        journal = run(server, tmp_path, rounds=ROUNDS).lineages()[0].checkpoint(ROUNDS).path
        journal /= "episodes.jsonl"
        journal.write_bytes(journal.read_bytes()[:-20])
        assert_same(run(server, tmp_path, rounds=ROUNDS), calm)


def test_a_wrong_model_name_can_be_put_right_in_the_same_folder(tmp_path):
    with ModelServer(learner, models=["scripted"]) as server:
        with pytest.raises(InputError, match="scriptd"):
            run(server, tmp_path, agent={"model": "anthropic/scriptd"})
        assert len(scores(run(server, tmp_path))[0]) == 7


def test_one_agents_wrong_model_name_does_not_cost_the_others_their_games(tmp_path):
    with ModelServer(learner, models=["scripted"]) as server:
        before = scores(run(server, tmp_path))
        tables = study(server)
        good = tables["agent"][0]
        tables["agent"] = [good, good | {"name": "typo", "model": "anthropic/scriptd"}]
        with pytest.raises(InputError, match="scriptd"):
            plasticity.run(plasticity.Study(**tables), tmp_path)
        tables["agent"] = [good, good | {"name": "second"}]
        done = plasticity.run(plasticity.Study(**tables), tmp_path)
    assert scores(done) == before * 2
    assert results(done).billed_usd == pytest.approx(server.bill_usd(PRICE))


def test_a_wrong_key_holds_nothing_against_the_cap(tmp_path):
    with ModelServer(learner, key="another") as server, pytest.raises(InputError, match="key"):
        run(server, tmp_path)
    assert all(charge.usage is not None for charge in Run(tmp_path).ledger.charges())


def test_a_server_whose_replies_are_misshapen_is_not_paid_for_long(tmp_path, monkeypatch):
    whole = Chat.whole
    misshapen = {"choices": [{"text": "In another API's form."}]}
    monkeypatch.setattr(Chat, "whole", lambda *given: whole(*given) | misshapen)
    monkeypatch.setattr("plasticity.models.throttle.FIRST_WAIT_SECONDS", 0.001)
    with ModelServer(learner) as server, pytest.raises(StoppedError, match="check the server"):
        run(server, tmp_path, provider="openai-chat", concurrency=1)
    assert len(server.requests) <= 7 and scores(Run(tmp_path)) == [[]]


def test_a_reply_that_is_only_labelled_oddly_is_read(tmp_path, monkeypatch, calm):
    whole = Chat.whole
    monkeypatch.setattr(Chat, "whole", lambda *given: whole(*given) | {"object": "other"})
    with ModelServer(learner) as server:
        assert scores(run(server, tmp_path, provider="openai-chat")) == scores(calm)[:1]


def test_an_agent_whose_credit_is_spent_is_named_at_once_and_the_others_finish(tmp_path, caplog):
    with ModelServer(learner) as good, ModelServer(lambda _: Fault("credit")) as bad:
        tables = study(good)
        tables["agent"] += study(bad, agent={"name": "broke"})["agent"]
        with pytest.raises(StoppedError, match=r"broke \(anthropic/scripted\): .* is spent"):
            plasticity.run(plasticity.Study(**tables), tmp_path)
    assert caplog.text.count("broke has stopped, and the other agents go on") == 1
    assert [len(games) for games in scores(Run(tmp_path))] == [7, 0]


def test_a_change_of_sandbox_is_recorded_and_told(tmp_path, monkeypatch, caplog):
    with ModelServer(learner) as server:
        for back_end in ("landlock", "bubblewrap", "bubblewrap"):
            monkeypatch.setenv("PLASTICITY_SANDBOX", back_end)
            run(server, tmp_path)
    assert Run(tmp_path).manifest.sandboxes == ["landlock", "bubblewrap"]
    assert caplog.text.count("began on landlock") == 1


def test_a_run_does_not_move_to_another_sandbox_unasked(tmp_path, monkeypatch):
    with ModelServer(learner) as server:
        monkeypatch.setenv("PLASTICITY_SANDBOX", "landlock")
        run(server, tmp_path, task={"games": {"train": 1, "id": 0, "ood": 0}})
        monkeypatch.delenv("PLASTICITY_SANDBOX")
        with pytest.raises(InputError, match="set PLASTICITY_SANDBOX=bubblewrap"):
            run(server, tmp_path, task={"games": {"train": 1, "id": 0, "ood": 0}})
