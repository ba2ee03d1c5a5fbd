"""Hex's speed in CPU time, or with --accuracy, how sound its openings and reviews are."""

import argparse
import random
import time
from collections import Counter

from plasticity.episodes.referee import Referee
from plasticity.sandbox import Spec, open_sandbox
from plasticity.store.records import Case, Move, Play
from plasticity.tasks.contract import Deal
from plasticity.tasks.hex import Hex
from plasticity.tasks.hex.engine import search
from plasticity.tasks.hex.solver import Solver

SEED = 2026
PAIRS = """
import time
actions, start = game.get_legal_actions() * 10_000, time.process_time()
for action in actions:
    game.apply_action(action)
    game.undo_action()
print(len(actions) / (time.process_time() - start))
"""


def cases_of(task: Hex, count: int) -> list[Case]:
    return [task.deal(Deal(SEED, 0, 0, "id", index, index)) for index in range(count)]


def random_play(task: Hex, case: Case) -> Play:
    game, moves, rng = task.start(case), [], random.Random(case.key)
    while actions := game.legal_actions():
        action = rng.choice(actions)
        moves.append(Move(action=action, reply=game.submit(action)))
    return Play(case=case, outcome=game.outcome({}), moves=moves)


def pairs_a_second(task: Hex, case: Case) -> float:
    """As agent code meets the analysis board: through `game`, in the sandbox."""
    referee = Referee(task, task.start(case), count_used=lambda: 0)
    with open_sandbox(Spec(), referee.serve) as sandbox:
        return float(sandbox.python(PAIRS, seconds=60).output)


def speed() -> None:
    task = Hex(id_nodes=(1,))
    task.deal(Deal(0, 0, 0, "id", 0, 0))  # Compiles the engine and the solver, or loads them.

    start = time.process_time()
    cases = cases_of(task, 100)
    print(f"deal: {(time.process_time() - start) / len(cases) * 1000:.1f} ms")

    start = time.process_time()
    plays = [random_play(task, case) for case in cases]
    moves = sum(len(play.moves) for play in plays)
    print(f"move, beside the search: {(time.process_time() - start) / moves * 1000:.2f} ms")

    start = time.process_time()
    for play in plays:
        task.review(play, {})
    print(f"review: {(time.process_time() - start) / len(plays) * 1000:.1f} ms")

    states = [task.start(case).state() for case in cases[:10]]
    start = time.process_time()
    nodes = sum(search(state, 10_000_000).nodes for state in states)
    print(f"opponent: {nodes / (time.process_time() - start):,.0f} nodes/s")

    print(f"analysis board: {pairs_a_second(task, cases[0]):,.0f} apply and undo pairs/s")


def accuracy() -> None:
    for size, plies in ((6, 6), (7, 10)):
        task = Hex(size=size, opening_plies=plies)
        states = [task.start(case).state() for case in cases_of(task, 40)]
        verdicts = Counter(Solver().wins(state, 300_000) for state in states)
        print(
            f"estimated {size}x{size} openings of {plies} plies: {verdicts[True]} won, "
            f"{verdicts[False]} lost, {verdicts[None]} unsolved"
        )
    task = Hex(id_nodes=(10_000,))
    plays = [random_play(task, case) for case in cases_of(task, 200)]
    reviews = [task.review(play, {}) for play in plays if play.outcome.score == 0]
    marked = sum(any("threw_win" in grade.failures for grade in each.grades) for each in reviews)
    print(f"lost games with the thrown win marked: {marked} of {len(reviews)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accuracy", action="store_true")
    if parser.parse_args().accuracy:
        accuracy()
    else:
        speed()


if __name__ == "__main__":
    main()
