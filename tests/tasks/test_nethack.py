import json
import re
import subprocess
import sys
import tempfile
from contextlib import closing

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.agents import prompts
from plasticity.agents.contract import Use
from plasticity.episodes.player import system_prompt
from plasticity.episodes.session import GameSession, Preload
from plasticity.errors import InputError, InterruptedEpisodeError
from plasticity.sandbox import Spec
from plasticity.store.records import Case, Move, Outcome, Play
from plasticity.study import AgentSpec, TaskSpec
from plasticity.tasks.contract import Deal, IllegalActionError
from plasticity.tasks.nethack import NetHack, Screen, keys, read_screens
from plasticity.tasks.nethack.screens import RECORDING, Recorder

TASK = NetHack()
CASE = TASK.deal(Deal(0, 0, 0, "train", 0, 0))

PILGRIM = r"""
import random
rng = random.Random(0)

def send(keys):
    global state
    state = game.submit_action(keys)
    return "\n".join(state["screen"])

send("<esc>")
assert "Are you sure you want to pray?" in send("#pray<enter>")
assert "You begin praying" in send("y")
send("<esc><esc>")
assert "What would you like to drop?" in send("Da<enter>")
send("b<enter>")
while state["status"]["depth"] == 1:
    if ">" in send("<esc>"):
        send("_>.<esc>><esc>")
    else:
        send("_" + "x" * rng.randrange(1, 9) + ".<esc>" + rng.choice("hjkl") * 3)
while not state["done"]:
    send("<M-p>y" + "<space>" * 6)
"""


def start(task=TASK, case=CASE):
    return closing(task.start(case))


def log_of(recordings):
    return dict(re.findall(r"(\w+)=([^\t\n]*)", recordings["xlogfile"].decode()))


def game_processes(parent=None):
    children = psutil.Process(parent).children()
    return [child for child in children if "plasticity.tasks.nethack.worker" in child.cmdline()]


@pytest.fixture(scope="module")
def pilgrimage():
    with closing(GameSession(TASK, CASE, Spec(), Preload())) as session:
        seen = session.use(Use("python", PILGRIM, 60, 0))
        assert seen.over and not seen.error, seen.output
        return session.finish()


def test_the_recorded_result_is_the_games_own(pilgrimage):
    outcome, log = pilgrimage.play.outcome, log_of(pilgrimage.attachments)
    points = outcome.details["raw"]
    assert points == int(log["points"]) >= 50
    assert f"with {points} points" in pilgrimage.attachments["ending.txt"].decode()
    assert outcome.score == pytest.approx(100 * (points - 213.6) / (6526.98 - 213.6))
    assert outcome.details["cause"].startswith(log["death"])
    assert log["death"].startswith("killed by")
    assert outcome.details["depth"] == int(log["maxlvl"]) == 2
    assert outcome.details["turns"] == int(log["turns"])
    assert (log["role"], log["race"], log["align"]) == ("Val", "Dwa", "Law")


def test_every_key_has_its_screen(pilgrimage):
    play = pilgrimage.play
    first, *rest = read_screens(pilgrimage.attachments[RECORDING])
    assert first.rows == play.start["screen"]
    sent = b"".join(keys.parse(move.action) for move in play.moves)
    pressed = b"".join(keys.parse(screen.key) for screen in rest)
    assert sent.startswith(pressed)
    assert len(pressed) == play.outcome.details["keys"]
    assert rest[-1].move == len(play.moves) - 1
    assert any("You drop" in screen.message for screen in rest)


def test_review_names_the_death_and_ends_on_it(pilgrimage):
    review = TASK.review(pilgrimage.play, pilgrimage.attachments)
    kinds = {kind for grade in review.grades for kind in grade.failures}
    assert {"angered_god", "killed"} <= kinds <= TASK.failures.keys()
    assert review.grades[-1].move == review.frames[-1].move == len(pilgrimage.play.moves) - 1
    *_, last = read_screens(pilgrimage.attachments[RECORDING])
    assert review.frames[-1].picture == last.text
    assert re.search("You die|You fry", last.message)


