import json
import shutil

import pytest
from pytest import approx

from plasticity.analysis.results.frame import frame
from plasticity.analysis.results.overview import results
from plasticity.errors import InputError
from plasticity.store import files
from plasticity.store.records import Attempt, Transcript, Usage
from plasticity.study import Price
from tests.support.synthetic import Player, Writer, task_info, write_run

CALL, BILLED_CALL = 0.10, 0.046
ROUND = (8 + 4) * CALL


def read(runs, **options):
    return results(runs, draws=0, **options)


def learning_costs(found, lineage=0):
    return [at.learning_cost_usd for at in found.lineages[lineage].checkpoints]


def flags(curve):
    return {flag.kind for flag in curve.flags}


def step(t):
    return 100 * (t >= 2)


def test_json_has_scores_costs_and_both_fits(tmp_path, command):
    write_run(tmp_path, {"learner": Player(step), "flat": Player(lambda t: 30, edits=False)})
    found = json.loads(command("results", tmp_path, "--json", "--draws", 50))
    assert found["billed_usd"] == approx(2 * (9 * 24 + 8 * 4) * BILLED_CALL)
    at = found["lineages"][0]["checkpoints"]
    assert [c["learning_cost_usd"] for c in at] == approx([t * ROUND for t in range(9)])
    assert at[2]["id"].items() >= {"score": 100, "games": 12, "forfeits": 0}.items()
    learner, flat = found["curves"]
    assert learner["name"] == "learner"
    for fit in learner["best"], learner["paper"]:
        assert fit["status"] == "saturated"
        assert fit["interval"][0] <= fit["p_sat"] * 1.05 and fit["interval"][1] > 0
        assert 1000 * 100 / (3.5 * ROUND) < fit["p_sat"] <= 1000 * 100 / (2 * ROUND)
    assert (flat["best"]["p_sat"], flat["best"]["status"]) == (0, "no_rise")


def test_restarts_and_lost_replies_are_billed_and_are_not_learning_cost(tmp_path):
    run = write_run(tmp_path, rounds=2)
    clean = read(run)
    writer = Writer(run, run.lineages()[0])
    writer.charge(0, "train", 3)
    writer.charge(0, "reflection", 2, used=False)
    writer.charge(1, "id", 1, settled=False)
    writer.charge(1, "judge", 1)
    writer.flush()
    found = read(run)
    assert learning_costs(found) == learning_costs(clean)
    assert found.billed_usd == approx(clean.billed_usd + 6 * BILLED_CALL)
    assert (found.restarts.count, found.restarts.billed_usd) == (3, approx(5 * BILLED_CALL))
    assert found.unsettled_usd == 0.5
    (costs,) = found.costs
    parts = [*costs.purposes.values(), costs.restarts]
    assert sum(part.billed_usd for part in parts) == approx(found.billed_usd)


def test_the_spend_columns_add_up_to_the_bill(tmp_path, command):
    run = write_run(tmp_path, tasks=[task_info(train=4, id=2, ood=0)], rounds=1)
    writer = Writer(run, run.lineages()[0])
    writer.charge(0, "train", 10, used=False)
    writer.flush()
    row = next(line for line in command("results", tmp_path).splitlines() if "learner / " in line)
    *parts, bill = map(float, row.replace("$", "").split()[3:])
    assert parts == approx([8 * CALL, 4 * CALL, 4 * CALL, 10 * BILLED_CALL, -0.864], abs=0.005)
    assert sum(parts) == approx(bill, abs=0.01) and bill == approx(26 * BILLED_CALL, abs=0.005)


def test_rejected_attempts_and_gate_games_are_learning_cost(tmp_path):
    run = write_run(tmp_path, rounds=2)
    (lineage,) = run.lineages()
    writer, checkpoint = Writer(run, lineage), lineage.checkpoint(1)
    attempt = Attempt(number=0, account=writer.charge(1, "reflection", 5), accepted=False)
    checkpoint.save_attempt(attempt, Transcript(), {})
    for gate in checkpoint.proposal(attempt), checkpoint.baseline():
        game = checkpoint.episodes()[0].model_copy(update={"account": writer.charge(1, "gate")})
        files.write_file(gate.path / "episodes.jsonl", files.dump(game))
    writer.flush()
    found = read(run)
    assert learning_costs(found) == approx([0, ROUND, 2 * ROUND + 7 * CALL])
    assert found.restarts.count == 0


