"""Held-out games stay new, and a run never goes on from edited code or from part of its records."""

import asyncio
import json
import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import plasticity
from plasticity import Case, InputError, Run
from plasticity.episodes.dealer import Dealer, deals
from plasticity.episodes.held_out import HeldOut
from plasticity.running.description import describe
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.trained import Trained
from tests.support.doubling import Doubling, learner, run, study
from tests.support.server import ModelServer, Reply


class FewNumbers(Doubling):
    """Draws by chance from thirty cases a split. The seed decides which are held out."""

    def deal(self, deal):
        numbers = random.Random(deal.seed).sample(range(60), 60)
        number = deal.rng().choice(numbers[:30] if deal.split == "train" else numbers[30:])
        return Case(key=f"mark-{number}", setup={"number": number, "mark": "mark"})


def keys(done, split):
    checkpoints = [c for lineage in done.lineages() for c in lineage.checkpoints()]
    return [episode.key for c in checkpoints for episode in c.episodes(split)]


def chat_run(server, out, task, inventory=None, **top):
    agent = {"harness": "chat", "learner": "examples"}
    agent |= {"inventory": str(inventory)} if inventory else {}
    return run(server, out, task=task, agent=agent, **top)


def few(train, held_out):
    games = {"train": train, "id": held_out, "ood": 0}
    return {"name": f"{__name__}:FewNumbers", "games": games}


@pytest.fixture(scope="module")
def server():
    def script(request):
        given = re.findall(r"number is (\d+)", request.text)
        return Reply(str(2 * int(given[-1])) if given else "1")

    with ModelServer(script) as running:
        yield running


def test_a_fresh_held_out_game_is_dealt_once_however_the_run_is_resumed(server, tmp_path):
    whole = chat_run(server, tmp_path / "whole", few(1, 5), rounds=3)
    assert len(set(keys(whole, "id"))) == 20
    for rounds in (1, 3):
        parts = chat_run(server, tmp_path / "parts", few(1, 5), rounds=rounds)
    assert keys(parts, "id") == keys(whole, "id")


def test_no_sql_question_is_held_out_twice(tmp_path):
    agents, tasks = [{"model": "reference/random"}], [{"name": "sql"}]
    described = describe(plasticity.Study(agent=agents, task=tasks, rounds=7))
    (done := Run(tmp_path)).save_manifest(described.manifest)
    task, [lineage] = described.tasks["sql"], done.lineages()
    games = [deal for t in range(8) for deal in deals(done.design, lineage, t, "id")]

    async def dealt():
        with ThreadPoolExecutor(1) as thread:
            dealer = Dealer(task, thread, HeldOut(done, "sql", task, Trained()))
            return await asyncio.gather(*map(dealer.case, reversed(games)))

    assert len({task.deal(deal).key for deal in games}) < len(games)
    assert len({case.key for case in asyncio.run(dealt())}) == len(games)


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    path = tmp_path_factory.mktemp("rows") / "rows.jsonl"
    lines = (json.dumps({"input": f'Café "{n}"\nis it', "target": n % 2}) for n in range(60))
    path.write_text("\n".join(lines))
    return {"name": str(path), "games": {"train": 20, "id": 15, "ood": 0}}


@pytest.mark.parametrize("way", ["inventory", "checkpoint", "copy", "drawn"])
def test_nothing_that_an_inventory_has_trained_on_is_held_out(way, server, rows, tmp_path):
    task = few(20, 15) if way == "drawn" else rows
    first = chat_run(server, tmp_path / "first", task, rounds=1)
    trained = {e.key for e in first.lineages()[0].checkpoint(0).episodes("train")}
    folder = first.lineages()[0].checkpoint(1).path / ("" if way == "checkpoint" else "inventory")
    if way == "copy":
        folder = shutil.copytree(folder, tmp_path / "copy")
    task = task | {"games": {"train": 0, "id": 15, "ood": 0}}
    assert trained & set(keys(chat_run(server, tmp_path / "plain", task, seed=1), "id"))
    second = chat_run(server, tmp_path / "second", task, folder, seed=1)
    assert len(set(keys(second, "id")) - trained) == 15
    started = second.lineages()[0].checkpoint(0).inventory()
    assert started == first.lineages()[0].checkpoint(1).inventory()


