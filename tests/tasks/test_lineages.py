"""The board games through the real loop, sandbox and engines, and their export."""

from statistics import mean

import chess.pgn
import pytest
from sgfmill import sgf, sgf_moves

import plasticity
from plasticity.errors import InputError
from plasticity.report.exports.board_games import export_pgn, export_sgf
from plasticity.tasks.registry import load_task
from tests.support.doubling import ROOT, bash, indexes, python, reflecting, run, submit, writing
from tests.support.server import ModelServer, Reply

AGENT = 'a "quoted]\\ name'
NAIVE = """
while not game.get_state()["done"]:
    action = game.get_legal_actions()[0]
    game.apply_action(action)
    game.undo_action()
    game.submit_action(action)
"""
HEX_ENGINE = '''
"""Flat Monte Carlo: fill the board at random, and take the cell that our wins hold most often."""
import random

STEPS = ((-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0))


def joins(stones, side, size):
    reached = [cell for cell in stones if cell[side] == 0]
    left = set(stones) - set(reached)
    for r, c in reached:
        for i, j in STEPS:
            if (r + i, c + j) in left:
                left.remove((r + i, c + j))
                reached.append((r + i, c + j))
    return any(cell[side] == size - 1 for cell in reached)


def play(game):
    rng = random.Random(0)
    while not (state := game.get_state())["done"]:
        side, size = int(state["you"] == "blue"), state["size"]
        cells = {(r, c): s for r, row in enumerate(state["board"]) for c, s in enumerate(row)}
        own = [cell for cell, stone in cells.items() if stone == "RB"[side]]
        wins = {cell: 0 for cell, stone in cells.items() if stone == "."}
        for _ in range(1500):
            taken = rng.sample(list(wins), (len(wins) + 1) // 2)
            result = 1 if joins(own + taken, side, size) else 0
            for cell in taken:
                wins[cell] += result
        r, c = max(wins, key=wins.get)
        game.submit_action(f"{'abcdefgh'[c]}{r + 1}")
'''
QUICK = {
    "chess-hard": {"nodes": 500, "grading_nodes": 200},
    "chess-easy": {"nodes": 500, "grading_nodes": 200, "train_skills": 9, "id_skills": 9},
    "go": {"train_levels": 1, "id_levels": 1, "ood_levels": 2},
    "hex": {"train_nodes": 1000, "id_nodes": 1000, "ood_nodes": 2000},
}


def episodes(done):
    (lineage,) = done.lineages()
    return [(point, episode) for point in lineage.checkpoints() for episode in point.episodes()]


@pytest.fixture(scope="module", params=QUICK)
def finished(request, tmp_path_factory):
    """A naive lineage with `imports = false`, and the feedback that its reflection read."""
    read = []

    def script(asked):
        if not reflecting(asked):
            return python(NAIVE)
        read.extend(asked.results)
        return Reply("No change.") if asked.turn else bash("cat feedback/games/*/moves.txt")

    task = {"name": request.param, "games": {"train": 1, "id": 2, "ood": 0}, "imports": False}
    with ModelServer(script) as server:
        changes = {"rounds": 1, "task": task | QUICK[request.param], "agent": {"name": AGENT}}
        return run(server, tmp_path_factory.mktemp("run"), **changes), "".join(read)


def test_a_lineage_plays_and_grades_every_game(finished):
    done, feedback = finished
    (info,) = done.manifest.tasks.values()
    assert len(episodes(done)) == 6
    for checkpoint, episode in episodes(done):
        review = checkpoint.review(episode)
        assert (episode.forfeit, episode.illegal, episode.calls) == (None, 0, 1)
        assert len(review.grades) == episode.moves > 0
        assert all(frame.evaluation is not None for frame in review.frames)
    assert {"chess": "evaluation", "go": "liberties", "hex": "distance"}[info.family] in feedback
    assert "threw_win" not in feedback
    assert info.family == "hex" or info.engines


def test_independent_readers_replay_the_export(finished, tmp_path):
    done, _ = finished
    (info,) = done.manifest.tasks.values()
    with pytest.raises(InputError, match="has none"):
        (export_sgf if info.family == "chess" else export_pgn)(done, tmp_path)
    if info.family == "chess":
        check_pgn(done, tmp_path)
    else:
        check_sgf(done, tmp_path, info.family)