def test_feedback_can_be_searched_and_holds_no_seed(pilgrimage, tmp_path):
    play, recordings = pilgrimage.play, pilgrimage.attachments
    files = TASK.feedback(play, TASK.review(play, recordings), recordings)
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    assert play.outcome.summary in files["summary.md"].decode()
    assert b"You begin praying" in files["messages.txt"]
    assert re.findall(rb"=== T:\d+ Dlvl:(\d)", files["levels.txt"]) == [b"1", b"2"]
    command = [sys.executable, "-S", tmp_path / "screens.py", "--grep", "Dlvl:2", "--count", "2"]
    assert subprocess.check_output(command, text=True).count("=== T:") == 2
    screens = list(read_screens(recordings[RECORDING]))
    shown = repr([files, screens, play.start, play.prompt, play.outcome, TASK.instructions()])
    for secret in [CASE.key, *CASE.setup["seeds"]]:
        assert str(secret) not in shown


@pytest.mark.parametrize("half_typed", ["E-Elber", "#pr"])
def test_a_game_cut_short_in_a_prompt_keeps_its_points(pilgrimage, half_typed):
    screens = read_screens(pilgrimage.attachments[RECORDING])
    arrival = next(screen.move for screen in screens if screen.status["depth"] == 2)
    with start() as game:
        for move in pilgrimage.play.moves[: arrival + 1]:
            game.submit(move.action)
        game.submit("<esc>" + half_typed)
        points = game.state()["status"]["score"]
        details = game.outcome({}).details
    assert details["raw"] == points >= 50
    assert details["cause"] == "still alive"


def test_nothing_is_dismissed_and_play_goes_past_nles_step_limit():
    with start() as game:
        assert "--More--" in game.view()
        for _ in range(11):
            game.submit("<esc>" * 1000)
        game.submit("i")
        state = game.state()
        assert "long sword" in game.view() and "(end)" in game.view()
        assert not state["done"]
        assert [len(row) for row in state["screen"] + state["colors"]] == [80] * 48
        assert json.loads(json.dumps(state)) == state
        game.submit("<esc>")
        row, column = game.state()["cursor"]
        assert game.state()["screen"][row][column] == "@"
        assert game.state()["colors"][row][column] == "f"
        game.submit("#quit\ryjjj")
        assert game.state()["done"]
        assert game.outcome({}).details["cause"] == "quit"


def test_explore_mode_stays_off():
    with start() as game:
        for dismiss in ("<space>", "<enter>", "<esc>"):
            game.submit(f"<esc><esc>#exploremode<enter>{dismiss}y<esc><C-a>{dismiss}y")
        game.outcome({})
        wizard_or_explore = 0b11
        assert int(log_of(game.recordings())["flags"], 16) & wizard_or_explore == 0


def test_the_key_limit_is_stated_and_ends_the_game():
    task = NetHack(max_keys=5)
    assert "ends after 5 keys" in task.instructions()
    with start(task) as game:
        game.submit("<esc>" * 9)
        assert game.state()["done"]
        details = game.outcome({}).details
    assert (details["keys"], details["cause"]) == (5, "still alive")


def test_the_users_own_options_stay_out(tmp_path, monkeypatch):
    (tmp_path / ".nethackrc").write_text("BIND=i:pray\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NETHACKOPTIONS", f"@{tmp_path}/.nethackrc")
    with start() as game:
        game.submit("<esc>i")
        assert "long sword" in game.view()
        (process,) = game_processes()
        assert not {"NETHACKOPTIONS", "PLASTICITY_TEST_KEY"} & process.environ().keys()


def test_nles_build_has_no_shell_suspending_saving_or_options():
    refusals = {"!": "not available", "<C-z>": "no SIGTSTP", "S": "one way", "O": "already set"}
    with start() as game:
        for key, refusal in refusals.items():
            game.submit(f"<esc><esc>{key}")
            assert refusal in game.state()["screen"][0]


