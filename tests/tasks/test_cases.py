"""A folder of cases as a task, with the real sandbox."""

import re
import shutil
import sys

import cloudpickle
import pytest

from plasticity import Case, InputError, StoppedError
from tests.support.doubling import bash, indexes, reflecting, submit, writing
from tests.support.server import ModelServer, Reply
from tests.support.tasks import EXAMPLES, answer, curve, deal, load, run_example

ONE = {"train": 1}
REWARD = "/logs/verifier/reward.txt"


def cases(folder, test="true", files=None, **options):
    content = {"instruction.md": "Write /app/out.txt.", "tests/test.sh": test} | (files or {})
    for name, data in content.items():
        path = folder / "cases" / "one" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return load(folder / "cases", **options)


def judged(task, scratch=None):
    play, grade = answer(task, deal(task), "done", scratch)
    return play.outcome.score, *grade.failures


def test_the_guides_example_learns_and_hides_its_tests(tmp_path):
    search = "find /workspace /tmp /tests -name expected.txt -o -name '*.sh' 2>/dev/null"
    read = []

    def script(request):
        if reflecting(request):
            read.extend(request.results)
            notes = writing({"style.md": "lower case"} | indexes(["style.md"]))
            return Reply("Noted.") if request.turn else bash(f"cat feedback/*/*/test-*\n{notes}")
        source, target = re.findall(r"`(.*?)`", request.prompt)
        if request.turn:
            assert request.results[0].startswith("searched\n")
            return submit("done")
        tidy = f"tr A-Z a-z < {source} | sort -u"
        work = f"if [ -e inventory/style.md ]; then {tidy}; else sort {source}; fi > {target}"
        return bash(f"{search}; echo searched; {work}")

    with ModelServer(script) as server:
        done = run_example(server, EXAMPLES / "cases.toml", tmp_path, {"train": 1, "id": 1})
    assert curve(done) == [0, 100]
    assert "\n> " in read[0]


@pytest.mark.parametrize(
    ("test", "result"),
    [
        ("grep -q yes out.txt", (100,)),
        ("grep -q no /app/out.txt", (0, "tests_failed")),
        (f"\ufeff#!/bin/bash\r\necho 1 > {REWARD}\r\nexit 1\r\n", (100,)),
        (f"echo .25 > {REWARD}", (25, "partly_right")),
        ("""echo '{"reward": 0, "speed": 1}' > /logs/verifier/reward.json""", (0, "tests_failed")),
        (f"set -eu\ngrep -q no out.txt\necho 1 > {REWARD}", (0, "tests_failed")),
        (f"[ -e out.txt ] && exit 0\necho 0 > {REWARD}", (0, "tests_unfinished")),
        ('D=/app; mkdir $D/tests; [ -d "$D"/tests -a -d ./tests -a -e "/tests/test.sh" ]', (100,)),
        ("! touch /tests/new", (100,)),
    ],
)
def test_verdicts(tmp_path, test, result):
    assert judged(cases(tmp_path, test), {"out.txt": b"yes"}) == result


