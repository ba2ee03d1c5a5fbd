"""The page, of real runs on tasks with no board."""

import json
import re

import pytest

import plasticity
from plasticity import write_report
from plasticity.experiments.records import read_experiments
from tests.improving import test_improve
from tests.support import doubling, report_runs
from tests.support.chromium import expect
from tests.support.server import ModelServer, Reply


@pytest.fixture(scope="module")
def opened(tickets, visit):
    with visit(write_report(tickets).as_uri()) as page:
        yield page


@pytest.fixture
def page(opened):
    opened.evaluate("location.hash = 'task=tickets.csv&checkpoint=1&section=games'")
    expect(opened.locator("#chosen")).to_have_attribute("data-game", "1/id/0")
    return opened


def column(page, heading):
    return page.locator(f'#list td[data-heading="{heading}"]')


def test_games_are_filtered_searched_and_paged(page):
    expect(page.locator(".pages")).to_contain_text("1 to 12 of 15")
    page.get_by_role("button", name="Next").click()
    expect(column(page, "Input")).to_have_count(3)
    page.locator("#show").select_option("wrong")
    expect(column(page, "Right answer")).to_have_text(["accounts"] * 5)
    expect(column(page, "Its answer")).to_have_text(["shipping"] * 5)
    page.locator("#find").press_sequentially("LOGIN 11:")
    page.reload()
    expect(column(page, "Input")).to_have_text(["Ticket 11: where is my login?"])
    page.locator("#find").fill("no such words")
    expect(page.locator("#list")).to_have_text("No game matches.")


def test_what_a_checkpoint_fixed_and_broke_stands_beside_its_earlier_game(page):
    expect(page.locator("#show option[value=fixed]")).to_contain_text("(10)")
    page.locator("#show").select_option("broke")
    expect(column(page, "Score")).to_have_text(["0was 100"] * 5)
    asked = column(page, "Input").last.inner_text()
    page.locator("#list .open").last.click()
    expect(page.locator("#chosen .input")).to_have_text(asked)
    expect(page.locator("#other .input")).to_have_text(asked)
    expect(page.locator("#chosen .work .answer")).to_have_text("shipping")
    expect(page.locator("#other .work .answer")).to_have_text("accounts")
    page.locator("#list a", has_text="set beside").first.click()
    expect(page.locator("#other .work .answer")).to_have_text("shipping")


def test_a_chat_games_transcript_has_its_example_turns(page, tickets):
    checkpoint = tickets.lineages()[0].checkpoint(1)
    examples = checkpoint.transcript(checkpoint.episodes("id")[0]).examples
    page.locator("#chosen .transcript > summary").click()
    expect(page.locator("#chosen .examples pre")).to_have_text([each.prompt for each in examples])
    assert examples


def test_a_judges_reason_is_shown_and_its_scores_are_called_model_graded(page):
    page.locator("#games .lineage").select_option(label="clerk on replies.csv")
    page.locator("#show").select_option("wrong")
    expect(column(page, "The grader's reason")).to_contain_text(["shipping cannot help"] * 5)
    expect(page.locator("#answer .notes:visible").first).to_contain_text("are model-graded")


def test_a_judges_labels_stand_apart_from_the_rules(page):
    panel = page.locator("#findings .panel:visible")
    expect(panel.locator(".legend").last).to_contain_text("used, and failed")
    page.get_by_role("button", name="tickets.csv, model-labelled by anthropic/labeller").click()
    page.reload()
    expect(panel).to_contain_text(f"{report_runs.LABELLED // 2} of 45 games, model-labelled by")
    expect(panel.locator(".legend").last).to_have_text("■no artifact")


def test_the_bill_adds_up_along_each_row_and_down_each_column(page, tickets):
    def amounts(row):
        texts = row.locator("td").all_inner_texts()
        return [0 if text == "\N{EN DASH}" else float(text.replace("$", "")) for text in texts]

    rows = page.locator("#bill tbody tr")
    whose = [
        f"{who} on {task}.csv" for who in ("clerk", "judge") for task in ("tickets", "replies")
    ]
    titles = [title.lstrip("●") for title in rows.locator("th").all_text_contents()]
    assert (sorted(titles[:-1]), titles[-1]) == (sorted(whose), "In all")
    *table, totals = (amounts(rows.nth(n)) for n in range(len(titles)))
    for *parts, billed in [*table, totals]:
        assert sum(parts) == pytest.approx(billed, abs=0.00005 * len(totals))
    assert list(map(sum, zip(*table, strict=True))) == pytest.approx(totals, abs=0.00025)
    assert totals[-1] == round(plasticity.results(tickets, draws=0).billed_usd, 4)
    expect(page.locator("#bill thead")).to_contain_text("Discounts")


def test_an_ablation_is_shown_with_its_controls(page, tickets):
    ((trial,),) = (experiment.trials for experiment in read_experiments(tickets))
    table = page.locator("#findings table", has_text="clerk plays 6 games of tickets.csv")
    changes = ["without AR-0001", "without any of it", "with a placebo for all of it"]
    expect(table.locator("tbody th")).to_contain_text(["with the whole inventory", *changes])
    worth = round(trial.score) - round(trial.controls[-1].score)
    expect(table.locator("[data-heading=Worth]").last).to_contain_text(f"{worth:+}")