def test_the_keys_that_only_use_up_a_turn_are_named():
    said = re.search("use up a turn: (.*)", TASK.instructions())[1]
    named = re.findall(r"(\S+) \(", said)
    assert named == ["<C-p>", "V", "S", "O"]
    with start() as game:
        for key in named:
            turn = game.state()["status"]["turn"]
            game.submit(f"<esc><esc>{key}")
            assert game.state()["status"]["turn"] == turn + 1


@pytest.mark.parametrize("harness", ["builtin", "codex"])
def test_the_prompt_says_plainly_that_stopping_early_keeps_the_points(harness):
    agent = AgentSpec(model="openai/gpt-5", harness=harness)
    setting = prompts.source("act", agent), agent, TaskSpec(name="nethack"), TASK, TASK.limits
    prompt = system_prompt("act", *setting, notes={}, tools=[], empty=True)
    assert "the episode ends there, and you keep your points" in prompt
    assert "forfeit" not in prompt


def test_colours_and_pets_show_in_the_shell_and_in_recordings(pilgrimage):
    pet = r"\[white [df], your pet, at row \d+, column \d+\]"
    with closing(GameSession(TASK, CASE, Spec(), Preload())) as session:
        assert re.search(pet, session.use(Use("bash", "game submit '<esc>'", 60, 0)).output)
    play, recordings = pilgrimage.play, pilgrimage.attachments
    screens = list(read_screens(recordings[RECORDING]))
    assert screens[0].state == play.start
    assert re.search(pet, screens[0].page)
    hostile = next(screen for screen in screens if len(screen.monsters) > len(screen.pets))
    assert re.search(r"\[[a-z ]+ . at row", hostile.page)
    assert max(len(screen.monsters) for screen in screens) < 20


def test_lineages_share_their_games_and_nothing_else_does():
    assert TASK.deal(Deal(0, 7, 0, "train", 0, 0)) == CASE
    places = [(s, t, i) for s in (0, 1) for t in range(41) for i in range(-10, 10)]
    deals = [Deal(s, 0, t, split, i, 0) for s, t, i in places for split in ("train", "id")]
    assert len({TASK.deal(deal).key for deal in deals}) == len(deals)


def test_a_dead_process_is_not_a_score():
    with start() as game:
        (process,) = game_processes()
        process.kill()
        with pytest.raises(InterruptedEpisodeError, match="code -9"):
            game.submit("s")
        with pytest.raises(InterruptedEpisodeError):
            game.outcome({})


def test_a_game_ends_with_a_killed_harness_and_leaves_no_files(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    harness = (
        "from plasticity.tasks.nethack.game import NetHackGame\n"
        "game = NetHackGame([1, 2, 3], 9)\n"
        "input('ready\\n')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", harness], **pipes) as parent:
        assert parent.stdout.readline() == b"ready\n"
        (process,) = game_processes(parent.pid)
        parent.kill()
    process.wait(20)
    assert not list(tmp_path.iterdir())


def test_another_deal_is_another_dungeon_and_closing_leaves_nothing(
    pilgrimage, tmp_path, monkeypatch
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with start(case=TASK.deal(Deal(0, 0, 1, "train", 0, 10))) as game:
        assert game.state()["screen"][2:22] != pilgrimage.play.start["screen"][2:22]
        assert list(tmp_path.iterdir())
    assert not list(tmp_path.iterdir()) and not game_processes()


def test_without_nle_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "nle", None)
    with pytest.raises(InputError, match=r"pip install .*\[nethack\]"):
        TASK.prepare(0, {"train": 10})


@pytest.mark.parametrize(
    ("action", "pressed"),
    [
        ("#pray<enter>y", b"#pray\ry"),
        ("<ESC><Space>\x1b\n", b"\x1b \x1b\n"),
        ("<C-d>h<ctrl+D><M-p><M-A>", b"\x04h\x04\xf0\xc1"),
        ("<", b"<"),
        ("_<.<<esc>>", b"_<.<\x1b>"),
        ("<y>", b"<y>"),
        ("\\", b"\\"),
        ("^h", b"^h"),
    ],
)
def test_key_notation(action, pressed):
    assert keys.parse(action) == pressed


