"""`plasticity check` on learners."""

import pytest

from plasticity import AgentSpec
from plasticity.cli.check import check
from plasticity.learning.check import check_learner
from plasticity.learning.registry import BUILT_IN, load_learner
from tests.support.doubling import ROOT
from tests.support.labels import OWN

HEAD = """\
import json, random, plasticity
class Mine(plasticity.Learner):
    async def learn(self, round):
        """


def checked(learner, folder):
    agent = AgentSpec(model="any", harness="chat", learner=learner)
    return check_learner(load_learner(agent, folder).learner, agent)


@pytest.mark.parametrize("learner", BUILT_IN)
def test_the_built_in_learners_keep_the_contract(learner):
    assert [step.problem for step in checked(learner, ROOT)] == [None] * 6


@pytest.mark.parametrize(
    "name", [OWN, str(ROOT / "examples/learners/race.toml")], ids=["class", "study"]
)
def test_the_command_takes_a_class_or_a_study(name, capsys):
    check(name)
    assert "it copes with a rejection" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("return json.loads(await round.ask('JSON, please'))", "JSONDecodeError"),
        ("return {'a': await round.ask(str(random.random()))}", "round.rng"),
        ("return {'a': round.games[0].prompt}", "IndexError"),
        ("return {'examples.jsonl': 'text'}", "line 1"),
    ],
)
def test_a_fault_is_found_before_it_costs_anything(tmp_path, body, problem):
    (tmp_path / "mine.py").write_text(HEAD + body)
    assert problem in checked("mine.py:Mine", tmp_path)[-1].problem
