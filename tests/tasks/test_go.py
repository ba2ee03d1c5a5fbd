"""Go: its rules, openings, opponent and feedback."""

import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plasticity.errors import InputError
from plasticity.store.records import Case, Move, Outcome, Play
from plasticity.study import SPLITS, parse
from plasticity.tasks.contract import Deal, IllegalActionError
from plasticity.tasks.go import Go, gnugo, openings
from plasticity.tasks.go.player import choose
from plasticity.tasks.go.rules import Board
from tests.support.go_agreement import agree_with_gnugo, agree_with_openspiel, empty, random_game


def deal(task, split, number):
    return task.deal(Deal(0, 0, 0, split, number, number))


def case(moves, komi=9.5, level=5):
    you = "white" if len(moves.split()) % 2 else "black"
    setup = {"size": 5, "komi": komi, "you": you, "moves": moves.split(), "level": level}
    return Case(key=moves, setup=setup | {"seed": 1})


def finish(game, player):
    while not game.state()["done"]:
        game.submit(player(game))
    return game.outcome({}).score


def strong(game):
    return choose(Board(game.position()), 3000).action


def test_legal_moves_agree_with_gnu_go():
    assert agree_with_gnugo(1000)["positions"] > 40_000


def test_winners_agree_with_openspiel():
    seen = agree_with_openspiel(1000)
    assert min(seen[kind] for kind in ("black", "white", "two passes", "cap")) > 20


@pytest.mark.parametrize(
    ("moves", "action", "reason"),
    [
        ("C3", "c3", "C3 already holds a black stone"),
        ("A2 E5 B1", "A1", "suicide"),
        ("B1 C1 A2 B2 E5 pass pass", "D4", "the game is over"),
        ("A2 B2 B1 C1 E5 A1", "B1", "repeat an earlier position"),
        ("", "F1", "A1 to E5"),
        ("", "resign", "not an action"),
    ],
)
def test_an_illegal_action_says_why_and_changes_nothing(moves, action, reason):
    board = empty(moves=moves)
    before = board.state()
    with pytest.raises(ValueError, match=reason):
        board.apply(action)
    assert board.state() == before


def test_superko_forbids_what_simple_ko_allows():
    # Black adds a stone, White takes the two, and taking one back would restore the board.
    board = empty(moves="A1 A2 C2 B2 D1 pass B1 C1")
    assert board.state()["board"][-1] == "..WB."
    assert "B1" in board.legal_actions()
    board = empty(moves="B1 A2 C2 B2 D1 pass A1 C1")
    assert "B1" not in board.legal_actions()


def test_a_dead_stone_counts_as_alive_and_spoils_the_territory():
    wall = "C1 D1 C2 D2 C3 D3 C4 D4 C5 D5"
    assert empty(moves=f"{wall} pass pass").state()["black_margin"] == 15 - 10 - 9.5
    assert empty(moves=f"{wall} pass A1 pass pass").state()["black_margin"] == 5 - 11 - 9.5


def test_the_shared_liberties_of_a_seki_count_for_nobody():
    black, white = "A4 B4 C4 D4 E4 E3 E2 E1 B2 C2", "A3 B3 C3 D3 D2 D1 A2 A1 pass pass"
    moves = [move for pair in zip(black.split(), white.split(), strict=True) for move in pair]
    state = empty(moves=" ".join([*moves, "pass"])).state()
    assert state["board"][-2:] == ["WBBWB", "W..WB"]
    assert (state["done"], state["black_margin"]) == (True, 15 - 8 - 9.5)


def test_an_even_score_is_a_draw():
    game = Go().start(case("C1 D1 C2 D2 C3 D3 C4 D4 C5 D5 pass", komi=5))
    assert game.submit(" Pass ") is None
    assert game.outcome({}).score == 50


@given(st.integers(0, 10**6))
def test_undo_restores_each_position_and_its_ko_history(seed):
    board, legal = random_game(seed)
    assert len(legal) <= 3 * board.grid.size**2
    for actions in reversed(legal):
        board.undo()
        assert board.legal_actions() == actions
    with pytest.raises(ValueError, match="no move to undo"):
        board.undo()


def test_the_analysis_board_needs_only_the_standard_library():
    game = Go().start(case("C3 B2 C2"))
    code = f"{Go().board_source()}\nprint(Board({game.position()}).state())"
    shown = subprocess.check_output([sys.executable, "-I", "-S", "-"], input=code, text=True)
    assert shown.strip() == str(game.state())


