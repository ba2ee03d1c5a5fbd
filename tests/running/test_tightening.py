"""Adding to a run later, and going on from another run's checkpoint."""

import pytest

import plasticity
from plasticity import StoppedError, Study
from tests.support import doubling
from tests.support.server import ModelServer, Reply, Usage

AGENT = {"harness": "chat", "learner": "examples", "price": {"input": 0.0, "output": 10}}


def pupil(request):
    """Each example that it is shown adds 15 points, and each game costs a cent."""
    number = int(request.messages[-1].text.split("number is ")[1].split(".")[0])
    right = number % 100 < 20 + 15 * request.turn
    return Reply(str(2 * number * right), usage=Usage(9_000, 1_000))


class Numbered(doubling.Doubling):
    """Walks through its cases as a data file does, so that a repeated place would show."""

    def deal(self, deal):
        mark = f"{deal.split}-{deal.serial}"
        return plasticity.Case(key=mark, setup={"number": deal.serial * 37, "mark": mark})

    def right_answer(self, case):
        return str(2 * case.setup["number"])


@pytest.fixture(scope="module")
def server():
    with ModelServer(pupil) as running:
        yield running


def run(server, out, agents=({},), games=(), **top):
    games = {"train": 2, "id": 4, "ood": 0} | dict(games)
    task = {"name": f"{__name__}:Numbered", "games": games}
    tables = doubling.study(server, task, AGENT, **{"rounds": 2} | top)
    return plasticity.run(
        Study(**tables | {"agent": [tables["agent"][0] | a for a in agents]}), out
    )


def games(run, agent="script"):
    checkpoints = run.lineage(agent, "Numbered").checkpoints()
    return {(t, e.split, e.index): e.key for t, c in enumerate(checkpoints) for e in c.episodes()}


@pytest.mark.parametrize("schedule", ["even", "front-loaded"])
def test_games_and_one_agents_rounds_are_added_with_no_repeat(server, tmp_path, schedule):
    agents = [{}, {"name": "other"}]
    before = games(run(server, tmp_path, agents, schedule=schedule))
    run(server, tmp_path, agents, {"id": 6, "ood": 1}, schedule=schedule)
    agents[0]["rounds"] = 3
    calls = len(server.requests)
    done = run(server, tmp_path, agents, {"id": 6, "ood": 1}, schedule=schedule)
    ours, theirs = games(done), games(done, "other")
    assert len(server.requests) - calls == 2 + 6 + 1
    assert before.items() < theirs.items() < ours.items()
    assert len(set(ours.values())) == len(ours) == 4 * (2 + 6 + 1)
    assert all(lineage.finished for lineage in plasticity.results(done, draws=0).lineages)


def test_a_score_stands_while_added_games_are_unfinished(server, tmp_path):
    before = plasticity.results(run(server, tmp_path), draws=0)
    with pytest.raises(StoppedError):
        run(server, tmp_path, games={"id": 40}, budget_usd=0.3)
    after = plasticity.results(tmp_path, draws=0)
    assert after.billed_usd > before.billed_usd and not after.lineages[0].finished
    assert after.curves[0].points == before.curves[0].points


def test_more_money_takes_an_adaptive_run_further(server, tmp_path):
    settings = {"schedule": "adaptive", "rounds": 5}
    before = games(run(server, tmp_path, budget_usd=0.3, **settings))
    done = run(server, tmp_path, games={"ood": 4}, budget_usd=1, **settings)
    after = games(done)
    assert before.items() < after.items() and len(set(after.values())) == len(after) > 80
    assert {t for t, split, _ in after if split == "ood"} == {0, done.last_checkpoint}


def test_a_free_model_needs_no_budget(server, tmp_path):
    free = [{"price": {"input": 0, "output": 0}}]
    done = run(server, tmp_path, free, schedule="adaptive", rounds=4, budget_usd=None)
    assert done.last_checkpoint == 4 and done.design.finished("script", "Numbered")
    assert len(games(done)) <= 1.15 * 5 * (2 + 4)
