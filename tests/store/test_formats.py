"""A run folder of each released format opens whole. Never regenerate these folders.

Scripted models played them. Their reports are left out, from the bundle too, for their size.
"""

import json
import shutil
from pathlib import Path

import pytest
from pytest import approx

import plasticity
from plasticity.experiments.records import read_experiments
from plasticity.improving.records import latest
from plasticity.store.bundle import open_bundle
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.forfeits import withdrawn
from plasticity.store.integrity import require_whole
from plasticity.store.records import FORMAT
from plasticity.tasks.scoring.grader import Graded

HERE = Path(__file__).parent
LESSON = "Add the number to itself."


@pytest.fixture
def copy(tmp_path):
    return lambda name: plasticity.Run(shutil.copytree(HERE / name, tmp_path / "run"))


def curve(found):
    return [(c.learning_cost_usd, c.id.score) for c in found.lineages[0].checkpoints]


def test_format_1_opens_whole(copy):
    run = copy("format-1")
    first, last = run.lineages()[0].checkpoints()
    assert (first.inventory(), last.inventory()["notes.md"]) == ({}, b"more\n")
    (attempt,) = first.attempts()
    assert first.attempt_transcript(attempt).turns[-1].text == "Added a line."
    episode, _ = last.episodes()
    assert last.play(episode).used == ["notes.md"]
    assert len(last.transcript(episode).turns) == 2

    found = plasticity.results(run)
    assert found.billed_usd == approx(0.01374990)
    assert curve(found) == [(0, 0), (approx(0.01252800), 100)]
    assert plasticity.write_report(run).exists()


@pytest.mark.parametrize(
    ("name", "billed_usd", "costs", "scores"),
    [
        ("judged", 0.016569, [0.0, 0.001875], [0.0, 100.0]),
        ("practice", 0.004407, [0.0, 0.003237], [0.0, 100.0]),
        ("adaptive", 0.0040077, [0.0, 0.003237, 0.003639, 0.004089], [0.0, 100.0, 100.0, 100.0]),
        ("improved", 0.014712, [0.0, 0.00219], [0.0, 100.0]),
    ],
)
def test_format_2_opens_whole(copy, name, billed_usd, costs, scores):
    """The bills are those that the scripted server kept."""
    run = copy(f"format-2/{name}")
    require_whole(run)
    for journal in run.path.rglob("episodes.jsonl"):
        checkpoint = Checkpoint(journal.parent)
        for episode in checkpoint.episodes():
            assert checkpoint.play(episode).outcome.score == episode.score
            assert len(checkpoint.transcript(episode).turns) == episode.calls
            assert checkpoint.reviewed(episode) and not checkpoint.review(episode).frames
    found = plasticity.results(run, draws=0)
    assert run.manifest.format == 2 and found.billed_usd == approx(billed_usd)
    assert curve(found) == list(zip(map(approx, costs), scores, strict=True))
    assert plasticity.write_report(run).exists()


def test_format_2_keeps_a_judges_work_a_replayed_forfeit_and_an_ablation(copy):
    run = copy("format-2/judged")
    assert run.manifest.tasks["Doubling"].graded_by == "openai-chat/marker"
    grades = [Graded.model_validate_json(p.read_bytes()) for p in run.path.glob("grades/*.json")]
    assert sorted(json.loads(grade.reply)["score"] for grade in grades) == [0] * 3 + [100] * 3
    first, _ = run.lineages()[0].checkpoints()
    (forfeit,) = withdrawn(first)
    assert forfeit.episode.cause == "I cannot help with that."
    (call,) = first.learner_calls()
    assert call.reply.text == f"ADD: {LESSON}" and first.learner_state()["lessons"] == [LESSON]
    (labelled,) = plasticity.diagnose(run, judge="openai-chat/labeller").agents
    assert (labelled.labels, labelled.games) == ("model-labelled", 2)
    (ablation,) = read_experiments(run)
    assert ablation.trials[0].without[-1].worth.value == 100
    assert ablation.billed_usd == approx(0.00393)


def test_format_2_keeps_practice_and_gate_games_in_a_bundle_too(copy):
    run, bundle = copy("format-2/practice"), HERE / "format-2" / "bundle.zip"
    for each in run, open_bundle(bundle):
        first, last = each.lineages()[0].checkpoints()
        assert (len(first.practice_games()), len(first.gate_games())) == (3, 1)
        assert last.inventory()["notes.md"].decode() == LESSON
    assert curve(plasticity.results(bundle, draws=0)) == curve(plasticity.results(run, draws=0))


def test_format_2_keeps_decisions_a_parent_and_examples(copy):
    run = copy("format-2/adaptive")
    decided = run.design.latest("script", "Doubling")
    assert (decided.stop, decided.games["id"]) == ("budget", [1, 4, 4, 2])
    assert run.design.first_own("script") == len(run.ancestors("script")) == 1
    last = run.lineages()[0].checkpoints()[-1]
    examples = last.transcript(last.episodes()[0]).examples
    assert [example.reply for example in examples] == ["178646", "560300"]


def test_format_2_keeps_a_verdict(copy):
    found = latest(copy("format-2/improved"))
    assert (found.verdict, found.gain.value, found.games) == ("better", 100, 8)
    assert LESSON in (found.inventory / "notes.md").read_text(encoding="utf-8")


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(plasticity.InputError, match="upgrade"):
        plasticity.results(tmp_path)
