"""`hex-hard` and `go-hard`. Their calibration is a benchmark."""

import random
from dataclasses import replace

import pytest

from plasticity.analysis.results.flags import harder_task
from plasticity.store.records import Move, Outcome, Play
from plasticity.tasks.contract import Deal
from plasticity.tasks.go import GoHard
from plasticity.tasks.go.shapes import urgent_shapes
from plasticity.tasks.hex import HexHard
from plasticity.tasks.hex.monte_carlo import choose
from plasticity.tasks.hex.rules import Board
from plasticity.tasks.hex.solver import Solver

QUICK = [HexHard(id_playouts=2_000), GoHard(id_playouts=300)]


def played(task, number, player):
    case = task.deal(Deal(0, 0, 0, "id", number, number))
    game, moves = task.start(case), []
    while not game.state()["done"]:
        action = player(game)
        moves.append(Move(action=action, reply=game.submit(action)))
    return Play(case=case, outcome=game.outcome({}), moves=moves)


@pytest.mark.parametrize("task", QUICK, ids=lambda task: task.family)
def test_no_opening_hands_over_the_game_and_the_same_moves_get_the_same_replies(task):
    def last_listed(game):  # in Go, a pass
        return game.legal_actions()[-1]

    plays = [played(task, number, last_listed) for number in range(2)]
    assert [play.outcome.score for play in plays] == [0, 0]
    assert len({play.outcome.details["you"] for play in plays}) == 2
    assert played(task, 0, last_listed) == plays[0]


@pytest.mark.parametrize("task", QUICK, ids=lambda task: task.family)
def test_a_lost_game_names_the_move_that_cost_most_but_not_in_feedback(task):
    play = played(task, 0, lambda game: game.legal_actions()[0])
    review = task.review(play, {})
    (worst,) = [grade.move for grade in review.grades if "threw_win" in grade.failures]
    assert play.outcome.score == 0 and worst < 3  # along the edge, a game is soon lost
    assert b"threw_win" not in task.feedback(play, review, {})["moves.txt"]


@pytest.mark.parametrize("task", QUICK, ids=lambda task: task.family)
def test_a_game_that_was_forfeited_is_not_put_down_to_a_move(task):
    case = task.deal(Deal(0, 0, 0, "id", 0, 0))
    game = task.start(case)
    action = game.legal_actions()[0]
    moves = [Move(action=action, reply=game.submit(action))]
    play = Play(case=case, outcome=Outcome(score=0, summary="forfeit"), moves=moves)
    assert "threw_win" not in task.review(play, {}).grades[0].failures


@pytest.mark.parametrize("task", QUICK, ids=lambda task: task.family)
def test_a_final_deal_is_a_game_of_its_own(task):
    deal = Deal(0, 0, 0, "id", 0, 0)
    assert task.deal(replace(deal, final=True)).key != task.deal(deal).key


def test_the_hex_search_keeps_the_wins_that_the_solver_proves():
    rng, kept = random.Random(0), []
    while len(kept) < 40:
        board = Board({"board": ["....."] * 5, "you": "red", "to_move": "red"})
        for action in rng.sample(board.legal_actions(), rng.choice([6, 7])):
            board.apply(action)
        if Solver().wins(board.state(), 20_000):
            board.apply(choose(board.state(), 10_000).action)
            kept.append(Solver().wins(board.state(), 200_000) is False)
    assert sum(kept) >= 38


def test_urgent_shapes_are_the_same_for_both_sides_and_need_a_stone():
    table = urgent_shapes().reshape(512, 512)
    assert (table == table.T).all()
    assert table[0b101_000_000, 0b010_000_000]  # a hane
    assert not table[0].any()


def test_no_room_to_learn_names_the_hard_tasks():
    assert [harder_task(name) for name in ("hex", "go")] == ["hex-hard", "go-hard"]
