import functools
import json
import random
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import pyspiel
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.errors import InputError
from plasticity.store.records import Case, Move, Play
from plasticity.study import SPLITS, parse
from plasticity.tasks.boards import drawn_like_id, seat_for
from plasticity.tasks.contract import Deal, IllegalActionError
from plasticity.tasks.hex import Hex
from plasticity.tasks.hex.bits import CUT_OFF, distance, position_of, winning_cells
from plasticity.tasks.hex.engine import best_move, search
from plasticity.tasks.hex.openings import engine_wins, start_state
from plasticity.tasks.hex.rules import STEPS, Board, cell_name
from plasticity.tasks.hex.solver import Solver
from plasticity.tasks.opening_pool import OpeningPool, placing, placings, shuffled

quick = settings(max_examples=100, derandomize=True, deadline=None)


def deal(split, serial, seed=0, lineage=0):
    return Deal(seed, lineage, 0, split, serial, serial)


def empty_board(size):
    return Board(start_state("/".join(["." * size] * size)))


def random_board(size, plies, rng):
    """An unfinished position of at most so many plies."""
    board = empty_board(size)
    for _ in range(plies):
        board.apply(rng.choice(board.legal_actions()))
        if board.state()["done"]:
            board.undo()
            break
    return board


boards = st.builds(
    random_board, st.integers(4, 8), st.integers(0, 64), st.integers().map(random.Random)
)


def after(board, action):
    board.apply(action)
    state = board.state()
    board.undo()
    return state


def brute_force(board):
    """A function that gives the present position's plies to the end: odd if the mover wins."""
    known = {}

    def plies():
        key = tuple(board.state()["board"])
        if key not in known:
            lengths = []
            for action in board.legal_actions():
                board.apply(action)
                lengths.append(1 + plies())
                board.undo()
            known[key] = min((n for n in lengths if n % 2), default=max(lengths, default=0))
        return known[key]

    return plies


def play(task, case, choose):
    game, moves = task.start(case), []
    while not game.state()["done"] and (action := choose(game.state())):
        moves.append(Move(action=action, reply=game.submit(action)))
    return Play(case=case, outcome=game.outcome({}), moves=moves)


def case_of(opening):
    return Case(key=opening, setup={"opening": opening, "nodes": 10_000})


def scripted(opening, *actions):
    script = iter(actions)
    return play(Hex(), case_of(opening), lambda state: next(script, None))


@pytest.mark.parametrize(("size", "games"), [(6, 10_000), (4, 200), (7, 200), (8, 200)])
def test_rules_agree_with_openspiel(size, games):
    rng, theirs = random.Random(size), pyspiel.load_game("hex", {"board_size": size})
    names, board = [cell_name(cell, size) for cell in range(size * size)], empty_board(size)
    for _ in range(games):
        peer = theirs.new_initial_state()
        for cell in rng.sample(range(size * size), size * size):
            if cell % 8 == 0:
                assert board.legal_actions() == [names[each] for each in peer.legal_actions()]
            board.apply(names[cell])
            peer.apply_action(cell)
            if peer.is_terminal():
                break
        assert board.state()["winner"] == ("red" if peer.returns()[0] > 0 else "blue")
        assert board.legal_actions() == []
        for _ in peer.history():
            board.undo()


@quick
@given(boards)
def test_undo_restores_the_state_and_a_state_rebuilds_its_board(board):
    before = board.state()
    for action in board.legal_actions()[::5]:
        state = after(board, action)
        assert Board(state).state() == state
        assert board.state() == before


@quick
@given(boards)
def test_winning_cells_are_those_that_end_the_game(board):
    state = board.state()
    cells, size = winning_cells(*position_of(state)), state["size"]
    found = [cell_name(cell, size) for cell in range(size * size) if cells >> cell & 1]
    assert found == [action for action in board.legal_actions() if after(board, action)["done"]]


@quick
@given(boards)
def test_distance_is_the_cheapest_path(board):
    state = board.state()
    side, last = ["red", "blue"].index(state["to_move"]), state["size"] - 1
    price = {
        (r, c): int(stone == ".")
        for r, row in enumerate(state["board"])
        for c, stone in enumerate(row)
        if stone in (".", "RB"[side])
    }
    cost = {cell: price[cell] for cell in price if cell[side] == 0}
    queue = list(cost)
    for r, c in queue:
        for cell in price.keys() & {(r + i, c + j) for i, j in STEPS}:
            if cost[r, c] + price[cell] < cost.get(cell, CUT_OFF):
                cost[cell] = cost[r, c] + price[cell]
                queue.append(cell)
    cheapest = min((cost[cell] for cell in cost if cell[side] == last), default=CUT_OFF)
    assert distance(*position_of(state)) == cheapest


