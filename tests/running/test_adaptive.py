"""The adaptive schedule, through the real loop."""

import re

import pytest

import plasticity
from plasticity import Run, StoppedError
from tests.support import doubling
from tests.support.forked import Forked
from tests.support.server import Fault, ModelServer, Reply, Usage

PRICE = {"input": 0.0, "output": 10}


def pupil(start=20, gain=30, cents=1, reflection=3, dearer=lambda lessons: 1, delay=0):
    """Right in `start` percent of games, and in `gain` more after each of two reflections.

    Before those come `delay` reflections that teach it nothing.
    """

    def script(request):
        if doubling.reflecting(request):
            edit = "echo lesson >> inventory/notes.md\n"
            edit += doubling.writing(doubling.indexes(["notes.md"]))
            reply = Reply("Done.") if request.turn else doubling.bash(edit)
            return Reply(reply.text, reply.calls, usage=Usage(9_000, int(500 * reflection)))
        lessons, number = request.system.count("lesson"), doubling.number(request)
        right = number % 100 < start + gain * min(2, max(0, lessons - delay))
        usage = Usage(9_000, int(1_000 * cents * dearer(lessons)))
        return Reply(str(2 * number * right), usage=usage)

    return script


def tables(server, budget, agents=({},), ood=0, **top):
    agent = {"harness": "chat", "autoload": True, "price": PRICE}
    task = {"games": {"train": 4, "ood": ood}}
    top = {"schedule": "adaptive", "rounds": 6, "budget_usd": budget} | top
    found = doubling.study(server, task, agent, **top)
    return found | {"agent": [found["agent"][0] | own for own in agents]}


def run(server, out, budget, **changes):
    return plasticity.run(plasticity.Study(**tables(server, budget, **changes)), out)


def decisions(run, agent="script"):
    return Run(run.path).design.decisions[agent, "Doubling"]


def held_out(run, agent="script"):
    checkpoints = run.lineage(agent, "Doubling").checkpoints()
    return {(t, e.index): e.key for t, c in enumerate(checkpoints) for e in c.episodes("id")}


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    with ModelServer(pupil()) as server:
        done = run(server, tmp_path_factory.mktemp("calm"), 1.5, ood=4)
    return done, server


def test_it_ends_within_the_cap_with_a_scored_curve_and_says_why(calm):
    done, server = calm
    found = plasticity.results(done, draws=0)
    (curve,), last = found.curves, decisions(done)[-1]
    assert 1.1 < server.bill_usd(PRICE) <= 1.5
    assert found.lineages[0].finished and curve.best.interval.low < curve.best.p_sat
    assert (last.stop, "the budget is spent" in last.reason) == ("budget", True)
    assert "a game costs about $0.010" in decisions(done)[1].forecast
    assert set(last.games["train"][:-1]) == {4}
    assert last.games["ood"] == [4, *[0] * (len(last.games["ood"]) - 2), 4]
    assert len(set(held_out(done).values())) == sum(last.games["id"])


def test_no_held_out_game_reaches_a_learner(calm):
    asked = [request.text for request in calm[1].requests if doubling.reflecting(request)]
    assert asked and not any(re.search("mark-(id|ood)", text) for text in asked)


def test_a_run_that_is_stopped_again_and_again_makes_the_same_decisions(tmp_path, calm):
    script, calls = pupil(), iter(range(1, 10**6))

    def failing(request):
        return Fault(402, message="spent credit") if next(calls) % 37 == 0 else script(request)

    stops = 0
    with ModelServer(failing) as server:
        while True:
            try:
                done = run(server, tmp_path, 1.5, ood=4, concurrency=3)
                break
            except StoppedError:
                stops += 1
        assert stops > 1
        assert decisions(done) == decisions(calm[0])
        assert held_out(done) == held_out(calm[0])
        made = len(server.requests)
        run(server, tmp_path, 1.5, ood=4)
        assert len(server.requests) == made and decisions(done) == decisions(calm[0])


