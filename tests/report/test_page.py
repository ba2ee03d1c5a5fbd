"""The page, of synthetic runs."""

import random
import re
from itertools import pairwise

import pytest

from plasticity import InputError
from plasticity.analysis.results.overview import results
from plasticity.diagnosis import diagnose
from plasticity.experiments.records import Experiment
from plasticity.report import write_report
from plasticity.report.groups import Lineup
from plasticity.report.headline import NOMINAL, ONE_LINEAGE, p_sat, p_sat_range
from plasticity.report.page import selection
from plasticity.report.page.pairs import compared
from plasticity.store import files
from plasticity.store.records import Transcript, Turn
from plasticity.wording import dollars
from tests.support.chromium import expect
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
def report(run):
    return write_report(run).as_uri()


@pytest.fixture(scope="module")
def opened(report, visit):
    with visit(report) as page:
        yield page


@pytest.fixture
def page(opened):
    """At its first address."""
    opened.evaluate("location.hash = 'section=answer'")
    return opened


def showing(page, lineage, game, player="#chosen"):
    expect(page.locator(player)).to_have_attribute("data-lineage", lineage)
    expect(page.locator(player)).to_have_attribute("data-game", game)


def click_point(page, point):
    """Where others lie under it, the tip offers each."""
    point.hover(force=True)
    named = page.locator("#tip p").first.text_content()
    point.click(force=True)
    if page.locator("#tip a:visible").count():
        page.locator("#tip a").first.click()
    return named


def test_the_answer_and_its_table_are_those_of_results(page, run):
    found = results(run, draws=0)
    quick = found.curve("quick")
    assert found.curve("program").best.p_sat > quick.best.p_sat
    change = f"from {quick.start:.0f} to {quick.end:.0f} on average over hex and other"
    cost = dollars(quick.learning_cost)
    headline = f"quick went {change}, for {cost} of learning per task."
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


def test_the_first_screen_says_how_much_for_what_how_sure_and_what_next(page, run):
    quick = results(run, draws=0).curve("quick")
    gain, price, sure = page.locator(".figures b").all_text_contents()
    assert gain == f"+{round(quick.end) - round(quick.start)} points"
    assert price.endswith(f"points for the first {dollars(quick.best.saturation_cost.value)}")
    assert sure == "> 99%"
    expect(page.locator("#next")).to_contain_text("--format inventory")
    expect(page.locator("#next")).to_be_in_viewport()
    text = page.locator("#answer").inner_text()
    assert text.index("for the first $") < text.index("Psat")
    assert ONE_LINEAGE in text and NOMINAL in text
    expect(page.locator("#status")).to_have_text("finished")


def test_the_page_is_busy_until_it_is_drawn_however_slowly(page):
    """Every other test relies on this, so here the page is read without waiting for anything."""
    page.evaluate("""() => {
        const json = Response.prototype.json, pause = (resume) => setTimeout(resume, 200);
        Response.prototype.json = function () { return new Promise(pause).then(json.bind(this)) };
    }""")
    page.evaluate("location.hash = 'agent=program&task=other&checkpoint=2&game=7'")
    assert page.locator("#round h3").all_inner_texts() == ["Checkpoint 2"]
    assert page.locator("#other").get_attribute("data-game") == "0/id/7"
    assert page.locator(".chart:visible:not(.drawn)").count() == 0
    page.reload()


def test_the_links_to_the_sections_stay_in_view(page):
    for name, section in ("Games", "#games"), ("Diagnosis", "#findings"), ("Result", "#answer"):
        expect(page.locator("nav")).to_be_in_viewport()
        page.locator("nav").get_by_role("link", name=name).click()
        expect(page.locator(section).locator("h1, h2")).to_be_in_viewport(ratio=1)


def test_agents_are_compared(page):
    row = page.locator("#findings tr:visible", has_text="quick minus flat")
    expect(row.locator("td.strong")).to_contain_text(["quick", "quick"])


def test_a_point_leads_to_its_diff_and_its_games_against_the_same_opponent(page):
    page.locator("#curves button", has_text="other").click()
    point = page.locator(f"#curves .large:visible {POINTS}").nth(4)
    point.hover(force=True)
    expect(page.get_by_role("tooltip")).to_contain_text("quick, checkpoint 4")
    point.click(force=True)
    expect(page.locator("#round h3")).to_have_text("Checkpoint 4")
    expect(page.locator("#round .added")).to_have_text("+Lesson 4.")
    page.get_by_role("link", name="its games").click()
    expect(page.locator("#list")).to_be_in_viewport()
    showing(page, "quick on other", "4/id/0")
    page.locator("#chosen .game").select_option("id/1")
    showing(page, "quick on other", "0/id/1", "#other")