def check_pgn(done, out):
    (path,) = export_pgn(done, out)
    with path.open() as text:
        for checkpoint, episode in episodes(done):
            game = chess.pgn.read_game(text)
            board = game.end().board()
            assert not game.errors and board.fen() == checkpoint.review(episode).frames[-1].picture
            assert game.headers[episode.details["you"].title()] == "a _quoted]_ name"
            assert all(node.eval() is not None for node in list(game.mainline())[:-1])
            if board.is_checkmate():
                assert game.headers["Result"] == board.result()
                assert game.end().parent.eval().pov(board.turn).mate() == -1
        assert chess.pgn.read_game(text) is None


def check_sgf(done, out, family):
    for path, (checkpoint, episode) in zip(export_sgf(done, out), episodes(done), strict=True):
        game = sgf.Sgf_game.from_bytes(path.read_bytes())
        ours = "b" if episode.details["you"] in ("black", "red") else "w"
        assert game.get_player_name(ours) == AGENT
        assert (game.get_winner() == ours) == (episode.score == 100)
        rows = checkpoint.review(episode).frames[-1].picture.split("/")
        if family == "go":
            board, moves = sgf_moves.get_setup_and_moves(game)
            for colour, point in moves:
                if point:
                    board.play(*point, colour)
            drawn = ["".join(board.get(r, c) or "." for c in range(5)) for r in range(4, -1, -1)]
            assert drawn == [row.lower() for row in rows]
            margin = board.area_score() - game.get_komi()
            assert game.root.get("RE") == f"{'BW'[margin < 0]}+{abs(margin):g}"
        else:
            stones = {
                cell.decode(): "R" if name.endswith("B") else "B"
                for node in game.get_main_sequence()
                for name in {"AB", "AW", "B", "W"} & set(node.properties())
                for cell in node.get_raw_list(name)
            }
            assert ["".join(stones.get(c + r, ".") for c in "abcdef") for r in "123456"] == rows


def test_a_forfeit_that_is_not_graded_yet_is_exported_as_a_loss(tmp_path):
    task = {"name": "chess-easy", "games": {"train": 0, "id": 2, "ood": 0}, "max_calls": 1}
    with ModelServer(
        lambda asked: submit("Nf3" if "are white" in asked.prompt else "Nf6")
    ) as server:
        done = run(server, tmp_path / "run", task=task)
    for checkpoint, episode in episodes(done):
        assert len(checkpoint.review(episode).grades) == 1
        (checkpoint.folder(episode) / "review.json").unlink()
    with export_pgn(done, tmp_path)[0].open() as text:
        games = [chess.pgn.read_game(text) for _ in range(2)]
    found = {(g.end().ply(), g.headers["Result"], g.headers["Termination"]) for g in games}
    assert found == {(2, "0-1", "abandoned"), (3, "1-0", "abandoned")}


def test_a_model_that_writes_an_engine_and_loads_it_scores_higher(tmp_path):
    def script(asked):
        if reflecting(asked):
            files = {"engine.py": HEX_ENGINE}
            files |= indexes(["engine.py"], entrypoints=["engine.py:play"])
            return Reply("Wrote an engine.") if asked.turn else bash(writing(files))
        if not asked.turn:
            return bash("ls inventory")
        has_engine = "engine.py" in asked.results[0]
        return python("load_python('inventory/engine.py')\nplay(game)" if has_engine else NAIVE)

    task = {"name": "hex", "games": {"train": 2, "id": 10, "ood": 0}} | QUICK["hex"]
    with ModelServer(script) as server:
        before, after = run(server, tmp_path, rounds=1, task=task).lineages()[0].checkpoints()
    first, last = (mean(e.score for e in point.episodes("id")) for point in (before, after))
    assert last >= first + 30
    assert all("engine.py" in after.play(episode).used for episode in after.episodes())


@pytest.mark.parametrize("name", ["paper-board-games", "ten-dollars"])
def test_the_example_studies_load(name):
    study = plasticity.load_study(ROOT / "examples" / f"{name}.toml")
    tasks = [load_task(spec, study.folder) for spec in study.tasks]
    assert study.budget_usd and all(task.board_source() for task in tasks)
