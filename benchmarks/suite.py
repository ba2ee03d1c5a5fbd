"""The generated tasks' room to learn, and the diagnosis against their known truth.

Every player here is a script, and not a language model.
"""

import tempfile
from pathlib import Path
from statistics import mean

from tests.support.generated import NAMES, ideal_curves, play_knowing
from tests.support.notes import WRITERS
from tests.support.scripted_lineage import diagnosed, empty_run, play_lineage, save_notes
from tests.support.tasks import deal, load

SEEDS = range(20)
ROUNDS = 30


def room(name):
    task = load(name)
    cases = [
        deal(task, split, n, seed) for seed in SEEDS for split in ("id", "ood") for n in (0, 1)
    ]
    for title, known in [("no rule", set()), ("all rules", {rule.id for rule in task.rules})]:
        score = mean(play_knowing(task, case, known)[0].outcome.score for case in cases)
        print(f"{name}, told {title}: {score:.0f} over {len(cases)} games")
    curves = [ideal_curves(task, seed, ROUNDS) for seed in SEEDS]
    for split in ("id", "ood"):
        scores = {t: round(mean(curve[split][t] for curve in curves)) for t in (4, 8, 12, 20, 30)}
        print(f"{name}, ideal {split} by round: {scores}")
    rounds = [next(t for t, s in enumerate(c["id"]) if s >= 0.9 * c["id"][-1]) for c in curves]
    print(f"{name}, rounds to 90% of the rise: {mean(rounds):.1f}, {min(rounds)} to {max(rounds)}")


def diagnosis(name, folder):
    right, failures = dict.fromkeys(WRITERS, 0), 0
    for seed in (1, 2, 3):
        spec = {"name": name, "games": {"id": 6, "ood": 0}}
        run, task = empty_run(folder / f"{name}-{seed}", spec, 8, seed=seed)
        files = [write({})[0] for write in WRITERS]
        notes, truth = play_lineage(run, task, files, keeps=0.6, opens=0.7, applies=0.7)
        failures += len(truth)
        for write in WRITERS:
            save_notes(run, notes, write)
            right[write] += len(diagnosed(run) & truth)
    shares = ", ".join(f"{write.__name__} {n / failures:.1%}" for write, n in right.items())
    print(f"{name}, of {failures} failures in their true class: {shares}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for name in NAMES:
            room(name)
            diagnosis(name, Path(temporary))
