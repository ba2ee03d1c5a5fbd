"""A scripted model, which costs money, writes a tool and later breaks it."""

import asyncio
import json
import re
import shutil

import pytest

import plasticity
from plasticity import AgentSpec, InputError, StoppedError
from plasticity.analysis.results.overview import results
from plasticity.diagnosis import diagnose, judges
from plasticity.diagnosis.judging import label
from plasticity.experiments.commands import ablate, evaluate
from plasticity.experiments.subjects import Choice
from tests.support import doubling
from tests.support.doubling import PRICE, bash, cli, indexes, python, reflecting, writing
from tests.support.server import ModelServer, Reply, Usage

GAMES = 6
GOOD = "def answer(n):\n    return 2 * n"
PLAY = """\
answer = lambda n: 0
try: load_python('inventory/tool.py')
except FileNotFoundError: pass
game.submit_action(str(answer(game.get_state()['number'])))
"""
EDIT = f"""\
if [ -e inventory/tool.py ]; then sed -i 's/2 \\* n/3 * n/' inventory/tool.py; else
{writing({"tool.py": GOOD} | indexes(["tool.py"]))}fi"""
CLAIMS = {
    "relevant": {"AR-0001": "all", "AR-0009": [1]},
    "covering": {"1": ["AR-0001"]},
    "used": [],
}
A_DOLLAR = Usage(input=1000, output=1000)
JUDGE_PRICE = {"input": 0, "output": 1000}


def script(request):
    if request.model == "fair":
        return Reply(f"Here it is:\n```json\n{json.dumps(CLAIMS)}\n```", usage=A_DOLLAR)
    if request.model == "strict":
        return Reply('{"relevant": {"AR-0001": [[1, 1]]}, "covering": {}}')
    if request.model == "careless" and "only the JSON" in request.prompt:
        return Reply(json.dumps(CLAIMS))
    if request.model in ("careless", "rambling"):
        return Reply('I cannot say. {"relevant": 7}')
    if reflecting(request):
        return [bash(EDIT), Reply("Tidied the tool.")][request.turn]
    return python(PLAY)


@pytest.fixture(scope="module")
def server():
    with ModelServer(script) as server:
        yield server


@pytest.fixture(scope="module")
def run(server, tmp_path_factory):
    task = {"games": {"train": 2, "id": GAMES, "ood": 0}}
    return doubling.run(server, tmp_path_factory.mktemp("bug") / "run", task=task, rounds=2)


@pytest.fixture
def calls(server, run):
    """The number of requests since it was last asked."""
    server.requests.clear()

    def taken():
        count = len(server.requests)
        server.requests.clear()
        return count

    return taken


def judge(server, name, price=None):
    return AgentSpec(
        model=f"anthropic/{name}",
        base_url=server.base_url("anthropic"),
        api_key_env="PLASTICITY_TEST_KEY",
        price=price or {"input": 0, "output": 0},
        max_output_tokens=1000,
    )


def test_the_drop_after_a_planted_bug_points_at_the_edit(run):
    (found,) = diagnose(run).agents
    (drop,) = found.drops
    assert (drop.checkpoint, drop.before, drop.after) == (2, 100, 0)
    assert (drop.artifacts, drop.paths) == (["AR-0001"], ["tool.py"])
    assert "-    return 2 * n\n+    return 3 * n" in drop.diff
    assert drop.explanation == "Tidied the tool."
    assert "ablate --checkpoint 2" in found.verdict.sentence


def test_the_judge_is_capped_cached_resumable_and_no_learning_cost(server, run, calls):
    fair, before = judge(server, "fair", JUDGE_PRICE), results(run, draws=0)
    with pytest.raises(InputError, match="costs money"):
        label(run, fair)
    label(run, fair, budget_usd=100, sample=2)
    assert calls() == 2
    with pytest.raises(StoppedError, match="judge's cap"):
        label(run, fair, budget_usd=5.5)
    assert calls() == 3
    assert diagnose(run, judge=fair.model).agents[0].games == 5
    label(run, fair, budget_usd=100)
    assert "return 2 * n" in "".join(request.system for request in server.requests)
    assert calls() == 2 * GAMES - 5
    label(run, fair, budget_usd=0)
    assert calls() == 0

    after = results(run, draws=0)
    assert after.billed_usd == pytest.approx(before.billed_usd + 2 * GAMES)
    assert (after.lineages, after.restarts) == (before.lineages, before.restarts)
    assert fair.model in judges(run)

    # It said that nothing was used, and named an artifact and a failure that are not there.
    (found,) = diagnose(run, judge=fair.model).agents
    assert found.labels == "model-labelled"
    assert found.failures.model_dump() == {"no_artifact": 0, "not_used": 0, "used": GAMES}
    assert found.judge.overruled == 3 * GAMES


def test_the_judge_decides_coverage_and_no_learner_hears_of_it(server, tmp_path):
    task = {"games": {"train": 1, "id": 1, "ood": 0}}
    run = doubling.run(server, tmp_path, task=task, rounds=2)
    access = ["--base-url", server.base_url("anthropic"), "--api-key-env", "PLASTICITY_TEST_KEY"]
    options = ["--judge", "anthropic/strict", "--price", "1,5", "--budget", 1, "--json"]
    (found,) = json.loads(cli("diagnose", tmp_path, *options, *access).stdout)["agents"]
    assert found["failures"] == {"no_artifact": 1, "not_used": 0, "used": 0}
    assert found["decisions"] == {"reused": 1, "reused_failed": 1, "missed": 0}
    assert diagnose(run).agents[0].failures.used == 1

    def snooping(request):
        if reflecting(request):
            return [bash("grep -rl covering . || echo nothing"), Reply("Done.")][request.turn]
        return script(request)

    with ModelServer(snooping) as second:
        doubling.run(second, tmp_path, task=task, rounds=3)
    assert [r.results[0].split()[0] for r in second.requests if r.results] == ["nothing"]


