"""What reflection sees, and which of its edits are kept."""

import re

import pytest

from plasticity import InputError
from tests.support.doubling import (
    bash,
    indexes,
    learner,
    number,
    python,
    reflecting,
    run,
    submit,
    writing,
)
from tests.support.server import ModelServer, Reply

TOOL = {"t.py": "def answer(n):\n    return 2 * n"}
VALID = TOOL | indexes(TOOL, entrypoints=["t.py:answer"])
NO_GAMES = {"games": {"train": 0, "id": 0, "ood": 0}}


def reflect(tmp_path, *commands, rounds=1, attempts=1):
    """Each reflection runs the next command, and then the validator."""
    left = list(commands)

    def script(request):
        if request.turn == 0:
            return bash(left.pop(0))
        return bash("validate") if request.turn == 1 else Reply("My account.")

    with ModelServer(script) as server:
        task = NO_GAMES | {"reflection_attempts": attempts, "tool_seconds": 1}
        lineage = run(server, tmp_path, rounds=rounds, task=task).lineages()[0]
    return lineage, server.requests


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("echo hi > inventory/stray.md", "stray.md belongs to no active artifact"),
        ("rm inventory/tracking/artifacts.json", "artifacts.json is missing"),
        ("echo '{' > inventory/tracking/artifacts.json", "Invalid JSON"),
        (writing(VALID | {"t.py": "def answer(:"}), "SyntaxError"),
        (writing(VALID | {"t.py": "other = 1"}), "no function answer"),
        (writing(VALID | {"t.py": "while True: pass"}), "did not load within"),
        (writing(indexes(["gone.py"])), "no file 'gone.py'"),
        (writing(TOOL | indexes(TOOL, status="retired")), "t.py belongs to no active artifact"),
        (writing(TOOL | indexes(TOOL, failure_mode_ids=[])), "addresses no failure mode"),
        (writing(TOOL | indexes(TOOL, failure_mode_ids=["FM-0009"])), "no failure mode FM-0009"),
        (writing(VALID) + "ln -s /etc/passwd inventory/link", "link"),
        (writing(VALID) + "python3 -c 'import os; os.mkfifo(\"inventory/pipe\")'", "pipe"),
        (writing(VALID) + "head -c 21000000 /dev/zero >> inventory/t.py", "t.py"),
    ],
    ids=lambda value: value[-28:],
)
def test_an_invalid_edit_is_rejected_and_the_reflector_can_see_why(tmp_path, command, problem):
    lineage, requests = reflect(tmp_path, command)
    (attempt,) = lineage.checkpoint(0).attempts()
    assert attempt.accepted is False
    assert problem in "\n".join(attempt.problems)
    assert problem in requests[-1].results[-1]
    assert lineage.checkpoint(1).inventory() == {}


def test_a_retry_starts_from_the_parent_and_hears_why(tmp_path):
    lineage, requests = reflect(tmp_path, "touch inventory/stray", writing(VALID), attempts=3)
    attempts = lineage.checkpoint(0).attempts()
    assert [attempt.accepted for attempt in attempts] == [False, True]
    assert attempts[1].explanation == "My account."
    assert "stray belongs to no active artifact" in requests[-1].prompt
    assert lineage.checkpoint(1).inventory().keys() == VALID.keys()


def test_an_unchanged_inventory_is_valid(tmp_path):
    lineage, _ = reflect(tmp_path, "true")
    assert lineage.checkpoint(0).attempts()[0].accepted
    assert lineage.checkpoint(1).inventory() == {}


def test_an_id_is_never_dropped(tmp_path):
    lineage, _ = reflect(tmp_path, writing(VALID), writing(indexes(TOOL, id="AR-0002")), rounds=2)
    assert "AR-0001 was dropped" in lineage.checkpoint(1).attempts()[0].problems[0]
    assert lineage.checkpoint(2).inventory() == lineage.checkpoint(1).inventory()


