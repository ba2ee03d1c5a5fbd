"""How close each estimator of P_sat comes to the truth, on simulated agents.

    python benchmarks/estimators.py [--curves 1000] [--seed 2] [TABLE ...]

The estimator was tuned on seed 1.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from plasticity.metrics import (
    Best,
    Curve,
    Design,
    Estimate,
    Hill,
    ScoredGame,
    final_gain,
    fit_many,
    from_games,
    pool,
)
from plasticity.metrics.best import fit_best
from plasticity.metrics.hill import Hills, saturation
from plasticity.metrics.paper import fit_papers
from plasticity.metrics.schedule import id_games
from plasticity.metrics.simulation import Learner, error, play, random_learner

TRAIN, ID, ROUNDS = 16, 12, 20
FLAT = {"rise": (0, 0)}
FAMILIES = {
    "fast": {"saturates": (0.7, 3)},
    "slow": {"saturates": (10, 30), "steepness": (2, 5)},
    "late": {"saturates": (12, 20), "steepness": (10, 20)},
    "step-like": {"saturates": (2, 18), "steepness": (20, 200)},
    "far from saturation": {"saturates": (25, 100), "steepness": (2, 4), "rise": (35, 45)},
    "gains of 12 to 20": {"rise": (12, 20)},
    "gains of 45 to 100": {"rise": (45, 100)},
}
SHORT_FAMILIES = {
    "gains of 12 to 20": {"rise": (12, 20)},
    "gains of 20 to 45": {},
    "gains of 45 to 70": {"rise": (45, 70)},
    "gains of 70 to 100": {"rise": (70, 100)},
    "12 to 45, all in round 1": {"rise": (12, 45), "saturates": (0.3, 1)},
    "45 to 100, all in round 1": {"rise": (45, 100), "saturates": (0.3, 1)},
    "still rising": {
        "rise": (20, 100),
        "saturates": (8, 25),
        "steepness": (2, 6),
    },
}
LEAP = Hill(0.2, 0.8, -1, 20)
PLAIN_CASES = {
    "20 to 80 in round 1; 3 rounds of 4 + 4 games": (LEAP, 3, 4),
    "20 to 80 in round 1; 10 rounds of 8 + 8 games": (LEAP, 10, 8),
    "20, 26, 34, 41, 46; 8 + 8 games": (Hill(0.2, 0.68, 0.545, 3.6), 4, 8),
}


@dataclass(frozen=True)
class Agents:
    """The same agents for every row, and others for each family."""

    count: int
    seed: int

    def __call__(self, **family) -> Iterator[tuple[np.random.Generator, Learner]]:
        for n in range(self.count):
            rng = np.random.default_rng([self.seed, n, *repr(family).encode()])
            yield rng, random_learner(rng, ROUNDS, **family)


def study(rng, learner: Learner, games=ID, train=0, front=False, score=None) -> Curve:
    """Early games are dearer, so a front-loaded study gets fewer for the same dollars."""
    counts = np.array(id_games(games, ROUNDS, front))
    affordable = counts * games * learner.price.sum() / (counts @ learner.price)
    counts = np.diff(affordable.cumsum().round(), prepend=0).astype(int)
    true = learner.score if score is None else score
    return play(rng, learner.cost, true, Design(counts.tolist(), train))


def row(*cells) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def header(*cells) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def mean_error(estimates, truths) -> str:
    errors = error(np.array(estimates), np.array(truths))
    return f"{errors.mean():.2f} ± {errors.std() / np.sqrt(len(errors)):.2f}"


def accuracy(fits: list[Best], truths) -> tuple[str, str]:
    covered = [f.interval.low <= t <= f.interval.high for f, t in zip(fits, truths, strict=True)]
    return mean_error([f.p_sat for f in fits], truths), f"{np.mean(covered):.0%}"


def rises(estimates) -> str:
    return f"{np.mean(np.array(estimates) > 0):.1%}"


def untested(curves: list[Curve]) -> tuple[np.ndarray, np.ndarray]:
    """The paper's P_sat before any test of support, and the statistic to test it by."""
    counted = [Curve(c.cost, c.counted.score, c.counted.games) for c in curves]
    papers = fit_papers(counted)
    pairs = zip(papers, curves, strict=True)
    p_sat = np.array([saturation(Hills.of(p.parameters), c.cost, 0.9).p_sat[0] for p, c in pairs])
    return p_sat, np.array([p.likelihood_ratio for p in papers]) * (p_sat > 0)


