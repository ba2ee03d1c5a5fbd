"""The headline numbers of small runs whose right values are plain, through every interface."""

import csv
import html
import json
import random
import re
from dataclasses import dataclass

import pytest
from pytest import approx

from plasticity.analysis.results.compare import compare
from plasticity.analysis.results.flags import harder_task
from plasticity.analysis.results.overview import results
from plasticity.report import write_report
from plasticity.report.exports.spreadsheets import export_csv
from plasticity.store.design import Decision
from plasticity.store.run import Run
from plasticity.tasks.registry import BUILT_IN
from tests.support.synthetic import Player, Writer, task_info, write_run

GAMES = 12


def scoring(*scores, **by_task):
    """An edit that gives each checkpoint exactly these scores, in twelfths."""

    def edit(game, t):
        own = by_task.get(game.key.split("/")[0], scores)
        game.score = 100 * (game.index % GAMES < round(own[t] * GAMES / 100))

    return edit


def held_out_only(name="hex", train=4, **more):
    return task_info(name, train=train, id=GAMES, ood=0, **more)


def scripted(path, scores, players=None):
    def edit(game, t):
        scoring(*scores)(game, t)
        game.like_id = game.split != "train"

    rounds = len(scores) - 1
    return write_run(path, players, [held_out_only()], rounds=rounds, edit=edit, full=rounds < 4)


@dataclass
class Shown:
    curve: dict
    row: dict
    terminal: str
    page: str


@pytest.fixture
def show(command, tmp_path_factory):
    """A run's first curve in JSON and CSV, and the words of the terminal and the page."""

    def read(run):
        out = tmp_path_factory.mktemp("out")
        export_csv(run, out)
        page = write_report([run], out / "report.html").read_text(encoding="utf-8")
        page = re.sub(r"<(script|style).*?</\1>|<[^>]+>", " ", page, flags=re.S)
        return Shown(
            json.loads(command("results", run.path, "--json", "--draws", 0))["curves"][0],
            next(csv.DictReader((out / "fits.csv").read_text(encoding="utf-8").splitlines())),
            " ".join(command("results", run.path, "--draws", 0).split()),
            " ".join(html.unescape(page).split()),
        )

    return read


def test_the_end_of_a_short_run_is_its_last_checkpoint(tmp_path, show):
    shown = show(scripted(tmp_path, [0, 33, 100, 100]))
    assert (shown.curve["start"], shown.curve["end"], shown.curve["gain"]["value"]) == (0, 100, 100)
    assert shown.curve["measures"]["after"] == float(shown.row["end"]) == 100
    assert "learner 0 100 +100" in shown.terminal and "went from 0 to 100" in shown.page


@pytest.mark.parametrize(("checkpoints", "window"), [(2, 1), (7, 1), (8, 2), (21, 5), (30, 5)])
def test_the_end_is_the_last_quarter_in_results_and_in_compare(tmp_path, checkpoints, window):
    scores = [0] * (checkpoints - window) + [100] + [50] * (window - 1)
    ours = scripted(tmp_path / "a", scores)
    theirs = scripted(tmp_path / "b", [0] * checkpoints, {"other": Player()})
    end = (100 + 50 * (window - 1)) / window
    assert results(ours, draws=0).curves[0].end == approx(end)
    assert compare([ours, theirs]).pairs[0].end.value == approx(end)


def test_an_inventory_that_never_changed_starts_where_it_ends(tmp_path, show):
    shown = show(scripted(tmp_path, [25, 50, 50, 75], {"still": Player(edits=False)}))
    assert (shown.curve["start"], shown.curve["end"], shown.curve["gain"]["value"]) == (50, 50, 0)
    assert (shown.row["start"], shown.row["end"], shown.row["gain"]) == ("50.0", "50.0", "0.0")
    assert "still 50 50 +0" in shown.terminal and "went from 50 to 50" in shown.page


def test_whole_points_add_up_as_they_are_shown(tmp_path, show):
    shown = show(scripted(tmp_path, [33, 50, 67]))
    assert "learner 33 67 +34" in shown.terminal and "33 67 +34" in shown.page


