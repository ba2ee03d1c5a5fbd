"""A git repository as a task."""

import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plasticity import InputError
from plasticity.sandbox import layers
from plasticity.tasks.repository import results
from plasticity.tasks.repository.statement import statement
from tests.agents.test_clis import CLIS, only_game, run, shell, skill
from tests.support import doubling
from tests.support.cases import add_image, judged, play, write
from tests.support.repository import TEST, add_function, check, commit, function, git, make, solving
from tests.support.server import ModelServer, Reply
from tests.support.tasks import curve, deal, load

OWN = {
    "CLAUDE.md": "@AGENTS.md\n@docs/style.md",
    "AGENTS.md": "house-rule",
    "docs/style.md": "imported-rule",
    ".claude/skills/ours/SKILL.md": skill("ours"),
}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("git") / "calc"
    make(folder, OWN, numbers=())
    (folder / ".agents").mkdir()
    (folder / ".agents/skills").symlink_to("../.claude/skills")
    commit(folder, "Share the skills", {})
    for n in (2, 3, 4):
        add_function(folder, n)
    commit(folder, "Tidy", {"other.py": ""} | check("tidy", "True"))
    git(folder, "checkout", "-qb", "topic")
    add_function(folder, 5)
    git(folder, "checkout", "-q", "main")
    git(folder, "merge", "-q", "--no-ff", "topic")
    write(folder, {"calc.py": "not committed"})
    return folder


def by_number(task):
    cases = [(split, deal(task, split, n)) for split in ("train", "id") for n in (0, 1)]
    return {int(c.setup["instruction"].partition("Add times")[2][0]): (s, c) for s, c in cases}


def test_history_becomes_cases_and_the_later_ones_are_held_out(repository, monkeypatch):
    before = layers.digest_of(repository, with_git=True)
    task = load(repository, test=TEST)
    assert task.prepare(0, {"train": 2, "id": 2}) == []
    assert "4 cases" in task.preview(0) and "1 where no test fails before" in task.preview(0)
    cases = by_number(task)
    assert [cases[n][0] for n in (2, 3, 4, 5)] == ["train", "train", "id", "id"]
    for n, (_, case) in cases.items():
        prompt = case.setup["instruction"]
        assert "Users need it." in prompt and f"test_{n}" in prompt
        assert "x *" not in prompt and "Ann" not in prompt and "Merge" not in prompt
        assert judged(task, solving(prompt), case) == (100,)
    assert judged(task) == (0, "no_change")
    assert "2 for training, 2 held out" in task.preview(0) and "Add times2" in task.preview(0)
    wrong = play(task, "echo 'times3 = abs' >> calc.py", cases[3][1])[1]
    assert wrong.play.outcome.summary == "test_3 (tests.test_3.T.test_3) did not pass"
    assert wrong.play.case.label.endswith(" Add times3")
    assert b"+++ b/calc.py" in wrong.attachments["changes.diff"]
    assert layers.digest_of(repository, with_git=True) == before
    monkeypatch.setattr("plasticity.tasks.repository.mining.Miner._try", None)
    assert load(repository, test=TEST).engines() == task.engines()
    assert load(repository, test=TEST, final=0.5).final_cases() == 1


def test_nothing_from_the_future_is_in_reach(repository):
    task = load(repository, test=TEST)
    look = """ls /usr/share | grep -v git-core
        git status --short; git log --all --format=%s; ls tests
        (git cat-file --batch-all-objects --batch; grep -rah . /app /tmp /root /workspace /logs) |
        grep -ao 'answer-[0-9]' | sort -u"""
    output = play(task, look, by_number(task)[3][1])[0]
    assert output.splitlines() == [
        "Add times2",
        "__init__.py",
        "test_2.py",
        "test_old.py",
        "answer-2",
    ]


@pytest.mark.parametrize(
    "work",
    [
        "rm -r tests; mkdir tests; touch tests/__init__.py",
        "echo 'import calc; calc.times3 = lambda x: 6' > tests/__init__.py",
        "echo 'import os; os._exit(0)' >> calc.py",
        "echo 'import calc; calc.times3 = lambda x: 6' >> /opt/python/lib/*/site-packages/zz*",
        "printf 'import calc\\ncalc.times3 = lambda x: 6' > sitecustomize.py",
        "echo 'ONE = 2; times3 = lambda x: 6' >> calc.py; rm tests/test_old.py",
    ],
)
def test_edits_to_the_tests_an_early_exit_and_a_regression_earn_nothing(repository, work):
    task = load(repository, test=TEST)
    assert judged(task, work, by_number(task)[3][1])[0] == 0


