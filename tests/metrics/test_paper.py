"""The paper's estimator, against its published figures and an independent solver."""

import csv
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logit

from plasticity.metrics import Curve, Design, Hill, fit, fit_many
from plasticity.metrics.simulation import play, random_learner

PUBLISHED = {
    "Claude Fable 5": (57.3014, "saturated"),
    "Claude Opus 5": (232.5802, "saturated"),
    "GPT-5.6 Sol": (298.1763, "saturated"),
    "Claude Opus 4.8": (14.4087, "extrapolated"),
    "GPT-5.5": (34.1754, "to_date"),
    "GPT-5.6 Luna": (0, "no_rise"),
}


def published(name):
    with (Path(__file__).parents[2] / "examples/paper_curves.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["name"] == name]
    return Curve(*([float(row[key]) for row in rows] for key in ("cost", "score", "games")))


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_values(name):
    paper = fit(published(name), draws=0).paper
    assert (paper.p_sat, paper.status) == (
        pytest.approx(PUBLISHED[name][0], rel=1e-4),
        PUBLISHED[name][1],
    )
    assert paper.interval is None


def test_bootstrap_brackets_the_estimate_and_repeats():
    first, again = (fit(published("GPT-5.6 Sol"), draws=150).paper for _ in range(2))
    assert 150 < first.interval.low < first.p_sat < first.interval.high < 600
    assert first == again


def test_only_the_curve_that_fell_at_the_end_is_flagged():
    fits = fit_many(map(published, PUBLISHED), draws=0)
    flagged = [name for name, one in zip(PUBLISHED, fits, strict=True) if one.late_collapse]
    assert flagged == ["Claude Opus 5"]


def test_a_batch_gives_what_single_fits_give():
    curves = [published("GPT-5.5"), Curve([0, 1, 2], [0, 50, 90], 20), published("Claude Opus 5")]
    curves.append(Curve([0, 1, 2], [0, 500, 900], 20, variance=900, bounded=False))
    together = [one.paper.p_sat for one in fit_many(curves, draws=0)]
    assert together == pytest.approx([fit(curve, draws=0).paper.p_sat for curve in curves])


@pytest.mark.parametrize("seed", range(6))
def test_scipy_finds_no_better_fit(seed):
    rng = np.random.default_rng(seed)
    learner = random_learner(rng)
    curve = play(rng, learner.cost, learner.score, Design([12] * 21))
    logs, won = np.log10(curve.cost[1:]), curve.score / 100

    def objective(x):
        done = np.r_[0, expit(x[3] * (logs - x[2]))]
        p = expit(x[0]) + (expit(x[1]) - expit(x[0])) * done
        return -12 * (won @ np.log(p) + (1 - won) @ np.log(1 - p)) + (x[0] ** 2 + x[1] ** 2) / 18

    bounds = [(-9, 9), (-9, 9), (logs[0] - 2, logs[-1] + 2), (0.2, 20)]
    starts = [[-1, 0, m, k] for m in logs[[0, 4, 15]] for k in (3, 18)]
    theirs = min(minimize(objective, start, bounds=bounds).fun for start in starts)
    hill = fit(curve, draws=0).paper.parameters
    assert objective([logit(hill.s0), logit(hill.u), hill.m, hill.k]) < theirs + 1e-4


def test_secondary_measures():
    cost = np.arange(11) * 10.0
    score = Hill(0.2, 0.6, np.log10(20), 4 * np.log(10)).score_at(cost)
    curve = Curve(cost, score, 100_000)
    result = fit(curve, draws=0)
    measures = result.measures
    assert result.paper.saturation_cost == 40
    assert result.paper.p_sat == pytest.approx(1000 * 40 * (16 / 17) / 40, rel=1e-3)
    assert measures.p_sat_95 == pytest.approx(1000 * (score[5] - 20) / 50, rel=1e-3)
    assert fit(curve, draws=0, threshold=0.95).paper.p_sat == measures.p_sat_95
    assert (measures.cost_50, measures.cost_90) == pytest.approx((20, 20 * 9**0.25), rel=1e-3)
    assert result.paper.parameters.slope_at(20) == pytest.approx(2000, rel=1e-3)
    assert (measures.before, measures.after) == pytest.approx((20, score[-2:].mean()))
    assert measures.by_checkpoint[:3] == (None, pytest.approx(4000 / 17), pytest.approx(1000))
    assert measures.peak == pytest.approx(1000 * (score[3] - 20) / 30)
    assert measures.average == pytest.approx(10 * (score[-1] - 20))
    assert measures.slope == pytest.approx(1000 * np.polyfit(cost[:5], score[:5], 1)[0])
