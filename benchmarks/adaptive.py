"""The adaptive schedule beside the front-loaded one, for the same dollars.

    python -m benchmarks.adaptive [--curves 2000] [--seed 8] [TABLE ...]

It drives the policy that real runs use, on the learners of `estimators`. That was tuned on seeds
1, 3, 5 and 7.
"""

import argparse
import csv
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import ndtr, ndtri

from benchmarks.estimators import (
    FAMILIES,
    FLAT,
    ID,
    TRAIN,
    Agents,
    accuracy,
    header,
    mean_error,
    rises,
    row,
    study,
)
from plasticity.metrics import Best, Curve, compare, final_gain, fit
from plasticity.metrics.best import fit_best
from plasticity.metrics.paper import fit_papers
from plasticity.metrics.policy import FEWEST_ROUNDS, Step, decide, ranked
from plasticity.metrics.simulation import Learner, error
from tests.support.simulated_run import SimulatedRun, TrueCurve

PAPER = Path(__file__).parents[1] / "examples/paper_curves.csv"
REFLECTION = 6
"""It costs as much as so many games."""
EARLY = {"saturates": (0.7, 7)}
COLUMNS = ("Error, front-loaded", "Covered", "Error, adaptive", "Covered", "Dollars", "Rounds")


def truth_of(learner: Learner) -> TrueCurve:
    return TrueCurve(
        learner.cost, learner.score, learner.price / (TRAIN + REFLECTION), learner.price
    )


def budget_of(truth: TrueCurve) -> float:
    """What an even schedule costs: every round, and the last checkpoint's games."""
    games = ID * truth.game_price.sum() + TRAIN * truth.game_price[-1]
    return float(games + truth.round_price[:-1].sum())


@dataclass(frozen=True)
class Outcome:
    curve: Curve
    share: float
    """Of the even schedule's dollars."""
    ending: str

    @cached_property
    def best(self) -> Best:
        return fit_best(self.curve)

    @property
    def p_sat(self) -> float:
        """A run that ends before it has a curve claims no rise."""
        return self.best.p_sat if len(self.curve) > FEWEST_ROUNDS else 0.0


def adapt(rng, truth: TrueCurve, share: float = 1, precision: float | None = None) -> Outcome:
    run, budget = SimulatedRun(rng, truth, TRAIN, precision), budget_of(truth)
    ending = run.run(share * budget)
    return Outcome(run.state.curve, run.spent / budget, ending)


def use(outcomes: list[Outcome]) -> tuple[str, str]:
    rounds = np.mean([len(one.curve) - 1 for one in outcomes])
    return f"{np.mean([one.share for one in outcomes]):.0%}", f"{rounds:.0f}"


def side_by_side(name: str, agents: Agents, family: dict, share: float = 1) -> list[Outcome]:
    truths = [learner.p_sat for _, learner in agents(**family)]
    fixed = [fit_best(study(*agent, ID, TRAIN, True)) for agent in agents(**family)]
    found = [adapt(rng, truth_of(learner), share) for rng, learner in agents(**family)]
    fits = [one.best for one in found]
    row(name, *accuracy(fixed, truths), *accuracy(fits, truths), *use(found))
    return found


def learners(agents: Agents) -> None:
    header("Learners", *COLUMNS)
    found = side_by_side("all", agents, {})
    side_by_side("level by round 7, on 70% of the dollars", agents, EARLY, 0.7)
    held = []
    for one, (_, learner) in zip(found, agents(), strict=True):
        true = learner.score[: len(one.curve)]
        exact = Curve(one.curve.cost, true, one.curve.games)
        low, high = final_gain(one.curve).interval
        held.append(low <= final_gain(exact).value <= high)
    print(f"\nThe interval of the gain from start to end covers {np.mean(held):.0%}.")


def families(agents: Agents) -> None:
    header("Learners", *COLUMNS)
    for name, family in FAMILIES.items():
        side_by_side(name, agents, family)


