"""A real run of every kind of task, by a script that writes markup wherever it can."""

import re
import subprocess
import sys
import tomllib

import pytest

from plasticity import Run, Study
from plasticity.tasks.nethack import read_screens
from tests.support.chromium import expect
from tests.support.doubling import ROOT, indexes, reflecting, save, study, writing
from tests.support.server import Call, ModelServer, Reply

MARKUP = "</script><!--<img class=planted src=x onerror=alert(1)><b>&amp;"
AGENT = "<a href=x class=planted>m</a>"
NOTES = "<b class=planted>.md"
PLAY = f"""
print({MARKUP!r})
import os
if os.path.exists("inventory/{NOTES}"):
    open("inventory/{NOTES}").read()
state = game.get_state()
if "screen" in state:
    for keys in ["<esc>", *["s"] * 200, "<esc>#quit<enter>y", *["<esc>"] * 9]:
        if not game.get_state()["done"]:
            game.submit_action(keys)
elif "number" in state:
    game.submit_action(str(2 * state["number"]))
while not game.get_state()["done"]:
    game.submit_action(game.get_legal_actions()[0])
"""
FEW = {"games": {"train": 1, "id": 1, "ood": 0}}
TASKS = [
    {"name": "chess-easy", "nodes": 200, "grading_nodes": 200, "games": FEW["games"] | {"id": 2}},
    FEW | {"name": "go", "train_levels": 1, "id_levels": 1},
    FEW | {"name": "hex", "train_nodes": 1000, "id_nodes": 1000},
    {"name": "nethack", "games": {"train": 1}},
    FEW | {"name": "tests.support.doubling:Doubling"},
]


def script(asked):
    if not reflecting(asked):
        return Reply(MARKUP, calls=[Call("python", {"code": PLAY})])
    if asked.turn:
        return Reply(MARKUP)
    # The first attempt leaves its file out of the index, and is rejected.
    index = indexes([NOTES], description=MARKUP) if "planted" in asked.prompt else {}
    command = f"echo '{MARKUP}' > 'inventory/{NOTES}'\n{writing(index)}"
    return Reply(calls=[Call("bash", {"command": command})])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    with ModelServer(script) as server:
        tables = study(server, agent={"name": AGENT}, rounds=1) | {"task": TASKS}
        file, out = save(tables, folder / "study.toml"), folder / "run"
        command = [sys.executable, "-m", "plasticity", "run", file, "--out", out]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.endswith(f"Report: {out / 'report.html'}\n")
    return Run(out)


@pytest.fixture(scope="module")
def page(run, visit):
    with visit((run.path / "report.html").as_uri()) as page:
        yield page


def open_lineage(page, run, n):
    """Show a lineage, and return the checkpoint and the chosen game."""
    lineage = run.lineages()[n]
    split = run.manifest.tasks[lineage.task].scored_split
    page.locator("#chosen .lineage").select_option(index=n)
    for player, t in ("#chosen", 1), ("#other", 0):
        expect(page.locator(player)).to_have_attribute("data-lineage", f"{AGENT} on {lineage.task}")
        expect(page.locator(player)).to_have_attribute("data-game", f"{t}/{split}/0")
    return lineage.checkpoint(1), lineage.checkpoint(1).episodes(split)[0]


def drawn_pieces(page):
    """Each piece's look, from the top left."""
    pieces = page.locator("#chosen .piece")
    return pieces.evaluate_all(
        "all => all.map(p => p.getAttribute('href') ?? p.getAttribute('fill'))"
    )


@pytest.mark.parametrize("n", range(3), ids=["chess", "go", "hex"])
def test_a_board_game_steps_to_its_final_position(page, run, n):
    checkpoint, episode = open_lineage(page, run, n)
    review = checkpoint.review(episode)
    page.locator("#chosen").press("Home")
    for _ in review.frames[1:]:
        page.keyboard.press("ArrowRight")
    last = len(review.frames) - 1
    expect(page.locator("#chosen .step")).to_contain_text(f"step {last} of {last}")
    stones = re.findall("[a-zA-Z]", review.frames[-1].picture.split()[0])
    looks = drawn_pieces(page)
    assert len(looks) == len(stones)
    assert len(set(zip(stones, looks, strict=True))) == len(set(stones)) == len(set(looks))
    bar = page.locator("#chosen .evaluation").get_attribute("aria-valuenow")
    assert float(bar) == review.frames[-1].evaluation
    mistakes = [grade for grade in review.grades if grade.failures]
    expect(page.locator("#chosen .mistakes button")).to_have_count(len(mistakes))
    expect(page.locator("#chosen .step")).to_contain_text(f"{NOTES} (AR-0001)")


