import json
import re

import pytest

import plasticity
from tests.support import doubling
from tests.support.server import ModelServer, Reply

LEARNER = """
import plasticity

class Scripted(plasticity.Learner):
    skills: list[int]
    padding: bool = False

    async def learn(self, round):
        skill = self.skills[min(round.number, len(self.skills) - 1)]
        padding = {"padding.md": "Nothing to see. " * 50} if self.padding else {}
        return round.with_notes(f"skill {skill}") | padding
"""


def player(request):
    """Wins the share of its games that its prompt names."""
    skill = int(re.findall(r"skill (\d+)", "skill 8 " + request.system)[-1])
    number = doubling.number(request)
    return Reply(str(2 * number * (number % 100 < skill)))


@pytest.fixture(autouse=True)
def own_state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture
def server():
    with ModelServer(player) as running:
        yield running


def study(server, folder, budget=0.3, rounds=4, **learners):
    (folder / "learner.py").write_text(LEARNER)
    shared = {
        "harness": "chat",
        "learner": f"{folder}/learner.py:Scripted",
        "max_output_tokens": 50,
    }
    tables = doubling.study(
        server, {"games": {"train": 8}}, shared, rounds=rounds, budget_usd=budget
    )
    (agent,) = tables["agent"]
    tables["agent"] = [agent | {"name": n, "learner_options": o} for n, o in learners.items()]
    return tables


def improve(server, folder, out="run", start=None, **changes):
    design = plasticity.Study(**study(server, folder, **changes))
    return plasticity.improve(design, folder / out, start=start)


def keys(folder):
    lines = (line for path in folder.rglob("episodes.jsonl") for line in path.open())
    return {json.loads(line)["key"] for line in lines}


def test_it_returns_the_peak_of_a_curve_that_later_falls(tmp_path, server):
    tables = study(server, tmp_path, curve={"skills": [50, 90, 58, 17]})
    arguments = "improve", doubling.save(tables, tmp_path / "s.toml"), "--out", tmp_path / "run"
    done = doubling.cli(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    found, run = json.loads(done.stdout), tmp_path / "run"
    assert (found["verdict"], found["checkpoint"]) == ("better", 2)
    assert found["gain"]["interval"][0] < 82 < found["gain"]["interval"][1]
    assert (run / found["inventory"] / "notes.md").read_text() == "skill 90"
    assert found["spent_usd"] == pytest.approx(server.bill_usd(doubling.PRICE))
    assert found["spent_usd"] <= 0.3
    assert found["race_usd"] == pytest.approx(found["race"][0]["spent_usd"])  # no step was wasted
    assert not plasticity.results(run, draws=0).restarts.count

    tested = keys(run / "verdicts")
    assert len(tested) == found["games"]
    assert not tested & keys(run / "lineages")
    prompt = (run / found["handover"] / "prompt.md").read_text()
    assert prompt.strip() in {request.system for request in server.requests[-40:]}
    for page in (run / found["note"], run / "report.html"):
        assert f"on {found['games']} games that played no part" in page.read_text()

    assert "Better: the score went from" in doubling.cli("results", run, "--draws", 0).stdout
    calls = len(server.requests)
    assert "Better: the score went from" in doubling.cli(*arguments).stdout
    assert len(server.requests) == calls


def test_a_laggard_is_dropped_and_padding_is_pruned(tmp_path, server):
    good, bad = {"skills": [60, 80], "padding": True}, {"skills": [0, 1, 2, 3, 4, 5]}
    found = improve(server, tmp_path, budget=0.6, rounds=6, bad=bad, good=good)
    assert [(entry.agent, entry.fate) for entry in found.race] == [
        ("bad", "dropped"),
        ("good", "won"),
    ]
    assert found.race[0].rounds < 6
    assert found.race[0].spent_usd < found.race[1].spent_usd
    assert found.pruned == ["padding.md"]
    assert not (found.inventory / "padding.md").exists()


def test_the_baseline_is_kept_when_nothing_beats_it(tmp_path, server):
    mine = tmp_path / "prompt.txt"
    mine.write_text("skill 70")
    found = improve(server, tmp_path, start=mine, budget=0.15, rounds=2, worse={"skills": [20]})
    assert (found.verdict, found.handover) == ("cannot_tell", None)
    assert [path.read_text() for path in found.inventory.iterdir()] == ["skill 70"]
    assert "Keep what you have" in found.note.read_text()


def test_a_second_try_is_tested_on_other_games(tmp_path, server):
    for out in ("first", "second"):
        found = improve(server, tmp_path, out, budget=0.08, rounds=1, only={"skills": [90]})
        assert (found.verdict, found.reused_games) == ("better", 0)
    assert not keys(tmp_path / "first/verdicts") & keys(tmp_path / "second/verdicts")


@pytest.mark.parametrize("rows", [0, 100])
def test_the_winner_is_not_evaluated_on_the_games_that_chose_it(tmp_path, server, rows):
    tables = study(server, tmp_path, budget=0.08, rounds=1, only={"skills": [90]})
    if rows:
        lines = (f"The number is {37 * n}. mark-{hash((n, 1)):x},{74 * n}" for n in range(1, rows))
        (tmp_path / "rows.csv").write_text("\n".join(["input,target", *lines]))
        tables["task"] = [{"name": str(tmp_path / "rows.csv"), "games": {"train": 8}}]
    run = tmp_path / "run"
    found = plasticity.improve(plasticity.Study(**tables), run)
    for inventory in (found.handover, run):
        (trial,) = plasticity.evaluate(inventory, games=20, budget_usd=1).trials
        assert trial.games == 20
    assert keys(run / "experiments")
    assert not keys(run / "experiments") & keys(run / "lineages")


def test_a_second_verdict_does_not_count_the_first_test_as_race(tmp_path, server):
    only = {"skills": [40, 95]}
    first = improve(server, tmp_path, budget=0.06, rounds=1, only=only)
    second = improve(server, tmp_path, budget=0.15, rounds=2, only=only)
    assert (first.checkpoint, second.number, second.checkpoint) == (1, 2, 2)
    assert second.race_usd == pytest.approx(second.race[0].spent_usd)


def test_a_run_that_stops_again_and_again_ends_as_a_calm_one(tmp_path, server, monkeypatch):
    options = {"budget": 0.15, "rounds": 3, "only": {"skills": [40, 85, 30]}}
    calm = improve(server, tmp_path, "calm", **options)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "other"))
    calls, save = len(server.requests), plasticity.store.checkpoint.Checkpoint.save_episode
    saved = []

    def failing(self, *records):
        saved.append(save(self, *records))
        if len(saved) % 47 == 0:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("plasticity.store.checkpoint.Checkpoint.save_episode", failing)
    for _ in range(30):
        try:
            found = improve(server, tmp_path, "rough", **options)
            break
        except plasticity.StoppedError:
            continue
    assert len(saved) > 100
    assert (found.checkpoint, found.gain, found.games) == (calm.checkpoint, calm.gain, calm.games)
    assert len(server.requests) == 2 * calls


