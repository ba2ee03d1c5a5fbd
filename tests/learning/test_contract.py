"""What a user's learner is handed, and what becomes of what it returns."""

import pickle
import textwrap

import pytest

import plasticity
from plasticity import InputError, StoppedError, Study
from plasticity.errors import CapReachedError
from plasticity.running.health import examine
from plasticity.store import tracking
from plasticity.study.agent import NO_LEARNING
from tests.support.doubling import PRICE
from tests.support.labels import HELD_OUT, playing, script, tables
from tests.support.server import ModelServer, Reply
from tests.support.tasks import curve, vouch

HEAD = """\
import asyncio, pickle
from pathlib import Path
from plasticity import Learner

def keep(name, value):
    Path(__file__).with_name(name).write_bytes(pickle.dumps(value))

class Mine(Learner):
    word: str = "label-one"

    async def learn(self, round):
"""


@pytest.fixture
def server():
    with ModelServer(script) as server:
        yield server


@pytest.fixture
def own(tmp_path, server):
    """Run a learner with this body, or with none, the one that is there."""

    def run(body=None, agent=None, **top):
        if body:
            text = HEAD + textwrap.indent(textwrap.dedent(body), " " * 8)
            (tmp_path / "mine.py").write_text(text + "\n")
        study = tables(server, tmp_path, "mine.py:Mine", agent, folder=tmp_path, **top)
        return plasticity.run(Study(**study), tmp_path / "run")

    return run


def kept(folder, name):
    return pickle.loads((folder / name).read_bytes())


LOOKING = """
    keep("seen", [round, await round.practice({"a.md": "label-one"}, 3)])
    return round.inventory
"""


def test_a_round_is_plain_data_with_nothing_held_out_and_is_dead_afterwards(own, tmp_path):
    run = own(LOOKING)
    data = (tmp_path / "seen").read_bytes()
    for secret in (HELD_OUT, str(tmp_path), "plasticity.store", "plasticity.tasks", "episodes"):
        assert secret.encode() not in data
    round, practice = kept(tmp_path, "seen")
    assert [game.right_answer[:5] for game in round.games + practice] == ["label"] * 7
    assert not {game.prompt for game in round.games} & {game.prompt for game in practice}
    assert len(run.lineages()[0].checkpoint(1).trial_games()) == 3
    with pytest.raises(RuntimeError, match="over"):
        round.ask("hello").send(None)


@pytest.mark.parametrize(("level", "games"), [("outcomes", 7), ("none", 0)])
def test_feedback_is_held_back_from_games_and_from_practice(own, tmp_path, level, games):
    own(LOOKING, {"feedback": level}, rounds=1)
    round, practice = kept(tmp_path, "seen")
    assert len(round.games + practice) == games
    data = (tmp_path / "seen").read_bytes()
    assert b"parcel" not in data and b"label-" not in data


def test_a_gate_rejects_and_the_state_goes_back_with_the_inventory(own, tmp_path):
    body = """
        keep(f"round{round.number}", [dict(round.state), round.rejections])
        await round.practice({}, 9)
        round.state["by"] = round.explanation = round.number
        return {"notes.md": "nothing" if round.number == 1 else "label-one label-two"}
    """
    run = own(body, {"gate": "improves"}, rounds=3)
    assert curve(run) == [0, 100, 100, 100]
    state, (rejection,) = kept(tmp_path, "round2")
    assert (state, rejection.round, rejection.explanation) == ({"by": 0}, 1, "1")
    assert "points lower" in rejection.problems[0]
    checkpoints = run.lineages()[0].checkpoints()
    gate = {game.key for checkpoint in checkpoints for game in checkpoint.gate_games()}
    assert not gate & {game.key for c in checkpoints for game in c.practice_games()}


def test_the_indexes_are_kept_and_no_id_is_used_again(own):
    run = own('return {f"{round.number % 2}.md": "x", "same.md": "y"}', rounds=3)
    artifacts = tracking.artifacts(run.lineages()[0].checkpoint(3).inventory())
    assert [(a.id[-1], *a.paths, a.status) for a in artifacts] == [
        ("1", "0.md", "retired"),
        ("2", "same.md", "active"),
        ("3", "1.md", "retired"),
        ("4", "0.md", "active"),
    ]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 1 / 0", "ZeroDivisionError"),
        ("return None", "a dict of paths"),
        ('return {"../up.md": "x"}', "not a relative path"),
        ('return {"/tmp/up.md": "x"}', "not a relative path"),
        ('return {"a": "x", "a/b": "y"}', "both a file and a folder"),
        ('return {"a": 3}', "text or bytes"),
        ('round.state["a"] = {1}\nreturn {}', "not JSON serializable"),
    ],
)
def test_a_fault_in_a_learner_stops_the_run_and_is_no_checkpoint(own, tmp_path, body, message):
    with pytest.raises(StoppedError, match=message):
        own(body)
    assert len(plasticity.Run(tmp_path / "run").lineages()[0].checkpoints()) == 1