def test_every_view_has_an_address_and_back_undoes_a_choice(page):
    page.locator("#curves button", has_text="other").click()
    page.locator("#games .lineage").select_option(label="flat on other")
    page.locator("#games .checkpoint").select_option("3")
    page.locator("#among button", has_text="Train").click()
    showing(page, "flat on other", "3/train/0")
    page.locator("#list .open").nth(2).click()
    showing(page, "flat on other", "3/train/2")
    page.keyboard.press("End")
    page.locator("#other .lineage").select_option(label="quick on hex")
    page.locator("#other .checkpoint").select_option("5")
    showing(page, "quick on hex", "5/train/2", "#other")
    page.locator("#other .game").select_option("ood/1")
    page.reload()
    showing(page, "flat on other", "3/train/2")
    showing(page, "quick on hex", "5/ood/1", "#other")
    expect(page.locator("#chosen .step")).to_contain_text("step 8 of 8")
    expect(page.locator("#chosen")).to_be_in_viewport()
    expect(page.locator("#curves [aria-pressed=true]")).to_have_text("other")
    page.go_back()
    showing(page, "quick on hex", "5/train/2", "#other")
    for _ in range(4):
        page.go_back()
    showing(page, "flat on other", "3/id/0")


def test_an_address_outlasts_more_lineages_and_never_opens_another(tmp_path, visit):
    players = {"a": Player(), "b": Player()}
    one, two = (
        write_report(write_run(tmp_path / str(n), players, rounds=1, lineages=n, full=True))
        for n in (1, 2)
    )
    with visit(one.as_uri()) as page:
        page.locator("#games .lineage").select_option(label="b on hex")
        showing(page, "b on hex", "1/id/0")
        page.locator("#list .open").nth(3).click()
        address = page.url.partition("#")[2]
    with visit(f"{two.as_uri()}#{address}") as page:
        showing(page, "b on hex, lineage 0", "1/id/3")
        page.locator("#mean a").last.click()
        showing(page, "b on hex, lineage 1", "1/id/0")
        for wrong, words in [
            ("agent=c", "no agent “c”"),
            ("agent=a&checkpoint=7", "no checkpoint 7"),
            ("agent=a&game=99", "no id game 99"),
        ]:
            page.evaluate("address => location.hash = address", wrong)
            expect(page.locator("#chosen .problem")).to_contain_text(words)
            expect(page.locator("#chosen .board svg")).to_have_count(0)


def test_a_combined_point_opens_its_own_number(page, run):
    click_point(page, page.locator(f"#curves .large:visible {POINTS}").nth(4))
    mean = results(run, draws=0).curve("quick").points[4].score
    expect(page.locator("#mean")).to_contain_text(f"4, quick scores {round(mean)} as a mean over")
    page.locator("#mean a", has_text="quick on other").click()
    showing(page, "quick on other", "4/id/0")


def test_the_keyboard_reads_every_point_and_an_ood_point_opens_ood_games(page):
    chart = page.locator("#splits .panel:visible .chart").nth(1)
    chart.focus()
    read = []
    for _ in range(3 * 7):
        page.keyboard.press("ArrowRight")
        read.append(page.locator("#tip").inner_text().splitlines())
    splits = ("Train", "Held-out ID", "Held-out OOD")
    assert [where for where, _ in read] == [
        f"{s}, checkpoint {t}" for s in splits for t in range(7)
    ]
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Enter")
    showing(page, "quick on hex", "5/ood/0")
    pressed = page.locator("#among [aria-pressed=true]")
    expect(pressed).to_have_text(f"Held-out OOD: 2 games, score {read[-2][1].split()[0]}")


def test_a_failures_link_opens_its_game_at_its_move(page):
    page.locator("#findings .panel:visible summary").first.click()
    cell = page.locator("#findings td[data-heading=Checkpoint]:visible").first
    t, game = cell.locator("a").inner_text(), re.search(r"game (\d+), move 2", cell.inner_text())
    cell.locator("a").click()
    showing(page, "flat on hex", f"{t}/id/{game[1]}")
    expect(page.locator("#chosen .failure")).to_contain_text("blunder")


