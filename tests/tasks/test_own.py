"""Tasks in a user's own Python."""

import ast
import re
import subprocess
import sys

import cloudpickle
import pytest

from plasticity import InputError
from tests.support.doubling import ROOT, bash, indexes, python, reflecting, run, scores, writing
from tests.support.server import ModelServer, Reply
from tests.support.tasks import EXAMPLES, curve, deal, load, run_example, vouch

SOURCE = (EXAMPLES / "release.py").read_text()


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.mark.parametrize(("page", "quoted"), [("tasks", 2), ("data", 2), ("cases", 2)])
def test_the_guides_quote_the_examples_that_run_here(page, quoted):
    examples = [
        path.read_text() for path in EXAMPLES.rglob("*") if path.suffix in (".py", ".toml", ".sh")
    ]
    guide = (ROOT / f"docs/guides/{page}.md").read_text()
    blocks = re.findall(r"(?s)```(?:python|toml|sh)\n(.*?)```", guide)[:quoted]
    assert len(blocks) == quoted
    assert [block for block in blocks if not any(block in text for text in examples)] == []


def test_the_guides_example_is_learned(tmp_path):
    def script(request):
        if reflecting(request):
            keep = "cp feedback/README.md inventory/seen.md\n" + writing(indexes(["seen.md"]))
            return Reply("Kept.") if request.turn else bash(keep)
        if not request.turn:
            return bash("cat inventory/seen.md")
        orders = map(ast.literal_eval, re.findall(r"right order: (\[.*?\])", request.results[0]))
        before = {(a, b) for order in orders for n, a in enumerate(order) for b in order[n + 1 :]}
        steps = re.findall(r"\w+", request.prompt.partition(":")[2])
        order = sorted(steps, key=lambda b: sum((a, b) in before for a in steps))
        return python(f"for step in {order}: game.submit_action(step)")

    with ModelServer(script) as server:
        done = run_example(server, EXAMPLES / "release.toml", tmp_path, {"train": 10, "id": 6})
    before, after = curve(done)
    assert after > before


@pytest.mark.parametrize("name", ["far_a.py", "far_b.py:Release", "far_c:Release"])
def test_a_class_and_its_helpers_travel_without_their_files(tmp_path, name):
    home, stem = tmp_path / "home", name[:5]
    home.mkdir()
    (home / f"{stem}_help.py").write_text("def shout(text):\n    return text.upper()\n")
    source = SOURCE.replace('return f"This', f'return {stem}_help.shout("x") + f"This')
    (home / f"{stem}.py").write_text(
        f"from __future__ import annotations\nimport {stem}_help\n{source}"
    )
    task = load(name, home, steps=2)
    sent = cloudpickle.dumps((task, deal(task)))
    home.rename(tmp_path / "gone")
    node = "import pickle, sys; t, c = pickle.load(sys.stdin.buffer)\n"
    node += "print(t.steps, t.start(c).prompt())"
    said = subprocess.run([sys.executable, "-c", node], input=sent, capture_output=True)
    assert said.stdout.startswith(b"2 XThis release needs"), said.stderr.decode()


def test_an_entry_point_gives_a_short_name(tmp_path, monkeypatch):
    (tmp_path / "shipped.py").write_text(SOURCE)
    (info := tmp_path / "shipped-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: shipped\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[plasticity.tasks]\nrelease = shipped:Release\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert load("release", steps=3).steps == 3
    with pytest.raises(InputError, match="did you mean 'release'"):
        load("relaese")


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("\nimport absent_package", "t.py", r'(?s)t.py", line 2.*No module named .absent_package'),
        ("def broken(:", "t.py:T", r'(?s)t.py", line 1.*SyntaxError'),
        ("raise SystemExit(0)", "t.py", "SystemExit"),
        ("", "t.py", "must define one subclass"),
        (SOURCE, "t.py:Relase", "did you mean 'Release'"),
        (SOURCE, "t.py:Checklist", "not a subclass"),
        (SOURCE.replace("def start", "def begin"), "t.py", "lacks the methods start"),
        ("", "other.py", "there is no file"),
        ("", "other.csv", "there is no file or folder"),
        ("", "absent_module:T", "No module named 'absent_module'"),
    ],
)
def test_what_cannot_be_loaded_says_why(tmp_path, source, name, message):
    (tmp_path / "t.py").write_text(source)
    with pytest.raises(InputError, match=message):
        load(name, tmp_path)


def test_an_edit_is_refused_until_it_is_vouched_for_and_no_game_is_lost(tmp_path):
    (path := tmp_path / "edited.py").write_text(SOURCE)

    def script(request):
        in_order = "for step in game.get_legal_actions(): game.submit_action(step)"
        return Reply("No.") if reflecting(request) else python(in_order)

    def go(rounds):
        task = {"name": str(path), "games": {"train": 1, "id": 1}, "max_calls": 1}
        return scores(run(server, tmp_path / "run", rounds=rounds, task=task))

    with ModelServer(script) as server:
        first = go(0)
        path.write_text(f"# Ours.\n{SOURCE}".replace('"audit"', "'audit'"))
        assert go(0) == first
        for rounds, edit in enumerate(["LATER = 1\n", "LATER = 2\n"], 1):
            calls = len(server.requests)
            path.write_text(path.read_text() + edit)
            with pytest.raises(InputError) as refusal:
                go(rounds)
            vouch(path, refusal)
            assert go(rounds - 1)[:1] == first and len(server.requests) == calls
            assert len(go(rounds)) == rounds + 1


@pytest.mark.parametrize(
    ("name", "task", "helper", "line"),
    [
        ("top_a.v2.py", "top_a.v2.py", "aid_a.py", "import aid_a as aid"),
        ("top_b:Release", "top_b.py", "aid_b/deep.py", "from aid_b import deep as aid"),
        ("top_c.task:Release", "top_c/task.py", "top_c/aid.py", "from . import aid"),
        ("top_d:Release", "top_d/__init__.py", "top_d/aid.py", "import top_d.aid as aid"),
    ],
)
def test_an_edited_helper_is_noticed_and_loaded_again(tmp_path, name, task, helper, line):
    def loaded(word):
        (tmp_path / helper).write_text(f"WORD = {word!r}")
        found = load(name, tmp_path)
        assert found.instructions().startswith(word)
        return found.model_dump()["code_digest"]

    for file in (task, helper):
        (tmp_path / file).parent.mkdir(exist_ok=True)
    late = f'{line}\n        return aid.WORD + "Run the'
    (tmp_path / task).write_text(SOURCE.replace('return "Run the', late))
    first = loaded("one")
    (tmp_path / "unrelated.py").write_text("def broken(:")
    assert loaded("one") == first != loaded("three")