def test_a_mistakes_mark_leads_to_its_move(page, run):
    checkpoint, episode = open_lineage(page, run, 0)
    last = [grade for grade in checkpoint.review(episode).grades if grade.failures][-1]
    page.locator("#chosen .mistakes button").last.click()
    expect(page.locator("#chosen .step")).to_contain_text(last.note)


def test_black_sees_a_position_from_one_side(page, run):
    checkpoint, _ = open_lineage(page, run, 0)
    (game,) = (e for e in checkpoint.episodes("id") if checkpoint.play(e).start["you"] == "black")
    page.locator("#chosen .game").select_option(f"id/{game.index}")
    expect(page.locator("#chosen")).to_have_attribute("data-game", f"1/id/{game.index}")
    after = re.search(r"evaluation (?:\S+ -> )?([-+#.\d]+)", checkpoint.review(game).grades[0].note)
    assert float(after[1])
    expect(page.locator("#chosen .step")).to_contain_text(f"({after[1]} for the agent)")


def test_nethack_is_not_said_to_have_held_out_games(page, run):
    open_lineage(page, run, 3)
    page.locator("#curves button", has_text="nethack").click()
    for section in ("#curves", "#splits", "#findings .tabs", "#games"):
        assert "held-out" not in page.locator(section).first.inner_text().lower()


def test_nethack_steps_to_its_last_screen(page, run):
    checkpoint, episode = open_lineage(page, run, 3)
    page.locator("#chosen").press("End")
    expect(page.locator("#chosen .failure")).to_contain_text("gave up")
    shown = page.locator("#chosen .terminal").text_content()
    assert shown.rstrip() == checkpoint.review(episode).frames[-1].picture.rstrip()


def test_a_task_with_no_picture_shows_its_transcript(page, run):
    open_lineage(page, run, 4)
    expect(page.locator("#chosen .stage")).to_be_hidden()
    expect(page.locator("#chosen .work .input")).to_contain_text("The number is")
    page.locator("#chosen .transcript").evaluate("details => details.open = true")
    expect(page.locator("#chosen .transcript")).to_contain_text("Action 1")
    expect(page.locator("#chosen .transcript > div > blockquote")).to_have_text(MARKUP)


def test_planted_markup_stays_text(page, run):
    open_lineage(page, run, 2)
    page.locator("#chosen .transcript").evaluate("details => details.open = true")
    page.locator("#files button", has_text=NOTES).click()
    expect(page.locator("#file pre")).to_contain_text(MARKUP)
    for place in ("#round > blockquote", "#round > .change .diff", ".artifacts", "#chosen .step"):
        expect(page.locator(place).first).to_contain_text(MARKUP)
    expect(page.locator(".rejected li").first).to_contain_text(NOTES)
    expect(page.locator("#answer tbody th").first).to_contain_text(AGENT)
    expect(page.locator(".chart:visible text", has_text=AGENT).first).to_be_visible()
    expect(page.locator(".planted, img, .chart a")).to_have_count(0)


def test_the_printed_study_is_the_one_that_ran(page, run):
    printed = Study.model_validate(tomllib.loads(page.locator(".study").text_content()))
    assert printed.model_dump(exclude={"folder"}) == run.study.model_dump(exclude={"folder"})


def test_the_viewer_has_every_key_of_nethack(run, visit, serve):
    with visit(serve(run).url) as page:
        checkpoint, episode = open_lineage(page, run, 3)
        screens = list(read_screens(checkpoint.attachments(episode)["screens.jsonl.gz"]))
        assert len(checkpoint.review(episode).frames) < len(screens)
        page.locator("#chosen").press("Home")
        page.locator("#chosen .more").click()
        expect(page.locator("#chosen .step")).to_contain_text(f"step 0 of {len(screens) - 1}")
        expect(page.locator("#chosen .more")).to_be_focused()
        page.keyboard.press("ArrowRight")
        expect(page.locator("#chosen .step")).to_contain_text("step 1 of")
        page.locator("#chosen .less").click()
        last = len(checkpoint.review(episode).frames) - 1
        expect(page.locator("#chosen .step")).to_contain_text(re.compile(rf"step \d+ of {last}\b"))
        expect(page.locator("#chosen")).to_be_focused()
