"""The reference agents, whose faults are known, through the real loop. One run serves all."""

import json
import shutil

import pytest

import plasticity
from plasticity.analysis.results.overview import results
from plasticity.diagnosis import diagnose
from plasticity.experiments.commands import ablate, evaluate
from plasticity.experiments.records import read_experiments
from plasticity.experiments.subjects import Choice
from plasticity.store import files, tracking
from tests.support.doubling import cli

TOOL = "tools/hex_policy.py"
ROUNDS = 4
GAMES = 12


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hex")
    (folder / "start").mkdir()
    (folder / "start/decoy.md").write_text("Stay calm, and think of the seaside.\n")
    agents = [
        {"model": "reference/static"},
        {"model": "reference/forgetful"},
        {"model": "reference/learner", "inventory": folder / "start"},
        {"model": "reference/forgetful", "name": "rescued", "autoload": True},
    ]
    games = {"train": 10, "id": GAMES, "ood": 0}
    task = {"name": "hex", "games": games, "train_nodes": 10_000, "id_nodes": 10_000}
    study = plasticity.Study(rounds=ROUNDS, seed=1, concurrency=2, agent=agents, task=[task])
    return plasticity.run(study, folder / "run")


@pytest.fixture(scope="module")
def found(run):
    return {agent.agent: agent for agent in diagnose(run).agents}


@pytest.mark.parametrize(
    ("agent", "cause"),
    [("static", "no_artifact"), ("forgetful", "not_used"), ("learner", "used")],
)
def test_each_agents_failures_fall_where_its_fault_lies(found, agent, cause):
    failures = found[agent].failures
    assert failures.total >= 10
    assert getattr(failures, cause) >= 0.9 * failures.total
    assert found[agent].verdict.bottleneck == cause
    assert {example.cause for example in found[agent].examples} == {cause}


def test_only_held_out_games_after_checkpoint_0_count(run, found):
    chain = run.lineage("learner", "hex").checkpoints()[1:]
    games = [(c, episode) for c in chain for episode in c.episodes("id")]
    learner = found["learner"]
    assert learner.games == len(games) == ROUNDS * GAMES
    assert learner.decisions.total == sum(episode.moves for _, episode in games)
    grades = [grade for c, episode in games for grade in c.review(episode).grades]
    assert learner.failures.total == sum(len(grade.failures) for grade in grades)
    assert learner.failures.total == sum(kind.failures.total for kind in learner.kinds)
    assert learner.failures.total == sum(c.failures.total for c in learner.checkpoints)
    assert found["static"].decisions.total == 0


def test_an_example_leads_to_its_move(run, found):
    for example in found["learner"].examples:
        checkpoint = run.lineage("learner", "hex").checkpoint(example.checkpoint)
        episode = checkpoint.episodes("id")[example.game]
        assert checkpoint.play(episode).moves[example.move].action == example.action
        assert example.kind in checkpoint.review(episode).grades[example.move].failures


def test_autoload_rescues_the_forgetful_agent(found):
    assert (found["forgetful"].reuse, found["rescued"].reuse) == (0, 1)
    assert found["forgetful"].gain.sign == 0
    assert found["rescued"].gain.sign == 1
    assert "autoload = true" in found["forgetful"].verdict.sentence


def test_a_life_tells_when_an_artifact_changed_and_why(found):
    tool = next(life for life in found["learner"].artifacts if life.paths == [TOOL])
    changes = [(event.checkpoint, event.change) for event in tool.events]
    assert changes == [(1, "made"), (2, "changed"), (3, "changed"), (4, "changed")]
    assert tool.events[0].failure_modes[0].startswith("FM-0001: Missed an immediate win")
    assert tool.tally.reuse == 1
    assert [event.change for event in found["learner"].artifacts[0].events] == ["made", "indexed"]
    assert not any(agent.drops for agent in found.values())


def test_ablation_credits_the_tool_and_not_the_decoy(run):
    before = files.read_folder(run.path / "lineages"), results(run, draws=0)
    experiment = ablate(run, Choice(agent="learner"))
    (trial,) = experiment.trials
    tool, decoy, everything = trial.without
    assert "Hex move" in tool.description
    assert (tool.worth.sign, decoy.worth.value, everything.worth.sign) == (1, 0, 1)
    assert everything.artifact is None
    own = run.lineage("learner", "hex").checkpoint(ROUNDS).episodes("id")
    assert trial.score == pytest.approx(sum(episode.score for episode in own) / GAMES)

    (arm,) = run.path.glob(f"experiments/{experiment.name}/**/without-{tool.artifact}-*/inventory")
    left = files.read_folder(arm)
    assert set(left) == {"decoy.md", *tracking.EMPTY_INDEXES}
    assert not any(word in data for data in left.values() for word in (b"hex_policy", b"AR-0001"))
    assert experiment in read_experiments(run)
    assert before == (files.read_folder(run.path / "lineages"), results(run, draws=0))


def test_an_inventory_transfers_to_another_agent(run, tmp_path):
    checkpoint = run.lineage("forgetful", "hex").checkpoint(ROUNDS)
    (trial,) = evaluate(checkpoint.path, agent="static").trials
    assert (trial.agent, trial.origin.agent, trial.games) == ("static", "forgetful", GAMES)
    assert trial.without[0].worth.sign == 1

    # The same tool in a folder of its own, with no run and no index.
    shutil.copytree(checkpoint.path / "inventory/tools", tmp_path / "mine/tools")
    options = ["--model", "reference/static", "--task", "hex", "--games", 2, "--json"]
    done = cli("evaluate", tmp_path / "mine", "--out", tmp_path / "out", *options)
    (trial,) = json.loads(done.stdout)["trials"]
    assert (trial["origin"], trial["games"], trial["split"]) == (None, 2, "id")


def test_the_command_prints_counts_and_ends_with_verdicts(run, found):
    agents = json.loads(cli("diagnose", run.path, "--json").stdout)["agents"]
    assert [(a["agent"], a["task"], a["labels"]) for a in agents] == [
        (name, "hex", "rules") for name in found
    ]
    assert agents[1]["decisions"] == {
        "reused": 0,
        "reused_failed": 0,
        "missed": found["forgetful"].moves,
    }
    assert list(agents[1]["failures"]) == ["no_artifact", "not_used", "used"]
    text = " ".join(cli("diagnose", run.path, "--details").stdout.split())
    assert "Reuse against gain" in text
    assert all(f"checkpoint 0 {agent.verdict.sentence}" in text for agent in found.values())