def test_a_file_is_read_whole_at_any_checkpoint(page):
    page.locator("#files button", has_text="notes.md").click()
    for t in (6, 2):
        page.locator("#timeline button").nth(t).click()
        expect(page.locator("#file pre")).to_have_text(
            " ".join(f"Lesson {n + 1}." for n in range(t))
        )
    page.locator("#timeline button").first.click()
    expect(page.locator("#file")).to_contain_text("has no file")


def test_points_that_coincide_are_all_listed(tmp_path, visit):
    twins = {name: Player(lambda t: 100 * (t > 1)) for name in ("castor", "pollux")}
    with visit(write_report(write_run(tmp_path, twins, rounds=3, full=True)).as_uri()) as page:
        page.locator(POINTS).nth(2).click(force=True)
        expect(page.locator("#tip p")).to_have_count(2)
        page.locator("#tip p", has_text="pollux, checkpoint 2").get_by_role("link").click()
        showing(page, "pollux on hex", "2/id/0")


def test_a_finger_reads_a_point_and_then_opens_it_after_the_look_has_changed(report, visit):
    with visit(report, has_touch=True) as page:
        points = page.locator(f"#curves .large:visible {POINTS}")
        light = points.first.get_attribute("fill")
        page.set_viewport_size(PHONE["viewport"])
        page.emulate_media(color_scheme="dark")
        expect(points.first).not_to_have_attribute("fill", light)
        points.nth(3).tap(force=True)
        named = page.locator("#tip p", has_text="quick, checkpoint 3")
        expect(named).to_be_in_viewport()
        assert "#" not in page.url
        named.get_by_role("link").tap()
        expect(page.locator("#round h3")).to_have_text("Checkpoint 3")


def test_the_headline_names_the_one_task_that_rose(tmp_path, visit):
    def edit(episode, t):
        episode.score = 100 * (episode.index % 4 < 1 + 2 * (t > 0 and episode.key[:3] == "hex"))

    tasks = [task_info(name, 4, 24, 0) for name in ("hex", "go", "b", "c")]
    run = write_run(tmp_path, tasks=tasks, rounds=4, edit=edit, full=True)
    with visit(write_report(run).as_uri()) as page:
        expect(page.locator("h1")).to_contain_text(re.compile(r"(75|clear) on hex\."))
        expect(page.locator("#answer")).to_contain_text(re.compile("mean over|average over"))


def test_charts_that_are_drawn_again_do_not_pile_up(tmp_path, visit):
    with visit(write_report(write_run(tmp_path, stop=(0, 10), full=True)).as_uri()) as page:
        fits = """[...document.querySelectorAll(".chart")]
            .every(chart => chart.firstChild?.clientWidth === chart.clientWidth)"""
        page.evaluate("window.drawn = []")
        for width in range(400, 1000, 50):
            page.set_viewport_size({"width": width, "height": 700})
            assert page.evaluate(fits)
            page.evaluate("() => { drawn.push(new WeakRef(document.querySelector('.drawn > *'))) }")
        page.request_gc()
        assert page.evaluate("drawn.filter(each => each.deref()).length") <= 5  # caches keep a few


def test_names_stay_text_in_charts_and_their_tips(tmp_path, visit):
    name = r"$$x^2$$ \(y\) <i>@x &a=#" + "\x1b[31m"
    run = write_run(tmp_path, {name: Player()}, rounds=4, full=True)
    with visit(write_report(run).as_uri()) as page:
        expect(page.locator("#splits .rows text").first).to_have_text(name)
        page.locator(POINTS).first.hover(force=True)
        expect(page.get_by_role("tooltip")).to_contain_text(f"{name}, checkpoint 0")
        click_point(page, page.locator(POINTS).nth(2))
        page.reload()
        showing(page, f"{name} on hex", "2/id/0")


