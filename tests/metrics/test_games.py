"""Curves from single games: openings, lineages, tasks, gains and comparisons."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.metrics import (
    Curve,
    ScoredGame,
    combine,
    compare,
    final_gain,
    fit,
    forfeit_gain,
    from_games,
    gain_at,
    paired_difference,
    pool,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
COST = np.arange(11) * 10.0


def step(top, start=20, games=100):
    return Curve(COST, np.where(COST >= 20, top, start), games)


def played(won, opening=lambda t, n: f"{t}/{n}"):
    games = [ScoredGame(t, 100.0 * result, opening(t, n)) for (t, n), result in np.ndenumerate(won)]
    return from_games(games, {0: COST})


def test_training_games_count_for_best_alone():
    games = [
        ScoredGame(0, 0),
        ScoredGame(0, 50),
        ScoredGame(0, 100, training=True),
        ScoredGame(1, 100),
    ]
    curve = from_games(games, {0: [0, 5]})
    assert (curve.score.tolist(), curve.games.tolist()) == ([25, 100], [2, 1])
    assert (curve.counted.score.tolist(), curve.counted.games.tolist()) == ([50, 100], [3, 1])
    assert (curve.variance[0], curve.counted.variance[0]) == (1250, 2500)


@pytest.mark.parametrize(
    ("game", "message"),
    [
        (ScoredGame(2, 0), "checkpoint 2 has games but no cost"),
        (ScoredGame(0, 0, lineage=1), "lineage 1 has games but no costs"),
        (ScoredGame(1, 150), "cannot score 150"),
    ],
)
def test_bad_games_are_refused(game, message):
    with pytest.raises(ValueError, match=message):
        from_games([game], {0: [0, 5]})


def test_replays_are_not_new_evidence():
    won = np.tile(np.arange(40) % 2 == 0, (11, 1))
    won[0] = np.arange(40) < 12
    fresh, replayed = played(won), played(won, lambda t, n: str(n))
    assert np.ptp(final_gain(replayed).interval) > 1.15 * np.ptp(final_gain(fresh).interval)
    assert fit(fresh, draws=0).best.p_sat > 0
    assert fit(replayed, draws=0).best.p_sat == 0


def test_openings_that_decide_the_game_cancel_out():
    won = np.arange(40) < np.where(COST > 0, 26, 18)[:, None]
    fresh, paired = played(won), played(won, lambda t, n: str(n))
    assert np.ptp(final_gain(paired).interval) < np.ptp(final_gain(fresh).interval)


def test_lineages_that_disagree_widen_the_intervals():
    alike, apart = pool([step(60)] * 4), pool([step(top) for top in (35, 50, 70, 85)])
    a, b = fit(alike, draws=0).best, fit(apart, draws=0).best
    assert a.p_sat == pytest.approx(b.p_sat, rel=0.02)
    assert np.ptp(b.interval) > 2 * np.ptp(a.interval)
    assert np.ptp(b.gain.interval) > 2 * np.ptp(a.gain.interval)
    assert np.ptp(gain_at(apart, 50).interval) > 2 * np.ptp(gain_at(alike, 50).interval)


def test_lineages_of_an_agent_that_never_edits():
    still = Curve(COST, 30, 12, inventories=[0] * 11)
    assert fit(pool([still, still]), draws=0).best.interval == (0, 0)
    assert gain_at(pool([still, still]), 50).interval == (0, 0)


def test_combine_weighs_scores_and_costs_and_adds_games():
    curve = combine([Curve([0, 10, 20], [0, 40, 80], 10), Curve([0, 50], [20, 80], 30)], [3, 1])
    assert curve.cost.tolist() == [0, 20]
    assert curve.score.tolist() == [5, 50]
    assert curve.games.tolist() == [40, 40]


def test_a_heavy_task_with_few_games_limits_the_precision():
    uneven = combine([step(60, 40, games=10), step(60, 40, games=990)])
    assert np.ptp(gain_at(uneven, 50).interval) > 4 * np.ptp(
        gain_at(step(60, 40, 1000), 50).interval
    )


def test_combine_keeps_the_spread_of_lineages():
    parts = [pool([step(30), step(90)]), step(60)]
    assert [one.score[-1] for one in combine(parts).lineages] == [45, 75]


def test_scales_do_not_mix():
    points = Curve(COST, COST, 10, bounded=False)
    with pytest.raises(ValueError, match="unbounded"):
        combine([step(60), points])
    with pytest.raises(ValueError, match="unbounded"):
        compare(fit(step(60), draws=0), fit(points, draws=0))


def test_gain_at_a_spend():
    curve = step(80)
    assert [gain_at(curve, spend).value for spend in (0, 10, 15, 100)] == [0, 0, 30, 60]
    assert gain_at(curve, 100).interval == pytest.approx((50.7, 69.3), abs=0.2)
    with pytest.raises(ValueError, match=r"\$100"):
        gain_at(curve, 101)


def test_a_gain_that_is_only_fewer_forfeits():
    curve = Curve([0, 1, 2], [15, 60, 60], 20)
    assert forfeit_gain(curve, [15, 0, 0]) == pytest.approx(45)
    assert forfeit_gain(curve, 0) == 0


def test_compare_tells_a_clear_lead_and_no_other():
    high, low, close = (fit(step(top), draws=0) for top in (80, 40, 78))
    assert compare(high, low).difference.sign == 1 and compare(high, low).p_greater > 0.99
    assert compare(low, high).difference.sign == -1
    assert compare(high, close).difference.sign == 0


def test_shared_games_sharpen_a_comparison():
    luck = np.random.default_rng(0).random((11, 60))
    a, b = (played(luck < step(top).score[:, None] / 100) for top in (70, 66))
    paired = compare(fit(a, draws=0), fit(b, draws=0))
    unpaired = compare(fit(a, draws=0), fit(replace(b, residuals=None), draws=0))
    assert paired.correlation > 0.8 and unpaired.correlation == 0
    assert np.ptp(paired.difference.interval) < 0.6 * np.ptp(unpaired.difference.interval)


def test_paired_difference_is_the_t_interval():
    estimate = paired_difference([100] * 6 + [0] * 4, [0] * 10)
    assert (estimate.value, *estimate.interval) == pytest.approx((60, 30.07, 89.93), abs=0.01)


def test_copies_within_a_cluster_add_nothing():
    a, b = [100, 100, 0, 100, 50], [0, 100, 0, 0, 0]
    copied = paired_difference(a * 7, b * 7, list("abcde") * 7)
    assert copied.interval == pytest.approx(paired_difference(a, b).interval)


@pytest.mark.parametrize(("pairs", "sign"), [(1, 0), (2, 0), (3, 0), (6, 1)])
def test_winning_every_pair_needs_enough_pairs(pairs, sign):
    assert paired_difference([100] * pairs, [0] * pairs).sign == sign


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.floats(0, 100), st.floats(0, 100)), min_size=1))
def test_paired_difference_is_antisymmetric_and_never_certain(pairs):
    a, b = zip(*pairs, strict=True)
    forth, back = paired_difference(a, b), paired_difference(b, a)
    assert -100 <= forth.interval.low < forth.interval.high <= 100
    assert forth.interval == pytest.approx((-back.interval.high, -back.interval.low))
