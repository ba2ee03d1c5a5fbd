import json

import pytest
from pytest import approx

from plasticity.analysis.planning.plan import plan, size_to_budget
from plasticity.errors import InputError
from plasticity.running.description import describe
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


def test_a_larger_budget_buys_a_larger_design():
    def sized(budget):
        return size_to_budget([AGENT], [TaskSpec(name="hex")], budget)

    tiny, small, large = map(sized, (0.01, 10, 10_000))
    assert (tiny.rounds, tiny.tasks[0].games) == (3, Games(train=4, id=4, ood=0))
    assert small == sized(10) and small.budget_usd == 10
    assert 7 < plan(small, suggest=False).billed_usd.typical <= 8.5
    assert (large.rounds, large.lineages) == (20, 5)
    assert large.tasks[0].games == Games(train=40, id=40, ood=32)


def rows(folder, count):
    path = folder / f"{count}.csv"
    path.write_text("input,target\n" + "".join(f"question {n},{n}\n" for n in range(count)))
    return TaskSpec(name=str(path))


@pytest.mark.parametrize(("count", "rounds", "short"), [(10, 3, 2), (60, 6, 0), (2000, 20, 0)])
def test_a_budget_buys_no_round_that_a_data_file_has_no_rows_for(tmp_path, count, rounds, short):
    study = size_to_budget([AGENT], [rows(tmp_path, count)], 10_000)
    assert study.rounds == rounds
    assert sum("run out" in warning for warning in describe(study).warnings) == short


def test_a_suggestion_adds_no_id_games_beyond_the_rows(tmp_path):
    task = rows(tmp_path, 40).model_copy(update={"games": Games(train=4, id=4, ood=0)})
    better = plan(Study(agent=[AGENT], task=[task], rounds=1, budget_usd=10_000)).suggestion
    assert better.tasks[0].lineage_games["id"] == 20
