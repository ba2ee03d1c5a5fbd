"""Every figure that stands beside another agrees with it, in runs of every shape."""

import re
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from plasticity.analysis.results.compare import compare
from plasticity.analysis.results.overview import results
from plasticity.report.groups import Lineup
from plasticity.report.page import tables
from plasticity.report.page.answer import answer
from tests.support.synthetic import Player, rising, task_info, write_run

players = st.builds(
    Player,
    score=st.builds(
        rising,
        start=st.sampled_from([0, 20, 95]),
        end=st.sampled_from([100, 60, 20]),
        half=st.sampled_from([0.3, 2, 8]),
    ),
    forfeits=st.sampled_from([lambda t: 0, lambda t: 0.5 * (t == 0)]),
    edits=st.sampled_from([True, True, False]),
)


@st.composite
def studies(draw):
    rounds = draw(st.sampled_from([4, 1, 2, 7, 20]))
    names = ["hex", "go", "sql"][: draw(st.sampled_from([2, 1, 3]))]
    tasks = [
        task_info(
            name, 4, draw(st.sampled_from([8, 2])), 2, family=draw(st.sampled_from(["", "f"]))
        )
        for name in names
    ]
    return {
        "tasks": tasks,
        "rounds": rounds,
        "lineages": 1 if rounds > 7 else draw(st.integers(1, 2)),
        "schedule": draw(st.sampled_from(["even", "front-loaded"])),
        "held_out": draw(st.sampled_from(["fresh", "fixed"])),
        "seed": draw(st.integers(0, 99)),
    }


stops = st.none() | st.tuples(st.integers(0, 20), st.sampled_from([999, 5, 0]))


@settings(max_examples=30, derandomize=True, deadline=None)
@given(studies(), st.tuples(players, stops), st.tuples(players, stops))
def test_figures_that_stand_together_agree(study, first, second):
    with tempfile.TemporaryDirectory() as folder:
        runs = []
        for name, (player, stop) in zip("ab", (first, second), strict=True):
            stop = stop and (stop[0] % (study["rounds"] + 1), stop[1])
            runs.append(write_run(Path(folder, name), {name: player}, stop=stop, **study))
        found, pairs = results(runs, draws=0, spend=0.5), compare(runs).pairs
    for curve in found.curves:
        check_scores(curve)
        check_fit(curve)
        if curve.task is None:
            check_mean(curve, [found.curve(curve.agent, task) for task in curve.weights])
    for pair in pairs:
        check_pair(pair, found.curve(pair.a, pair.task), found.curve(pair.b, pair.task))
    check_page(Lineup(found), pairs)


def within(value, interval):
    return interval.low - 1e-9 <= value <= interval.high + 1e-9


def check_scores(curve):
    assert (curve.gain is None) == (curve.end is None)
    if not curve.gain:
        return
    assert curve.gain.value == approx(curve.end - curve.start, abs=1e-9)
    assert within(curve.gain.value, curve.gain.interval) and curve.transfer.id_gain == curve.gain
    scores = [point.score for point in curve.points]
    assert min(scores) - 1e-9 <= curve.end <= max(scores) + 1e-9
    assert curve.learning_cost == curve.points[-1].cost
    if curve.flagged("unchanged"):
        assert curve.gain.value == 0
        assert not curve.best.p_sat and not curve.forfeit_gain
        assert not any(one.payback_episodes for one in curve.deployment)
    else:
        assert curve.start == approx(scores[0])


def check_fit(curve):
    best = curve.best
    if best.p_sat is None:
        assert curve.flagged("not_fitted")
        return
    assert (curve.measures.before, curve.measures.after) == (curve.start, curve.end)
    assert within(best.p_sat, best.interval) and (best.p_sat > 0) == (best.status != "no_rise")
    assert best.p_sat == 0 or best.p_rise > 0.5
    assert (best.status == "saturated") == (best.saturation_cost is not None)
    assert (best.status == "still_rising") == curve.flagged("still_rising")
    if best.saturation_cost:
        assert best.saturation_cost.value <= curve.learning_cost * (1 + 1e-6)
        assert best.lower_bound == (best.saturation_cost.value == approx(curve.points[1].cost))
    if (best.p_sat > 0) != (curve.gain.sign > 0):
        assert curve.flagged("gain") or curve.flagged("late_collapse")


def check_mean(combined, tasks):
    figures = [
        lambda c: c.start,
        lambda c: c.end,
        lambda c: c.learning_cost,
        lambda c: c.forfeit_gain,
        lambda c: c.transfer.train_minus_id,
        lambda c: c.gain and c.gain.value,
        lambda c: c.gain_at_spend and c.gain_at_spend.value,
        lambda c: c.transfer.ood_gain and c.transfer.ood_gain.value,
    ]
    if any(task.gain is None for task in tasks):
        assert combined.gain is None
        return
    for figure in figures:
        if None not in (values := [figure(task) for task in tasks]):
            mean = sum(
                w * value for w, value in zip(combined.weights.values(), values, strict=True)
            )
            assert figure(combined) == approx(mean, abs=1e-9)


def check_pair(pair, a, b):
    for difference in pair.end, pair.p_sat:
        low, high = difference.interval or (0, 0)
        assert difference.verdict == ("a" if low > 0 else "b" if high < 0 else "cannot_tell")
        assert difference.value is None or within(difference.value, difference.interval)
    if pair.p_sat.value is not None:
        assert pair.p_sat.value == approx(a.best.p_sat - b.best.p_sat)
    if pair.spend:
        assert pair.spend == approx(min(a.learning_cost, b.learning_cost))
    elif pair.end.value is not None and a.gain:
        assert pair.end.value == approx(a.end - b.end, abs=1e-9)
        assert len(a.points) == len(b.points)


def check_page(lineup, pairs):
    rows = [row.cells for g in lineup.groups.values() for row in tables.headline(lineup, g).rows]
    for cells in rows:
        if cells["Gain"].text != "-":
            assert int(cells["Gain"].text) == int(cells["End"].text) - int(cells["Start"].text)
    said = answer(lineup, pairs)
    text = f"{said.headline} {said.context}"
    ends = {(cells["Start"].text, cells["End"].text) for cells in rows}
    assert set(re.findall(r"from (\d+) to (\d+)", text)) <= ends
    assert set(re.findall(r"plasticity is (.+?) points", text)) <= {c["P_sat"].text for c in rows}
    if any(curve.best.p_sat for curve in lineup.results.curves if curve.task):
        assert "went from" in said.headline
