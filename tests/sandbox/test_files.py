from contextlib import ExitStack

import pytest

from plasticity.sandbox import Spec, open_sandbox

FILES = {
    "inventory/tools/a.py": b"#!/usr/bin/env python3\nA = 1\n",
    "inventory/notes.md": b"notes",
}


@pytest.mark.parametrize(
    ("tool", "code"),
    [
        ("bash", "cat inventory/tools/a.py"),
        ("bash", "inventory/tools/a.py"),
        ("bash", "cd inventory/tools; python3 a.py"),
        ("bash", "cp inventory/tools/a.py scratch/b.py; python3 scratch/b.py"),
        ("bash", "ln -s ../inventory/tools/a.py scratch/b; cat scratch/b"),
        ("python", "import inventory.tools.a"),
        ("python", "exec(open('inventory/tools/a.py').read())"),
        ("python", "load_python('inventory/tools/a.py')"),
    ],
)
def test_each_way_of_using_a_file_is_seen(tool, code):
    with open_sandbox(Spec(FILES)) as box:
        assert not getattr(box, tool)(code, 10).failed
        assert box.used() == ["tools/a.py"]


@pytest.mark.parametrize("read_only", [("inventory",), ()])
def test_listing_is_not_use_and_order_is_kept(read_only):
    with open_sandbox(Spec(FILES, read_only)) as box, open_sandbox(Spec(FILES)) as other:
        box.bash("ls -lR; find . -type f; du; stat inventory/*; echo inventory/notes.md", 10)
        assert box.used() == []
        box.bash("cat inventory/tools/a.py inventory/notes.md inventory/tools/a.py", 10)
        assert other.used() == []
    assert box.used() == ["tools/a.py", "notes.md"]


def test_use_is_exact_at_each_move_of_one_call():
    def service(_):
        seen.append(box.used())
        return {"state": {}}

    seen = []
    with open_sandbox(Spec(FILES), service) as box:
        box.python(
            "game.submit_action('a'); open('inventory/notes.md'); game.submit_action('b')", 9
        )
    assert seen == [[], ["notes.md"]]


def test_a_writable_inventory_is_collected():
    with open_sandbox(Spec({**FILES, "feedback/x": b""}, read_only=("feedback",))) as box:
        edit = (
            "cd inventory; echo ! >> notes.md; mv tools t; mkdir __pycache__; touch __pycache__/a"
        )
        assert not box.bash(edit, 10).failed
        assert box.bash("rm feedback/x", 10).failed
        collected = box.collect("inventory", 1000, 2)
    assert collected.files == {"notes.md": b"notes!\n", "t/a.py": FILES["inventory/tools/a.py"]}
    assert collected.problems == []


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("ln -s {host}/private x", "symbolic link"),
        ("ln -s {host} x", "symbolic link"),
        ("cd ..; rmdir scratch; ln -s {host} scratch", "not a real folder"),
        ("mkfifo x", "special file"),
        ("touch $'\\xff'", "bad name"),
        ("touch $'a\\nb'", "bad name"),
        ("mkdir -p $(printf 'd/%.0s' $(seq 200))", "bad name"),
        ("truncate -s 100M x", "too large"),
        ("mkdir $(seq 1100)", "too many"),
    ],
)
def test_what_cannot_be_collected_is_named(box, tmp_path, command, problem):
    (tmp_path / "private").write_text("private")
    assert not box.bash("cd scratch; " + command.format(host=tmp_path), 10).failed
    collected = box.collect("scratch", 1000, 10)
    assert collected.files == {}
    assert problem in collected.problems[0]


def test_limits_hold_for_all_files_together(box):
    box.bash("cd scratch; echo 123 | tee a b c", 10)
    assert not box.collect("scratch", 12, 3).problems
    assert "too large" in box.collect("scratch", 11, 3).problems[0]
    assert "too many" in box.collect("scratch", 12, 2).problems[0]


def test_many_sandboxes_may_read_the_largest_inventory_before_any_is_asked():
    files = {f"inventory/{n}": b"" for n in range(2000)}
    with ExitStack() as stack:
        boxes = [stack.enter_context(open_sandbox(Spec(files))) for _ in range(5)]
        for box in boxes:
            box.bash("cat inventory/*", 30)
        assert [len(box.used()) for box in boxes] == [2000] * 5