def levers(agents: Agents) -> None:
    header("Estimator", "ID games", "Training counted", "Front-loaded", "Error", "False rises")
    truths = [learner.p_sat for _, learner in agents()]
    choices = [(ID, train, front) for front in (False, True) for train in (0, TRAIN)]
    more = [(times * (TRAIN + ID) - TRAIN, 0, False) for times in (2, 4)]
    for name, designs in (("paper", more + choices), ("best", choices)):
        for games, train, front in designs:
            learners, flat = (
                [study(*agent, games, train, front) for agent in agents(**family)]
                for family in ({}, FLAT)
            )
            if name == "best":
                found, false = ([fit_best(c).p_sat for c in curves] for curves in (learners, flat))
            else:
                (found, ratio), (_, chance) = untested(learners), untested(flat)
                cut = np.quantile(chance, 0.95)
                found, false = found * (ratio > cut), chance > cut
            marks = ["yes" if lever else "no" for lever in (train, front)]
            row(name, str(games), *marks, mean_error(found, truths), rises(false))


@dataclass(frozen=True, eq=False)
class Measured:
    learner: Learner
    curve: Curve


def holds(estimate: Estimate, truth: float) -> bool:
    return estimate.interval.low <= truth <= estimate.interval.high


def coverage(runs: list[Measured]) -> tuple[str, ...]:
    """Error; how often the intervals of P_sat, the gain and the fitted gain hold the truth."""
    fits, gains = [fit_best(run.curve) for run in runs], []
    for run, fit in zip(runs, fits, strict=True):
        true = run.learner.score
        exact = final_gain(Curve(run.curve.cost, true, run.curve.games)).value
        gains.append((holds(final_gain(run.curve), exact), holds(fit.gain, true[-1] - true[0])))
    saturated = np.mean([fit.status == "saturated" for fit in fits])
    shares = map("{:.0%}".format, [*np.mean(gains, axis=0), saturated])
    return *accuracy(fits, [run.learner.p_sat for run in runs]), *shares


COVERAGE = ("Error", "P_sat covered", "Gain covered", "Fitted gain covered", "Called saturated")


def families(agents: Agents) -> None:
    header("Family", "Schedule", *COVERAGE)
    for name, family in FAMILIES.items():
        for schedule, front in (("even", False), ("front-loaded", True)):
            runs = [
                Measured(one, study(rng, one, ID, TRAIN, front)) for rng, one in agents(**family)
            ]
            row(name, schedule, *coverage(runs))


def short_runs(agents: Agents, **family) -> Iterator[Measured]:
    """Of 3 to 7 rounds and 4 to 12 ID games. Every other one counts as many training games."""
    for n, (rng, _) in enumerate(agents(**family)):
        rounds, games = int(rng.integers(3, 8)), int(rng.integers(4, 13))
        learner = random_learner(rng, rounds, **family)
        design = Design([games] * (rounds + 1), games * (n % 2))
        yield Measured(learner, play(rng, learner.cost, learner.score, design))


def short(agents: Agents) -> None:
    header("Short runs", *COVERAGE)
    for name, family in SHORT_FAMILIES.items():
        row(name, *coverage(list(short_runs(agents, **family))))
    for name, (hill, rounds, games) in PLAIN_CASES.items():
        one, design = Learner(hill, np.ones(rounds + 1)), Design([games] * (rounds + 1), games)
        runs = [Measured(one, play(rng, one.cost, one.score, design)) for rng, _ in agents()]
        row(name, *coverage(runs))
    flat = short_runs(replace(agents, count=5 * agents.count), **FLAT)
    print("\nFalse rises in short runs:", rises([fit_best(run.curve).p_sat for run in flat]))


def twice(rng, learner: Learner) -> np.ndarray:
    rounds = np.arange(ROUNDS + 1)
    done = ((rounds >= rng.integers(1, 4)) * 1.0 + (rounds >= rng.integers(10, 17))) / 2
    return 100 * (learner.hill.s0 + (learner.hill.u - learner.hill.s0) * done)


def collapse(rng, learner: Learner) -> np.ndarray:
    return np.where(np.arange(ROUNDS + 1) >= rng.integers(15, 20), learner.score[0], learner.score)


def misfits(agents: Agents) -> None:
    """The truth is the paper's fit to the curve without noise."""
    header("Curve", "Error, paper", "Error, best", "Covered", "Collapse flag", "Poor-fit flag")
    shapes = {"of the family": lambda _, x: x.score, "rises twice": twice, "collapses": collapse}
    for name, shape in shapes.items():
        exact, seen = [], []
        for rng, learner in agents(saturates=(0.7, 8)):
            score = shape(rng, learner)
            exact.append(Curve(learner.cost, score, 10_000))
            seen.append(study(rng, learner, ID, TRAIN, score=score))
        pairs = zip(seen, fit_papers(exact), strict=True)
        curves, truths = zip(*[(c, true.p_sat) for c, true in pairs if true.p_sat], strict=True)
        fits = fit_many(curves, draws=0)
        flags = np.mean([(f.late_collapse, f.best.poor_fit) for f in fits], axis=0)
        paper = mean_error([f.paper.p_sat for f in fits], truths)
        row(name, paper, *accuracy([f.best for f in fits], truths), *map("{:.0%}".format, flags))


