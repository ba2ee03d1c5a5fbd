"""Training games between two instances of the agent."""

import json
import re

import pytest

import plasticity
from plasticity.analysis.history import read_unpriced
from plasticity.analysis.sources import open_sources
from plasticity.errors import CapReachedError, InputError, StoppedError
from plasticity.learning.games import shown, training_games
from plasticity.report.exports.board_games import export_pgn, export_sgf
from plasticity.sandbox import cores
from plasticity.tasks.chess import ChessEasy
from tests.agents.test_clis import CLIS, PLAY_OUT, shell
from tests.support import doubling
from tests.support.server import ModelServer, Reply

CHAT = {"harness": "chat"}
PROGRAM = {"harness": "command", "command": ["bash", "-c", PLAY_OUT]}
LOOP = "while not game.get_state()['done']: game.submit_action(game.get_legal_actions()[0])"
FOOLS_MATE = {"white": ["f3", "g4"], "black": ["e5", "Qh4#"]}


def task(train=2, held_out=0, name="hex", **options):
    options |= {"id_nodes": 100} if name == "hex" else {}
    games = {"train": train, "id": held_out, "ood": 0}
    return {"name": name, "self_play": True, "games": games} | options


def first_listed(request):
    return Reply(request.messages[-1].text.rpartition("Legal actions: ")[2].partition(",")[0])


def start(run):
    return run.lineages()[0].checkpoint(0)


def assert_one_game(checkpoint, *episodes):
    """Each side's moves were the other's replies."""
    plays = [checkpoint.play(episode) for episode in episodes]
    lines = [[ply for m in play.moves for ply in (m.action, m.reply) if ply] for play in plays]
    second, first = sorted(lines, key=len)
    assert first[1:] == second != []
    assert sum(episode.score for episode in episodes) == 100
    assert [episode.forfeit for episode in episodes] == [None, None]


def test_both_sides_are_paid_for_and_neither_is_evidence(tmp_path):
    with ModelServer(first_listed) as server:
        run = doubling.run(server, tmp_path, task=task(5, 1), agent=CHAT, concurrency=1)
    checkpoint = start(run)
    train, (held_out,) = checkpoint.episodes("train"), checkpoint.episodes("id")
    assert_one_game(checkpoint, *train[:2])
    assert_one_game(checkpoint, *train[2:4])
    assert train[0].key != train[2].key
    assert held_out.label.startswith("100 nodes")
    charges = list(run.ledger.charges())
    assert len(charges) == len(server.requests)
    learning = [c.account.id for c in charges if c.account.purpose == "train"]
    assert set(learning) == {episode.account for episode in train}
    # The fifth has no partner, and pays for its opponent too.
    assert learning.count(train[4].account) >= 2 * train[4].calls - 1
    (history,) = read_unpriced(open_sources(run))
    assert history.summaries[0].evidence.keys == []
    curve = plasticity.results(run).curves[0]
    assert curve.transfer.train_minus_id is None and curve.flagged("self_play")
    assert "PW[script (self-play)]" in "".join(
        path.read_text() for path in export_sgf(run, tmp_path / "sgf")
    )


@pytest.mark.parametrize("harness", ["builtin", "command", *CLIS])
def test_every_harness_plays_itself_on_one_core(tmp_path, harness, monkeypatch):
    def script(request):
        if harness == "builtin":
            return doubling.python(LOOP)
        return shell(request, PLAY_OUT)

    pool = cores._Pool()
    del pool._free[1:]
    monkeypatch.setattr(cores, "_pool", lambda: pool)
    provider, model, _ = CLIS.get(harness, CLIS["claude-code"])
    agent = PROGRAM if harness == "command" else {"harness": harness}
    agent = agent | {"model": f"{provider}/{model}"}
    with ModelServer(script) as server:
        run = doubling.run(
            server, tmp_path, task=task(), agent=agent, provider=provider, concurrency=1
        )
    assert_one_game(start(run), *start(run).episodes())


def test_go_is_played_to_its_score(tmp_path):
    def script(request):
        return first_listed(request) if request.turn < 2 else Reply("pass")

    with ModelServer(script) as server:
        run = doubling.run(server, tmp_path, task=task(name="go"), agent=CHAT)
    assert_one_game(start(run), *start(run).episodes())


