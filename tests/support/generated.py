"""Scripted players of the generated tasks, who know some of the rules."""

import random

from plasticity.store.records import Move, Play
from tests.support.tasks import deal

NAMES = ("sql-hard", "desk", "extract")


def beliefs(task, seed, known):
    """The rulebook, with another value for what each unknown rule prescribes."""
    book = dict(task.book(seed))
    for rule in task.rules:
        if rule.id not in known:
            *conditions, truth = book[rule.id]
            others = [value for value in rule.blanks[-1] if value not in book[rule.id]]
            book[rule.id] = (*conditions, others[len(str(truth)) * 7 % len(others)])
    return book


def act(task, case, *actions):
    """The play and its review."""
    game = task.start(case)
    moves = [Move(action=action, reply=game.submit(action)) for action in actions]
    play = Play(case=case, prompt=game.prompt(), outcome=game.outcome({}), moves=moves)
    return play, task.review(play, {})


def play_knowing(task, case, known):
    return act(task, case, task.solve(case.setup, beliefs(task, case.setup["seed"], known)))


def ideal_curves(task, seed, rounds, held_out=100):
    """ID and OOD scores of a learner that is told one rule that it lacked in each training game.

    It goes by what cases need, and plays none: tests show that the two agree.
    """
    per_round, known, rng = task.limits.games["train"], set(), random.Random(seed)
    needs = {
        split: [set(task.needs(deal(task, split, n, seed).setup)) for n in range(count)]
        for split, count in [("id", held_out), ("ood", held_out), ("train", rounds * per_round)]
    }
    curves = {"id": [], "ood": []}
    for t in range(rounds + 1):
        for split, curve in curves.items():
            curve.append(100 * sum(need <= known for need in needs[split]) / held_out)
        lacked = [need - known for need in needs["train"][t * per_round : (t + 1) * per_round]]
        known |= {rng.choice(sorted(rules)) for rules in lacked if rules}
    return curves
