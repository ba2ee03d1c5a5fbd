"""Adding to a run later, and going on from another run's checkpoint."""

import shutil

import pytest
from pytest import approx

import plasticity
from plasticity import InputError, StoppedError, Study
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


def test_an_adaptive_run_takes_more_lineages(server, tmp_path):
    settings = {"schedule": "adaptive", "max_lineages": 1}
    run(server, tmp_path, budget_usd=0.25, **settings)
    done = run(server, tmp_path, budget_usd=0.6, lineages=2, **settings)
    found = plasticity.results(done, draws=0)
    assert found.curves[0].lineages == 2 and all(one.finished for one in found.lineages)


class Points(Numbered):
    """Scored on its training games, with no ceiling, as NetHack is."""

    scored_split = "train"
    scale = "points"


def test_a_task_with_no_held_out_games_buys_rounds(server, tmp_path):
    task = {"name": f"{__name__}:Points", "games": {"train": 3, "id": 0, "ood": 0}}
    top = {"schedule": "adaptive", "rounds": 3, "max_lineages": 1}
    last = doubling.run(server, tmp_path, task=task, agent=AGENT, **top).design.latest(
        "script", "Points"
    )
    assert last.stop and last.games == {"train": [3] * 4, "id": [0] * 4, "ood": [0] * 4}


def test_a_free_model_needs_no_budget(server, tmp_path):
    free = [{"price": {"input": 0, "output": 0}}]
    done = run(server, tmp_path, free, schedule="adaptive", rounds=4, budget_usd=None)
    assert done.last_checkpoint == 4 and done.design.finished("script", "Numbered")
    assert len(games(done)) <= 1.15 * 5 * (2 + 4)


@pytest.mark.parametrize("schedule", ["even", "adaptive"])
def test_a_child_has_its_parents_curve_and_cost_and_pays_only_for_its_own(
    server, tmp_path, schedule
):
    parent = run(server, tmp_path / "parent", rounds=3)
    (before,) = plasticity.results(parent, draws=0).curves
    fork = {"parent": parent.lineages()[0].checkpoint(2).path}
    agents, calls = [fork, fork | {"name": "twin"}], len(server.requests)
    child = run(server, tmp_path / "child", agents, schedule=schedule, budget_usd=0.7)
    billed = (len(server.requests) - calls) / 100
    run(server, tmp_path / "child", agents, schedule=schedule, budget_usd=0.7)
    grandchild = run(
        server, tmp_path / "next", [{"parent": child.lineages()[0].checkpoint(3).path}]
    )
    shutil.rmtree(parent.path)

    found = plasticity.results(child, draws=0)
    assert found.billed_usd == approx(billed) and all(one.finished for one in found.lineages)
    for curve in found.curves:
        assert curve.points[:2] == before.points[:2]
        assert [point.cost for point in curve.points] == approx([0, 0.02, 0.04, 0.06, 0.08])
    assert len(set(games(child).values())) == len(games(child))
    assert plasticity.results(grandchild, draws=0).curves[0].learning_cost == approx(0.1)


def test_a_parent_must_be_a_checkpoint_of_the_same_task(server, tmp_path):
    parent = run(server, tmp_path / "parent", rounds=1)
    with pytest.raises(InputError, match=r"games\.train = 2"):
        run(server, tmp_path / "child", [{"parent": parent.path}], {"train": 3})
    with pytest.raises(InputError, match=r"give one such as .*001"):
        run(server, tmp_path / "child", [{"parent": parent.lineages()[0].checkpoint(7).path}])


def test_a_child_with_another_seed_is_not_scored_on_what_its_parent_trained_on(tmp_path):
    rows = tmp_path / "rows.csv"
    rows.write_text("input,target\n" + "".join(f"question {n},{n % 3}\n" for n in range(40)))

    def keys(out, split, agent=(), **top):
        task = {"name": str(rows), "games": {"train": 6, "id": 4}}
        done = doubling.run(server, tmp_path / out, task=task, agent=AGENT | dict(agent), **top)
        return [{e.key for e in c.episodes(split)} for c in done.lineages()[0].checkpoints()]

    with ModelServer(lambda _: Reply("1")) as server:
        trained = keys("parent", "train", rounds=2)
        held_out = keys("child", "id", {"parent": tmp_path / "parent"}, rounds=1, seed=1)
    assert len(held_out) == 4 and not (trained[0] | trained[1]) & (held_out[2] | held_out[3])
