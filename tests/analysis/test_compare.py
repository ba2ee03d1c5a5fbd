import json
import random
import re

import pytest
from pytest import approx

from plasticity.analysis.results.compare import compare
from plasticity.analysis.results.overview import results
from plasticity.errors import InputError
from plasticity.report.exports.bundle import export_bundle
from tests.support.synthetic import Player, task_info, write_run


def width(difference):
    return difference.interval.high - difference.interval.low


def test_the_faster_agent_need_not_end_higher(tmp_path, command):
    players = {"fast": Player(lambda t: 70 if t else 5), "slow": Player(lambda t: 100 * (t > 9))}
    write_run(tmp_path, players, [task_info(id=40, ood=0)], rounds=14)
    (pair,) = json.loads(command("compare", tmp_path, "--json"))["pairs"]
    assert (pair["p_sat"]["verdict"], pair["end"]["verdict"]) == ("a", "b")
    assert pair["shared_games"] == 600
    printed = command("compare", tmp_path, "--agent", "slow", "--agent", "fast")
    assert re.search(r"More plastic: fast, by [\d,]+ \([\d,]+ to [\d,]+\)", printed)
    assert f"Ends higher:  slow, by {-pair['end']['value']:.0f} points" in printed


def test_shared_games_narrow_the_interval_and_equals_are_not_told_apart(tmp_path):
    def luck_of_the_opening(game, t):
        game.score = 100 * (random.Random(game.key).random() < 0.5)

    a, b, c = (
        write_run(tmp_path / name, {name: Player()}, rounds=5, seed=seed, edit=luck_of_the_opening)
        for name, seed in zip("abc", (0, 0, 1), strict=True)
    )
    paired, unpaired, _ = compare([a, b, c]).pairs
    assert (paired.shared_games, unpaired.shared_games) == (72, 0)
    assert width(paired.end) < 0.8 * width(unpaired.end)
    assert paired.end.verdict == paired.p_sat.verdict == "cannot_tell"


def test_the_spread_of_lineages_counts(tmp_path):
    def split_lineages(game, t):
        game.score = 100 * (game.key.split("/")[2] != "0")

    one = write_run(tmp_path / "a", {"steady": Player(lambda t: 45)}, rounds=19, lineages=2)
    three = write_run(tmp_path / "b", rounds=19, lineages=3, edit=split_lineages)
    (pair,) = compare([one, three]).pairs
    steady, erratic = results([one, three], draws=0).curves
    assert pair.end.value == approx(steady.end - erratic.end) and pair.end.value < -10
    assert pair.end.verdict == "cannot_tell"


def test_two_runs_of_one_agent_are_compared_and_need_no_fit(tmp_path):
    runs = [write_run(tmp_path / str(seed), rounds=1, seed=seed, full=True) for seed in (0, 1)]
    (pair,) = compare(runs).pairs
    assert pair.p_sat.value is None and pair.end.value is not None
    (pair,) = compare(
        [export_bundle(run, tmp_path / f"{run.path.name}.zip").path for run in runs]
    ).pairs
    assert (pair.a, pair.b) == ("learner (0)", "learner (1)")
    with pytest.raises(InputError, match="needs two agents"):
        compare([runs[0], runs[0].path])


def test_what_cannot_be_compared_is_refused(tmp_path):
    a = write_run(tmp_path / "a", rounds=0)
    go = write_run(tmp_path / "b", {"other": Player()}, [task_info("go")], rounds=0)
    newer = write_run(tmp_path / "c", {"other": Player()}, [task_info(version="2")], rounds=0)
    with pytest.raises(InputError, match="share no task"):
        compare([a, go])
    with pytest.raises(InputError, match="version"):
        compare([a, newer])
    with pytest.raises(InputError, match="did you mean 'learner'"):
        compare([a, go], ["lerner", "other"])
    with pytest.raises(InputError, match="did you mean 'billed'"):
        compare([a, go], by="biled")


def test_a_p_sat_short_of_saturation_comes_with_a_warning(tmp_path, command):
    players = {"steady": Player(lambda t: 5 + 6 * t), "done": Player(lambda t: 70 if t else 5)}
    write_run(tmp_path, players, [task_info(id=200, ood=0)])
    steady, done = results(tmp_path, draws=0).curves
    assert ([flag.kind for flag in steady.flags], done.flags) == (["still_rising"], [])
    assert "steady: saturation probably lies beyond" in command("results", tmp_path, "--draws", 0)
    assert "for steady, saturation probably" in command("compare", tmp_path)
