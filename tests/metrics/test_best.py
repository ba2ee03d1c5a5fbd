"""Our estimator: its invariants, its calibration, and the input that it refuses."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.metrics import Curve, Design, Hill, expected_precision, fit, fit_many
from plasticity.metrics.best import fit_best
from plasticity.metrics.schedule import id_games
from plasticity.metrics.simulation import error, play, random_learner

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
COST = np.arange(21) * 10.0
STEP = np.where(COST >= 30, 70.0, 20.0)


def best(*args, **kwargs):
    return fit(Curve(*args, **kwargs), draws=0).best


@st.composite
def curves(draw):
    length = draw(st.integers(3, 12))

    def column(values, size=length):
        return draw(st.lists(values, min_size=size, max_size=size))

    prices = column(st.sampled_from([0, 0.001, 1, 2.5, 700]), length - 2)
    bounded = draw(st.booleans())
    scores = column(
        st.sampled_from([0, 100]) | st.floats(0, 100) if bounded else st.floats(-50, 9e3)
    )
    games = draw(st.sampled_from([1, 2, 12, 500, 10**6]))
    return Curve(
        np.cumsum([0, *prices, 1]),
        draw(st.sampled_from([sorted, list]))(scores),
        games,
        bounded=bounded,
    )


@settings(max_examples=80, derandomize=True, deadline=None)
@given(curves(), st.sampled_from([1e-6, 0.37, 1e3]))
def test_any_curve_gives_a_coherent_result_in_any_currency(curve, factor):
    result = fit(curve, draws=0)
    one = result.best
    assert 0 <= one.interval.low <= one.p_sat <= one.interval.high < np.inf
    assert 0 <= one.p_rise <= 1
    assert (one.p_sat == 0) == (one.status == "no_rise")
    assert 0 <= result.paper.p_sat < np.inf
    other = best(curve.cost * factor, curve.score, curve.games, bounded=curve.bounded)
    assert (other.status, other.p_rise) == (one.status, one.p_rise)
    scaled = np.array([other.p_sat, *other.interval]) * factor
    assert scaled == pytest.approx([one.p_sat, *one.interval], rel=1e-12)


@pytest.mark.parametrize("level", [0, 50, 100])
@pytest.mark.parametrize("games", [1, 12, 10_000])
@pytest.mark.parametrize("bounded", [True, False])
def test_a_flat_agent_gets_zero(level, games, bounded):
    result = fit(Curve(COST, level, games, bounded=bounded), draws=20)
    assert (result.best.p_sat, result.best.status, result.paper.p_sat) == (0, "no_rise", 0)
    assert result.best.p_rise < 0.5
    assert games < 10_000 or result.best.interval.high == 0
    assert not result.late_collapse and not result.best.poor_fit


def test_a_falling_agent_gets_zero():
    one = best(COST, 90 - STEP, 40)
    assert one.p_sat == 0 and one.p_rise < 0.01 and one.gain.sign == -1


@pytest.mark.parametrize(
    ("m", "k", "status"),
    [(1.5, 6, "saturated"), (2.3, 6, "still_rising"), (2.6, 2.3, "still_rising")],
)
def test_many_games_find_the_true_curve(m, k, status):
    hill = Hill(0.1, 0.8, m, k)
    result = fit(Curve(COST, hill.score_at(COST), 10**6), draws=0)
    assert result.best.status == status
    assert result.best.p_sat == pytest.approx(result.paper.p_sat, rel=0.02)
    assert (result.best.saturation_cost is None) == (status == "still_rising")
    band = result.best.band([0, 35, 200])
    assert band.score == pytest.approx(hill.score_at([0, 35, 200]), abs=0.1)
    assert (band.low < band.score).all() and (band.score < band.high).all()


@pytest.mark.parametrize("at", [1, 3, 15])
def test_a_step_from_nothing_to_everything(at):
    one = best(COST, np.where(np.arange(21) >= at, 100, 0), 40)
    assert one.p_sat == pytest.approx(1000 * 100 / COST[at], rel=0.05)
    assert one.status == "saturated" and not one.poor_fit


def test_training_games_sharpen_best_and_leave_the_paper_alone():
    curve = Curve(COST, STEP, 12)
    plain, counted = fit_many([curve, curve.with_training(STEP, 16)], draws=0)
    assert counted.paper == plain.paper
    assert counted.best.interval == pytest.approx(best(COST, STEP, 28).interval, rel=1e-3)
    assert np.ptp(counted.best.interval) < np.ptp(plain.best.interval)


def test_scores_that_vary_less_are_known_better():
    assert np.ptp(best(COST, STEP, 12, 100).interval) < np.ptp(best(COST, STEP, 12).interval) / 2


def test_points_may_leave_0_to_100():
    result = fit(Curve(COST, STEP * 10 - 210, 10, 50**2, bounded=False), draws=20)
    assert result.best.p_sat == pytest.approx(1000 * 500 / 30, rel=0.05)
    assert result.best.gain.value == pytest.approx(500, rel=0.02)
    assert result.paper.status == "saturated"


def test_an_inventory_that_never_changed_gained_nothing():
    one = best(COST, STEP, 12, inventories=["empty"] * 21)
    assert (one.p_sat, one.p_rise, one.interval) == (0, 0, (0, 0))


def test_one_edit_dates_the_whole_rise():
    unlucky = STEP - 25 * (COST == 30)
    one = best(COST, unlucky, 100, inventories=["empty"] * 3 + ["tool"] * 18)
    assert one.saturation_cost.value == pytest.approx(30)
    assert best(COST, unlucky, 100).saturation_cost.value == pytest.approx(40)


def test_a_checkpoint_with_no_games_is_passed_over():
    games = np.where(COST == 100, 0, 40)
    assert best(COST, np.where(games, STEP, np.nan), games).p_sat == pytest.approx(
        best(COST, STEP, 40).p_sat, rel=0.02
    )


def test_a_collapse_is_flagged():
    result = fit(Curve(COST, np.where(COST > 170, 5, STEP), 28), draws=0)
    assert result.late_collapse and result.best.poor_fit


def test_simulated_agents_are_measured_well_and_honestly():
    rng, design = np.random.default_rng(7), Design(id_games(12, 20, True), 16)
    learners = [random_learner(rng) for _ in range(120)]
    fits = fit_many([play(rng, one.cost, one.score, design) for one in learners], draws=0)
    truth = np.array([one.p_sat for one in learners])
    low, high = np.array([one.best.interval for one in fits]).T
    assert error(np.array([one.best.p_sat for one in fits]), truth).mean() < 0.45
    assert ((low <= truth) & (truth <= high)).mean() >= 0.85
    flat = [play(rng, one.cost, np.full(21, 50.0), design) for one in learners]
    assert np.mean([one.best.p_sat > 0 for one in fit_many(flat, draws=0)]) <= 0.075


def test_more_games_promise_more_precision():
    few, many = (expected_precision(Design([n] * 11), curves=30) for n in (8, 200))
    assert many.error < few.error / 2
    assert many.detected == 1 > few.detected
    assert many.ratio.low < 1 < many.ratio.high and 1 < many.factor < few.factor


@pytest.mark.parametrize(
    ("cost", "score", "games", "message"),
    [
        ([0, 1], [0, 50], 9, "at least 3 scored checkpoints"),
        ([0, 0, 0], [0, 50, 60], 9, "every cost is 0"),
        ([1, 2, 3], [0, 50, 60], 9, "checkpoint 0: the cost must be 0"),
        ([0, 2, 1], [0, 50, 60], 9, "checkpoint 2: the cost falls"),
        ([0, np.nan, 1], [0, 50, 60], 9, "checkpoint 1: the cost is not a finite"),
        ([0, 1, 2], [0, np.nan, 60], 9, "checkpoint 1: the score is not a finite"),
        ([0, 1, 2], [0, 50, 101], 9, "checkpoint 2: the score is outside"),
        ([0, 1, 2], [0, 50], 9, "score has 2 values, but 3"),
        ([0, 1, 2], [0, 50, 60], [9, -1, 9], "checkpoint 1: games must be"),
        ([0, 1, 2, 3], 50, [0, 9, 9, 9], "checkpoint 0 has no games"),
        (["a"], [0], 9, "cost must be a list of numbers"),
        ([], [], 9, "one or more"),
    ],
)
def test_bad_arrays_are_refused(cost, score, games, message):
    with pytest.raises(ValueError, match=message):
        best(cost, score, games)


@pytest.mark.parametrize("option", [{"threshold": 90}, {"draws": -1}])
def test_bad_options_are_refused(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        fit(Curve(COST, STEP, 12), **option)


def repeats(true, games, count=100):
    """Fits to many runs of one agent, whose rounds cost $1."""
    rng, cost = np.random.default_rng(3), np.arange(len(true), dtype=float)
    design = Design([games] * len(true))
    return [fit_best(play(rng, cost, np.array(true), design)) for _ in range(count)]


@pytest.mark.parametrize(("rounds", "games"), [(3, 8), (10, 16)])
def test_a_large_gain_in_the_first_round_is_neither_halved_nor_left_out(rounds, games):
    fits, truth = repeats([20] + [80] * rounds, games), 60_000
    assert np.mean([one.interval.low <= truth <= one.interval.high for one in fits]) >= 0.85
    assert np.mean([one.gain.interval.low <= 60 <= one.gain.interval.high for one in fits]) >= 0.85
    assert np.median([one.p_sat for one in fits]) > 0.75 * truth


def test_an_interval_reaches_the_whole_gain_from_nothing_to_everything():
    one = best([0, 1, 2, 3], [0, 100, 100, 100], 8)
    assert one.gain.interval.high == 100 and one.interval.high >= 100_000


def test_a_steady_climb_is_not_called_saturated():
    rises = [one for one in repeats([20, 26, 34, 41, 46], 16) if one.p_sat]
    assert len(rises) > 25
    assert np.mean([one.status == "saturated" for one in rises]) < 0.05
    assert np.median([one.p_sat for one in rises]) < 1.6 * 1000 * 26 / 4


@pytest.mark.parametrize(
    ("scores", "status", "lower_bound"),
    [
        ([0, 100, 100, 100], "saturated", True),
        ([0, 33, 100, 100], "saturated", False),
        ([0, 0, 0, 100], "saturated", False),
        ([0, 0, 0, 60], "still_rising", False),
    ],
)
def test_saturation_needs_a_plateau_or_the_ceiling(scores, status, lower_bound):
    one = best([0, 1, 2, 3], scores, 24)
    assert (one.status, one.lower_bound) == (status, lower_bound)