@pytest.mark.parametrize(
    "action", ["", "s" * 1001, "k<up>", "<C-1>", "→", r"#pray\n", r"\x1b", "ESC", "^D", "ctrl-d"]
)
def test_unclear_keys_are_refused_with_the_notation(action):
    with pytest.raises(IllegalActionError, match="<C-d>"):
        keys.parse(action)


def test_every_key_can_be_written():
    names = [keys.name(key) for key in range(256)]
    assert all(name.isascii() and name.isprintable() for name in names)
    assert b"".join(map(keys.parse, names)) == bytes(range(256))


def recorded(screens):
    recorder = Recorder()
    for screen in screens:
        recorder.add(screen)
    return recorder.finish()


ROW = st.text('@.|" \\', max_size=4).map(lambda text: text.ljust(80))
SCREEN = st.builds(
    Screen,
    st.integers(0, 9),
    st.integers(0, 255).map(keys.name),
    st.lists(ROW, min_size=3, max_size=3).map(lambda rows: rows * 8),
    st.lists(st.integers(0, 23), min_size=2, max_size=2),
    st.fixed_dictionaries({"hp": st.integers(0, 2), "hunger": st.sampled_from(["", "Weak"])}),
    st.text("07f", max_size=3).map(lambda digits: [digits.ljust(80, "0")] * 24),
    st.sampled_from([[], [[1, 2]], [[1, 2], [3, 4]]]),
    st.sampled_from([[], [[1, 2]]]),
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(SCREEN, max_size=6))
def test_screens_come_back_as_recorded(screens):
    assert list(read_screens(recorded(screens))) == screens


def exploring(n):
    return [1 + n // 80 % 21, n % 80]


def reviewed(statuses, cause="ascended", square=exploring):
    healthy = {"hp": 70, "max_hp": 70, "hunger": "", "depth": 1, "score": 0}
    screens = [
        Screen(n, "s", [f"screen {n}".ljust(80)] * 24, square(n), healthy | {"turn": n} | status)
        for n, status in enumerate(statuses)
    ]
    outcome = Outcome(score=0, details={"keys": len(screens), "cause": cause})
    play = Play(case=Case(key=""), outcome=outcome, moves=[Move(action="s")] * len(screens))
    return TASK.review(play, {RECORDING: recorded(screens)})


@pytest.mark.parametrize(
    ("statuses", "cause", "expected"),
    [
        ([{"hp": 11}, {"hp": 10}, {"hp": 4}, {}], "ascended", {1: ["low_health"]}),
        (
            [{"hunger": "Hungry"}] + [{"hunger": "Weak"}] * 30,
            "ascended",
            {21: ["weak_from_hunger"]},
        ),
        (([{"hunger": "Weak"}] * 5 + [{}]) * 9, "ascended", {}),
        ([{"turn": 5}] * 300, "still alive", {200: ["stuck"], 299: ["unfinished"]}),
        ([{}], "killed by a newt, while fainted from lack of food", {0: ["starved"]}),
        ([{}], "died of starvation", {0: ["starved"]}),
        ([{}], "choked on a food ration", {0: ["killed"]}),
        ([{}], "escaped", {0: ["gave_up"]}),
    ],
)
def test_failure_rules(statuses, cause, expected):
    assert {grade.move: grade.failures for grade in reviewed(statuses, cause).grades} == expected


def test_pacing_is_the_failure_and_praying_when_weak_is_none():
    statuses = [{"hunger": "Weak" if n % 850 > 845 else "", "score": n // 99} for n in range(3_500)]
    review = reviewed(statuses, square=lambda n: [5, 5 + n % 2])
    assert {grade.move: grade.failures for grade in review.grades} == {1_002: ["stuck"]}


def test_a_long_games_review_stays_small_and_keeps_the_last_screens():
    review = reviewed([{"hp": 1 if n % 2 else 70, "depth": n // 1_000} for n in range(4_000)])
    moves = [frame.move for frame in review.frames]
    assert len(review.grades) == 15 and len(moves) <= 200
    assert moves[0] == 0 and moves[-40:] == list(range(3_960, 4_000))