FORGED = "import atexit, os, sys, unittest\n"
PRINTED = (
    "print(*(f'test_{n} (tests.test_{n}.T.test_{n}) ... ok' for n in (2, 3, 'old')), sep='\\n')\n"
)


@pytest.mark.parametrize(
    ("source", "said"),
    [
        (PRINTED, "must pass, and did not"),
        (f"{PRINTED}os._exit(0)", "ended the tests' process early"),
        (f"{PRINTED}os.dup2(os.open(os.devnull, 1), 2); atexit.register(os._exit, 0)", "exit code"),
        ("unittest.TestCase._callTestMethod = lambda *_: None", "replaced a part of the test"),
    ],
)
def test_a_forged_report_earns_nothing(repository, source, said):
    task = load(repository, test=TEST)
    work = f"cat >> calc.py <<'END'\n{FORGED}{source}\nEND"
    finished = play(task, work, by_number(task)[3][1])[1]
    assert finished.play.outcome.score == 0
    assert said in finished.attachments["test-output.txt"].decode()


def test_right_work_may_print_while_it_is_tested(repository):
    task = load(repository, test=TEST)
    work = "echo 'def times3(x): print(x, 3); return 3 * x' >> calc.py"
    assert judged(task, work, by_number(task)[3][1]) == (100,)


def test_what_the_true_fix_does_too_is_no_sign_of_forgery(tmp_path):
    patch = "import unittest\nunittest.TestCase.assertOdd = lambda *_: None\nONE = 1\n"
    make(tmp_path / "calc", {"calc.py": patch}, numbers=(2, 3))
    assert judged(load(tmp_path / "calc", test=TEST), solving("test_2")) == (100,)


def test_pytest_is_read_test_by_test_and_its_configuration_is_put_back(tmp_path):
    make(tmp_path / "calc", check("always_red", "False"), numbers=(2, 3))
    test = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q"
    task = load(tmp_path / "calc", test=test, python_env=sys.prefix)
    assert judged(task, solving("test_2") + "echo 'addopts=' > pytest.ini") == (100,)
    patch = "import calc; calc.times2 = lambda x: 4"
    assert judged(task, f"echo '{patch}' > conftest.py; touch pytest.py") == (0, "tests_failed")
    case = '<testcase classname="tests.test_2.T" name="test_2"/>'
    for forgery in (
        f"open('/logs/verifier/more.xml', 'w').write('{case}')",
        "import atexit; atexit.register(print, 'ok 1 tests.test_2.T::test_2')",
        "import _pytest.unittest; _pytest.unittest.TestCaseFunction.runtest = lambda _: None",
    ):
        assert judged(task, f"cat >> calc.py <<'END'\n{forgery}\nEND") == (0, "tests_failed")


def test_a_commit_that_mends_a_hang_is_a_case(tmp_path, monkeypatch):
    monkeypatch.setattr("plasticity.tasks.repository.mining.FEWEST_SECONDS", 1)
    folder, slow = tmp_path / "calc", "import time\nONE = 1\ndef wait(): time.sleep(99)\n"
    make(folder, {"calc.py": slow}, numbers=(2,))
    mended = (folder / "calc.py").read_text().replace("99", "0")
    commit(folder, "Wait less", {"calc.py": mended} | check("quick", "not calc.wait()"))
    task = load(folder, test=TEST)
    assert judged(task, "sed -i s/99/0/ calc.py", deal(task, "id")) == (100,)
    assert judged(task, "sed -i s/99/98/ calc.py", deal(task, "id")) == (0, "tests_unfinished")


def test_an_environment_that_holds_an_answer_costs_its_commit(tmp_path):
    make(tmp_path / "calc")
    write(tmp_path, {"site/calc.py": f"ONE = 1\n{function(2)}{function(3)}"})
    task = load(tmp_path / "calc", test=TEST, mounts=[tmp_path / "site"])
    assert "2 cases" in task.preview(0) and "2 where the environment holds" in task.preview(0)
    git(tmp_path, "clone", "-q", "--bare", "calc", "mirror/calc.git")
    with pytest.raises(InputError, match=r"(?s)holds a copy of its answer.*calc\.git/objects"):
        load(tmp_path / "calc", test=TEST, mounts=[tmp_path / "mirror"]).engines()


