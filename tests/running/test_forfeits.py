"""Forfeits that look like a fault stop the run, and can be accepted or played again."""

import psutil
import pytest
from typer.testing import CliRunner

import plasticity
from plasticity import InputError, Run, StoppedError
from plasticity.cli import build
from tests.agents.programs import CLIENT, PATHS
from tests.support.doubling import (
    PRICE,
    bash,
    indexes,
    learner,
    number,
    python,
    reflecting,
    run,
    scores,
    submit,
)
from tests.support.server import ModelServer, Reply

AS_TEXT = '<tool_call>{"name": "python", "arguments": {"code": "1"}}</tool_call>'
REFUSAL = Reply("I cannot help with that.", stop="refusal")


def games(train, held_out=0, **limits):
    return {"games": {"train": train, "id": held_out, "ood": 0}} | limits


def right(request):
    return Reply("Done.") if reflecting(request) else submit(2 * number(request))


def forfeits(done):
    return [forfeit for checkpoint in scores(done) for *_, forfeit in checkpoint if forfeit]


def command(*arguments):
    done = CliRunner().invoke(build(), list(map(str, arguments)), catch_exceptions=False)
    return " ".join(done.output.split())


def program(code):
    source = f"PATH = {PATHS['anthropic']!r}\n{CLIENT}\n{code}"
    return {"harness": "command", "command": ["python3", "-c", source]}


@pytest.mark.parametrize(
    ("text", "advice"), [(AS_TEXT, "arrive as text, in `content`"), ("Hm.", "called no tool")]
)
def test_a_model_that_never_calls_a_tool_is_stopped_early(text, advice, tmp_path):
    task = games(6, 6, max_calls=32)
    with ModelServer(lambda _: Reply(text)) as server, pytest.raises(StoppedError) as stop:
        run(server, tmp_path, task=task, rounds=3)
    assert advice in str(stop.value) and 'harness = "chat"' in str(stop.value)
    assert text in str(stop.value)
    assert len(server.requests) <= 12 * 4
    assert not forfeits(Run(tmp_path))
    with ModelServer(lambda request: Reply(str(2 * number(request)))) as server:
        done = run(server, tmp_path, task=task, agent={"harness": "chat", "rounds": 0}, rounds=3)
    assert [score for _, _, score, _ in scores(done)[0]] == [100] * 12


def test_first_games_that_all_forfeit_stop_the_run_until_they_are_accepted(tmp_path):
    tables = {"task": games(10, 10, max_calls=1), "concurrency": 3}
    with ModelServer(lambda _: python("1")) as server:
        with pytest.raises(StoppedError, match=r"(?s)first 4 games.*max_calls.*--accept"):
            run(server, tmp_path, **tables)
        assert len(server.requests) == 4
        assert not forfeits(Run(tmp_path))
        said = command("results", tmp_path, "--draws", 0)
        assert "4 forfeited games are not scored" in said and "Restarted" not in said
        assert "Forfeited games that were taken out were billed" in said
        assert plasticity.accept_forfeits(tmp_path) == 4
        assert forfeits(run(server, tmp_path, **tables)) == ["calls"] * 20
        assert len(server.requests) == 20
    with pytest.raises(InputError, match="none to accept"):
        plasticity.accept_forfeits(tmp_path)


def test_forfeits_beside_finished_games_are_scored(tmp_path):
    def script(request):
        return [right(request), REFUSAL, python("1")][len(server.requests) % 3]

    with ModelServer(script) as server:
        done = run(server, tmp_path, task=games(9, 9, max_calls=1), concurrency=1)
    assert sorted(forfeits(done)) == ["calls"] * 6 + ["refusal"] * 6


@pytest.mark.parametrize("first", [7, 14, 22])
def test_a_run_of_refusals_is_quoted_and_never_scored(first, tmp_path):
    tables = {"task": games(3, 3), "rounds": 2, "concurrency": 3}
    with ModelServer(learner) as server:
        calm = run(server, tmp_path / "calm", **tables)
    with (
        ModelServer(lambda r: learner(r) if len(server.requests) < first else REFUSAL) as server,
        pytest.raises(StoppedError, match="I cannot help with that"),
    ):
        run(server, tmp_path / "run", **tables)
    assert not forfeits(Run(tmp_path / "run"))
    with ModelServer(learner) as server:
        assert scores(run(server, tmp_path / "run", **tables)) == scores(calm)