def test_a_carried_inventory_costs_what_every_task_spent_on_it(tmp_path):
    tasks = [task_info("hex", train=2), task_info("go", train=6)]
    found = read(write_run(tmp_path, tasks=tasks, rounds=3, carry_rounds=2))
    assert learning_costs(found, 0) == learning_costs(found, 1) == approx([0, 0.6, 1.2, 2.2])


def test_only_new_training_games_drawn_like_id_games_count(tmp_path):
    def edit(game, t):
        if game.split == "train":
            game.like_id = game.index != 0
            game.key = {1: "old", 2: f"twin{t}", 3: f"twin{t}"}.get(game.index, game.key)

    found = read(write_run(tmp_path, tasks=[task_info(train=5)], rounds=2, edit=edit))
    assert [at.counted_train for at in found.lineages[0].checkpoints] == [[1, 2, 4], [2, 4], [2, 4]]
    assert [point.counted_games for point in found.curves[0].points] == [15, 14, 14]


def test_training_games_do_not_count_after_a_starting_inventory(tmp_path):
    run = write_run(tmp_path, {"warm": Player(settings={"inventory": "old"})}, rounds=2)
    assert [point.counted_games for point in read(run).curves[0].points] == [12, 12, 12]


def test_a_partly_played_split_is_shown_and_not_fitted(tmp_path, command):
    found = read(write_run(tmp_path, stop=(4, 8 + 5)))
    last = found.lineages[0].checkpoints[-1]
    assert (last.checkpoint, last.id.games, last.id.planned) == (4, 5, 12)
    assert [point.checkpoint for point in found.curves[0].points] == [0, 1, 2, 3]
    assert not found.finished and "unfinished" in flags(found.curves[0])
    assert "(5/12)" in command("results", tmp_path, "--draws", 0)


@pytest.mark.parametrize("stop", [(0, 0), (0, 10), (0, 24), (1, 24)])
def test_too_few_points_give_a_status_and_no_number(tmp_path, command, stop):
    write_run(tmp_path, tasks=[task_info("hex"), task_info("go")], stop=stop)
    for curve in json.loads(command("results", tmp_path, "--json"))["curves"]:
        for fit in curve["best"], curve["paper"]:
            assert (fit["p_sat"], fit["status"]) == (None, "too_few_points")
    assert "too few points" in command("results", tmp_path)


def test_the_combined_curve_weighs_families_equally_and_leaves_out_other_scales(tmp_path):
    def edit(game, t):
        game.score = {"easy": 100, "hard": 50, "hex": 0, "dungeon": 300}[game.key.split("/")[0]]

    tasks = [task_info(name, family="chess") for name in ("easy", "hard")] + [task_info("hex")]
    tasks.append(task_info("dungeon", id=0, ood=0, scale="points", scored_split="train"))
    combined = read(write_run(tmp_path, tasks=tasks, rounds=1, edit=edit)).curve("learner")
    assert combined.weights == {"easy": 0.25, "hard": 0.25, "hex": 0.5}
    assert [(point.score, point.games) for point in combined.points] == [(37.5, 36)] * 2


def test_points_with_no_ceiling_are_fitted_on_training_games(tmp_path):
    def edit(game, t):
        game.score = 40 * min(t, 4) + game.index
        game.details = {"raw": 1000 * (game.index == 0)}

    task = task_info("dungeon", train=10, id=0, ood=0, scale="points", scored_split="train")
    found = read(write_run(tmp_path, tasks=[task], edit=edit))
    first = found.lineages[0].checkpoints[0]
    assert (first.train.raw_mean, first.train.raw_median, first.id.score) == (100, 0, None)
    (curve,) = found.curves
    assert curve.end == approx(164.5) and curve.best.p_sat > 0
    assert {point.counted_games for point in curve.points} == {10}