def test_the_combined_gain_is_the_mean_of_the_tasks_gains(tmp_path, monkeypatch, show):
    def edit(game, t):
        if game.key.startswith("hex"):
            scoring(25, 75, 75, 75, 75, 75)(game, t)

    learnt = Writer.inventory
    monkeypatch.setattr(Writer, "inventory", lambda w, t: learnt(w, t * (w.lineage.task == "hex")))
    tasks = [held_out_only(name, train=GAMES) for name in ("hex", "go", "sql", "desk")]
    players = {"learner": Player(lambda t: 50)}
    run = write_run(tmp_path, players, tasks, rounds=5, edit=edit, full=True)
    combined, *each = results(run, draws=0, spend=5).curves
    assert [curve.gain.value for curve in each] == approx([50, 0, 0, 0])
    assert combined.gain.value == approx(12.5) == combined.gain_at_spend.value
    shown = show(run)
    assert float(shown.row["gain"]) == approx(12.5)
    assert "from 25 to 75 on hex" in shown.page or "The rise is clear on hex." in shown.page


def test_a_high_start_is_no_room_to_learn(tmp_path, show):
    shown = show(scripted(tmp_path, [83, 92, 100]))
    assert shown.curve["best"]["status"] == "no_rise"
    assert "no_room" in [flag["kind"] for flag in shown.curve["flags"]]
    for text in shown.terminal, shown.page, shown.row["flags"]:
        assert f"no room to learn on this task; try {harder_task('hex')}" in text
    assert "no rise" not in shown.terminal and "No room to learn on hex" in shown.page


def test_a_few_won_games_do_not_show_that_there_is_no_room(tmp_path, show):
    tasks = [task_info("hex", train=4, id=1, ood=0)]
    shown = show(write_run(tmp_path, {"lucky": Player(lambda t: 100)}, tasks, rounds=2, full=True))
    assert "no room" not in (shown.terminal + shown.page).lower()


@pytest.mark.parametrize("task", BUILT_IN)
def test_the_harder_task_is_another_that_exists(task):
    assert harder_task(task) in BUILT_IN.keys() - {task}


@pytest.mark.parametrize("scores", [[50, 50, 50], [92, 58, 42]])
def test_a_low_or_falling_score_has_room(tmp_path, scores):
    assert not results(scripted(tmp_path, scores), draws=0).curves[0].flagged("no_room")


def test_a_rise_within_the_first_round_is_a_rounded_lower_bound(tmp_path, show):
    shown = show(scripted(tmp_path, [0, 100, 100, 100]))
    assert shown.curve["best"]["lower_bound"] and shown.row["lower_bound"] == "True"
    assert shown.curve["best"]["p_sat"] == approx(1000 * 100 / 0.8, rel=0.1)
    rounded = f"at least {round(shown.curve['best']['p_sat'], -4):,.0f}"
    assert f"best {rounded} " in shown.terminal and f"plasticity is {rounded} points" in shown.page


def test_p_sat_is_not_compared_across_round_sizes(tmp_path, command):
    quick = Player(lambda t: 90 * (t > 0))
    runs = [
        write_run(tmp_path / name, {name: quick}, [held_out_only(train=n)], rounds=3, full=True)
        for name, n in (("cheap", 14), ("dear", 4))
    ]
    (pair,) = compare(runs).pairs
    assert (pair.p_sat.verdict, pair.p_sat.value, pair.p_greater) == ("cannot_tell", None, None)
    assert pair.end.value is not None
    assert "have 14 and 4 training games" in command("compare", *(run.path for run in runs))
    found = results(runs, draws=0, by="tokens")
    assert not found.rankings and all(curve.flagged("round_size") for curve in found.curves)
    page = write_report(runs, tmp_path / "report.html").read_text(encoding="utf-8")
    assert "cannot be ranked against cheap" in page and "clearly behind" not in page


def test_two_games_a_checkpoint_give_an_interval_for_two_games(tmp_path):
    def edit(game, t):
        game.score = 10 + 7.5 * t + 9.8 * game.index - 4.9

    task = task_info("dungeon", train=2, id=0, ood=0, scale="points", scored_split="train")
    (curve,) = results(write_run(tmp_path, tasks=[task], rounds=2, edit=edit), draws=0).curves
    error = 9.8 / 2**0.5
    assert curve.gain.value == approx(15)
    assert curve.gain.interval == approx((15 - 6.314 * error, 15 + 6.314 * error), rel=0.01)
    assert curve.best.p_sat == 0