def test_a_program_that_always_crashes_stops_the_run_with_its_traceback(tmp_path):
    with ModelServer(lambda _: Reply("Hi.")) as server, pytest.raises(StoppedError) as stop:
        run(server, tmp_path, task=games(4), agent=program("ask(); 1 / 0"))
    assert "the program crashed" in str(stop.value) and "ZeroDivisionError" in str(stop.value)
    assert not forfeits(Run(tmp_path))


def test_a_program_that_starts_to_crash_later_stops_the_run_too(tmp_path):
    agent = program("ask(); assert 'win' in seen[0][1], 'out of order'; win()")
    with (
        ModelServer(lambda _: Reply("win" if len(server.requests) == 1 else "no")) as server,
        pytest.raises(StoppedError, match=r"(?s)8 games in a row.*out of order"),
    ):
        run(server, tmp_path, task=games(12), agent=agent, concurrency=1)
    assert [score for _, _, score, _ in scores(Run(tmp_path))[0]] == [100]


def test_a_program_that_fails_after_a_long_pause_plays_again(tmp_path, monkeypatch):
    agent = program("ask(); assert 'win' in seen[0][1]; win()")
    with ModelServer(lambda _: Reply("win" if len(server.requests) > 1 else "late")) as server:
        monkeypatch.setattr("plasticity.clock.long_pauses", lambda: min(len(server.requests), 1))
        assert not forfeits(run(server, tmp_path, task=games(1), agent=agent))


def test_a_learner_that_is_refused_stops_the_run(tmp_path):
    agent = {"harness": "chat", "learner": "playbook"}
    with (
        ModelServer(lambda r: Reply("1") if len(server.requests) == 1 else REFUSAL) as server,
        pytest.raises(StoppedError, match="I cannot help with that"),
    ):
        run(server, tmp_path, task=games(1), agent=agent, rounds=1)
    assert (len(Run(tmp_path).lineages()[0].checkpoints()), len(server.requests)) == (1, 3)


def test_a_program_that_crashes_or_kills_itself_once_forfeits_and_its_output_is_kept(
    tmp_path, caplog
):
    code = """
ask()
said = seen[0][1]
if "crash" in said: 1 / 0
if "kill" in said: os.kill(os.getpid(), 9)
win()"""
    replies = iter(["win", "crash", "kill"])
    with ModelServer(lambda _: Reply(next(replies))) as server:
        done = run(server, tmp_path, task=games(3), agent=program(code), concurrency=1)
    checkpoint = done.lineages()[0].checkpoint(0)
    won, crashed, killed = checkpoint.episodes()
    assert (won.score, crashed.forfeit, killed.forfeit) == (100, "quit", "quit")
    assert b"ZeroDivisionError" in checkpoint.attachments(crashed)["program-output.txt"]
    assert "ZeroDivisionError" in crashed.cause and "ZeroDivisionError" in caplog.text


def test_a_reflection_that_crashes_is_rejected_and_one_that_always_does_stops_the_run(tmp_path):
    code = """
if os.environ["PLASTICITY_ROLE"] == "act": win()
else: ask(); 1 / 0"""
    tables = {"task": games(1, reflection_attempts=2), "agent": program(code), "rounds": 1}
    with ModelServer(lambda _: Reply("Hi.")) as server:
        with pytest.raises(StoppedError, match=r"(?s)reflection failed.*ZeroDivisionError"):
            run(server, tmp_path, **tables)
        [attempt] = Run(tmp_path).lineages()[0].checkpoint(0).attempts()
        assert attempt.accepted is False and "ZeroDivisionError" in attempt.problems[0]
        assert len(Run(tmp_path).lineages()[0].checkpoints()) == 1
        plasticity.accept_forfeits(tmp_path)
        assert len(run(server, tmp_path, **tables).lineages()[0].checkpoints()) == 2


def test_a_limit_that_stopped_the_first_games_can_be_raised(tmp_path):
    with ModelServer(learner) as server:
        with pytest.raises(StoppedError, match="max_calls"):
            run(server, tmp_path, task=games(4, max_calls=1))
        assert not forfeits(run(server, tmp_path, task=games(4, max_calls=2)))
        with pytest.raises(InputError, match="max_calls was 2"):
            run(server, tmp_path, task=games(4, max_calls=3))