def test_deployment_cost_payback_and_transfer(tmp_path):
    def edit(game, t):
        game.score = {"train": 100, "id": 80, "ood": 30}[game.split] * (t > 0)

    player = Player(calls=lambda t: 1 if t else 3)
    (curve,) = read(write_run(tmp_path, {"a": player}, rounds=2, edit=edit), spend=1.4).curves
    assert [one.usd_per_episode for one in curve.deployment] == approx([0.3, 0.1, 0.1])
    assert [one.payback_episodes for one in curve.deployment] == [None, 14, 20]
    assert (curve.transfer.id_gain.value, curve.transfer.ood_gain.value) == approx((80, 30))
    assert curve.transfer.train_minus_id == approx(20)
    assert curve.gain_at_spend.value == approx((8 * 100 + 12 * 80) / 20 / 2)


def test_a_run_of_forfeits_is_not_shown_as_honest_losses(tmp_path):
    run = write_run(tmp_path, {"a": Player(lambda t: 100, forfeits=lambda t: 1)}, rounds=0)
    (curve,) = results(run).curves
    assert "100% of the scored games were forfeited" in str(curve.flags)


def test_a_gain_that_is_only_fewer_forfeits_is_flagged(tmp_path):
    player = Player(lambda t: 100, forfeits=lambda t: 0 if t else 0.8)
    (curve,) = read(write_run(tmp_path, {"a": player}, rounds=3)).curves
    assert curve.forfeit_share == approx(1) and "forfeits" in flags(curve)


@pytest.fixture(scope="module")
def two_cachers(tmp_path_factory):
    """One is dearer at list prices and cheaper as billed."""
    cached = Player(step, usage=Usage(input=100_000, cache_read=100_000))
    plain = Player(step, usage=Usage(input=50_000))
    return write_run(tmp_path_factory.mktemp("run"), {"cached": cached, "plain": plain}, rounds=4)


def test_billed_dollars_can_reverse_a_ranking(two_cachers, command):
    listed, billed = read(two_cachers), read(two_cachers, by="billed")
    assert billed.curve("cached").best.p_sat == approx(10 * listed.curve("cached").best.p_sat)
    assert not listed.rankings
    printed = command("results", two_cachers.path, "--by", "billed", "--draws", 0)
    assert "changes from plain, cached to cached, plain" in printed


def test_tokens_as_cost(two_cachers):
    found = read(two_cachers, by="tokens")
    assert found.curve("plain").learning_cost == approx(4 * 12 * 0.05)
    assert [ranking.changed for ranking in found.rankings] == [False]


def test_a_price_table_changes_costs_and_not_the_bill(two_cachers, tmp_path):
    table = tmp_path / "prices.csv"
    table.write_text("Prices\nModel;Input ($);Output;Cache read\nSynthetic/Plain;$6,0;1;\n")
    listed, found = read(two_cachers), read(two_cachers, prices=table)
    assert found.curve("plain").best.p_sat == approx(listed.curve("plain").best.p_sat / 3)
    assert (found.repriced, found.billed_usd) == (["plain"], listed.billed_usd)
    assert found.rankings[0].changed
    with pytest.raises(InputError, match="names no model"):
        read(two_cachers, prices={"other": Price(input=1, output=1)})


def test_repeats_are_pooled_and_a_folder_counts_once(tmp_path):
    a, b = (write_run(tmp_path / str(seed), rounds=1, seed=seed) for seed in (0, 1))
    (tmp_path / "link").symlink_to(a.path)
    assert read([a, tmp_path / "link"]) == read(a)
    (curve,) = read([a, b]).curves
    assert (curve.lineages, curve.points[0].games) == (2, 24)
    with pytest.raises(InputError, match="copies of one run"):
        read([a, shutil.copytree(a.path, tmp_path / "copy")])


def test_an_agents_own_rounds_and_cap_do_not_keep_repeats_apart(tmp_path):
    runs = [
        write_run(tmp_path / str(n), {"a": Player(settings={"rounds": n, "budget_usd": n})}, seed=n)
        for n in (2, 3)
    ]
    assert [(curve.name, curve.lineages) for curve in read(runs).curves] == [("a", 2)]