@pytest.mark.parametrize(("size", "plies"), [(3, 0), (4, 7), (4, 8), (5, 16), (6, 27), (8, 56)])
def test_solver_and_engine_agree_with_brute_force(size, plies):
    """The engine wins by the shortest way, and loses by the longest."""
    rng, checked = random.Random(plies), 0
    while checked < (3 if plies else 1):
        board = random_board(size, plies, rng)
        if len(board.legal_actions()) > 9:
            continue
        checked += 1
        length, solver = brute_force(board), Solver()
        for action in board.legal_actions():
            board.apply(action)
            state, left = board.state(), length()
            assert solver.wins(state, 10**6) == bool(left % 2)
            if left:
                board.apply(best_move(state, 10**7))
                assert length() == left - 1
                board.undo()
            board.undo()


def test_solver_agrees_with_unlimited_alpha_beta_on_open_positions():
    rng = random.Random(0)
    states = [random_board(4, 3 + n % 3, rng).state() for n in range(150)]
    verdicts = [Solver().wins(state, 10**7) for state in states]
    assert verdicts == [engine_wins(state, 10**9, 10**9) for state in states]
    assert set(verdicts) == {True, False}


def test_a_position_is_won_just_when_some_move_leaves_it_lost():
    rng = random.Random(0)
    for _ in range(25):
        board = random_board(6, 14, rng)
        replies = [Solver().wins(after(board, move), 10**7) for move in board.legal_actions()]
        assert Solver().wins(board.state(), 10**7) == (False in replies)


def test_solver_admits_that_it_does_not_know():
    assert Solver().wins(empty_board(8).state(), 1000) is None


@quick
@given(boards, st.integers(0, 5000))
def test_engine_moves_legally_within_its_budget(board, nodes):
    found = search(board.state(), nodes)
    assert found.move in board.legal_actions()
    assert found.nodes <= max(nodes, len(board.legal_actions()))


@functools.cache
def dealt(split):
    return [Hex().deal(deal(split, serial)) for serial in range(12)]


def test_openings_are_won_by_perfect_play_and_lost_by_greedy_play():
    def perfect(state):
        board = Board(state)
        moves = sorted(board.legal_actions(), key=best_move(state, 10_000).__ne__)
        return next(m for m in moves if Solver().wins(after(board, m), 10**7) is False)

    task = Hex()
    for case in dealt("id")[:6]:
        won = play(task, case, perfect)
        assert won.outcome.score == 100
        assert not any(grade.failures for grade in task.review(won, {}).grades[:-2])
        lost = play(task, case_of(case.key), lambda state: best_move(state, 0))
        assert lost.outcome.score == 0
        assert any("threw_win" in grade.failures for grade in task.review(lost, {}).grades)


def test_default_deals_follow_the_paper():
    for split in SPLITS:
        sides = Counter((case.key.count("R"), case.key.count("B")) for case in dealt(split))
        assert sides == {(5, 5): 6, (6, 5): 6}
        assert all(case.like_id for case in dealt(split))
    assert Counter(case.label for case in dealt("train")) == {
        f"{nodes:,} nodes, {colour}": 2
        for nodes in (10**4, 10**5, 10**6)
        for colour in ("red", "blue")
    }
    assert {case.setup["nodes"] for case in dealt("ood")} == {10**7}


def test_no_opening_or_twin_repeats_even_in_a_small_pool():
    task = Hex(size=4, opening_plies=4)
    task.prepare(0, dict.fromkeys(SPLITS, 40))
    deals = [deal(split, serial) for split in SPLITS for serial in range(40)]
    keys = [task.deal(each).key for each in deals + [deal("train", ~n) for n in range(20)]]
    assert len({min(key, key[::-1]) for key in keys}) == len(keys)


