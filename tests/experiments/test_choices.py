"""Which inventories an experiment plays, on which games, and with which agent."""

import json

import pytest

import plasticity
from plasticity import Choice, InputError
from plasticity.running.driver import follow
from plasticity.running.schedules.fixed import Fixed
from plasticity.store.design import Decision
from tests.support import doubling
from tests.support.server import ModelServer, Reply

NOTE = """
import plasticity

class Rule(plasticity.Learner):
    async def learn(self, round):
        return round.with_notes("Rule: double it.")
"""


def reader(request):
    return Reply(str(2 * doubling.number(request) * ("double it" in request.system)))


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    """An adaptive run that gave one agent a second lineage, and checkpoint 1 no held-out game."""
    folder = tmp_path_factory.mktemp("uneven")
    (folder / "rule.py").write_text(NOTE)

    async def work(runner):
        games = {"train": [1, 1, 0], "id": [2, 0, 2], "ood": [0, 0, 0]}
        decided = {"task": "Doubling", "games": games, "reason": "a test", "stop": "rounds"}
        lineages = {"script": 2, "idle": 1}.items()
        runner.run.design.record([Decision(agent=a, lineages=n, **decided) for a, n in lineages])
        await follow(Fixed(runner.run, runner.meter), runner.chains, runner.observer.decided)

    with ModelServer(reader) as server:
        agent = {"harness": "chat", "learner": f"{folder}/rule.py:Rule"}
        top = {"schedule": "adaptive", "rounds": 2, "max_lineages": 2}
        tables = doubling.study(server, {"games": {"train": 1, "id": 5, "ood": 0}}, agent, **top)
        tables["agent"].append(tables["agent"][0] | {"name": "idle", "learner": "none"})
        yield plasticity.run(plasticity.Study(**tables), folder / "run", work=work)


def test_every_lineage_of_an_adaptive_run_is_ablated(uneven):
    trials = plasticity.ablate(uneven, Choice(agent="script"), budget_usd=1).trials
    assert [(t.origin.lineage, t.games, t.without[-1].worth.value) for t in trials] == [
        (0, 5, 100),
        (1, 5, 100),
    ]


def test_a_checkpoint_that_was_never_scored_can_be_evaluated(uneven):
    (trial,) = plasticity.evaluate(uneven, Choice("script", None, 1, 1), budget_usd=1).trials
    assert (trial.games, trial.score, trial.without[0].score) == (5, 100, 0)


def test_an_open_choice_lists_what_there_is(uneven):
    with pytest.raises(InputError, match=r"--from-agent \(script, idle\) and --lineage \(0, 1\)"):
        plasticity.evaluate(uneven, budget_usd=1)
    with pytest.raises(InputError, match="has lineages 0 to 0"):
        plasticity.ablate(uneven, Choice(agent="idle", lineage=1), budget_usd=1)


def test_agents_that_play_alike_play_once_and_namesakes_are_told_apart(uneven, tmp_path):
    for name, text in ("new", "double it"), ("old", "halve it"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "prompt.txt").write_text(text)
    new, old = tmp_path / "new/prompt.txt", tmp_path / "old/prompt.txt"
    (trial,) = plasticity.evaluate(new, against=old, out=uneven.path, budget_usd=1).trials
    assert (trial.inventory, trial.against) == ("prompt.txt in new", "prompt.txt in old")
    assert trial.verdict == "better"


@pytest.fixture
def evaluate_on_rows(tmp_path):
    """With a model that knows a label only if an earlier turn showed it, or the prompt says it."""

    def recall(request):
        *shown, asked = [message.text for message in request.messages[1:]]
        known = dict(zip(shown[::2], shown[1::2], strict=True))
        return Reply(known.get(asked, "heads" if "Say heads" in request.system else "no idea"))

    rows = {f"{hash((n, 1)):x} {hash((n, 2)):x}": ("heads", "tails")[n % 2] for n in range(40)}
    (tmp_path / "rows.csv").write_text("\n".join(["input,target", *map(",".join, rows.items())]))
    with ModelServer(recall) as server:
        agent = doubling.study(server)["agent"][0]
        options = {"task": str(tmp_path / "rows.csv"), "out": tmp_path / "out", "budget_usd": 1}
        yield rows, lambda path: plasticity.evaluate(path, settings=agent, games=40, **options)


def test_a_prompt_reaches_the_model_without_more_options(evaluate_on_rows, tmp_path):
    _, evaluate = evaluate_on_rows
    (tmp_path / "prompt.txt").write_text("Say heads.")
    (trial,) = evaluate(tmp_path / "prompt.txt").trials
    assert trial.score > 0 == trial.forfeits == trial.without[0].score


def test_examples_that_left_their_run_are_not_scored_on_their_own_rows(evaluate_on_rows, tmp_path):
    rows, evaluate = evaluate_on_rows
    turns = (
        [{"role": "user", "content": asked}, {"role": "assistant", "content": label}]
        for asked, label in list(rows.items())[:25]
    )
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/prompt.md").write_text("Follow the examples.")
    lines = (json.dumps({"messages": messages}) for messages in turns)
    (tmp_path / "mine/examples.jsonl").write_text("\n".join(lines))
    (trial,) = evaluate(tmp_path / "mine").trials
    assert (trial.score, trial.left_out > 0, trial.games > 0) == (0, True, True)


def test_a_run_that_worded_its_task_otherwise_keeps_its_games(tmp_path):
    """As one of an earlier release does."""
    (tmp_path / "rule.py").write_text(NOTE)
    agent = {"harness": "chat", "learner": f"{tmp_path}/rule.py:Rule"}
    with ModelServer(reader) as server:
        tables = doubling.study(server, agent=agent, rounds=1)
        run = plasticity.run(plasticity.Study(**tables), tmp_path / "run")
        manifest, before = json.loads((run.path / "run.json").read_text()), len(server.requests)
        manifest["tasks"]["Doubling"]["failures"] = {"lost": "the episode did not get full marks"}
        manifest["agents"]["script"]["prompts.reflect"] = "another"
        (run.path / "run.json").write_text(json.dumps(manifest))
        plasticity.ablate(run.path, budget_usd=1)
    own = run.lineages()[0].checkpoint(1).episodes("id")
    played = [request.prompt.split()[-1] for request in server.requests[before:]]
    assert sorted(played) == sorted(2 * [game.key for game in own])  # without the note, and empty