def test_games_that_the_user_graded_or_that_wait_for_a_judge_are_named(tmp_path):
    def edit(game, t):
        game.details = {"graded_by_user": True} if (game.split, game.index) == ("id", 0) else {}

    run = write_run(tmp_path, rounds=0, stop=(0, 10), edit=edit)
    checkpoint = run.lineage("learner", "hex").checkpoint(0)
    waiting = checkpoint.episodes("id")[-1].model_copy(update={"index": 2})
    (checkpoint.path / "id/002").mkdir(parents=True)
    (checkpoint.path / "id/002/unscored.json").write_text(waiting.model_dump_json())
    graded, unscored = read(run).notices
    assert "1 game was graded by you" in graded and "1 finished game waits" in unscored


def test_a_folder_beside_a_run_gets_a_hint(tmp_path):
    run = write_run(tmp_path / "first", rounds=0)
    for near in tmp_path, run.path / "lineages":
        with pytest.raises(InputError, match=r"did you mean .*first\?"):
            read(near)


def test_namesakes_with_other_settings_are_kept_apart(tmp_path):
    a = write_run(tmp_path / "a", rounds=1)
    b = write_run(tmp_path / "b", {"learner": Player(settings={"effort": "high"})}, rounds=1)
    c = write_run(tmp_path / "c", tasks=[task_info(train=2)], rounds=1)
    assert [curve.name for curve in read([a, b, c]).curves] == [f"learner ({n})" for n in "abc"]


@pytest.mark.parametrize(
    "change",
    [{"version": "2"}, {"options": {"size": 7}}, {"engines": {"x": "1"}}, {"scale": "points"}],
)
def test_tasks_that_differ_are_refused(tmp_path, change):
    a = write_run(tmp_path / "a", rounds=0)
    b = write_run(tmp_path / "b", {"other": Player()}, [task_info(**change)], rounds=0)
    with pytest.raises(InputError, match=f"task 'hex' has {next(iter(change))}"):
        read([a, b])


def test_the_terminal_labels_nominal_dollars_and_keeps_names_as_text(tmp_path, command):
    run = write_run(tmp_path, {"[/b]\x1b[2J": Player(nominal=True)}, rounds=3)
    printed = command("results", tmp_path, "--draws", 0)
    assert "[/b]\ufffd[2J (nominal)" in printed and "\x1b[2J" not in printed
    assert "Score against learning cost" in printed
    assert read(run).billed_usd == 0
    assert learning_costs(read(run, by="billed"))[1] == approx(12 * BILLED_CALL)


def test_the_frame_has_a_row_for_each_game(tmp_path):
    run = write_run(tmp_path, rounds=1, full=True)
    games = frame(run)
    assert games.groupby("split").counted.sum().to_dict() == {"train": 16, "id": 24, "ood": 0}
    assert games.list_usd.sum() == approx(48 * CALL)
    scores = games[games.split == "id"].groupby("checkpoint").score.mean()
    assert scores.tolist() == approx([point.score for point in read(run).curves[0].points])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,5e-6,2.5e-5", "row 2: these look like dollars a token"),
        ("a,1,2\nA,1,2", "row 3: model: 'a' is blank or listed twice"),
        ("a,-1,2", "row 2: input"),
        ("a,1,", "row 2: output: the cell is empty"),
    ],
)
def test_a_doubtful_price_table_gets_a_message(two_cachers, tmp_path, rows, message):
    (tmp_path / "prices.csv").write_text(f"model,input,output\n{rows}\n")
    with pytest.raises(InputError, match=message):
        read(two_cachers, prices=tmp_path / "prices.csv")


def test_a_free_model_has_no_gain_per_dollar(two_cachers):
    curve = read(two_cachers, prices={"plain": Price(input=0, output=0)}).curve("plain")
    assert (curve.best.p_sat, curve.best.status, curve.gain.value) == (None, "no_cost", 100)