@pytest.mark.parametrize("edits", [True, False])
def test_luck_in_the_cost_of_games_is_no_saving(tmp_path, show, edits):
    rng = random.Random(0)
    player = Player(lambda t: 40, calls=lambda t: rng.randint(1, 9), edits=edits)
    run = write_run(tmp_path, {"flat": player}, [held_out_only()], rounds=4, full=True)
    shown = show(run)
    prices = [one["usd_per_episode"] for one in shown.curve["deployment"]]
    assert min(prices) < prices[0]
    assert {one["payback_episodes"] for one in shown.curve["deployment"]} == {None}
    assert "no clear saving" in shown.terminal and not re.search("pays? (back|for)", shown.page)


def test_a_clear_saving_pays_back_unless_the_score_fell(tmp_path):
    rng = random.Random(0)
    players = {
        name: Player(score, calls=lambda t: rng.randint(1, 3) + 8 * (t == 0))
        for name, score in (("thrifty", lambda t: 50), ("quitter", lambda t: 100 * (t == 0)))
    }
    thrifty, quitter = results(write_run(tmp_path, players, rounds=2), draws=0).curves
    assert thrifty.deployment[-1].payback_episodes and not quitter.deployment[-1].payback_episodes


def test_scores_that_a_model_graded_say_so(tmp_path, show):
    shown = show(write_run(tmp_path, tasks=[held_out_only(graded_by="a/b")], rounds=0, full=True))
    assert (shown.curve["graded_by"], shown.row["graded_by"]) == ({"hex": "a/b"}, "a/b")
    for text in shown.terminal, shown.page:
        assert "Scores on hex are model-graded, by a/b." in text


def starved(path, reached):
    """Two equal agents, of which one was stopped at a checkpoint."""
    edit = scoring(0, 25, 50, 75, 100, 100)
    return [
        write_run(path / name, {name: Player()}, [held_out_only(train=GAMES)], rounds=5, **options)
        for name, options in (
            ("fed", {"edit": edit}),
            ("starved", {"edit": edit, "stop": (reached, 2 * GAMES)}),
        )
    ]


def test_an_agent_starved_at_its_start_cannot_be_compared(tmp_path, command):
    runs = starved(tmp_path, 0)
    (pair,) = compare(runs).pairs
    assert (pair.end.value, pair.end.verdict, pair.p_sat.verdict) == (None, *["cannot_tell"] * 2)
    assert "Ends higher:  cannot tell" in command("compare", *(run.path for run in runs))


def test_a_starved_agent_is_compared_at_a_spend_that_both_reached(tmp_path, command):
    runs = starved(tmp_path, 2)
    (pair,) = compare(runs).pairs
    assert (pair.spend, pair.end.value) == approx((3.2, 0))
    assert (pair.end.verdict, pair.p_sat.value) == ("cannot_tell", None)
    assert "Higher after $3.20: cannot tell" in command("compare", *(run.path for run in runs))


def uneven(path, by_task, edit):
    """A run whose schedule gave each task these ID games, and stopped."""
    tasks = [held_out_only(name, train=GAMES) for name in by_task]
    run = write_run(path, tasks=tasks, rounds=11, stop=(-1, 0), schedule="adaptive", budget_usd=99)
    run.design.record(
        [
            Decision(
                agent="learner",
                task=name,
                lineages=1,
                games={"train": [GAMES] * len(ids), "id": ids, "ood": [0] * len(ids)},
                reason="the curve has levelled off",
                stop="levelled",
            )
            for name, ids in by_task.items()
        ]
    )
    for lineage in run.lineages():
        Writer(run, lineage).write(None, edit, False)
    return Run(path)


def test_a_checkpoint_with_two_games_weighs_little_in_the_end(tmp_path):
    games = {"hex": [60, 24, 2, 0, 2, 2, 0, 2, 2, 0, 2, 24]}
    (curve,) = results(uneven(tmp_path, games, scoring(0, *[50] * 11)), draws=0).curves
    assert [point.score for point in curve.points[-2:]] == [100, 50]
    assert curve.end == approx((2 * 100 + 24 * 50) / 26) == curve.gain.value
    assert curve.best.gain.interval.low < 50 < curve.best.gain.interval.high