def test_work_that_hangs_or_crashes_is_the_agents_failure(tmp_path):
    files = {"task.toml": "[verifier]\ntimeout_sec = 1.5", "tests/t.py": "import out"}
    task = cases(tmp_path, "PYTHONPATH=/app python3 /tests/t.py", files)
    assert judged(task) == (0, "no_change")
    assert judged(task, {"out.py": b"import absent"}) == (0, "tests_failed")
    assert judged(task, {"out.py": b"import time; time.sleep(9)"}) == (0, "tests_unfinished")


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (f"apt-get update; echo 0 > {REWARD}", "call apt-get"),
        (f"pytest /tests; echo 0 > {REWARD}", "need the module pytest"),
        ("python3 /tests/typo.py", "NameError: name 'chekc'"),
        ("if true; then", "syntax error"),
        (f"echo 100 > {REWARD}", "no reward from 0 to 1"),
    ],
)
def test_broken_tests_are_never_a_score(tmp_path, test, message):
    task = cases(tmp_path, test, {"tests/typo.py": "chekc()"})
    with pytest.raises(InputError, match=message):
        task.prepare(0, ONE)
    with pytest.raises(StoppedError, match=message):
        judged(task)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"environment/Dockerfile": "FROM debian"}, "needs a container image"),
        ({"task.toml": '[environment]\ndocker_image = "debian"'}, "needs a container image"),
        ({"expected.txt": "42"}, "move it to environment/"),
        ({"instruction.md": " "}, "is empty"),
        ({"task.toml": "[verifier]\ntimeout_sec = 'long'"}, "verifier.timeout_sec"),
        ({"environment/big": bytes(10_000_001)}, "past the limit"),
        ({"instruction.md": "x" * 1_000_001}, "limit of 1,000,000 bytes"),
        ({f"tests/{n}": "" for n in range(1_000)}, "limit of .* 1,000 files"),
        ({"environment": ""}, "must be a folder"),
        ({"../two/instruction.md": "Go."}, "two: a case needs tests/test.sh"),
    ],
)
def test_bad_cases_are_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        cases(tmp_path, files=files).prepare(0, ONE)


def test_too_many_cases_are_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr("plasticity.tasks.cases.folder.MAX_CASES", 1)
    with pytest.raises(InputError, match="past the limit of 1 cases"):
        cases(tmp_path, files={"../broken/x": ""}).engines()


def test_a_link_is_not_followed(tmp_path):
    task = cases(tmp_path, files={"environment/a": ""})
    (tmp_path / "cases/one/environment/b").symlink_to("../tests/test.sh")
    with pytest.raises(InputError, match="is a link"):
        task.prepare(0, ONE)


def test_tests_get_the_studys_packages_and_mounts(tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/fact").write_text("42")
    check = f"def test_it():\n    assert open('{tmp_path}/shared/fact').read() == '42'\n"
    options = {"python_env": sys.prefix, "mounts": [tmp_path / "shared"]}
    test = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest /tests/test_it.py"
    assert judged(cases(tmp_path, test, {"tests/test_it.py": check}, **options)) == (100,)


def test_binary_files_travel_without_the_folder(tmp_path):
    data = bytes(range(256)) + b" /app/x\r\n"
    files = {"environment/deep/a.bin": data, "tests/a.bin": data}
    task = cases(tmp_path, "cmp deep/a.bin /tests/a.bin", files)
    sent, case = cloudpickle.dumps(task), Case.model_validate_json(deal(task).model_dump_json())
    shutil.rmtree(tmp_path / "cases")
    copy = cloudpickle.loads(sent)
    assert copy.start(case).files() == {"deep/a.bin": data}
    assert answer(copy, case, "done")[0].outcome.score == 100


def test_identity_follows_the_content_and_not_the_place(tmp_path):
    first, moved = cases(tmp_path / "a"), cases(tmp_path / "b")
    assert (first.engines(), first.model_dump()) == (moved.engines(), moved.model_dump())
    assert cases(tmp_path / "a", "false").engines() != moved.engines()
    with pytest.raises(InputError, match="was edited during the run"):
        deal(first)


@pytest.mark.parametrize(
    ("name", "one", "two"),
    [
        ("instruction.md", "Tidy the café.", "tidy the  cafe\u0301."),
        ("task.toml", "metadata.group = 'Acme'", "metadata.group = 'ACME '"),
    ],
)
def test_twins_and_groups_stay_in_one_split_however_they_are_typed(tmp_path, name, one, two):
    other = {"../two/instruction.md": "Other.", "../two/tests/test.sh": "true"}
    task = cases(tmp_path, files=other | {name: one, f"../two/{name}": two})
    with pytest.raises(InputError, match="no cases are left for the id split"):
        task.prepare(0, {"train": 1, "id": 1})


def test_a_solution_that_fails_is_found(tmp_path):
    task = cases(tmp_path, "test -e out.txt", {"solution/solve.sh": "touch /app/other.txt"})
    assert "its own solution fails" in task.self_test()[0]
