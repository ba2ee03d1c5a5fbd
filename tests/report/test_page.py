"""The page, of synthetic runs."""

import random
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from plasticity import InputError
from plasticity.analysis.results.overview import results
from plasticity.diagnosis import diagnose
from plasticity.diagnosis.labels import Judgement
from plasticity.experiments.records import Experiment
from plasticity.report import write_report
from plasticity.report.groups import Lineup
from plasticity.report.headline import p_sat, p_sat_range
from plasticity.report.numbers import dollars
from plasticity.report.page import selection
from plasticity.report.page.pairs import compared
from plasticity.store import files
from plasticity.store.records import Transcript, Turn
from tests.support.synthetic import Player, rising, task_info, write_run

PHONE = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
POINTS = ".chart path[fill-opacity^='0.85']"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    players = {
        "flat": Player(lambda t: 30, edits=False),
        "quick": Player(rising(10, 90, 1.5)),
        "program": Player(rising(0, 100, 1), nominal=True),
    }
    tasks = [task_info("hex", 4, 12, 2), task_info("other", 4, 12, 0)]
    return write_run(tmp_path_factory.mktemp("run"), players, tasks, rounds=6, full=True)


@pytest.fixture(scope="module")
def page(run, visit):
    with visit(write_report(run).as_uri()) as page:
        yield page


def test_the_answer_and_its_table_are_those_of_results(page, run):
    found = results(run, draws=0)
    quick = found.curve("quick")
    assert found.curve("program").best.p_sat > quick.best.p_sat
    change = f"from {quick.start:.0f} to {quick.end:.0f} on hex and other"
    cost = dollars(quick.learning_cost)
    headline = f"quick went {change}, for {cost} of learning a task, on average."
    expect(page.locator("h1")).to_have_text(headline)
    expect(page.locator(".lead")).to_contain_text(f"{p_sat(quick.best)} points per $1,000")
    rows = page.locator("#answer .panel:visible tbody tr")
    expect(rows.locator("th")).to_contain_text(["quick", "flat", "program (reference)"])
    for text in (p_sat_range(quick.best), p_sat(quick.paper)):
        expect(rows.first).to_contain_text(text)
    expect(rows.nth(1)).to_contain_text("no rise")
    expect(rows.last).to_contain_text(f"{dollars(found.curve('program').learning_cost)}nominal")
    page.locator("#answer button", has_text="other").click()
    expect(rows.first).to_contain_text(p_sat_range(found.curve("quick", "other").best))
    expect(page.locator("#curves [aria-pressed=true]")).to_have_text("other")
    page.locator("#answer button").first.click()


def test_agents_are_compared(page):
    row = page.locator("#findings tr:visible", has_text="quick less flat")
    expect(row.locator("td.strong")).to_contain_text(["quick", "quick"])


def test_a_point_leads_to_its_diff_and_its_games_against_the_same_opponent(page):
    page.locator("#curves button", has_text="other").click()
    point = page.locator(f"#curves .large:visible {POINTS}").nth(4)
    point.hover(force=True)
    expect(page.get_by_role("tooltip")).to_contain_text("quick, checkpoint 4")
    point.click(force=True)
    expect(page.locator("#round h3")).to_have_text("Checkpoint 4")
    expect(page.locator("#round .added")).to_have_text("+Lesson 4.")
    expect(page.locator("#inventory option:checked")).to_have_text("quick on other")
    expect(page.locator("#late")).to_have_attribute("data-game", "3/4/id/0")
    page.locator("#late .game").select_option("3/4/id/1")
    expect(page.locator("#early")).to_have_attribute("data-game", "3/0/id/1")


def test_a_finger_reaches_a_point_after_the_look_has_changed(run, visit):
    with visit(write_report(run).as_uri(), has_touch=True) as page:
        points = page.locator(f"#curves .large:visible {POINTS}")
        light = points.first.get_attribute("fill")
        page.set_viewport_size(PHONE["viewport"])
        page.emulate_media(color_scheme="dark")
        expect(points.first).not_to_have_attribute("fill", light)
        points.nth(6).tap(force=True)
        expect(page.locator("#round h3")).to_have_text("Checkpoint 6")