def test_the_short_form_improves_a_prompt_on_a_data_file(tmp_path):
    def by_example(request):
        *shown, asked = [message.text for message in request.messages[1:]]
        like = [a for q, a in zip(shown[::2], shown[1::2], strict=False) if q[:6] == asked[:6]]
        return Reply(like[0] if like else "I do not know.")

    rows = [f"kind {n % 4} {hash((n, 1)):x} {hash((n, 2)):x},queue {n % 4}" for n in range(80)]
    (tmp_path / "rows.csv").write_text("\n".join(["input,target", *rows]))
    with ModelServer(by_example) as server:
        agent = doubling.study(server)["agent"][0]
        options = {"model": agent.pop("model"), "settings": agent, "budget_usd": 1}
        first, second = (
            plasticity.improve(out=tmp_path / out, task=str(tmp_path / "rows.csv"), **options)
            for out in ("first", "second")
        )
    assert [entry.agent for entry in first.race] == [
        "examples",
        "playbook",
        "coached-playbook",
        "gepa",
    ]
    assert (first.verdict, first.agent, first.score_after) == ("better", "examples", 100)
    assert {path.name for path in first.handover.iterdir()} == {"prompt.md", "examples.jsonl"}
    assert (first.games, first.reused_games, second.reused_games) == (24, 0, 24)
    assert "used by an earlier verdict" in second.note.read_text()
    assert "the whole gain needs the examples" in first.how_to_use
    _, playbook, coached, _ = first.race  # these learnt nothing, so they share their games
    assert (playbook.score, playbook.games) == (coached.score, coached.games) != (None, 0)


def test_a_larger_budget_does_not_pay_again_for_a_test_that_used_every_case(tmp_path):
    rows = [f"{hash((n, 1)):x} {hash((n, 2)):x},{('heads', 'tails')[n % 2]}" for n in range(40)]
    (tmp_path / "rows.csv").write_text("\n".join(["input,target", *rows]))
    task = {"name": str(tmp_path / "rows.csv"), "final": 0.05, "games": {"train": 4}}
    with ModelServer(lambda r: Reply("heads" if "skill" in r.system else "no idea")) as server:
        tables = study(server, tmp_path, rounds=1, only={"skills": [1]}) | {"task": [task]}
        design = plasticity.Study(**tables)
        first = plasticity.improve(design, tmp_path / "run", budget_usd=1)
        calls = len(server.requests)
        second = plasticity.improve(design, tmp_path / "run", budget_usd=5)
        assert len(server.requests) == calls
    assert (first.verdict, first.games, first.limited_by) == ("cannot_tell", 2, "cases")
    assert second.number == 1 and "only more cases" in second.note.read_text()


@pytest.mark.parametrize("budget", [0.0005, 0.006])
def test_a_budget_that_buys_no_round_gives_no_verdict_and_a_sum_that_does(tmp_path, server, budget):
    options = {"rounds": 1, "only": {"skills": [90]}}
    with pytest.raises(plasticity.StoppedError, match="cannot buy a round") as stop:
        improve(server, tmp_path, budget=budget, **options)
    assert not (tmp_path / "run/verdicts").exists()
    enough = float(re.search(r"about \$([\d.]+)", str(stop.value))[1])
    assert improve(server, tmp_path, budget=enough, **options).verdict == "better"


def test_a_call_whose_worst_case_is_most_of_the_budget_does_not_end_the_race(tmp_path):
    def script(request):
        return Reply("ADD: skill 90") if "keep a playbook" in request.text else player(request)

    with ModelServer(script) as server:
        tables = study(server, tmp_path, budget=0.6, rounds=1, only={})
        tables["agent"][0]["learner"] = "playbook"  # its call reserves about $0.50
        found = plasticity.improve(plasticity.Study(**tables), tmp_path / "run")
    assert (found.verdict, found.held_usd) == ("better", 0)
    assert found.spent_usd == pytest.approx(server.bill_usd(doubling.PRICE))