def flat(agents: Agents) -> None:
    header("Flat agents, on a budget of", "False rises", "Dollars", "Rounds")
    for share in (1, 0.25, 4):
        some = replace(agents, count=agents.count // 3) if share > 1 else agents
        found = [adapt(rng, truth_of(learner), share) for rng, learner in some(**FLAT)]
        row(f"{share:.0%}", rises([one.p_sat for one in found]), *use(found))


def precision(agents: Agents) -> None:
    """Stopping when the interval is narrow must not make it wrong."""
    header("Precision asked", "Reached", "Error", "Covered", "Dollars", "Rounds")
    truths = [learner.p_sat for _, learner in agents()]
    found = [adapt(rng, truth_of(learner), 4, 0.5) for rng, learner in agents()]
    reached = np.mean([one.ending == "precise" for one in found])
    row("0.5", f"{reached:.0%}", *accuracy([one.best for one in found], truths), *use(found))


@dataclass(frozen=True)
class Published:
    """A real curve as the truth, bumps and all."""

    cost: np.ndarray
    score: np.ndarray
    price: np.ndarray


def least_error(truth: TrueCurve, score: np.ndarray) -> float:
    """What missed rises alone cost the best test at 5%, if it is told the curve beforehand.

    It plays every round, and splits the other dollars in the best way between the first and the
    last checkpoint. Its power is that of a z-test against the nearest flat curve.
    """
    spare, separations = budget_of(truth) - truth.round_price[:-1].sum(), []
    for share in np.linspace(0, 1, 21):
        games = np.append(np.full(len(score) - 1, float(TRAIN)), 0)
        games[[0, -1]] += spare * np.array([share, 1 - share]) / truth.game_price[[0, -1]]
        flat = np.average(score, weights=games)
        separations.append(np.sqrt(games @ (score - flat) ** 2 / (flat * (100 - flat))))
    return float(error(0, 1) * ndtr(ndtri(0.95) - max(separations)))


def paper(agents: Agents) -> None:
    points = defaultdict(list)
    with PAPER.open(encoding="utf-8") as file:
        for line in csv.DictReader(file):
            points[line["name"]].append([float(line[key]) for key in ("cost", "score", "games")])
    header("Curve as the truth", "Its P_sat", "Least error", "Error, paper's fit", *COLUMNS)
    everything: list[list] = [[], [], [], []]
    for name, values in points.items():
        cost, score, games = np.array(values).T
        curve = Published(cost, score, np.diff(cost, append=2 * cost[-1] - cost[-2]))
        (published,) = fit_papers([Curve(cost, score, games)], draws=200)
        p_sat, (low, high) = published.p_sat, published.interval
        dice = [
            np.random.default_rng([agents.seed, n, *name.encode()]) for n in range(agents.count)
        ]
        fixed = [fit_best(study(rng, curve, ID, TRAIN, True)) for rng in dice]
        found = [adapt(rng, truth_of(curve)) for rng in dice]
        even = [one.p_sat for one in fit_papers([study(rng, curve) for rng in dice])]
        sides, truths = (fixed, [one.best for one in found]), [p_sat] * agents.count
        if not p_sat:
            cells = [(f"{rises([f.p_sat for f in fits])} rises", "") for fits in sides]
            row(name, "no rise", "", f"{rises(even)} rises", *cells[0], *cells[1], *use(found))
            continue
        least = least_error(truth_of(curve), published.parameters.score_at(cost))
        theirs = f"{p_sat:.0f} ({low:.0f} to {high:.0f})", f"{least:.2f}", mean_error(even, truths)
        row(name, *theirs, *accuracy(sides[0], truths), *accuracy(sides[1], truths), *use(found))
        for kept, more in zip(everything, (even, fixed, found, truths), strict=True):
            kept += more
    even, fixed, found, truths = everything
    fits = [one.best for one in found]
    theirs = "", "", mean_error(even, truths)
    row("all that rise", *theirs, *accuracy(fixed, truths), *accuracy(fits, truths), *use(found))


def race(rng, first: Learner, second: Learner) -> tuple[int, bool]:
    """`compare`'s verdict on two agents that move in step, and whether they stopped for it."""
    runs = [SimulatedRun(rng, truth_of(learner), TRAIN) for learner in (first, second)]
    budget, going, decided = budget_of(runs[0].truth), runs, False
    while going and not decided:
        steps = [(run, decide(run.state, budget)) for run in going]
        steps = [(run, step) for run, step in steps if isinstance(step, Step)]
        over = steps and all(step.aim == "narrow" for _, step in steps)
        if not (decided := bool(over) and ranked([run.state for run in runs])):
            going = [run for run, step in steps if run.take(step, budget)]
    return compare(*(fit(run.state.curve, draws=0) for run in runs)).difference.sign, decided


def verdicts(agents: Agents) -> None:
    header("Two agents", "Right verdict", "Wrong verdict", "Stopped as decided")
    for name, pace in (("are the same", 1), ("differ: one learns four times as fast", 4)):
        found = []
        for rng, learner in agents():
            hill = replace(learner.hill, m=learner.hill.m - np.log10(pace))
            faster = replace(learner, hill=hill)
            sign, decided = race(rng, faster, learner)
            true = np.sign(faster.p_sat - learner.p_sat)
            found.append((sign == true != 0, sign not in (0, true), decided))
        row(name, *map("{:.1%}".format, np.mean(found, axis=0)))


def main() -> None:
    shares = {learners: 1, flat: 2, families: 4, paper: 20, precision: 10, verdicts: 10}
    tables = {table.__name__: table for table in shares}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(tables))
    parser.add_argument("--curves", type=int, default=2000, help="most tables use a part of this")
    parser.add_argument("--seed", type=int, default=8)
    args = parser.parse_args()
    for table in map(tables.__getitem__, args.tables or tables):
        table(Agents(args.curves // shares[table], args.seed))


if __name__ == "__main__":
    main()