def test_a_ruinous_edit_is_pointed_at_and_an_evaluation_is_shown(tmp_path, visit):
    run = write_run(tmp_path, {"a": Player(lambda t: 100 * (t != 3))}, rounds=4, full=True)
    played = {"score": 25, "forfeits": 0}
    removal = played | {"artifact": None, "worth": {"value": 50, "interval": [31, 69]}}
    trial = played | {"agent": "a", "task": "hex", "inventory": "checkpoint 4", "origin": None}
    trial |= {"split": "id", "games": 40, "left_out": 0, "score": 75, "without": [removal]}
    trial |= {"against": "my notes"}
    facts = {"kind": "evaluate", "name": "one", "finished": 0, "billed_usd": 1, "nominal": False}
    result = files.dump(Experiment(**facts, trials=[trial]))
    files.write_file(tmp_path / "experiments" / "one" / "result.json", result)
    (found,) = diagnose(run).agents
    with visit(write_report(run).as_uri()) as page:
        row = page.locator("#findings tr", has_text="with my notes instead")
        expect(row.locator("td")).to_have_text(["25", "+50+31 to +69"])
        expect(page.locator("#findings")).to_contain_text("checkpoint 4 is better than my notes:")
        expect(page.locator("#findings .chart").last).to_contain_text(f"a: {found.failures.total}")
        page.get_by_text("the edit at checkpoint 3").click()
        expect(page.locator("#round .added")).to_have_text("+Lesson 3.")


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


def test_a_game_with_no_room_is_listed_and_says_where_it_is(tmp_path, visit, monkeypatch):
    monkeypatch.setattr(selection, "MOST_GAMES", 20)
    with visit(write_report(write_run(tmp_path, rounds=2, full=True)).as_uri()) as page:
        expect(page.locator("#replays > p")).to_contain_text("holds 20 of the 72 whole")
        page.locator("#chosen .game").select_option("train/7")
        expect(page.locator("#chosen .problem")).to_contain_text("plasticity view")
        expect(page.locator("#chosen .stage")).to_be_hidden()


@pytest.mark.parametrize("stop", [(0, 0), (0, 10), (2, 3)])
def test_a_stopped_run_on_a_phone(tmp_path, visit, stop):
    players = {"a-very-long-name-" * 4: Player(), "b": Player()}
    run = write_run(tmp_path, players, stop=stop, full=True)
    with visit(write_report(run).as_uri(), **PHONE) as page:
        expect(page.locator("h1")).to_contain_text("so far" if stop[0] else "not enough yet")
        expect(page.locator("#progress")).to_contain_text(f"{min(stop[1], 8)} of 8 games")
        expect(page.locator("#other .board svg")).to_have_count(int(stop != (0, 0)))
        expect(page.locator("#timeline button").last).to_have_attribute(
            "title", f"Checkpoint {stop[0]}: no score yet"
        )
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_several_runs_make_one_report(tmp_path, visit):
    runs = [write_run(tmp_path / str(n), rounds=3, full=True, seed=n) for n in range(2)]
    with visit(write_report(runs, tmp_path / "new" / "both.html").as_uri()) as page:
        titles = ["learner on hex, in 0", "learner on hex, in 1"]
        expect(page.locator("#inventory .lineage option")).to_have_text(titles)
        expect(page.locator("#repeat h3")).to_have_text(["0", "1"])


def test_long_texts_are_cut_to_fit_the_file(tmp_path, visit, monkeypatch):
    run = write_run(tmp_path, rounds=2, full=True)
    small = write_report(run).stat().st_size
    noise = random.Random(0).randbytes(100_000).hex("\n", 30)
    for checkpoint in run.lineages()[0].checkpoints()[1:]:
        more = {f"{checkpoint.path.name}.md": noise.encode(), "x": b"\0\xff"}
        checkpoint.save_inventory(checkpoint.inventory() | more)
        long = files.dump(Transcript(turns=[Turn(text=noise)] * 4))
        for episode in checkpoint.episodes("id")[:2]:
            files.write_file(checkpoint.folder(episode) / "transcript.json", long)
    monkeypatch.setattr(selection, "GAME_BYTES", 40_000)
    monkeypatch.setattr(selection, "FILE_BYTES", 2_000)
    monkeypatch.setattr(selection, "ROUND_BYTES", 20_000)
    path = write_report(run)
    assert path.stat().st_size < small + 60_000
    with visit(path.as_uri() + "#checkpoint=1&file=001.md") as page:
        expect(page.locator("#file")).to_contain_text("no room for this file")
        expect(page.locator("#round")).to_contain_text("characters left out")
        expect(page.locator("#round")).to_contain_text("new, binary")
        expect(page.locator("#chosen .step")).to_contain_text("characters left out")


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