def test_chess_has_no_teacher(tmp_path):
    def script(request):
        return Reply(FOOLS_MATE[re.search(r"You are (\w+)", request.prompt)[1]][request.turn])

    with ModelServer(script) as server:
        run = doubling.run(server, tmp_path, task=task(name="chess-easy"), agent=CHAT)
    scores = {episode.label: episode.score for episode in start(run).episodes()}
    assert scores == {"self-play, white": 0, "self-play, black": 100}
    games = training_games(start(run), 0)
    assert any("blunder" in grade.failures for game in games for grade in game.review.grades)
    for game in shown(ChessEasy(), games, "full"):
        assert b"[" not in game.notes["moves.txt"]
        assert "another instance" in game.summary
    (path,) = export_pgn(run, tmp_path / "pgn")
    assert path.read_text().count("Qh4#") >= 2


def test_the_wait_for_the_other_side_is_not_a_tools_time(tmp_path):
    def script(request):
        if "You are red" in request.prompt:
            return doubling.python(LOOP)
        if request.turn < 3:
            return doubling.python("import time; time.sleep(1)")
        return doubling.python(LOOP)

    with ModelServer(script) as server:
        run = doubling.run(server, tmp_path, task=task(tool_seconds=2.5))
    assert_one_game(start(run), *start(run).episodes())
    assert not any(start(run).play(episode).faults for episode in start(run).episodes())


def test_a_forfeit_gives_the_other_side_the_game(tmp_path):
    with ModelServer(first_listed) as server:
        run = doubling.run(server, tmp_path, task=task(max_calls=2), agent=CHAT)
    episodes = sorted(start(run).episodes(), key=lambda episode: episode.score)
    assert [(e.score, e.forfeit) for e in episodes] == [(0, "calls"), (100, None)]
    assert episodes[1].details["walkover"]


@pytest.mark.parametrize("script", [first_listed, lambda request: Reply("I resign.")])
def test_wins_by_forfeit_do_not_hide_that_no_game_is_finished(tmp_path, script):
    with ModelServer(script) as server, pytest.raises(StoppedError, match="were forfeited"):
        doubling.run(server, tmp_path, task=task(12, max_calls=2), agent=CHAT, concurrency=1)


def test_a_program_that_leaves_while_its_move_waits_forfeits(tmp_path):
    code = """
import os, threading, time
from game_client import game
if game.get_state()["you"] == "red":
    threading.Thread(target=game.submit_action, args=game.get_legal_actions()[:1]).start()
    time.sleep(0.5)
    os._exit(0)
while not game.get_state()["done"]:
    time.sleep(1)
    game.submit_action(game.get_legal_actions()[0])
"""
    with ModelServer(first_listed) as server:
        agent = PROGRAM | {"command": ["python3", "-c", code]}
        run = doubling.run(server, tmp_path, task=task(), agent=agent)
    results = {episode.label: episode.forfeit for episode in start(run).episodes()}
    assert results["self-play, red"] == "quit"


def test_a_cap_in_mid_game_scores_neither_side_and_the_run_goes_on(tmp_path):
    with ModelServer(first_listed) as server:
        doubling.run(server, tmp_path / "whole", task=task(), agent=CHAT)
        whole = plasticity.Run(tmp_path / "whole")
        worst = max(charge.reserved_usd for charge in whole.ledger.charges())
        cap = worst + server.bill_usd(plasticity.study.Price(**doubling.PRICE)) / 3
        with pytest.raises(CapReachedError):
            doubling.run(server, tmp_path / "run", task=task(), agent=CHAT, budget_usd=cap)
        stopped = plasticity.Run(tmp_path / "run")
        assert len(list(stopped.ledger.charges())) > 1 and start(stopped).episodes() == []
        run = doubling.run(server, tmp_path / "run", task=task(), agent=CHAT)
    assert doubling.scores(run) == doubling.scores(whole)


def test_a_side_that_was_stored_before_a_kill_is_kept(tmp_path):
    with ModelServer(first_listed) as server:
        checkpoint = start(doubling.run(server, tmp_path, task=task(), agent=CHAT))
        kept, _ = checkpoint.episodes()
        checkpoint.replace_episodes([kept])
        again, other = start(doubling.run(server, tmp_path, task=task(), agent=CHAT)).episodes()
    assert again == kept
    assert other.label.startswith("self-play") and other.forfeit is None


def test_self_play_cannot_change_within_a_run(tmp_path):
    with ModelServer(first_listed) as server:
        run = doubling.run(server, tmp_path, task=task(1, self_play=False), agent=CHAT)
        assert "self_play" not in json.dumps(run.manifest.tasks["hex"].options)
        with pytest.raises(InputError, match="self_play"):
            doubling.run(server, tmp_path, task=task(1), agent=CHAT)