def test_deals_are_the_same_in_threads_and_in_another_process():
    with ThreadPoolExecutor(4) as threads:
        keys = [case.key for case in threads.map(Hex().deal, [deal("id", n, 7) for n in range(4)])]
    code = (
        "import sys; from plasticity.tasks.hex import Hex;"
        "from plasticity.tasks.contract import Deal; assert 'numba' not in sys.modules;"
        "print(*(Hex().deal(Deal(7, 0, 0, 'id', n, n)).key for n in range(4)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == keys
    assert not set(keys) & {case.key for case in dealt("id")}


def test_a_pool_that_is_too_small_is_refused():
    with pytest.raises(InputError, match=r"too few contested openings .* 840 id games"):
        Hex(opening_plies=2).prepare(0, {"train": 0, "id": 840})


def test_ood_may_have_a_larger_board():
    task = Hex(ood_size=8, ood_nodes=1000)
    assert task.start(task.deal(deal("id", 0))).state()["size"] == 6
    game = play(task, task.deal(deal("ood", 0)), lambda state: best_move(state, 0))
    frames = task.review(game, {}).frames
    assert len(frames[0].picture.split("/")) == 8
    assert frames[-1].evaluation == (1 if game.outcome.score else -1)


def test_an_unsolved_position_gets_an_estimate_and_no_mark():
    review = Hex().review(scripted("/".join(["." * 8] * 8), "a1"), {})
    assert all(abs(frame.evaluation) < 1 for frame in review.frames)
    assert review.grades[0].failures == []


@pytest.mark.parametrize(
    "options",
    [
        {"size": 9},
        {"ood_size": 3},
        {"opening_plies": 7},
        {"opening_plies": 30},
        {"id_nodes": []},
        {"train_nodes": [0]},
        {"ood_nodes": "10M"},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        parse(Hex, options, "task")


def test_an_illegal_move_says_why_and_changes_nothing():
    game = Hex().start(case_of("RB../..../..../...."))
    before = game.state()
    for action, reason in [("a1", "red stone"), ("e1", "a1 to d4"), ("", "not a cell")]:
        with pytest.raises(IllegalActionError, match=reason):
            game.submit(action)
    assert game.state() == before
    assert game.outcome({}).score == 0
    assert game.submit(" C2\n") == game.state()["last_move"]
    assert game.state()["board"][1][2] == "R"


def test_a_game_does_not_show_its_opponent():
    case = dealt("id")[0]
    games = [Hex().start(each) for each in (case, case_of(case.key))]
    shown = [(game.prompt(), game.view(), game.state(), game.position()) for game in games]
    assert shown[0] == shown[1]
    assert all(" ".join(row) in games[0].prompt() for row in case.key.split("/"))


def test_the_analysis_board_needs_only_the_standard_library():
    game = Hex().start(dealt("id")[0])
    code = (
        f"{Hex().board_source()}\nimport json; print(json.dumps(Board({game.position()}).state()))"
    )
    assert json.loads(subprocess.check_output([sys.executable, "-ISc", code])) == game.state()


@pytest.mark.parametrize(
    ("opening", "action", "failures", "words"),
    [
        ("R.../R..B/R..B/...B", "a4", [], "you 1 -> 0, opponent 3 -> cut off"),
        ("R.../R..B/R..B/...B", "d1", ["missed_win"], "a4 would have won"),
        ("R.R./R.../..../BBB.", "b1", [], "opponent 1 -> 1"),
        ("BBB./R.../R.../R...", "d4", ["missed_block", "threw_win"], "d1 would have stopped"),
        ("..../BBB./R.../RR..", "d4", [], "opponent 1 -> 1"),
    ],
)
def test_grades(opening, action, failures, words):
    grade = Hex().review(scripted(opening, action), {}).grades[0]
    assert grade.failures == failures
    assert words in grade.note


def test_feedback_holds_nothing_from_the_solver():
    task = Hex()
    game = play(task, case_of(dealt("id")[0].key), lambda state: best_move(state, 0))
    review = task.review(game, {})
    thrown = next(grade for grade in review.grades if "threw_win" in grade.failures)
    step = [frame.move for frame in review.frames].index(thrown.move)
    assert [frame.evaluation for frame in review.frames[step - 1 : step + 1]] == [1, -1]
    text = task.feedback(game, review, {})["moves.txt"].decode()
    assert text.count("connection distance") == len(game.moves)
    assert "threw" not in text


@quick
@given(st.integers(1, 200), st.integers())
def test_a_shuffle_is_a_permutation(size, key):
    assert sorted(shuffled(index, size, key) for index in range(size)) == list(range(size))


@quick
@given(st.integers(), st.integers(-50, 50), st.integers(1, 5))
def test_each_strength_is_met_with_both_colours(seed, pair, count):
    seats = [
        seat_for(deal("id", 2 * pair + n, seed), [9], range(count), [9]) for n in range(2 * count)
    ]
    assert len(set(seats)) == 2 * count
    assert seats[0].strength == seats[1].strength


def test_placings_are_all_the_orders_of_the_marks():
    marks = {"B": 2, "W": 1, ".": 3}
    ranked = [placing(marks, rank) for rank in range(placings(marks))]
    assert sorted(ranked) == sorted({"".join(order) for order in permutations("BBW...")})


def test_final_deals_get_openings_that_no_other_deal_does():
    pool = OpeningPool(400, str)
    final = {pool.draw(Deal(0, 0, 0, "id", n, n, final=True)) for n in range(200)}
    serials = [(split, 2 * n) for split in ("train", "id", "ood") for n in range(100)]
    serials += [("train", ~n) for n in range(200)]
    others = {pool.draw(Deal(0, k, 0, split, n, n)) for split, n in serials for k in range(3)}
    assert (len(final), len(others), final & others) == (50, 350, set())


def test_splits_share_no_opening_across_lineages():
    pool = OpeningPool(400, str)
    train = {pool.draw(deal("train", 2 * n)) for n in range(100)}
    held_out = {pool.draw(deal("id", 2 * n, lineage=1)) for n in range(100)}
    assert len(train | held_out) == 200


@pytest.mark.parametrize(
    ("train", "held_out", "alike"),
    [
        ([1, 2, 3], [3, 2, 1], [1, 2, 3]),
        ([1, 2, 3], [2, 3], [2, 3]),
        ([1, 2], [2, 3], []),
        ([1, 1, 2], [1, 2], []),
    ],
)
def test_training_is_like_id_only_with_the_same_mix(train, held_out, alike):
    assert [each for each in train if drawn_like_id(each, train, held_out)] == alike