def test_no_opening_or_twin_is_dealt_twice(monkeypatch):
    # With the costly search left out, two whole lineages' worth can be dealt.
    monkeypatch.setattr(openings, "_opening", openings._opening.__wrapped__)
    monkeypatch.setattr(openings, "is_contested", lambda board: True)
    cases = [deal(Go(), split, n) for split in SPLITS for n in range(800)]
    cases += [deal(Go(), "train", -n) for n in range(1, 100)]
    shapes = set()
    for each in cases:
        rows = np.array([list(row) for row in Board(each.setup).state()["board"]])
        shapes.add(min(np.rot90(m, k).tobytes() for m in (rows, rows.T) for k in range(4)))
    assert len(shapes) == len({each.key for each in cases}) == len(cases)
    assert {len(each.setup["moves"]) for each in cases} == {4, 5, 6, 7}
    labels = Counter(each.label for each in cases[:20])
    assert len(labels) == 10 and set(labels.values()) == {2}


def test_strong_play_wins_openings_that_passing_loses():
    task = Go(id_levels=5)
    cases = [deal(task, "id", n) for n in range(4)]
    assert cases[0] == deal(task, "id", 0)
    assert sum(finish(task.start(each), strong) for each in cases) >= 300
    assert sum(finish(task.start(each), lambda _: "pass") for each in cases) == 0


def test_the_opponent_does_not_give_up_an_open_board():
    opening, said = "A4 E5 E4 B4 E3 C3 E1 pass", []
    program = Go().program("gnugo", *gnugo.ARGUMENTS)
    gnugo.play(program, empty(moves=opening).state(), 9, 1, said.append)
    assert said == ["PASS"]
    game = Go().start(case(opening.removesuffix(" pass"), level=9))
    assert finish(game, lambda _: "pass") == 0


def test_the_opponent_does_not_give_up_while_it_leads_by_komi():
    opening, said = "D3 C5 E3 D1 A2 E1 B3", []
    gnugo.play(
        Go().program("gnugo", *gnugo.ARGUMENTS), empty(moves=opening).state(), 10, 1, said.append
    )
    assert said == ["PASS"]
    assert Go().start(case(opening.removesuffix(" B3"), level=10)).submit("B3") != "pass"


def test_a_game_repeats_exactly_whatever_its_engine_played_between():
    first, second = (Go().start(case("C3 B3 B2 D4")) for _ in range(2))
    finish(first, strong)
    finish(Go().start(case("B2 C3 D2", level=10)), lambda _: "pass")
    finish(second, strong)
    assert first.state() == second.state()
    with pytest.raises(IllegalActionError, match="over"):
        first.submit("pass")


@pytest.mark.parametrize("size", [6, 7])
def test_the_ood_board_may_be_larger_for_both_colours(size):
    task = Go(ood_size=size)
    states = [task.start(deal(task, "ood", n)).state() for n in range(2)]
    assert {state["you"] for state in states} == {"black", "white"}
    for state in states:
        assert (state["size"], state["actions_left"] + len(state["moves"])) == (size, 3 * size**2)


@pytest.mark.parametrize("options", [{"opening_plies": 2}, {"komi": 25}])
def test_too_small_a_pool_is_refused(options):
    with pytest.raises(InputError, match="too few contested openings"):
        Go(**options).prepare(0, {"train": 420})


@pytest.mark.parametrize(
    "options", [{"size": 9}, {"komi": 0.3}, {"id_levels": []}, {"opening_plies": [4, 7]}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        parse(Go, options, "task go")


def test_review_has_a_frame_a_ply_and_notes_of_what_can_be_seen():
    moves = [
        Move(action="a2", reply="B5"),
        Move(action="A5", reply="A4"),
        Move(action="pass", reply="pass"),
    ]
    play = Play(case=case("B1 A1"), outcome=Outcome(score=0), moves=moves)
    review = Go().review(play, {})
    assert " ".join(f.action for f in review.frames) == " B1 A1 A2 B5 A5 A4 pass pass"
    assert [f.move for f in review.frames] == [None, None, None, 0, None, 1, None, 2, None]
    assert review.frames[-1].picture == ".W.../W..../...../B..../.B..."
    assert review.frames[-1].evaluation == -1
    assert [grade.note for grade in review.grades] == [
        "captured 1, group of 1, liberties 3, area margin +15.5",
        "self_atari: captured 0, group of 1, liberties 1, area margin -6.5",
        "passed_behind: area margin -9.5",
    ]
    assert all(set(grade.failures) <= set(Go.failures) for grade in review.grades)
    assert b"threw_win" not in Go().feedback(play, review, {})["moves.txt"]