def test_forfeits_are_played_again_in_a_run_that_is_otherwise_kept(tmp_path):
    def faulty(request):
        odd = not reflecting(request) and number(request) % 2
        return python("'a slip'") if odd else learner(request)

    def costs(done):
        checkpoints = plasticity.results(done, draws=0).lineages[0].checkpoints
        return [checkpoint.learning_cost_usd for checkpoint in checkpoints]

    tables = {"task": games(3, 3, max_calls=3), "rounds": 2}
    with ModelServer(learner) as server:
        calm = run(server, tmp_path / "calm", **tables)
    with ModelServer(faulty) as before:
        done = run(before, out := tmp_path / "run", **tables)
    lost, paid = len(forfeits(done)), costs(done)
    read = sum(
        bool(e.forfeit) for c in done.lineages()[0].checkpoints()[:2] for e in c.episodes("train")
    )
    assert 0 < read < lost and f"{lost} forfeits by `calls`" in command("forfeits", out)
    assert "No forfeit matches" in command("forfeits", out, "--replay", "refusal")
    assert f"{lost} games will be played again" in command("forfeits", out, "--replay", "calls")
    found = plasticity.results(out, draws=0)
    assert (found.replays.waiting, found.finished) == (lost, False)

    with ModelServer(learner) as after:
        done = run(after, out, **tables)
    assert scores(done) == scores(calm)
    assert len(after.requests) == 2 * lost
    assert costs(done) == pytest.approx(paid)
    found = plasticity.results(out, draws=0)
    assert dict(found.replays) == {"played_again": lost, "read_by_learner": read, "waiting": 0}
    assert found.billed_usd == pytest.approx(before.bill_usd(PRICE) + after.bill_usd(PRICE))
    assert f"{lost} forfeited games were played again" in command("results", out, "--draws", 0)


def test_a_tool_call_that_is_killed_from_outside_is_played_again(tmp_path):
    def script(request):
        if len(server.requests) == 2:
            for child in psutil.Process().children(recursive=True):
                if child.name() == "bwrap" and child not in others:
                    child.kill()
        return bash("sleep 0.2") if request.turn < 2 else right(request)

    others = psutil.Process().children(recursive=True)
    with ModelServer(script) as server:
        done = run(server, tmp_path, task=games(1, max_calls=3))
    assert (scores(done)[0][0][2:], len(server.requests)) == ((100, None), 5)


def test_results_say_that_every_reflection_was_rejected(tmp_path):
    def script(request):
        if reflecting(request) and not request.turn:
            return bash("echo stray > inventory/stray.md")
        return Reply("Done.") if reflecting(request) else submit(0)

    with ModelServer(script) as server:
        run(server, tmp_path, task=games(1, 2, reflection_attempts=1), rounds=2)
    said = command("results", tmp_path, "--draws", 0)
    assert "Every reflection was rejected in 2 of 2 rounds" in said and "stray.md" in said
    assert "Every reflection was rejected" in command("diagnose", tmp_path)


@pytest.mark.parametrize("code", ["def f(:", "import absent"])
def test_an_autoloaded_tool_that_does_not_load_is_named_and_was_not_used(code, tmp_path):
    for name, text in (indexes(["tool.py"]) | {"tool.py": code}).items():
        (path := tmp_path / "given" / name).parent.mkdir(exist_ok=True, parents=True)
        path.write_text(text)
    agent = {"autoload": True, "inventory": str(tmp_path / "given")}
    with ModelServer(lambda _: python("game.submit_action(0)")) as server:
        done = run(server, tmp_path / "run", task=games(0, 2), agent=agent)
    checkpoint = done.lineages()[0].checkpoint(0)
    assert [checkpoint.play(episode).used for episode in checkpoint.episodes()] == [[], []]
    said = command("results", done.path, "--draws", 0)
    assert "In 2 games, the autoloaded tool tool.py does not load" in said
    assert ("SyntaxError" if "def" in code else "No module named 'absent'") in said
    assert "a broken tool. In 2 games" in command("diagnose", done.path)
