"""The main paths through the page, in Firefox."""

import pytest

from plasticity import write_report
from tests.support.firefox import open_firefox
from tests.support.synthetic import write_run


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with open_firefox(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


def test_from_a_curve_to_a_file_and_a_wrong_answer_and_back(firefox, tickets, tmp_path):
    firefox.go(write_report(tickets, tmp_path).as_uri())
    firefox.expect("#answer", "went from 33 to 67")
    firefox.expect("#curves .large .drawn")
    firefox.evaluate("document.querySelector('#curves .large .drawn').focus()")
    firefox.press("ArrowRight", "ArrowRight")
    firefox.expect("#tip", "clerk, checkpoint 1")
    firefox.press("Enter")
    firefox.expect("#mean", "At checkpoint 1, clerk scores 67")
    firefox.click("#files button")
    firefox.expect("#file pre", "where is my")
    firefox.click("#find")
    firefox.press(*"login")
    firefox.expect(".pages", "1 to 5 of 5")
    firefox.click("#list .open")
    firefox.reload()
    firefox.expect("#chosen .expected", "accounts")
    firefox.expect("#chosen .answer", "shipping")
    firefox.expect("#other .answer", "accounts")
    firefox.click("#timeline button:last-child")
    firefox.expect("#round h3", "Checkpoint 3")
    firefox.evaluate("history.back()")
    firefox.expect("#round h3", "Checkpoint 1")


def test_from_a_task_to_a_judges_labels_and_its_reasons(firefox, tickets, tmp_path):
    firefox.go(write_report(tickets, tmp_path).as_uri())
    firefox.click("#findings .choices button:last-child")
    firefox.expect("#findings .panel:not([hidden])", "model-labelled by anthropic/labeller")
    firefox.click("#curves .choices button:last-child")
    firefox.choose("#show", "wrong")
    firefox.reload()
    firefox.expect("#list", "shipping cannot help")
    firefox.expect("#bill", "In all")


def test_a_clis_diff_tests_and_transcript(firefox, mended, tmp_path):
    firefox.go(write_report(mended, tmp_path).as_uri())
    firefox.expect("#chosen .diff", "+def times3(x):")
    firefox.expect("#chosen .work", "test_3")
    firefox.click("#chosen .transcript > summary")
    firefox.expect("#chosen .transcript", "Bash")


def test_a_served_board_game_is_stepped_through(firefox, serve, tmp_path):
    firefox.go(serve(write_run(tmp_path, rounds=1, full=True)).url)
    firefox.expect("#chosen .board svg")
    firefox.click("#chosen .forward")
    firefox.expect("#chosen .step", "step 2 of 8")
    firefox.press("End")
    firefox.expect("#chosen .step", "step 8 of 8")
    firefox.expect("#status", "finished")