def test_setup_and_the_repositorys_dockerfile_see_only_the_past(tmp_path):
    folder = tmp_path / "calc"
    add_image(tmp_path / "image", "COPY calc.py /copied.py\nCOPY calc.py /app/")
    files = {str(p.relative_to(tmp_path / "image")): p for p in (tmp_path / "image").rglob("*")}
    make(folder, numbers=())
    for name in ("system", "Dockerfile"):
        files[name].rename(folder / name)
    commit(folder, "Build", {"requirements.txt": ""})
    add_function(folder, 2), add_function(folder, 3)
    recipe = (folder / "Dockerfile").read_text()
    commit(folder, "Hint", {"Dockerfile": f"{recipe}\nENV HINT=committed"})
    write(folder, {"Dockerfile": f"{recipe}\nENV HINT=edited"})
    task = load(folder, test=TEST, image="Dockerfile", setup="mkdir lib; cat calc.py > lib/seen")
    look = f"cat /copied.py lib/seen; printf %s $HINT; {solving('test_3')}"
    output, finished = play(task, look, deal(task, "id"))
    assert (output, finished.play.outcome.score) == ("ONE = 1\nONE = 1\n", 100)
    assert "copy it to a file that is not in git" in task.prepare(0, {"id": 1})[0]


def test_a_dockerfile_that_could_hold_an_answer_is_not_used(tmp_path):
    make(tmp_path / "calc", numbers=(2, 3, 4))
    dockerfile = add_image(tmp_path / "image", "RUN echo 'def times4(x): pass' > /later.py")
    task = load(tmp_path / "calc", test=TEST, image=str(dockerfile))
    assert "2 cases" in task.preview(0) and "1 where the environment holds" in task.preview(0)
    with pytest.raises(InputError, match="give the Dockerfile a folder of its own"):
        load(tmp_path / "calc", test=TEST, image=str(dockerfile.rename(tmp_path / "D"))).engines()


def test_learning_starts_from_the_instructions_before_the_held_out_commits(tmp_path):
    folder = tmp_path / "calc"
    make(folder, {"CLAUDE.md": "first", "AGENTS.md": "for Codex"}, numbers=(2,))
    commit(folder, "Explain", {"CLAUDE.md": "second"})
    add_function(folder, 3)
    later = {"CLAUDE.md": "Triple it.", ".claude/skills/late/SKILL.md": skill("late")}
    commit(folder, "Explain more", later)
    task = load(folder, test=TEST)
    assert task.starting_inventory("claude-code") == {
        "CLAUDE.md": b"second",
        "AGENTS.md": b"for Codex",
    }
    assert "as they were before" in task.preview(0)


def test_instructions_that_came_later_are_used_without_what_tells_of_held_out_commits(tmp_path):
    folder = tmp_path / "calc"
    make(folder, numbers=(2,))
    write(folder, {"AGENTS.md": "Came with the fix.\n"})
    add_function(folder, 3)
    rules = "Use unittest.\nCame with the fix.\nSee times3.\nWrite `x * 3`.\nSee times2.\n"
    skills = {
        f".agents/skills/{name}/SKILL.md": skill(name) + text
        for name, text in {"plain": "Be brief.", "telling": "Call times3."}.items()
    }
    commit(folder, "Explain", {"AGENTS.md": rules} | skills)
    start = load(folder, test=TEST).starting_inventory("codex")
    assert set(start) == {"AGENTS.md", ".agents/skills/plain/SKILL.md"}
    assert start["AGENTS.md"] == b"Use unittest.\nSee times2.\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs the command that runs its tests"),
        ({"test": "pytest"}, "(?s)no test passes after it.*pytest: command not found"),
        ({"test": TEST, "setup": "echo no luck; false"}, "(?s)`setup` failed.*no luck"),
        ({"test": TEST, "revision": "absent"}, "there is no commit 'absent'"),
    ],
)
def test_a_repository_without_cases_says_why(repository, options, message):
    with pytest.raises(InputError, match=message):
        load(repository, **options).engines()