@dataclass(frozen=True)
class Trial:
    """A curve that knows something more about its games, and the same one that does not."""

    aware: Curve
    plain: Curve
    truth: float


def unchanged_inventories(rng, learner: Learner) -> Trial:
    edited = np.r_[True, rng.random(ROUNDS) < 0.5]
    first = np.maximum.accumulate(np.arange(ROUNDS + 1) * edited)
    plain = study(rng, learner, ID, TRAIN, score=learner.score[first])
    truth = fit_papers([Curve(learner.cost, learner.score[first], 10_000)])[0].p_sat
    return Trial(replace(plain, inventories=first.tolist()), plain, truth)


def partial_credit(rng, learner: Learner) -> Trial:
    scores = 25.0 * rng.binomial(4, learner.score / 100, (TRAIN + ID, ROUNDS + 1))
    plain = Curve(learner.cost, scores.mean(axis=0), TRAIN + ID)
    return Trial(
        replace(plain, variance=scores.var(axis=0, ddof=1), counted=None), plain, learner.p_sat
    )


def skewed_points(rng, learner: Learner) -> Trial:
    scores = learner.score * rng.lognormal(-0.32, 0.8, (10, ROUNDS + 1))
    curve = partial(Curve, learner.cost, scores.mean(axis=0), 10, bounded=False)
    return Trial(curve(scores.var(axis=0, ddof=1)), curve(), learner.p_sat)


def fixed_openings(rng, learner: Learner, shared: float, replayed: float) -> Trial:
    """`shared` of a game's luck is its opening's, and `replayed` of games repeat the last one."""
    luck = rng.normal(size=(ROUNDS + 1, TRAIN + ID))
    for t in range(2, ROUNDS + 1):
        luck[t] = np.where(rng.random(TRAIN + ID) < replayed, luck[t - 1], luck[t])
    luck = np.sqrt(shared) * rng.normal(size=TRAIN + ID) + np.sqrt(1 - shared) * luck
    won = luck < ndtri(learner.score / 100)[:, None]
    games = [ScoredGame(t, 100.0 * result, str(n)) for (t, n), result in np.ndenumerate(won)]
    aware = from_games(games, {0: learner.cost})
    return Trial(aware, replace(aware, residuals=None), learner.p_sat)


def three_lineages(rng, learner: Learner) -> Trial:
    """Lineages differ by about 30% in their rise and 60% in their pace."""
    hill = learner.hill

    def vary(count: int) -> list[Learner]:
        tops = np.minimum(0.99, hill.s0 + (hill.u - hill.s0) * rng.lognormal(0, 0.3, count))
        pairs = zip(tops, rng.normal(hill.m, 0.2, count), strict=True)
        return [replace(learner, hill=replace(hill, u=u, m=m)) for u, m in pairs]

    aware = pool([study(rng, one, ID, TRAIN) for one in vary(3)])
    mean = Curve(learner.cost, np.mean([one.score for one in vary(60)], axis=0), 10_000)
    return Trial(aware, replace(aware, lineages=()), fit_papers([mean])[0].p_sat)


SETTINGS: dict[str, Callable[..., Trial]] = {
    "half the rounds leave the inventory unchanged": unchanged_inventories,
    "partial credit, in quarters": partial_credit,
    "skewed points, 10 games": skewed_points,
    "28 fixed openings that decide 60% of the luck": partial(
        fixed_openings, shared=0.6, replayed=0
    ),
    "28 fixed openings, 90% replays": partial(fixed_openings, shared=0, replayed=0.9),
    "three lineages that differ": three_lineages,
}


def settings(agents: Agents) -> None:
    header("Setting", "`best` is told", "Error", "Covered", "False rises")
    for name, setting in SETTINGS.items():
        trials = [trial for trial in (setting(*agent) for agent in agents()) if trial.truth]
        flat = [setting(*agent) for agent in agents(**FLAT)]
        for told, side in (("no", "plain"), ("yes", "aware")):
            fits = [fit_best(getattr(trial, side)) for trial in trials]
            false = [fit_best(getattr(trial, side)).p_sat for trial in flat]
            row(name, told, *accuracy(fits, [trial.truth for trial in trials]), rises(false))


def main() -> None:
    tables = {table.__name__: table for table in (levers, families, short, misfits, settings)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(tables))
    parser.add_argument("--curves", type=int, default=1000, help="for the first table")
    parser.add_argument("--seed", type=int, default=2)
    args = parser.parse_args()
    for name in args.tables or tables:
        fifths = {"levers": 5, "families": 2, "short": 2}.get(name, 1)
        tables[name](Agents(args.curves * fifths // 5, args.seed))


if __name__ == "__main__":
    main()
