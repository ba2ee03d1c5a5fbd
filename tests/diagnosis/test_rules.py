"""The rules on free text, and what is read from made-up runs."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plasticity.diagnosis import diagnose
from plasticity.diagnosis.coverage import active, covered
from plasticity.experiments.removal import without
from plasticity.store import tracking
from plasticity.store.records import Cues
from plasticity.study import TaskSpec
from plasticity.tasks.registry import load_task
from tests.support.synthetic import Player, task_info, write_run

HEX = "missed_win missed_block threw_win"
CHESS = "inaccuracy mistake blunder"


def inventory(*artifacts):
    """Each artifact is its kind, its description, and then its failure modes."""
    modes, entries, files = [], [], {}
    for n, (kind, description, *addressed) in enumerate(artifacts, 1):
        ids = [f"FM-{len(modes) + m:04}" for m in range(1, len(addressed) + 1)]
        for name, mode in zip(ids, addressed, strict=True):
            fields = mode if isinstance(mode, dict) else {"description": mode}
            modes.append({"id": name, "status": "active"} | fields)
        files[f"file{n}.txt"] = description.encode() * (kind != "tool")
        entry = {"id": f"AR-{n:04}", "kind": kind, "description": description, "status": "active"}
        entries.append(entry | {"paths": [f"file{n}.txt"], "failure_mode_ids": ids})
    for name, listed in [("failure_modes", modes), ("artifacts", entries)]:
        index = {"schema_version": f"{name}.v1", name: listed}
        files[f"tracking/{name}.json"] = json.dumps(index).encode()
    return files


def replace_inventory(run, t, files):
    """As if the reflection before checkpoint `t` had written it."""
    parent, checkpoint = map(run.lineages()[0].checkpoint, (t - 1, t))
    for store in (*map(parent.proposal, parent.attempts()), checkpoint):
        store.save_inventory(files)


def covers(task, files):
    loaded = load_task(TaskSpec(name=task), Path()) if isinstance(task, str) else None
    kinds, picture = (loaded.failures, loaded.picture) if loaded else (task, None)
    info = task_info(failures=dict(kinds), picture=picture, cues=loaded.cues if loaded else Cues())
    return " ".join(covered(active(files)[0], files, info))


@pytest.mark.parametrize(
    ("task", "mode", "kinds"),
    [
        ("hex", "Missed an immediate win", "missed_win"),
        ("hex", "Had a one-move win on the board but played elsewhere.", "missed_win"),
        ("hex", "Overlooks a winning move", "missed_win"),
        ("hex", "feedback shows missed_win twice", "missed_win"),
        ("hex", "Failed to block the opponent's immediate win", "missed_block"),
        ("hex", "The opponent had a winning cell and I ignored it", "missed_block"),
        ("hex", "Preventable immediate loss", "missed_block"),
        ("hex", "Missed immediate wins and forced blocks", "missed_win missed_block"),
        ("hex", "Misses blocks, and my own winning moves", "missed_win missed_block"),
        ("hex", "Let its bridge be cut in a won position", "threw_win"),
        ("hex", "Picks moves by eye, with no lookahead", HEX),
        ("hex", "Weak positional play", HEX),
        ("hex", "Lost most training games against the engine", HEX),
        ("hex", "Lost three games by running out of calls", ""),
        ("hex", "Ran out of calls and lost by forfeit", ""),
        ("hex", "Submitted a cell that was already taken", ""),
        ("go", "Plays into atari, leaving a group on one liberty", "self_atari"),
        ("go", "Passing while behind on area", "passed_behind"),
        ("chess-hard", "Hangs pieces to simple tactics", "mistake blunder"),
        ("chess-hard", "Walked into a back-rank mate", "blunder"),
        ("chess-hard", "Passive development in the opening", "inaccuracy mistake"),
        ("chess-hard", "Shallow calculation", CHESS),
        ("nethack", "Fainted from lack of food", "weak_from_hunger starved"),
        ("nethack", "Prayed again too soon", "angered_god"),
        ("sql", "Amounts are stored in cents", "units"),
        ("sql", "Forgot to filter out soft-deleted orders", "soft_deletes"),
    ],
)
def test_a_tool_covers_what_its_failure_mode_is_about(task, mode, kinds):
    assert covers(task, inventory(("tool", "A helper.", mode))) == kinds


def test_a_note_goes_by_its_text_and_not_by_the_index():
    files = inventory(("memory", "Missed an immediate win", "Weak play"))
    assert covers("hex", files | {"file1.txt": b"Always block a threat."}) == "missed_block"


def test_a_run_that_recorded_no_cues_gets_its_built_in_tasks():
    info = task_info("go", failures={"self_atari": ""})
    files = {"notes.md": b"Count liberties."}
    assert covered(active(files)[0], files, info) == ["self_atari"]


@pytest.mark.parametrize(
    ("description", "kinds"),
    [
        ("Alpha-beta search; call play(game).", HEX),
        ("Returns the best move for any position.", HEX),
        ("Plays the whole game in one call.", HEX),
        ("Picks a move by connection distance.", HEX),
        ("Returns a winning move if there is one.", "missed_win"),
        ("Prints the board with coordinates.", "missed_win"),
    ],
)
def test_a_general_player_covers_every_bad_move(description, kinds):
    assert covers("hex", inventory(("tool", description, "Missed an immediate win"))) == kinds


def test_stated_kinds_outrank_words():
    mode = {"description": "Plays badly", "kinds": ["missed_block"]}
    assert covers("hex", inventory(("tool", "A solver.", mode))) == "missed_block"


def test_a_users_kinds_are_found_by_their_own_words():
    kinds = {"wrong_unit": "metres were taken for feet", "late": "the parcel missed its deadline"}
    assert covers(kinds, inventory(("memory", "Confuses feet and metres", "Tips"))) == "wrong_unit"
    assert covers(kinds, inventory(("memory", "Parcels miss deadlines", "Tips"))) == "late"
    assert covers(kinds, inventory(("memory", "The tone was rude", "Tips"))) == ""


def test_without_an_index_a_file_speaks_for_itself():
    assert covers("hex", {"notes.md": b"Always block a threat."}) == "missed_block"
    assert covers("hex", {"mine.py": b"def choose_move(board): ..."}) == HEX


def test_partial_coverage_is_told_from_full(tmp_path):
    cues = {"blunder": "hang", "passed_behind": "pass"}

    def failures(name, *modes):
        tasks = [task_info(train=0, ood=0, failures=dict.fromkeys(cues, ""), cues=Cues(kinds=cues))]
        run = write_run(tmp_path / name, {"a": Player(lambda t: 0)}, tasks, rounds=1, full=True)
        checkpoint = run.lineages()[0].checkpoint(1)
        replace_inventory(run, 1, inventory(("tool", "A helper", *modes)))
        for episode in checkpoint.episodes()[:4]:
            review = checkpoint.review(episode)
            review.grades[0].failures.append("passed_behind")
            checkpoint.save_review(episode, review)
        return diagnose(run).agents[0].failures.model_dump()

    assert failures("some", "Passes too soon") == {"no_artifact": 12, "not_used": 4, "used": 0}
    assert failures("all", "Passes too soon", "Hangs pieces")["not_used"] == 16


@given(st.lists(st.text(min_size=1), min_size=2, max_size=4), st.data())
def test_no_index_mentions_a_removed_artifact(texts, data):
    n = data.draw(st.integers(1, len(texts)))
    files = inventory(*(("tool", f"{t} See AR-{n:04}.", f"{t}. Use file{n}.txt") for t in texts))
    gone = active(files)[n - 1]
    left = without(files, gone)
    assert [a.id for a in active(left)] == [a.id for a in active(files) if a != gone]
    assert len(tracking.failure_modes(left)) == len(texts) - 1
    assert not any(w.encode() in b for w in [gone.id, *gone.paths] for b in left.values())


def test_luck_is_seldom_taken_for_a_drop(tmp_path):
    tasks = [task_info(train=0, ood=0)]
    run = write_run(tmp_path, {"flat": Player(lambda t: 50)}, tasks, rounds=10, lineages=20)
    (found,) = diagnose(run).agents
    assert len(found.drops) <= 2
    assert (found.games, found.ungraded) == (0, 20 * 10 * 12)


def test_a_carried_artifact_counts_for_the_task_that_it_was_made_for(tmp_path):
    tasks = [task_info(name, train=1, id=2, ood=0) for name in ("hex", "go")]
    run = write_run(tmp_path, None, tasks, rounds=1, carry_rounds=1, full=True)
    assert [(a.task, a.decisions.total) for a in diagnose(run).agents] == [("hex", 8), ("go", 0)]


def test_an_artifact_that_goes_is_retired(tmp_path):
    run = write_run(tmp_path, rounds=3)
    replace_inventory(run, 3, {})
    (life,) = diagnose(run).agents[0].artifacts
    assert [event.change for event in life.events] == ["made", "changed", "retired"]


def test_forfeits_are_named_before_artifacts(tmp_path):
    run = write_run(tmp_path, {"slow": Player(forfeits=lambda t: 0.8)}, rounds=1, full=True)
    verdict = diagnose(run).agents[0].verdict
    assert verdict.bottleneck == "forfeits"
    assert "max_calls" in verdict.sentence and "tool_seconds" not in verdict.sentence