def test_charts_that_are_drawn_again_do_not_pile_up(tmp_path, visit):
    with visit(write_report(write_run(tmp_path, stop=(0, 10), full=True)).as_uri()) as page:
        fits = """() => [...document.querySelectorAll(".chart")]
            .every(chart => chart.firstChild?.clientWidth === chart.clientWidth)"""
        page.evaluate("window.drawn = []")
        for width in range(400, 1000, 50):
            page.set_viewport_size({"width": width, "height": 700})
            page.wait_for_function(fits)
            page.evaluate("() => { drawn.push(new WeakRef(document.querySelector('.drawn > *'))) }")
        page.request_gc()
        assert page.evaluate("drawn.filter(each => each.deref()).length") <= 5  # caches keep a few


def test_names_stay_text_in_charts_and_their_tips(tmp_path, visit):
    name = r"$$x^2$$ \(y\) <i>@x"
    run = write_run(tmp_path, {name: Player()}, rounds=4, full=True)
    with visit(write_report(run).as_uri()) as page:
        expect(page.locator("#curves .rows text").first).to_have_text(name)
        page.locator(POINTS).first.hover(force=True)
        expect(page.get_by_role("tooltip")).to_contain_text(f"{name}, checkpoint 0")


def test_a_ruinous_edit_is_pointed_at_and_an_ablation_is_shown(tmp_path, visit):
    run = write_run(tmp_path, {"a": Player(lambda t: 100 * (t != 3))}, rounds=4, full=True)
    played = {"score": 25, "forfeits": 0}
    removal = played | {"artifact": "AR-0001", "worth": {"value": 50, "interval": [31, 69]}}
    trial = played | {"agent": "a", "task": "hex", "inventory": "checkpoint 4", "origin": None}
    trial |= {"split": "id", "games": 40, "left_out": 0, "score": 75, "without": [removal]}
    facts = {"kind": "ablate", "name": "one", "finished": 0, "billed_usd": 1, "nominal": False}
    result = files.dump(Experiment(**facts, trials=[trial]))
    files.write_file(tmp_path / "experiments" / "one" / "result.json", result)
    (found,) = diagnose(run).agents
    with visit(write_report(run).as_uri()) as page:
        expect(page.locator("#findings tr", has_text="Without AR-0001")).to_contain_text(
            "+31 to +69"
        )
        expect(page.locator("#findings .chart").last).to_contain_text(f"a: {found.failures.total}")
        page.get_by_text("the edit at checkpoint 3").click()
        expect(page.locator("#round .added")).to_have_text("+Lesson 3.")


def test_a_judges_labels_stand_apart_from_the_rules(tmp_path, visit):
    run = write_run(tmp_path, {"a": Player(lambda t: 0)}, rounds=1, full=True)
    reply = '{"relevant": {"notes.md": "all"}, "covering": {"1": ["notes.md"]}}'
    checkpoint = run.lineages()[0].checkpoint(1)
    place = checkpoint.folder(checkpoint.episodes("id")[0]).relative_to(tmp_path / "lineages")
    label = files.dump(Judgement(model="j", account="", reply=reply))
    files.write_file(tmp_path / "judge" / "j" / place.with_suffix(".json"), label)
    with visit(write_report(run).as_uri()) as page:
        panel = page.locator("#findings .panel:visible")
        expect(panel.locator(".legend").last).to_contain_text("no artifact")
        page.get_by_role("button", name="hex, model-labelled by j").click()
        expect(panel).to_contain_text("1 of 12 games, model-labelled by j")
        expect(panel.locator(".legend").last).to_contain_text("used, and failed")


def test_each_of_many_agents_is_compared_with_the_next(tmp_path):
    players = {f"a{n}": Player(rising(0, 100, 1), calls=lambda t, n=n: 3**n) for n in range(5)}
    run = write_run(tmp_path, players, [task_info("hex", 4, 12, 0)], rounds=5)
    pairs = compared([run], Lineup(results(run, draws=0)))
    assert [(pair.a, pair.b) for pair in pairs] == list(pairwise(players))