def test_a_task_that_stopped_early_does_not_cut_the_combined_curve_short(tmp_path):
    edit = scoring(hex=[0] * 5 + [100] * 7, go=[100] * 3)
    run = uneven(tmp_path, {"hex": [GAMES] * 12, "go": [GAMES] * 3}, edit)
    combined, first, second = results(run, draws=0).curves
    assert (combined.start, combined.end, combined.points[-1].score) == (50, 100, 100)
    assert combined.learning_cost == approx((first.learning_cost + second.learning_cost) / 2)
    assert combined.best.status == "saturated" and not combined.flagged("unfinished")


@pytest.mark.parametrize("scores", [(0, 100, 100, 100), (0, 0, 100, 100)])
def test_no_verdict_rests_on_a_lower_bound_being_lower(tmp_path, scores):
    cheap = scripted(tmp_path / "cheap", scores, {"cheap": Player()})
    dear = scripted(tmp_path / "dear", [0, 100, 100, 100], {"dear": Player(calls=lambda t: 20)})
    for runs in [cheap, dear], [dear, cheap]:
        (pair,) = compare(runs).pairs
        assert (pair.p_sat.verdict, pair.p_sat.value, pair.p_greater) == ("cannot_tell", None, None)
        assert any(note.startswith("dear is not shown to be less plastic") for note in pair.notes)
    assert results([cheap, dear], draws=0, by="tokens").rankings[0].uncertain == ["dear"]


def test_a_lower_bound_gets_no_verdict_beside_a_file_either(tmp_path):
    ours = scripted(tmp_path / "run", [0, 100, 100, 100])
    rows = [f"theirs,{t},{t / 1000},{score},40" for t, score in enumerate([0, 50, 90, 90, 90])]
    (tmp_path / "theirs.csv").write_text("\n".join(["name,checkpoint,cost,score,games", *rows]))
    (pair,) = compare([ours, tmp_path / "theirs.csv"]).pairs
    assert pair.p_sat.value is None and "learner is not shown to be less" in pair.notes[-1]


def test_finished_games_of_a_step_that_was_taken_back_are_no_restarts(tmp_path):
    run = uneven(tmp_path, {"hex": [GAMES] * 3}, None)
    before = results(run, draws=0)
    latest = run.design.latest("learner", "hex")
    run.design.record([latest.model_copy(update={"games": latest.games | {"id": [GAMES, 4, 4]}})])
    after = results(tmp_path, draws=0)
    assert after.curves[0].points[-1].games == 4 and after.restarts.count == 0
    assert after.costs[0].purposes["id"].billed_usd == approx(
        before.costs[0].purposes["id"].billed_usd
    )


def test_an_agent_with_no_room_is_not_the_less_plastic(tmp_path, command):
    learner = scripted(tmp_path / "a", [0, 50, 100, 100])
    master = scripted(tmp_path / "b", [100] * 4, {"master": Player()})
    said = " ".join(command("compare", learner.path, master.path).split())
    assert "More plastic: cannot tell" in said and "for master, it starts at 100 of 100" in said


def test_compare_repeats_every_caveat_of_results(tmp_path):
    players = {
        "steadier": Player(lambda t: 90, forfeits=lambda t: 0 if t else 0.9),
        "idle": Player(lambda t: 40, edits=False),
    }
    run = write_run(tmp_path, players, rounds=4)
    said = [f"for {c.agent}, {f.message}" for c in results(run, draws=0).curves for f in c.flags]
    assert "merely fewer forfeits" in " ".join(said) and set(said) <= set(
        compare(run).pairs[0].notes
    )


def test_a_perfect_start_has_no_chance_of_a_rise_and_a_skipped_interval_says_why(tmp_path, show):
    shown = show(scripted(tmp_path, [100, 100, 100]))
    assert (shown.curve["best"]["p_sat"], shown.curve["best"]["p_rise"]) == (0, None)
    assert "P(rise)" not in shown.terminal and "paper's 0" in shown.terminal
    assert "The paper's interval needs a slow bootstrap" in shown.terminal
