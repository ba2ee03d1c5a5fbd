import json
import re

import pytest
from pytest import approx

from plasticity.analysis.planning.plan import plan
from plasticity.errors import InputError
from plasticity.study import AgentSpec, Games, Price, Study, TaskSpec
from tests.support.synthetic import PRICE, task_info, write_run

AGENT = AgentSpec(name="learner", model="synthetic/learner", price=PRICE)
STUDY = """
rounds = 3
budget_usd = 20
schedule = "front-loaded"
[[agent]]
model = "openai-chat/unreachable"
price = { input = 2, output = 10 }
[[task]]
name = "hex"
games = { train = 4, id = 8, ood = 0 }
"""


def hex_study(agent=AGENT, **top):
    task = TaskSpec(name="hex", games=Games(train=4, id=6, ood=0))
    return Study(agent=[agent], task=[task], rounds=1, **top)


def test_a_plan_needs_no_key_and_suggests_how_to_use_the_budget(tmp_path, command):
    (tmp_path / "study.toml").write_text(STUDY)
    found = json.loads(command("plan", tmp_path / "study.toml", "--json"))
    (task,) = found["tasks"]
    assert sum(task["id_games"]) == 32 and task["id_games"][0] > task["id_games"][-1] > 0
    assert found["games"] == 48
    better = found["suggestion"]
    assert found["billed_usd"]["typical"] < better["billed_usd"]["typical"] <= 20
    assert better["tasks"][0]["precision"]["error"] < task["precision"]["error"]
    assert "assumed 12 calls" in command("plan", tmp_path / "study.toml")


def test_a_pilots_tokens_are_priced_as_the_study_prices_them(tmp_path):
    pilot = write_run(tmp_path / "hex", rounds=1)
    dearer = AGENT.model_copy(update={"price": Price(input=4, output=20, cache_read=0.4)})
    found = plan(hex_study(dearer, lineages=2, budget_usd=1), pilot, suggest=False)
    assert found.billed_usd.typical == approx(2 * (20 + 4) * 2 * 0.046)
    assert found.agents[0].learning_cost_usd == approx((4 + 4) * 0.2)
    assert any("likely to run out" in warning for warning in found.warnings)
    with pytest.raises(InputError, match="pilot"):
        plan(hex_study(), write_run(tmp_path / "go", tasks=[task_info("go")], rounds=0))


def test_gates_add_games_and_reference_agents_add_no_bill():
    found = plan(hex_study(AgentSpec(model="reference/learner", gate="improves")))
    assert (found.games, found.billed_usd.high) == (20 + 8, 0)
    assert found.agents[0].nominal and found.agents[0].learning_cost_usd > 0


def adaptive(task, budget):
    study = Study(agent=[AGENT], task=[task], budget_usd=budget, schedule="adaptive")
    return plan(study)


def test_a_larger_budget_buys_more_rounds_of_the_same_size():
    task = TaskSpec(name="hex", games=Games(train=8))
    tiny, small, large = (adaptive(task, budget) for budget in (0.1, 10, 10_000))
    assert tiny.rounds == 0 and "cannot buy a curve" in tiny.warnings[0]
    assert 2 < small.rounds < large.rounds == 20
    assert 8 < small.billed_usd.typical < small.billed_usd.high == 10
    assert [one.tasks[0].lineage_games["train"] / one.rounds for one in (small, large)] == [8, 8]
    assert large.tasks[0].lineage_games["ood"] == 2 * 32
    cheap, typical, dear = (purchase.games for purchase in small.agents[0].buys)
    assert cheap > typical == small.games > dear


@pytest.mark.parametrize(("count", "rounds", "short"), [(10, 3, 2), (60, 7, 0), (2000, 20, 0)])
def test_a_budget_buys_no_game_that_a_data_file_has_no_rows_for(tmp_path, count, rounds, short):
    path = tmp_path / "rows.csv"
    path.write_text("input,target\n" + "".join(f"question {n},{n}\n" for n in range(count)))
    found = adaptive(TaskSpec(name=str(path)), 10_000)
    assert found.rounds == rounds
    assert found.tasks[0].lineage_games["id"] <= max(8, count / 2)
    assert sum("run out" in warning for warning in found.warnings) == short


def test_a_learner_that_makes_no_call_adds_no_cost_and_practice_games_do():
    def lineage_cost(learner):
        agent = AgentSpec(**dict(AGENT) | {"learner": learner})
        return plan(hex_study(agent)).agents[0].learning_cost_usd

    assert lineage_cost("examples") == approx(4 * 12 * (5_000 * 2 + 250 * 10) / 1e6)
    assert lineage_cost("examples") < lineage_cost("playbook") < lineage_cost("gepa") / 4


@pytest.mark.parametrize(("budget", "buys_a_curve"), [(0.1, False), (0.2, True)])
def test_a_plan_keeps_room_for_one_call_at_its_worst(command, budget, buys_a_curve):
    short = "plan --model openai-chat/mine --price 1,5 --task extract --harness chat"
    found = command(*short.split(), "--learner", "playbook", "--budget", budget, "--json")
    assert bool(json.loads(found)["rounds"]) == buys_a_curve


def test_the_short_form_is_planned_as_it_would_run(command):
    short = ["plan", "--model", "openai-chat/any", "--price", "2,10", "--task", "hex", "--budget"]
    found = json.loads(command(*short, "10", "--json"))
    assert (found["schedule"], found["tasks"][0]["games"]["train"]) == ("adaptive", 8)
    too_little = " ".join(command(*short, "0.1").split())
    assert "0 rounds" not in too_little
    needed = re.search(r"needs about \$([\d.]+\d)", too_little)[1]
    assert json.loads(command(*short, needed, "--json"))["rounds"] >= 2