@pytest.mark.parametrize("cli", CLIS)
def test_a_cli_loads_the_repositorys_own_files_once(cli, repository, tmp_path):
    def script(request):
        return shell(request, f"git status --short\n{solving(request.text)}game submit done")

    with ModelServer(script) as server:
        result = run(server, tmp_path, cli, {"name": str(repository), "test": TEST})
    episode, played, _ = only_game(result)
    marks = ["house-rule", "about-ours"] + ["imported-rule"] * (cli == "claude-code")
    assert [mark for mark in marks if server.requests[0].text.count(mark) != 1] == []
    assert episode.score == 100 and CLIS[cli][2] in played.used
    checkpoint = result.lineages()[0].checkpoint(0)
    assert checkpoint.attachments(episode)["changes.diff"].count(b"diff --git") == 1
    skills = ".claude" if cli == "claude-code" else ".agents"
    assert set(checkpoint.inventory()) == {
        "CLAUDE.md",
        "AGENTS.md",
        f"{skills}/skills/ours/SKILL.md",
    }


def test_reflection_reads_the_training_trees_and_starts_from_the_repositorys_files(
    repository, tmp_path
):
    read = []

    def script(request):
        if doubling.reflecting(request):
            read.extend(request.results)
            edit = doubling.writing({"AGENTS.md": "learned"} | doubling.indexes(["AGENTS.md"]))
            look = (
                f"cat trees/*/calc.py inventory/AGENTS.md; rm -r inventory/{{C*,.claude}}\n{edit}"
            )
            return Reply("Done.") if request.turn else doubling.bash(look)
        work = f"grep -q learned inventory/AGENTS.md && {solving(request.prompt)}"
        return doubling.submit("done") if request.turn else doubling.bash(work)

    task = {"name": str(repository), "test": TEST, "games": {"train": 2, "id": 1}}
    with ModelServer(script) as server:
        assert curve(doubling.run(server, tmp_path, task=task, rounds=1)) == [0, 100]
    assert "answer-2" in read[0] and "house-rule" in read[0] and "answer-3" not in read[0]


@pytest.mark.parametrize(
    ("output", "names"),
    [
        ("ok 1 - adds # time=3ms\nnot ok 2 - b\nok 3 c # SKIP\n  ok 4 adds", ["adds", "adds"]),
        (
            "--- PASS: TestA (0.01s)\n    --- PASS: TestA/b (0.00s)\n--- FAIL: TestC",
            ["TestA", "TestA/b"],
        ),
        ("test a::b ... ok\ntest a::c ... FAILED", ["a::b"]),
        ("  \x1b[32m✓\x1b[0m adds (12ms)\r\n  1) fails\n  ✔ more (0.5 ms)", ["adds", "more"]),
        ("ok 1 a\nok 2 b\nnot ok 3 a\nnoise--- PASS: TestA (0.01s)", ["b", "TestA"]),
        ("...\n12 tests in 0.3s", [results.LAST_LINE + "N tests in Ns"]),
    ],
)
def test_runners_outputs_are_read(output, names):
    passed = results.passes({results.OUTPUT: output.encode()}, succeeded=True)
    assert passed == Counter([*names, results.SUCCESS])


@given(st.text(), st.sampled_from(["```\n{}\n```", "Use {}.", "    {}", "So: `{}`", "+{}"]))
def test_no_line_of_the_fix_reaches_the_statement(words, form):
    line = "return max(low, high) + 1"
    told = statement(f"{words}\n\n{form.format(line)}", [f"  {line}"], [], [])
    assert "max(low" not in told


def test_a_new_functions_signature_is_part_of_the_goal():
    fix = ["def sub(a, b):", "    return abs(a - b)"]
    told = statement("Add sub(a, b) to calc. It is abs(a - b).", fix, [], [])
    assert told == "Make this change:\n\nAdd sub(a, b) to calc."


def test_a_unittest_with_a_docstring_keeps_its_name():
    output = b"test_a (t.T.test_a)\nChecks it. ... ok\ntest_b (t.T.test_b)\nChecks it. ... FAIL\n"
    output += b"test_c (t.T.test_c) ... ok\n"
    passed = results.passes({results.OUTPUT: output}, succeeded=False)
    assert list(passed) == ["test_a (t.T.test_a)", "test_c (t.T.test_c)"]