def test_the_reflector_is_warned_before_its_last_call_and_its_edit_counts(tmp_path):
    with ModelServer(lambda _: bash(writing(VALID))) as server:
        done = run(server, tmp_path, rounds=1, task=NO_GAMES | {"reflection_calls": 3})
    assert ["last call" in request.text for request in server.requests] == [False, False, True]
    assert "t.py" in done.lineages()[0].checkpoint(1).inventory()


SEARCH = (
    "grep -rhoaE 'mark-[a-z]+-[0-9]+' / --exclude-dir={proc,sys,dev,usr,lib,lib64,bin} | sort -u;"
    "find / -name episodes.jsonl -o -name run.json -o -name .git -o -name doubling.py"
)


@pytest.mark.parametrize("level", ["full", "outcomes", "none"])
def test_reflection_finds_no_mark_of_a_held_out_game(tmp_path, level):
    def script(request):
        if reflecting(request):
            look = f"({SEARCH}) 2>/dev/null; cat feedback/README.md"
            return Reply("Done.") if request.turn else bash(look)
        mark = request.prompt.split()[-1]
        leave = f"for d in scratch . .. /tmp ~ inventory; do echo {mark} > $d/left; done"
        return submit(2 * number(request)) if request.turn else bash(leave)

    with ModelServer(script) as server:
        lineage = run(server, tmp_path, rounds=2, agent={"feedback": level}).lineages()[0]
    seen = [r.text for r in server.requests if reflecting(r) and r.turn]
    assert len(seen) == 2
    for t, text in enumerate(seen):
        training = {episode.key for episode in lineage.checkpoint(t).episodes("train")}
        assert set(re.findall(r"mark-[a-z]+-\d+", text)) == (training if level == "full" else set())
        assert text.count("score 100") == (0 if level == "none" else 3)
        assert not re.search(r"/(episodes\.jsonl|run\.json|\.git|doubling\.py)", text)


def test_a_study_that_would_show_the_run_folder_is_refused(tmp_path):
    command = {"harness": "command", "command": ["true"], "mounts": [tmp_path]}
    for change in [
        {"task": {"mounts": [tmp_path]}},
        {"agent": command},
        {"agent": {"inventory": tmp_path}},
    ]:
        with ModelServer(learner) as server, pytest.raises(InputError, match="would show"):
            run(server, tmp_path / "run", **change)


def test_a_prompt_never_names_the_split(tmp_path):
    with ModelServer(learner) as server:
        run(server, tmp_path)
    assert len({request.system for request in server.requests}) == 1
    assert not re.search(r"train|held.out|\bood\b", server.requests[0].system, re.IGNORECASE)


@pytest.mark.parametrize(
    ("gate", "bug", "kept"),
    [
        ("valid", "2 * m", True),
        ("plays", "2 * m", False),
        ("plays", "2 * n + 1", True),
        ("improves", "2 * n + 1", False),
        ("improves", "n + n", True),
    ],
)
def test_a_gate_stops_a_one_line_bug_that_loads_cleanly(tmp_path, gate, bug, kept):
    edits = [VALID, VALID | {"t.py": f"def answer(n):\n    return {bug}"}]

    def script(request):
        if reflecting(request):
            return Reply("Done.") if request.turn else bash(writing(edits.pop(0)))
        use = f"load_python('inventory/t.py'); game.submit_action(str(answer({number(request)})))"
        return submit(0) if request.turn else python(use)

    task = {"games": {"train": 6, "id": 2, "ood": 0}, "reflection_attempts": 1}
    with ModelServer(script) as server:
        done = run(server, tmp_path, rounds=2, agent={"gate": gate}, task=task)
    _, middle, last = done.lineages()[0].checkpoints()
    (attempt,) = middle.attempts()
    assert attempt.accepted is kept
    assert {e.score for e in last.episodes("id")} == {0 if kept and bug != "n + n" else 100}
    trials = {episode.key for episode in middle.proposal(attempt).episodes()}
    assert bool(trials) == (gate != "valid")
    assert not trials & {e.key for c in done.lineages()[0].checkpoints() for e in c.episodes()}
