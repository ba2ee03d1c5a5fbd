"""What holds for every learner, over real HTTP."""

import math

import pytest

import plasticity
from plasticity import Study
from plasticity.learning.registry import BUILT_IN
from plasticity.report.page.rounds import round_before
from tests.support.doubling import PRICE, ROOT, launch, save, scores
from tests.support.labels import HELD_OUT, OWN, playing, script, tables
from tests.support.server import Fault, ModelServer
from tests.support.tasks import curve

LEARNERS = ["reflect", *BUILT_IN, OWN]
each_learner = pytest.mark.parametrize(
    "learner", LEARNERS, ids=lambda name: name.rpartition(":")[2]
)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """Each learner's run, left alone, with its server."""
    runs = {}

    def of(learner):
        if learner not in runs:
            folder = tmp_path_factory.mktemp("learner")
            with ModelServer(script) as server:
                run = plasticity.run(Study(**tables(server, folder, learner)), folder / "run")
            assert not server.rejected
            runs[learner] = run, server
        return runs[learner]

    return of


def learning_costs(run):
    return [c.learning_cost_usd for c in plasticity.results(run).lineages[0].checkpoints]


@each_learner
def test_it_learns_and_each_round_is_an_explained_attempt(finished, learner):
    run, _ = finished(learner)
    assert curve(run)[::2] == [0, 0 if learner == "none" else 100]
    for checkpoint in run.lineages()[0].checkpoints()[:2]:
        (attempt,) = checkpoint.attempts()
        assert attempt.accepted and attempt.explanation


@each_learner
def test_its_cost_is_the_servers_bill(finished, learner):
    run, server = finished(learner)
    results = plasticity.results(run)
    (costs,) = results.costs
    assert costs.billed_usd == pytest.approx(server.bill_usd(PRICE))
    assert costs.restarts.count == 0
    listed = [(3 * usage.input + 15 * usage.output) / 1e6 for usage in server.bill]
    # All but the held-out games, and the last training games, which nothing learns from.
    unheld = [usd for usd, r in zip(listed, server.requests, strict=True) if HELD_OUT not in r.text]
    assert learning_costs(run)[-1] == pytest.approx(sum(unheld[:-4]))
    assert ("practice" in costs.purposes) == (learner in ("gepa", OWN))


@each_learner
def test_it_finds_no_held_out_mark(finished, learner):
    run, server = finished(learner)
    marked = [request for request in server.requests if HELD_OUT in request.text]
    assert len(marked) == 3 * 2
    assert all(playing(r) and r.text.count(HELD_OUT) == 1 for r in marked)
    files = [p for p in run.path.glob("lineages/*/*/0/*/[ir]*/**/*") if p.is_file()]
    learnt = [p.read_text() for p in files if p.relative_to(run.path).parts[5] != "id"]
    assert learnt and not any(HELD_OUT in text for text in learnt)


@each_learner
def test_a_kill_loses_nothing_finished(finished, learner, tmp_path):
    whole, undisturbed = finished(learner)
    last_of_round_0 = {"reflect": 7, "gepa": 18, OWN: 20}.get(learner, 9)

    def killing(request):
        if len(server.requests) == last_of_round_0:
            process.kill()
            return Fault("stall")
        return script(request)

    with ModelServer(killing) as server:
        path = save(tables(server, tmp_path, learner, concurrency=1), tmp_path / "study.toml")
        process = launch("run", path, "--out", tmp_path / "run")
        process.communicate()
        assert process.returncode == -9
        run = plasticity.run(path, tmp_path / "run")
    assert scores(run) == scores(whole)
    assert learning_costs(run) == pytest.approx(learning_costs(whole))
    # Only reflection's attempt, which is one conversation, begins again.
    assert len(server.bill) - len(undisturbed.bill) <= (learner == "reflect")


def test_the_example_races_them_all_on_the_same_games_and_compare_ranks_them(tmp_path):
    given = plasticity.load_study(ROOT / "examples/learners/race.toml")
    with ModelServer(script) as server:
        small = Study(**tables(server, tmp_path, "none", rounds=1))
        agents = [
            small.agents[0].model_copy(update={"name": agent.name, "learner": agent.learner})
            for agent in given.agents
        ]
        tasks = [small.tasks[0].model_copy(update={"games": plasticity.Games(train=4, id=12)})]
        race = small.model_copy(update={"agents": agents, "tasks": tasks, "folder": given.folder})
        run = plasticity.run(race, tmp_path / "run")
    assert {agent.learner for agent in agents} > {"reflect", *BUILT_IN}
    games = {
        tuple(e.key for c in line.checkpoints() for e in c.episodes()) for line in run.lineages()
    }
    assert len(games) == 1
    verdicts = {(pair.a, pair.b): pair.end.verdict for pair in plasticity.compare(run).pairs}
    assert len(verdicts) == math.comb(len(agents), 2)
    assert all((verdict != "cannot_tell") == ("none" in pair) for pair, verdict in verdicts.items())


def test_the_report_and_the_diagnosis_show_a_learners_rounds(finished):
    run, _ = finished("playbook")
    first, second, _ = run.lineages()[0].checkpoints()
    shown = round_before(second, first, 1000)
    assert "One label is" in shown.accepted.explanation
    assert [artifact.paths for artifact in shown.artifacts] == [["notes.md"]]
    assert "notes.md" in plasticity.diagnose(run).model_dump_json()