def test_the_papers_interval_is_shown_or_said_to_be_missing(page, tmp_path):
    hint = "report --draws 1000"
    expect(page.locator("#answer")).to_contain_text(hint)
    run = write_run(tmp_path, rounds=6, full=True)
    text = write_report(run, draws=50).read_text()
    assert p_sat_range(results(run, draws=50).curves[0].paper) + ", " in text
    assert hint not in text


def test_the_selection_is_stated(page):
    expect(page.locator("#replays > p")).to_contain_text("holds 84 of the 714 games")


@pytest.mark.parametrize("stop", [(0, 0), (0, 10), (2, 3)])
def test_a_stopped_run_on_a_phone(tmp_path, visit, stop):
    players = {"a-very-long-name-" * 4: Player(), "b": Player()}
    run = write_run(tmp_path, players, stop=stop, full=True)
    with visit(write_report(run).as_uri(), **PHONE) as page:
        expect(page.locator("h1")).to_contain_text("not enough yet")
        expect(page.locator("#progress")).to_contain_text(f"{min(stop[1], 8)} of 8 games")
        expect(page.locator("#early .board svg")).to_have_count(int(stop != (0, 0)))
        expect(page.locator("#timeline button").last).to_have_attribute(
            "title", f"Checkpoint {stop[0]}: no score yet"
        )
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_several_runs_make_one_report(tmp_path, visit):
    runs = [write_run(tmp_path / str(n), rounds=3, full=True, seed=n) for n in range(2)]
    with visit(write_report(runs, tmp_path / "new" / "both.html").as_uri()) as page:
        titles = ["learner on hex, lineage 0", "learner on hex, lineage 1"]
        expect(page.locator("#inventory option")).to_have_text(titles)
        expect(page.locator("#repeat h3")).to_have_text(["0", "1"])


def test_long_texts_are_cut_to_fit_the_file(tmp_path, visit, monkeypatch):
    run = write_run(tmp_path, rounds=2, full=True)
    small = write_report(run).stat().st_size
    noise = random.Random(0).randbytes(100_000).hex("\n", 30)
    for checkpoint in run.lineages()[0].checkpoints()[1:]:
        checkpoint.save_inventory({f"{checkpoint.path.name}.md": noise.encode(), "x": b"\0\xff"})
        long = files.dump(Transcript(turns=[Turn(text=noise)] * 4))
        for episode in checkpoint.episodes("id")[:2]:
            files.write_file(checkpoint.folder(episode) / "transcript.json", long)
    monkeypatch.setattr(selection, "GAME_BYTES", 40_000)
    monkeypatch.setattr(selection, "ROUND_BYTES", 20_000)
    path = write_report(run)
    assert path.stat().st_size < small + 60_000
    with visit(path.as_uri()) as page:
        expect(page.locator("#round")).to_contain_text("characters left out")
        expect(page.locator("#round")).to_contain_text("new, binary")
        expect(page.locator("#late .step")).to_contain_text("characters left out")


def test_a_key_in_a_url_is_not_passed_on(tmp_path):
    url = "https://me:hunter2@example.invalid/v1?key=hunter2"
    run = write_run(tmp_path, {"a": Player(settings={"base_url": url})}, stop=(0, 0))
    text = write_report(run).read_text()
    assert "https://example.invalid/v1" in text
    assert "hunter2" not in text


@pytest.mark.parametrize(
    ("out", "message"), [("ledger.jsonl", "must end in .html"), ("run.json/a.html", "cannot write")]
)
def test_a_bad_place_is_refused_and_harms_nothing(tmp_path, out, message):
    run = write_run(tmp_path, stop=(0, 2), full=True)
    before = files.read_folder(tmp_path)
    with pytest.raises(InputError, match=message):
        write_report(run, tmp_path / out)
    assert files.read_folder(tmp_path) == before
