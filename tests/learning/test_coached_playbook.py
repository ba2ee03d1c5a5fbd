import pytest

import plasticity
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
