"""A run folder of each released format opens whole. Never regenerate these folders."""

import json
import shutil
from pathlib import Path

import pytest

import plasticity
from plasticity.store.records import FORMAT

HERE = Path(__file__).parent


@pytest.mark.parametrize("number", [1])
def test_a_released_format_opens_whole(tmp_path, number):
    run = plasticity.Run(shutil.copytree(HERE / f"format-{number}", tmp_path / "run"))
    first, last = run.lineages()[0].checkpoints()
    assert (first.inventory(), last.inventory()["notes.md"]) == ({}, b"more\n")
    (attempt,) = first.attempts()
    assert first.attempt_transcript(attempt).turns[-1].text == "Added a line."
    episode, _ = last.episodes()
    assert last.play(episode).used == ["notes.md"]
    assert len(last.transcript(episode).turns) == 2

    found = plasticity.results(run)
    assert found.billed_usd == pytest.approx(0.01374990)
    curve = [(c.learning_cost_usd, c.id.score) for c in found.lineages[0].checkpoints]
    assert curve == [(0, 0), (pytest.approx(0.01252800), 100)]
    assert plasticity.write_report(run).exists()


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(plasticity.InputError, match="upgrade"):
        plasticity.results(tmp_path)