def test_the_study_works_on_another_machine_and_no_local_path_is_shown(page, tickets, tmp_path):
    text = (tickets.path / "report.html").read_text(encoding="utf-8")
    assert str(tickets.path.parent) not in text and report_runs.HEADER_VALUE not in text
    expect(page.locator("#repeat")).to_contain_text("beside it: tickets.csv, replies.csv")
    (tmp_path / "study.toml").write_text(page.locator(".study").text_content())
    report_runs.write_tickets(tmp_path)
    assert plasticity.plan(plasticity.load_study(tmp_path / "study.toml"))


def test_the_table_fits_a_phone(tickets, visit):
    with visit(write_report(tickets).as_uri(), viewport={"width": 360, "height": 740}) as page:
        expect(column(page, "Input").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_wrong_query_shows_its_result_and_the_right_one(tmp_path, visit):
    run = report_runs.queries_run(tmp_path)
    with visit(write_report(run).as_uri()) as page:
        for n, lineage in enumerate(run.lineages()):
            checkpoint = lineage.checkpoint(0)
            setup = checkpoint.play(checkpoint.episodes()[0]).case.setup
            page.locator("#chosen .lineage").select_option(index=n)
            expect(page.locator("#chosen")).to_have_attribute(
                "data-lineage", re.compile(f"{lineage.task}$")
            )
            right = json.loads(page.locator("#chosen .expected").text_content())
            if "rows" in setup:
                assert right == setup["rows"]
                expect(page.locator("#chosen .work .result")).to_have_text("[[123456]]")
            else:
                assert right and isinstance(right, dict)


def test_a_clis_work_on_a_repository_shows_its_diff_tests_and_transcript(mended, visit):
    with visit(write_report(mended).as_uri()) as page:
        expect(page.locator(".overline")).to_contain_text(re.compile(r"1 game\b"))
        expect(page.locator("#chosen .diff")).to_contain_text("+def times3(x):")
        expect(page.locator("#chosen .work")).to_contain_text(re.compile(r"test_3 .* ok"))
        page.locator("#chosen .transcript > summary").click()
        expect(page.locator("#chosen .transcript")).to_contain_text("Bash")
        assert str(mended.path.parent) not in page.content()


def improved(folder, monkeypatch, skills):
    monkeypatch.setenv("XDG_STATE_HOME", str(folder / "state"))
    with ModelServer(test_improve.player) as server:
        options = {"budget": 0.1, "rounds": len(skills), "a": {"skills": skills}}
        return test_improve.improve(server, folder, **options), write_report(folder / "run")


def assert_draws_no_other_conclusion(page):
    parts = " ".join(page.locator("main header, main section").all_inner_texts())
    rest = parts.replace(page.locator("h1").inner_text(), "")
    assert not re.search(r"went from|no (clear )?rise|Psat|saturate|[Gg]ain\b", rest)


def test_a_verdict_of_better_leads_to_the_cases_that_got_better(tmp_path, visit, monkeypatch):
    found, report = improved(tmp_path, monkeypatch, [100, 17])  # at 100, it wins every game
    assert (found.verdict, found.score_after) == ("better", 100)
    with visit(report.as_uri()) as page:
        change = f"from {found.score_before:.0f} to 100 on {found.task}"
        expect(page.locator("h1")).to_have_text(f"Better: the score went {change}.")
        expect(page.locator(".figures")).to_contain_text(f"{found.gain.value:+.1f} points")
        expect(page.locator("#race tbody").first).to_contain_text("won")
        assert_draws_no_other_conclusion(page)
        expect(page.locator("#answer")).to_contain_text("scripted, with 1 line added in notes.md")
        prompt = (found.handover / "prompt.md").read_text(encoding="utf-8")
        assert page.locator("#handover pre").text_content() == prompt
        page.locator("#race td a").click()
        expect(page.locator("#file pre")).to_be_in_viewport()
        page.get_by_role("link", name="the cases that got better").click()
        expect(page.locator("#chosen")).to_have_attribute("data-lineage", "The final test")
        expect(page.locator("#among")).to_have_text(f"Held-out ID: {found.games} games, score 100")
        expect(column(page, "Score")).to_have_text(["100was 0"] * 12)
        better = round(found.games * found.gain.value / 100)
        expect(page.locator(".pages")).to_contain_text(f"1 to 12 of {better}")


def test_with_no_better_candidate_the_page_says_to_keep_yours(tmp_path, visit, monkeypatch):
    found, report = improved(tmp_path, monkeypatch, [0])
    assert found.verdict == "cannot_tell"
    with visit(report.as_uri()) as page:
        expect(page.locator("h1")).to_contain_text("keep what you have", ignore_case=True)
        expect(page.locator("#next")).to_contain_text("Keep what you have")
        assert_draws_no_other_conclusion(page)


def test_an_adaptive_run_says_why_it_stopped_and_draws_the_ideal(tmp_path, visit):
    with ModelServer(lambda request: Reply("{}")) as server:
        task = {"name": "extract", "games": {"train": 2, "id": 4, "ood": 0}}
        agent = {"harness": "chat", "learner": "examples"}
        top = {"schedule": "adaptive", "rounds": 3, "max_lineages": 1, "budget_usd": 0.2}
        run = doubling.run(server, tmp_path, task=task, agent=agent, **top)
    with visit(write_report(run).as_uri()) as page:
        expect(page.locator("#why")).to_contain_text(run.design.latest("script", "extract").reason)
        page.locator("#curves .large .chart").press("Home")
        expect(page.locator("#tip")).to_contain_text("the ideal: ")
