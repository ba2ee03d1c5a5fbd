"""The adaptive policy, on simulated learners."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.metrics import Curve, Hill
from plasticity.metrics.best import fit_best
from plasticity.metrics.policy import ranked
from plasticity.metrics.simulation import Learner
from tests.support.simulated_run import SimulatedRun, TrueCurve

TRAIN = 16


def simulate(score, budget, seed=0, reflection=6, **options):
    """A game costs 1."""
    size, each = len(score), TRAIN + reflection
    truth = TrueCurve(
        each * np.arange(size, dtype=float),
        np.array(score, float),
        np.ones(size),
        np.full(size, each),
    )
    run = SimulatedRun(np.random.default_rng(seed), truth, TRAIN, **options)
    return run, run.run(budget)


def step(at, low=20, high=70):
    return [low if t < at else high for t in range(21)]


@settings(max_examples=25)
@given(
    st.lists(st.integers(0, 100), min_size=1, max_size=8),
    st.integers(2, 500),
    st.integers(0, 40),
)
def test_any_curve_ends_within_its_budget_and_is_scored_throughout(score, budget, reflection):
    run, ending = simulate(score, budget, reflection=reflection)
    assert run.spent <= budget and run.state.curve.games.min() >= 2
    if budget > 4 * (TRAIN + reflection + 2) and ending != "no_room":
        assert run.rounds >= min(2, len(score) - 1)


def test_a_level_curve_ends_early_with_its_games_around_the_rise():
    run, ending = simulate(step(3), 2_000)
    assert ending == "levelled" and run.rounds < 10 and run.spent < 1_200
    assert run.state.shown.p_sat == pytest.approx(1000 * 50 / 66, rel=0.2)


def test_a_slow_start_is_followed_until_it_rises():
    run, _ = simulate(step(16), 720)
    assert run.state.shown.p_sat == pytest.approx(1000 * 50 / 352, rel=0.3)


def test_the_interval_of_a_creeping_rise_holds_the_p_sat_of_a_longer_run():
    learner = Learner(Hill(0.2, 0.6, 0.7, 2.3), np.ones(21))
    ended_early = fit_best(Curve(learner.cost[:15], learner.score[:15], games=100))
    assert ended_early.interval.low < learner.p_sat < ended_early.p_sat / 2


def test_a_flat_curve_is_not_paid_for_once_its_rounds_are_over():
    run, ending = simulate([40] * 21, 5_000)
    assert (ending, run.rounds) == ("no_rise", 20) and run.spent < 1_000


def test_it_stops_at_the_precision_that_was_asked_for():
    (rough, first), (fine, second) = (simulate(step(3), 10**5, precision=p) for p in (0.4, 0.1))
    low, high = fine.state.shown.interval
    assert first == second == "precise" and high / low <= 1.1**2 and rough.spent < fine.spent


def test_few_agents_with_room_are_said_to_have_none():
    def stopped(start):
        return sum(simulate([start] * 3, 320, seed)[1] == "no_room" for seed in range(20))

    assert stopped(98) >= 19 and stopped(75) <= 1


def test_agents_are_ranked_only_when_they_are_far_apart():
    fast, twin, slow = (
        simulate(step(at), 600, seed)[0].state for seed, at in enumerate([2, 2, 12])
    )
    assert ranked([fast, slow]) and not ranked([fast, twin, slow])


def test_a_lower_bound_is_never_ranked_below_another():
    cheap, dear = (simulate(step(1, 0, 100), 2_000, reflection=r)[0].state for r in (6, 200))
    assert dear.shown.lower_bound and cheap.shown.p_sat > 5 * dear.shown.p_sat
    assert not ranked([cheap, dear])


@pytest.mark.parametrize("budget", [120, 150, 200])
def test_the_end_of_a_small_run_rests_on_more_than_its_first_two_games(budget):
    run, _ = simulate([10 + 8 * t for t in range(10)], budget)
    assert run.rounds < 7 and run.state.curve.games[-1] >= 8
