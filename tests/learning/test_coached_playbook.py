import json

import pytest

import plasticity
from plasticity import TrainingGame
from plasticity.learning.evidence import describe
from tests.support import doubling
from tests.support.server import ModelServer, Reply


def test_the_coachs_advice_reaches_the_editor_and_counts_as_learning_cost(tmp_path):
    def script(request):
        if "You coach an editor" in request.text:
            assert "1. Add one." in request.text
            return Reply("Check each lesson against the task's own words.")
        if "You keep a playbook" in request.text:
            coached = "against the task's own words" in request.text
            return Reply("REPLACE 1: Double it." if coached else "ADD: Add one.")
        return Reply(str(2 * doubling.number(request) * ("Double it." in request.system)))

    agent = {"harness": "chat", "learner": "coached-playbook"}
    with ModelServer(script) as server:
        run = doubling.run(server, tmp_path, agent=agent, rounds=2)
    checkpoints = plasticity.results(run).lineages[0].checkpoints
    assert [checkpoint.id.score for checkpoint in checkpoints] == [0, 0, 100]
    learning = [c for c in run.ledger.charges() if c.account.purpose in ("train", "reflection")]
    before_last = [c.usage for c in learning if c.account.checkpoint < 2]
    assert len(before_last) == 6 + 3
    listed = sum(3 * usage.input + 15 * usage.output for usage in before_last) / 1e6
    assert checkpoints[2].learning_cost_usd == pytest.approx(listed)


def test_the_editor_is_asked_only_for_what_fits_its_round(tmp_path):
    edits = iter(["ADD: Add one.", "REPLACE 1: Double it.", "NO EDITS"])

    def script(request):
        if "You coach an editor" in request.text:
            return Reply("Mind the wording.")
        if "You keep a playbook" in request.text:
            return Reply(next(edits))
        return Reply(str(2 * doubling.number(request) * ("Double it." in request.system)))

    agent = {"harness": "chat", "learner": "coached-playbook"}
    with ModelServer(script) as server:
        doubling.run(server, tmp_path, task={"games": {"train": 1}}, agent=agent, rounds=3)
    asked = [request.text for request in server.requests if "You keep a playbook" in request.text]
    words = ("or delete", "why points were lost", "Mind the wording.")
    found = [[each in prompt for each in words] for prompt in asked]
    assert found == [[False, True, False], [True, True, True], [True, False, False]]


def test_feedback_does_not_repeat_the_input_and_the_reply():
    record = {"given": "Two\nlines", "actions": ["4"], "remark": 'Write "four".'}
    notes = {"remark.json": json.dumps(record).encode(), "more.txt": b"[1]"}
    game = TrainingGame("g", 0, prompt="Two\nlines", actions=["4"], notes=notes)
    said = 'Input: Two\nlines\nFeedback: remark: Write "four".\n[1]\nScore: 0'
    assert describe(game, 1000) == said
