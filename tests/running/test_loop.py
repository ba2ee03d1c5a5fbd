"""Whole lineages: which games are played, in what order, and for how much."""

import asyncio

import pytest

import plasticity
from plasticity.analysis.results.overview import results
from tests.support.doubling import (
    PRICE,
    bash,
    indexes,
    learner,
    python,
    reflecting,
    run,
    scores,
    study,
    writing,
)
from tests.support.server import PROVIDERS, ModelServer, Reply

PLAY_HEX = "while not game.get_state()['done']: game.submit_action(game.get_legal_actions()[0])"


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_lineage_of_hex_runs_on_each_wire_format(tmp_path, provider):
    def script(request):
        if reflecting(request):
            edit = writing({"play.py": f"def play(game):\n    {PLAY_HEX}"} | indexes(["play.py"]))
            return Reply("Wrote a tool.") if request.turn else bash(edit)
        steps = ["load_python('inventory/play.py')", "play(game)", PLAY_HEX]
        return python(steps[request.turn])

    task = {"name": "hex", "games": {"train": 2, "id": 2, "ood": 1}, "ood_nodes": 20_000}
    agent = {"effort": "high", "reflection_effort": "low"}
    with ModelServer(script) as server:
        done = run(server, tmp_path, provider=provider, rounds=2, task=task, agent=agent)
    assert not server.rejected
    calls = [[e.calls for e in c.episodes()] for c in done.lineages()[0].checkpoints()]
    assert calls == [[3] * 5, [2] * 5, [2] * 5]
    charges = list(done.ledger.charges())
    for kind in ("input", "output", "cache_read", "cache_write"):
        billed = sum(getattr(usage, kind) for usage in server.bill)
        assert sum(getattr(charge.usage, kind) for charge in charges) == billed


def test_learning_cost_is_earlier_training_and_reflection_at_list_price(tmp_path):
    with ModelServer(learner) as server:
        found = results([run(server, tmp_path, rounds=3)])
    learning = [
        usage.input * PRICE["input"] + usage.output * PRICE["output"]
        for request, usage in zip(server.requests, server.bill, strict=True)
        if reflecting(request)
        or ("mark-train" in request.prompt and request.prompt not in last_round(server))
    ]
    checkpoints = found.lineages[0].checkpoints
    assert checkpoints[0].learning_cost_usd == 0
    assert checkpoints[3].learning_cost_usd == pytest.approx(sum(learning) / 1e6)
    assert checkpoints[3].id.score == 100
    assert found.billed_usd == pytest.approx(server.bill_usd(PRICE))


def last_round(server):
    last = max(n for n, request in enumerate(server.requests) if reflecting(request))
    return {request.prompt for request in server.requests[last + 1 :]}


def keys(lineage, split):
    return [[e.key for e in c.episodes(split)] for c in lineage.checkpoints()]


@pytest.mark.parametrize("held_out", ["fresh", "fixed"])
def test_all_agents_meet_the_same_games(tmp_path, held_out):
    with ModelServer(learner) as server:
        tables = study(server, rounds=1, lineages=2, held_out=held_out)
        tables["agent"].append(tables["agent"][0] | {"name": "other"})
        one, two, other, _ = plasticity.run(plasticity.Study(**tables), tmp_path).lineages()
    for split in ("train", "id", "ood"):
        assert keys(one, split) == keys(other, split) != keys(two, split)
        first, second = keys(one, split)
        assert (first == second) == (held_out == "fixed" and split != "train")


def test_a_front_loaded_run_keeps_its_games_when_extended(tmp_path):
    task = {"games": {"train": 0, "id": 6, "ood": 0}}
    with ModelServer(learner) as server:
        before = scores(run(server, tmp_path, rounds=3, schedule="front-loaded", task=task))
        after = scores(run(server, tmp_path, rounds=4, schedule="front-loaded", task=task))
    assert after[:4] == before
    assert len(after[0]) > len(after[3])
    assert sum(map(len, after)) == 30


def test_one_inventory_is_carried_through_tasks_and_scored_on_all(tmp_path):
    with ModelServer(learner) as server:
        tables = study(server, rounds=2, carry_rounds=1)
        tables["task"].append(tables["task"][0] | {"label": "second"})
        first, second = plasticity.run(plasticity.Study(**tables), tmp_path).lineages()
    assert list(map(len, keys(first, "train"))) == [3, 0, 3]
    assert list(map(len, keys(second, "train"))) == [0, 3, 0]
    assert list(map(len, keys(second, "id"))) == [3, 3, 3]
    for lineage in (first, second):
        assert lineage.checkpoint(2).inventory()["notes.md"] == b"more\nmore\n"


def test_a_study_starts_from_a_given_inventory_and_autoload_shows_it(tmp_path):
    start = tmp_path / "start"
    start.mkdir()
    (start / "advice.md").write_text("Always double.")
    (start / "tool.py").write_text("def answer(n):\n    return str(2 * n)")
    agent = {"inventory": start, "autoload": True}
    code = "game.submit_action(answer(game.get_state()['number']))"
    with ModelServer(lambda _: python(code)) as server:
        checkpoint = run(server, tmp_path / "run", agent=agent).lineages()[0].checkpoint(0)
    assert "Always double." in server.requests[0].system
    for episode in checkpoint.episodes():
        assert episode.score == 100
        assert checkpoint.play(episode).used == ["advice.md", "tool.py"]


def test_a_run_works_inside_a_running_event_loop(tmp_path):
    async def notebook_cell():
        return run(server, tmp_path)

    with ModelServer(learner) as server:
        assert len(scores(asyncio.run(notebook_cell()))[0]) == 7