def test_a_stop_that_the_learner_swallows_still_stops_and_its_calls_are_kept(own, server):
    body = """
        replies = []
        for prompt in ["label-one", "label-one", "label-two " * 100_000]:
            try:
                replies.append(await round.ask(prompt))
            except Exception:
                pass
        return {"notes.md": " ".join(replies)}
    """
    with pytest.raises(CapReachedError):
        own(body, rounds=1, budget_usd=1)
    assert curve(own(rounds=1)) == [0, 100]
    assert sum(not playing(request) for request in server.requests) == 3


def test_an_edit_to_the_learner_or_its_options_is_noticed(own, tmp_path):
    own('return {"notes.md": self.word}', rounds=1)
    with pytest.raises(InputError, match="learner_options"):
        own(agent={"learner_options": {"word": "other"}})
    with pytest.raises(InputError, match=r"learner\.code_digest") as refusal:
        own('return {"notes.md": self.word + ""}')
    vouch(tmp_path / "mine.py", refusal)
    assert len(curve(own())) == 3


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ({"learner": "playbok"}, "did you mean 'playbook'"),
        ({"learner": "mine.py"}, r"write mine\.py:CLASS"),
        ({"learner": "pathlib:Path"}, "not a subclass"),
        ({"learner": "playbook", "learner_options": {"max_edit": 1}}, "did you mean 'max_edits'"),
        ({"learner": "reflect", "learner_options": {"a": 1}}, "reflect has none"),
        ({"learner": "playbook", "reflection_model": "anthropic/unheard-of"}, "no known price"),
    ],
)
def test_a_mistake_is_refused_before_any_call(own, server, agent, message):
    with pytest.raises(InputError, match=message):
        own(agent=agent)
    assert not server.requests


@pytest.mark.parametrize("learner", ["playbook", "reflect"])
def test_another_model_learns_at_its_own_price_and_address(own, server, learner):
    price = {"input": 50, "output": 100}
    with ModelServer(script) as other:
        table = {"model": "openai-chat/scripted", "price": price, "effort": "low"}
        table |= {"base_url": other.base_url("openai-chat"), "api_key_env": "PLASTICITY_TEST_KEY"}
        run = own(agent={"learner": learner, "reflection_model": table})
    assert curve(run)[-1] == 100
    assert all(map(playing, server.requests)) and not any(map(playing, other.requests))
    assert {request.body["reasoning_effort"] for request in other.requests} == {"low"}
    (costs,) = plasticity.results(run).costs
    assert costs.purposes["reflection"].billed_usd == pytest.approx(other.bill_usd(price))
    assert costs.billed_usd == pytest.approx(other.bill_usd(price) + server.bill_usd(PRICE))


def test_the_agents_key_goes_to_no_other_address():
    agent = {"model": "openai-chat/a", "base_url": "http://a/v1", "api_key_env": "KEY"}

    def learning(model):
        found = plasticity.AgentSpec(**agent, reflection_model=model).learning_model
        return found.base_url, found.api_key_env

    assert learning("openai-chat/b") == ("http://a/v1", "KEY")
    assert learning("anthropic/b") == (None, None)
    assert learning({"model": "openai-chat/b", "base_url": "http://b"}) == ("http://b", None)


def test_doctor_finds_a_missing_learner_and_a_missing_key(server, tmp_path):
    def problems(**agent):
        study = Study(**tables(server, tmp_path, "playbook", agent))
        return [finding.detail for finding in examine(study) if finding.needed and not finding.ok]

    assert problems() == []
    assert "no file" in problems(learner="gone.py:Mine")[0]
    assert "ANTHROPIC_API_KEY" in problems(reflection_model="anthropic/claude-opus-5")[0]


def test_evaluate_plays_a_run_whose_learner_is_gone_and_leaves_autoload_alone(own, tmp_path):
    run = own('return {"notes.md": "label-one label-two"}', rounds=1)
    (tmp_path / "mine.py").unlink()
    (trial,) = plasticity.evaluate(run.path, games=4, budget_usd=1).trials
    assert trial.score == 100
    assert not plasticity.AgentSpec(model="a/b", **NO_LEARNING).autoload


def test_a_reply_that_is_cut_off_loses_its_unfinished_line(own, server, tmp_path, caplog):
    cut = Reply("Refund late orders.\nNever refund", stop="length")
    server.script = lambda request: cut if request.prompt == "Rules?" else script(request)
    own('keep("reply", await round.ask("Rules?"))\nreturn round.inventory', rounds=1)
    assert kept(tmp_path, "reply") == "Refund late orders." and "cut off" in caplog.text


def test_a_lost_practice_game_is_noticed_and_an_inventorys_file_is_no_game(own):
    run = own('await round.practice({"a.md": "a"}, 2)\nreturn {"1/review.json": "{}"}', rounds=1)
    run.lineages()[0].checkpoint(1).replace_episodes([])
    for review in run.path.glob("lineages/*/*/0/001/*/0*/review.json"):
        review.unlink()  # as a kill leaves it
    assert not plasticity.results(run, draws=0).finished
    (practice,) = run.lineages()[0].checkpoint(0).practised()
    practice.replace_episodes(practice.episodes()[1:])
    with pytest.raises(InputError, match="lacks the line of"):
        plasticity.results(run, draws=0)
