import json

import pytest

import plasticity
from tests.support import doubling
from tests.support.server import ModelServer, Reply

GAMES = {"games": {"train": 1, "id": 12, "ood": 0}}


def reader(request):
    """Wins if the rule is in its prompt. It never opens the inventory by itself."""
    if doubling.reflecting(request):
        note = {"notes.md": "Rule: double it. " * 20}
        edit = doubling.bash(doubling.writing(note | doubling.indexes(note)))
        return Reply("Done.") if request.turn else edit
    answer = 2 * doubling.number(request) * ("double it" in request.system)
    return doubling.submit(answer) if request.tools else Reply(str(answer))


@pytest.fixture
def server():
    with ModelServer(reader) as running:
        yield running


def test_a_placebo_is_as_long_as_the_artifact_and_worth_nothing(tmp_path, server):
    run = doubling.run(server, tmp_path, task=GAMES, agent={"harness": "chat"}, rounds=1)
    real = server.requests[-1].system
    (trial,) = plasticity.ablate(run, placebo=True, budget_usd=10).trials
    assert [(c.kind, c.artifact, c.score, c.effect.value) for c in trial.controls] == [
        ("placebo", None, 0, 100)
    ]
    filler = next(r.system for r in server.requests if "old mill" in r.system)
    assert "Rule" not in filler
    assert len(filler) == pytest.approx(len(real), abs=2)


def test_forced_use_shows_what_an_ignored_artifact_would_give(tmp_path, server):
    run = doubling.run(server, tmp_path, task=GAMES, rounds=1)
    (trial,) = plasticity.ablate(run, forced=True, budget_usd=10).trials
    assert (trial.score, trial.without[0].worth.value) == (0, 0)
    assert [(c.kind, c.score, c.effect.sign) for c in trial.controls] == [("forced", 100, 1)]


def test_evaluate_against_guards_a_change_by_its_exit_code(tmp_path, server):
    good, bad = tmp_path / "main" / "CLAUDE.md", tmp_path / "branch" / "CLAUDE.md"
    for path, text in [(good, "Always double it."), (bad, "Be brief.")]:
        (path.parent / ".git").mkdir(parents=True)
        (path.parent / "README.md").write_text("Do not double it.")
        path.write_text(text)
    study = doubling.save(doubling.study(server, GAMES, {"harness": "chat"}), tmp_path / "s.toml")
    options = ["--study", study, "--out", tmp_path / "out", "--budget", 10]

    done = doubling.cli("evaluate", bad.parent, "--against", good.parent, *options, "--json")
    (trial,) = json.loads(done.stdout)["trials"]
    assert (done.returncode, trial["verdict"]) == (1, "worse")
    assert trial["without"][0]["worth"]["value"] == -100
    done = doubling.cli("evaluate", good, "--against", bad, *options)
    assert (done.returncode, "is better than" in " ".join(done.stdout.split())) == (0, True)