def test_a_run_that_is_killed_makes_the_same_decisions(tmp_path, calm):
    script, calls = pupil(), iter(range(1, 10**6))

    def killing(request):
        if next(calls) in (25, 75):
            command.process.kill()
        return script(request)

    with ModelServer(killing) as server:
        # With one call in flight, what is lost stays within the money that is kept back.
        file = doubling.save(tables(server, 1.5, ood=4, concurrency=1), tmp_path / "study.toml")
        for expected in (-9, -9, 0):
            command = Forked("run", file, "--out", tmp_path / "run")
            code, shown = command.wait()
            assert code == expected, shown
    done = Run(tmp_path / "run")
    assert decisions(done) == decisions(calm[0])
    assert held_out(done) == held_out(calm[0])


def test_a_budget_that_is_too_small_is_mostly_kept_and_the_sum_named_will_do(tmp_path):
    with ModelServer(pupil()) as server:
        with pytest.raises(StoppedError, match="cannot buy a curve") as stop:
            run(server, tmp_path, 0.12)
        assert server.bill_usd(PRICE) < 0.03
        enough = float(re.search(r"about \$([\d.]+) would do", str(stop.value))[1])
        done = run(server, tmp_path, enough)
    assert enough < 0.6
    assert plasticity.results(done, draws=0).curves[0].best.interval


def test_a_first_reflection_that_would_take_most_of_the_budget_is_not_paid_for(tmp_path):
    script = pupil()

    def endless(request):
        if doubling.reflecting(request):
            return Reply(calls=doubling.bash("true").calls, usage=Usage(9_000, 2_000))
        return script(request)

    with ModelServer(endless) as server, pytest.raises(StoppedError, match="cannot buy a curve"):
        settings = tables(server, 1)
        settings["task"][0]["reflection_calls"] = 45
        plasticity.run(plasticity.Study(**settings), tmp_path)
    assert server.bill_usd(PRICE) < 0.55


def test_games_that_grow_far_dearer_leave_a_finished_curve(tmp_path):
    script = pupil(cents=0.2, reflection=0.4, dearer=lambda lessons: 1 if lessons < 3 else 60)
    with ModelServer(script) as server:
        done = run(server, tmp_path, 0.26, agents=[{"max_output_tokens": 12_000}])
    found = plasticity.results(done, draws=0)
    assert server.bill_usd(PRICE) <= 0.26 and decisions(done)[-1].cut_at_usd
    assert found.lineages[0].finished and len(found.curves[0].points) == 3


def test_an_agent_that_starts_at_98_costs_under_a_fifth_of_its_budget(tmp_path):
    with ModelServer(pupil(start=98)) as server:
        done = run(server, tmp_path, 2)
    assert decisions(done)[-1].stop == "no_room"
    assert server.bill_usd(PRICE) < 0.4


def test_a_plain_comparison_ends_the_run(tmp_path):
    quick, slow = pupil(gain=80, cents=0.1, reflection=0.2), pupil(gain=35, reflection=6, delay=1)
    agents = [{"name": "quick"}, {"name": "slow", "model": "anthropic/slow"}]
    with ModelServer(lambda r: (slow if r.model == "slow" else quick)(r)) as server:
        done = run(server, tmp_path, 4, agents=agents, rounds=3, max_lineages=1)
    assert decisions(done, "slow")[-1].stop == "decided" and server.bill_usd(PRICE) < 2
    assert plasticity.compare(done).pairs[0].p_sat.verdict == "a"


def test_agents_get_equal_dollars_and_rounds_of_one_size_and_meet_the_same_games(tmp_path):
    cheap, dear = pupil(), pupil(cents=2, reflection=4)
    agents = [{"name": "cheap"}, {"name": "dear", "model": "anthropic/dear"}]
    with ModelServer(lambda r: (dear if r.model == "dear" else cheap)(r)) as server:
        done = run(server, tmp_path, 2, agents=agents, rounds=3, precision=0.1)
    first, second = (cost.billed_usd for cost in plasticity.results(done, draws=0).costs)
    assert first == pytest.approx(second, abs=0.12) and first + second > 1.6
    ours, theirs = held_out(done, "cheap"), held_out(done, "dear")
    assert len(ours) > len(theirs) > 8
    assert all(ours[place] == theirs[place] for place in ours.keys() & theirs.keys())
    assert decisions(done, "cheap")[-1].games["train"] == decisions(done, "dear")[-1].games["train"]