def test_the_rest_of_a_trained_rows_group_is_not_held_out(server, tmp_path):
    lines = (json.dumps({"input": f"row {n}", "target": n % 2, "team": n // 4}) for n in range(80))
    (path := tmp_path / "rows.jsonl").write_text("\n".join(lines))
    task = {"name": str(path), "group_column": "team", "games": {"train": 6, "id": 0, "ood": 0}}

    def teams(done):
        start = done.lineages()[0].checkpoint(0)
        return {int(start.play(e).case.setup["input"].split()[1]) // 4 for e in start.episodes()}

    first = chat_run(server, tmp_path / "first", task, rounds=1)
    task["games"] = {"train": 0, "id": 20, "ood": 0}
    assert teams(first) & teams(chat_run(server, tmp_path / "plain", task, seed=1))
    folder = first.lineages()[0].checkpoint(1).path
    assert not teams(first) & teams(chat_run(server, tmp_path / "second", task, folder, seed=1))


def test_what_was_trained_on_is_handed_down_and_bars_an_agent_from_joining(server, rows, tmp_path):
    first = chat_run(server, tmp_path / "first", rows, rounds=1)
    trained = {e.key for e in first.lineages()[0].checkpoint(0).episodes("train")}
    task = rows | {"games": {"train": 0, "id": 10, "ood": 0}}
    folder = first.lineages()[0].checkpoint(1).path / "inventory"
    second = chat_run(server, tmp_path / "second", task, folder, seed=1)
    shutil.rmtree(first.path)
    folder = second.lineages()[0].checkpoint(0).path / "inventory"
    assert not trained & set(keys(chat_run(server, tmp_path / "third", task, folder, seed=2), "id"))

    tables = study(server, task, {"harness": "chat", "learner": "examples"}, seed=2)
    plasticity.run(plasticity.Study(**tables), tmp_path / "plain")
    tables["agent"].append(tables["agent"][0] | {"name": "late", "inventory": str(folder)})
    with pytest.raises(InputError, match="late: its inventory has trained on a held-out game"):
        plasticity.run(plasticity.Study(**tables), tmp_path / "plain")


@pytest.mark.parametrize("whose", ["agent", "task"])
def test_an_edit_to_a_mounted_program_is_refused_until_it_is_vouched_for(whose, server, tmp_path):
    (folder := tmp_path / "program").mkdir()
    (script := folder / "main.sh").write_text("game submit 1\n")
    tables = {"agent": {"harness": "command", "command": ["bash", str(script)]}}
    tables["task"] = {"games": {"train": 1, "id": 0, "ood": 0}}
    tables[whose]["mounts"] = [str(folder)]
    run(server, tmp_path / "run", **tables)
    (folder / "study.toml").write_text("rounds = 1\n[[agent]]\n")
    (folder / "run.log").write_text("Going on.\n")
    run(server, tmp_path / "run", **tables)
    script.write_text("game submit 2\n")
    with pytest.raises(InputError, match="mounts_digest was") as refusal:
        run(server, tmp_path / "run", **tables, lineages=2)
    script.write_text(f"game submit 2\n{str(refusal.value).splitlines()[-1]}\n")
    assert len(run(server, tmp_path / "run", **tables, lineages=2).lineages()) == 2


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with ModelServer(learner) as learning:
        task = {"games": {"train": 2, "id": 1, "ood": 0}}
        return run(learning, tmp_path_factory.mktemp("whole"), task=task, rounds=2)


def cut(lines):
    return lambda path: path.write_bytes(b"".join(path.read_bytes().splitlines(True)[:lines]))


def garble(path):
    path.write_bytes(path.read_bytes().replace(b'"score"', b"\0\0", 1))


def repeat(path):
    path.write_bytes(path.read_bytes() * 2)


@pytest.mark.parametrize(
    ("place", "damage", "said"),
    [
        ("ledger.jsonl", cut(-1), "ledger.jsonl is missing or cut short"),
        ("ledger.jsonl", cut(10), "ledger.jsonl is missing or cut short"),
        ("ledger.jsonl", lambda path: path.unlink(), "ledger.jsonl is missing or cut short"),
        ("**/002/inventory", shutil.rmtree, "002/inventory is missing"),
        ("**/001/inventory", shutil.rmtree, "001/inventory is missing"),
        ("**/002/inventory/notes.md", lambda path: path.unlink(), "notes.md is missing"),
        ("**/0/001", shutil.rmtree, "001 is missing"),
        ("**/002/episodes.jsonl", garble, "episodes.jsonl: line 1 is damaged"),
        ("**/002/episodes.jsonl", repeat, "episodes.jsonl: line 4 repeats a game"),
        ("**/001/reflection/1/attempt.json", cut(2), "attempt.json is damaged"),
    ],
)
def test_a_copy_that_lost_something_is_refused_by_name(place, damage, said, finished, tmp_path):
    copy = shutil.copytree(finished.path, tmp_path / "copy")
    [path] = copy.glob(place)
    damage(path)
    with pytest.raises(InputError, match=re.escape(said)):
        plasticity.results(copy, draws=0)
    with pytest.raises(InputError, match=re.escape(said)):
        plasticity.run(finished.study.model_copy(update={"rounds": 3}), copy)


def test_any_lost_line_of_the_ledger_is_refused(finished, tmp_path):
    copy = Run(shutil.copytree(finished.path, tmp_path / "copy"))
    lines = copy.ledger.path.read_bytes().splitlines(keepends=True)
    for n in range(len(lines)):
        copy.ledger.path.write_bytes(b"".join(lines[:n] + lines[n + 1 :]))
        with pytest.raises(InputError, match=r"lacks 1 of the \d model calls of .*/00\d/\w+/\d"):
            plasticity.results(copy, draws=0)


def test_a_retried_reply_does_not_stand_in_for_a_lost_one(finished, tmp_path):
    copy = Run(shutil.copytree(finished.path, tmp_path / "copy"))
    copy.ledger.path.write_bytes(copy.ledger.path.read_bytes().replace(b"},true", b"},false", 1))
    with pytest.raises(InputError, match="lacks 1 of the 2 model calls"):
        plasticity.results(copy, draws=0)


@pytest.mark.parametrize("t", [0, 2])
def test_a_lost_line_of_a_journal_is_told_from_a_kill(t, finished, tmp_path):
    copy = Run(shutil.copytree(finished.path, tmp_path / "copy"))
    checkpoint = copy.lineages()[0].checkpoint(t)
    (lost,) = checkpoint.episodes("id")
    checkpoint.replace_episodes(checkpoint.episodes("train"))
    with pytest.raises(InputError, match=f"episodes.jsonl lacks the line of .*00{t}/id/000"):
        plasticity.results(copy, draws=0)
    (checkpoint.folder(lost) / "review.json").unlink()  # as a kill before the line leaves it
    assert plasticity.results(copy, draws=0).restarts.count == 1


def test_no_review_is_there_before_its_games_line(finished, tmp_path, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    source = finished.lineages()[0].checkpoint(0)
    game, checkpoint = source.episodes()[0], Checkpoint(tmp_path)
    records = game, source.play(game), source.transcript(game), {}, True, source.review(game)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("plasticity.store.files.append_line", killed)
        checkpoint.save_episode(*records)
    assert not checkpoint.reviewed(game)
    checkpoint.save_episode(*records)
    assert checkpoint.reviewed(game) and checkpoint.review(game) == source.review(game)


def test_no_learning_cost_is_given_without_the_training_games(finished, tmp_path):
    copy = shutil.copytree(finished.path, tmp_path / "copy")
    next(copy.glob("**/000/episodes.jsonl")).unlink()
    with pytest.raises(InputError, match="lacks training games"):
        plasticity.results(copy, draws=0)


def test_a_copy_without_its_empty_folders_is_whole(finished, tmp_path):
    copy = shutil.copytree(finished.path, tmp_path / "copy")
    Run(copy).lineages()[0].checkpoint(0).path.joinpath("inventory").rmdir()
    assert plasticity.results(copy, draws=0).finished