def test_an_unreadable_reply_is_asked_for_again(server, run, calls):
    label(run, judge(server, "careless"), sample=3)
    (found,) = diagnose(run, judge="anthropic/careless").agents
    assert (calls(), found.games, found.judge.unusable) == (6, 3, 0)


def test_a_game_with_two_unreadable_replies_is_counted_and_paid_no_more(server, run, calls):
    async def in_a_notebook():
        label(run, judge(server, "rambling"), sample=3)

    asyncio.run(in_a_notebook())
    label(run, judge(server, "rambling"), sample=3)
    (found,) = diagnose(run, judge="anthropic/rambling").agents
    assert (calls(), found.games, found.judge.unusable) == (6, 0, 3)
    assert found.verdict.bottleneck == "unknown"


def test_an_ablation_is_capped_and_pays_for_no_game_twice(server, run, calls):
    first, before, billed = Choice(checkpoint=1), results(run, draws=0), server.bill_usd(PRICE)
    with pytest.raises(InputError, match="cap is needed"):
        ablate(run, first)
    with pytest.raises(StoppedError, match="cap of"):
        ablate(run, first, budget_usd=0.045)
    assert 0 < (early := calls()) < GAMES
    experiment = ablate(run, first, budget_usd=1)
    # The run has the games with the tool, and with no tool the inventory is empty.
    assert early + calls() == GAMES
    assert [(r.artifact, r.worth.value) for r in experiment.trials[0].without] == [
        ("AR-0001", 100),
        (None, 100),
    ]
    assert experiment.billed_usd == pytest.approx(server.bill_usd(PRICE) - billed)

    done = cli("ablate", run.path, "--checkpoint", 1, "--games", GAMES + 1, "--budget", 1)
    assert calls() == 2
    assert re.search(r"AR-0001 +0 +\+100 \(.*\) +having it helps", done.stdout)
    assert results(run, draws=0) == before


class Few(doubling.Doubling):
    """Its held-out games begin with the training games of `Doubling`'s first two checkpoints."""

    def deal(self, deal):
        t, index = divmod(deal.serial, 2)
        return super().deal(plasticity.Deal(deal.seed, 0, t, "train", index, deal.serial))


def test_an_inventory_is_never_scored_on_its_training_games(run):
    def played(t):
        name = f"{__name__}:Few"
        experiment = evaluate(run, Choice(checkpoint=t), task=name, games=2, budget_usd=1)
        journals = run.path.glob(f"experiments/{experiment.name}/**/episodes.jsonl")
        lines = (line for path in journals for line in path.read_text().splitlines())
        return experiment.trials[0].left_out, {json.loads(line)["key"] for line in lines}

    chain = run.lineages()[0].checkpoints()
    training = [{episode.key for episode in c.episodes("train")} for c in chain]
    assert played(1) == (2, training[1])
    assert played(2) == (4, training[2])


def test_a_folder_that_a_person_wrote_is_scored_on_a_runs_games(run, tmp_path):
    (tmp_path / "tool.py").write_text(GOOD)
    (trial,) = evaluate(tmp_path, out=run.path, games=3, budget_usd=1).trials
    assert (trial.score, trial.without[0].score, trial.origin) == (100, 0, None)


@pytest.mark.parametrize(
    ("experiment", "message"),
    [
        (lambda run: ablate(run, Choice(agent="scrip")), "did you mean 'script'"),
        (lambda run: ablate(run, Choice(checkpoint=9)), "checkpoints 0 to 2"),
        (lambda run: ablate(run, Choice(checkpoint=0)), "nothing to take out"),
        (lambda run: ablate(run, artifacts=["AR-0002"]), "no active artifact"),
        (lambda run: ablate(run, games=0), "games: give a number"),
        (lambda run: evaluate(run, agent="other"), "no agent 'other'"),
        (lambda run: evaluate(run, task="hexx", budget_usd=1), "did you mean 'hex'"),
        (lambda run: label(run, AgentSpec(model="reference/static")), "cannot judge"),
        (lambda run: evaluate(run.path / "missing"), "no file or folder"),
    ],
)
def test_bad_input_is_named_before_any_call(run, calls, experiment, message):
    with pytest.raises(InputError, match=message):
        experiment(run)
    assert calls() == 0


def test_a_judges_price_can_be_put_right_until_it_has_been_used(server, run, tmp_path):
    copy, free = shutil.copytree(run.path, tmp_path / "copy"), {"input": 0, "output": 0}
    with ModelServer(script, models=[]) as wrong, pytest.raises(InputError, match="not found"):
        label(copy, judge(wrong, "new", free))
    before = results(copy, draws=0).billed_usd
    with ModelServer(lambda _: Reply(json.dumps(CLAIMS), usage=A_DOLLAR)) as right:
        label(copy, judge(right, "new", JUDGE_PRICE), budget_usd=100, sample=2)
        with pytest.raises(InputError, match="cannot change now"):
            label(copy, judge(right, "new", free))
    assert results(copy, draws=0).billed_usd == pytest.approx(before + 2)
