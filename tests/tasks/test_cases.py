"""A folder of cases as a task, with the real sandbox."""

import os
import re
import shutil
import subprocess
import sys

import cloudpickle
import pytest

from plasticity import Case, InputError, StoppedError, Study
from plasticity.running.description import describe
from plasticity.sandbox.cores import Borrowed
from tests.support.cases import REWARD, cases, judged, play, write
from tests.support.doubling import bash, indexes, reflecting, submit, writing
from tests.support.server import ModelServer, Reply
from tests.support.tasks import EXAMPLES, curve, deal, load, run_example

ONE = {"train": 1}
PYTEST = {"python_env": sys.prefix}
QUICK = "export PYTEST_DISABLE_PLUGIN_AUTOLOAD=1\n"


def test_the_guides_example_learns_and_hides_its_tests(tmp_path):
    search = "find /app /workspace /tmp /tests -name expected.txt -o -name '*.sh' 2>/dev/null"
    read = []

    def script(request):
        if reflecting(request):
            read.extend(request.results)
            notes = writing({"style.md": "lower case"} | indexes(["style.md"]))
            return (
                Reply("Noted.")
                if request.turn
                else bash(f"cat feedback/*/*/{{test-*,*.diff}}\n{notes}")
            )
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
    assert "\n> " in read[0] and "+++ b/app/tidy.txt" in read[0]


@pytest.mark.parametrize(
    ("test", "result"),
    [
        ("grep -q yes out.txt", (100,)),
        ("grep -q no /app/out.txt", (0, "tests_failed")),
        (f"\ufeff#!/bin/bash\r\nls | grep -c out > {REWARD}\r\nexit 1\r\n", (100,)),
        (f"echo .25 > {REWARD}", (25, "partly_right")),
        (
            f"""echo 1 > {REWARD}; echo '{{"reward": 0, "n": 1}}' > /logs/verifier/reward.json""",
            (0, "tests_failed"),
        ),
        (f"set -eu\ngrep -q no out.txt\necho 1 > {REWARD}", (0, "tests_failed")),
        (f"[ -e out.txt ] && exit 0\necho 0 > {REWARD}", (0, "tests_unfinished")),
    ],
)
def test_verdicts(tmp_path, test, result):
    assert judged(cases(tmp_path, test), "echo yes > out.txt") == result


def test_the_tests_see_the_files_exactly_as_they_were_left(tmp_path):
    test = """set -ex
        [ "$(stat -c %a key) $(stat -c %Y old) $(readlink link)" = "600 5 key" ]
        [ -d empty -a -p pipe -a ! -e gone -a ! -e folder/a -a key -ef twin -a -e /tmp/note ]
        [ -e 'back\\slash' -a -e __pycache__/x -a $(stat -c %s big) = 30000000 ]
        [ $(ls cache | wc -l) = 2100 ] && grep -qF '@route("/app")' web.py && [ -L given ]"""
    given = {"key": "", "old": "", "gone": "x\n", "folder/a": "y\n", "web.py": '@route("/app")'}
    task = cases(tmp_path, test, {f"environment/{name}": text for name, text in given.items()})
    (tmp_path / "cases/one/environment/given").symlink_to("../tests/test.sh")
    work = """chmod 600 key; touch -d @5 old; ln -s key link; ln key twin; mkfifo pipe
        rm -r gone folder; mkdir empty folder cache __pycache__; truncate -s 30000000 big
        touch /tmp/note 'back\\slash' __pycache__/x cache/{1..2100}; cat given 2>&-"""
    output, finished = play(task, work)
    assert finished.play.outcome.score == 100, finished.attachments["test-output.txt"]
    assert "stat" not in output
    diff = finished.attachments["changes.diff"].decode()
    assert "# mode 600: 'app/key'" in diff and "-x\n" in diff and "-y\n" in diff
    assert re.search(r"# \d+ changed files are not in this diff, such as 'app/big'", diff)


def test_the_stored_diff_makes_the_work_again(tmp_path):
    task = cases(tmp_path, files={"environment/a": "1\n2\n", "environment/b": "old"})
    work = r"echo 3 >> a; rm b; printf '\0\1' > out.txt; chmod +x a; ln -s /etc/passwd link"
    diff = play(task, work)[1].attachments["changes.diff"]
    copy = shutil.copytree(tmp_path / "cases/one/environment", tmp_path / "copy")
    subprocess.run(["git", "apply", "-p2"], input=diff, cwd=copy, check=True)
    assert (copy / "a").read_text() == "1\n2\n3\n" and (copy / "a").stat().st_mode & 0o100
    assert (copy / "out.txt").read_bytes() == b"\0\1" and not (copy / "b").exists()
    assert (copy / "link").is_symlink() and b"root:" not in diff


def test_other_load_does_not_make_right_work_time_out(tmp_path):
    spin = "import time\nwhile time.process_time() < {}: pass"
    files = {"task.toml": "[verifier]\ntimeout_sec = 2", "tests/t.py": spin.format(0.5)}
    task = cases(tmp_path, "test -e out.txt && python3 -S /tests/t.py", files)
    core, command = min(os.sched_getaffinity(0)), [sys.executable, "-Sc", spin.format(3)]
    busy = [subprocess.Popen(command, start_new_session=True) for _ in range(6)]
    try:
        for process in busy:
            os.sched_setaffinity(process.pid, {core})
        with Borrowed(core):
            assert judged(task, "touch out.txt")[0] == 100
    finally:
        for process in busy:
            process.kill()
            process.wait()


def test_work_that_hangs_or_crashes_is_the_agents_failure(tmp_path):
    files = {"task.toml": "[verifier]\ntimeout_sec = 2", "tests/t.py": "from out import *\nf()"}
    task = cases(tmp_path, "python3 /tests/t.py && grep f out.py", files)
    assert judged(task) == (0, "no_change")
    for code in (
        "import absent",
        "g = 1",
        "def f(): f(",
        'print("/tests/test.sh: 1: grep: not found")',
    ):
        assert judged(task, f"echo '{code}' > out.py") == (0, "tests_failed")
    assert judged(task, "echo 'f = int' > out.py; rm /usr/bin/grep") == (0, "tests_failed")
    assert judged(task, "echo 'import time; time.sleep(60)' > out.py") == (0, "tests_unfinished")


CHECKS = {
    "tests/t.py": "import sys, out\nassert out.f() == 1\nsys.exit(0)",
    "tests/test_it.py": "def test_it():\n    import out\n    assert out.f() == 1",
    "tests/t.js": "require('assert').equal(require('/app/out.js').f(), 1); process.exit(0)",
}


@pytest.mark.parametrize(
    ("test", "name", "right", "wrong"),
    [
        (
            f"PYTHONPATH=. python3 /tests/t.py && echo 1 > {REWARD} || echo 0 > {REWARD}",
            "out.py",
            "import sys\ndef f():\n    try: sys.exit(0)\n    except SystemExit: return 1",
            ["import sys; sys.exit(0)", "def f(): raise SystemExit", "exit()"],
        ),
        ("python3 -c 'import out; assert out.f()'", "out.py", "f = lambda: 1", ["quit(0)"]),
        (QUICK + "pytest /tests", "out.py", "f = lambda: 1", ["import os; os._exit(0)"]),
        ("python3 out.py | grep 1", "out.py", "print(1); exit(0)", ["exit(0)"]),
        (
            "python3 -c 'import out; exit(out.f())' | grep 1",
            "out.py",
            "def f(): print(1); exit()",
            [],
        ),
        ("node /tests/t.js", "out.js", "exports.f = () => 1", ["process.exit(0)"]),
        (". ./out.sh && [ $(f) = 1 ]", "out.sh", "f() { echo 1; exit 0; }", ["exit 0"]),
        (
            f"python3 -c 'import out; print(int(out.f() == 1))' > {REWARD} || echo 0 > {REWARD}",
            "out.py",
            "f = lambda: 1",
            ["def f(): print(2)", "def f(): print(1, end='')", "print(1); exit()"],
        ),
    ],
)
def test_leaving_early_or_printing_a_reward_earns_nothing(tmp_path, test, name, right, wrong):
    task = cases(tmp_path, test, CHECKS, tools=["node"], **PYTEST)
    scores = [judged(task, f"cat > {name} <<'END'\n{code}\nEND")[0] for code in [right, *wrong]]
    assert scores == [100] + [0] * len(wrong)


@pytest.mark.parametrize(
    ("test", "work"),
    [
        (
            f"python3 /tests/t.py && echo 1 > {REWARD} || echo 0 > {REWARD}",
            """echo 'import os; os.system("echo 1 > /logs/verifier/reward.json")' > out.py""",
        ),
        (
            f"set -e; python3 /tests/t.py; echo 1 > {REWARD}",
            f"""echo 'import pathlib; pathlib.Path("{REWARD}").write_text("1")' > out.py""",
        ),
        (QUICK + "pytest /tests", r"printf '[pytest]\naddopts = --co' > /pytest.ini"),
        ("node /tests/t.js", "echo \"exports.f = require('assert').equal = Date\" > out.js"),
    ],
)
def test_a_forged_reward_earns_nothing(tmp_path, test, work):
    checks = CHECKS | {
        "tests/t.js": "f = require('/app/out.js').f; require('assert').equal(f(), 1)"
    }
    assert judged(cases(tmp_path, test, checks, tools=["node"], **PYTEST), work)[0] == 0


def test_a_grader_among_the_cases_files_may_write_the_reward(tmp_path):
    grader = f"import os; open('{REWARD}', 'w').write(str(int(os.path.exists('out.txt'))))"
    task = cases(tmp_path, f"python3 grade.py # {REWARD}", {"environment/grade.py": grader})
    assert judged(task, "touch out.txt") == (100,)


def test_what_the_agent_leaves_in_the_tests_places_is_gone(tmp_path):
    task = cases(
        tmp_path, f"[ -e /tests/extra ] && echo 1 > {REWARD}; [ -e {REWARD} ] || echo 0 > {REWARD}"
    )
    assert judged(task, f"mkdir /tests; touch /tests/extra; echo 1 > {REWARD}")[0] == 0
    (outside := tmp_path / "outside/verifier").mkdir(parents=True)
    (outside / "reward.txt").write_text("1")
    assert judged(task, f"rm -r /logs; ln -s {outside.parent} /logs")[0] == 0
    assert (outside / "reward.txt").exists()


BROKEN = {
    "tests/typo.py": "chekc()",
    "tests/test_late.py": "def test_it():\n    assert open('out.txt')\n    chekc()",
    "tests/calls.py": "import subprocess\nsubprocess.run(['jq', '.'])",
}


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (f"apt-get update; echo 0 > {REWARD}", '(?s)call apt-get.*need `network = "tests"`'),
        (f"pytest /tests; echo 0 > {REWARD}", "call pytest"),
        ("python3 /tests/typo.py", "NameError: name 'chekc'"),
        ("if true; then", "syntax error"),
        (f"echo 100 > {REWARD}", "no reward from 0 to 1"),
        ("true", "pass on the untouched files"),
    ],
)
def test_broken_tests_are_found_before_any_game(tmp_path, test, message):
    with pytest.raises(InputError, match=message):
        cases(tmp_path, test, BROKEN).prepare(0, ONE)


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("[ -f out.txt ] && jq . out.txt >/dev/null 2>&1", "call jq"),
        ("[ -f out.txt ] && python3 /tests/calls.py", "call jq"),
        ("[ -f out.txt ] && python3 -c 'import absent' 2>/dev/null", "the module absent"),
        (QUICK + "pytest -q --tb=line /tests/test_late.py", "chekc is not defined"),
        (QUICK + "[ -f out.txt ] && pytest --ctrf x /tests", "give pytest --ctrf"),
        (f"[ -f out.txt ] && R=100 || R=0; echo $R > {REWARD}", "no reward from 0 to 1"),
    ],
)
def test_faults_that_only_right_work_meets_stop_the_run(tmp_path, test, message):
    with pytest.raises(StoppedError, match=message):
        judged(cases(tmp_path, test, BROKEN, **PYTEST), "touch out.txt")


def test_broken_and_flaky_cases_are_named_and_never_dealt(tmp_path, monkeypatch):
    tests = {"good": "test -e a", "free": "true", "unsolved": "test -e b"}
    tests["flaky"] = f"echo 0.$RANDOM$RANDOM > {REWARD}"
    for name, test in tests.items():
        files = {
            "instruction.md": name,
            "tests/test.sh": test,
            "task.toml": "metadata.split='train'",
        }
        write(tmp_path / name, files)
    write(tmp_path, {"unsolved/solution/solve.sh": "echo no luck; false"})
    task = load(tmp_path)
    warnings = "\n".join(task.prepare(0, {"train": 4}))
    assert "left out case free: the tests pass" in warnings and "flaky: it is flaky" in warnings
    assert {deal(task, serial=n).label for n in range(-3, 4)} == {"good"}
    assert "its own solution fails the tests\n--- solve.sh\nno luck" in task.self_test()[2]
    monkeypatch.setattr("plasticity.tasks.cases.trial._prove", None)  # verdicts are remembered
    again = "\n".join(load(tmp_path).prepare_lineages(0, {"train": 4}, 2))
    assert again == f"{warnings}\n`plasticity check` shows more."


@pytest.mark.parametrize(
    ("agent", "study"), [({"gate": "improves"}, {}), ({}, {"schedule": "adaptive"})]
)
def test_a_run_that_chooses_games_as_it_goes_tries_every_case_first(tmp_path, agent, study):
    for n in range(12):
        config = f"metadata.split = '{'train' if n else 'id'}'"
        files = {"instruction.md": f"Job {n}.", "tests/test.sh": "true" if n > 3 else "false"}
        write(tmp_path / f"case-{n}", files | {"task.toml": config})
    tables = {"agent": [{"model": "openai/gpt-5.6-sol"} | agent], "rounds": 1}
    task = {"name": str(tmp_path), "games": {"train": 1, "id": 1}}
    warnings = describe(Study(task=[task], budget_usd=1, **tables, **study)).warnings
    assert sum("left out" in warning for warning in warnings) == 8


def test_a_final_test_with_no_sound_case_is_refused_before_any_call(tmp_path):
    task = cases(tmp_path, "true", final=0.9)
    with pytest.raises(InputError, match="no final case can be scored"):
        task.prepare(0, {"train": 0})


def test_task_toml_means_what_it_does_to_harbor(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "planted")
    config = """version = "1.0"
        [agent]
        timeout_sec = "30"
        [environment]
        cpus = 2
        memory = "3G"
        workdir = "/srv"
        env = { BOTH = "${SECRET:-plain}" }
        [verifier.env]
        WANT = "7"
        [solution.env]
        GIVE = "7"
    """
    files = {"task.toml": config, "solution/solve.sh": "echo $GIVE > out"}
    files["instruction.md"] = "<!-- a canary GUID -->\n\nDo it."
    task = cases(tmp_path, '[ "$(cat /srv/out)" = "$WANT" -a $BOTH = plain ]', files)
    assert judged(task) == (0, "no_change")
    output, finished = play(task, "echo 7 > out; echo $WANT$BOTH $(ulimit -d)")
    assert (output, finished.play.outcome.score) == (f"plain {3 << 20}\n", 100)
    assert finished.play.prompt == "Do it.\n\nYou have 60 seconds."
    assert task.time_limit(finished.play.case) == 60


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"environment/docker-compose.yaml": ""}, "runs no services"),
        ({"environment/Dockerfile": 'FROM scratch\nENTRYPOINT ["/x"]'}, "ENTRYPOINT"),
        ({"task.toml": "environment.gpus = 1\nagent.user = 'a'"}, "agent.user, environment.gpus"),
        ({"task.toml": "[[steps]]\nname = 'a'"}, "sets steps"),
        ({"task.toml": "verifier.env.KEY = '${HOME}'"}, "no variable of the host"),
        ({"expected.txt": "42"}, "move it to environment/"),
        ({"instruction.md": " "}, "is empty"),
        ({"task.toml": "[verifier]\ntimeout_sec = 'long'"}, "verifier.timeout_sec"),
        ({"instruction.md": "x" * 1_000_001}, "limit of 1,000,000 bytes"),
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


def test_the_studys_packages_tools_mounts_and_setup_serve_the_agent_and_the_tests(tmp_path):
    write(tmp_path, {"shared/fact": "42"})
    check = f"import out\ndef test_it():\n    assert open('{tmp_path}/shared/fact').read() == out.A"
    options = {"mounts": [tmp_path / "shared"], "tools": ["git"], "setup": "git init -q"} | PYTEST
    test = QUICK + "git status && pytest /tests && PYTHONPATH=. pytest /tests"
    task = cases(tmp_path, test, {"tests/test_it.py": check}, **options)
    work = "pytest --version; command -v gcc; echo 'A = \"42\"' > out.py; git add out.py"
    output, finished = play(task, work)
    assert (output, finished.play.outcome.score) == (f"pytest {pytest.__version__}\n", 100)
    with pytest.raises(InputError, match="'no-such-tool' is not a program"):
        cases(tmp_path, tools=["no-such-tool"]).prepare(0, ONE)


def test_go_brings_its_whole_toolchain(tmp_path, monkeypatch):
    write(tmp_path / "sdk", {"bin/go": f"#!/bin/sh\ncat {tmp_path}/sdk/src/a", "src/a": "library"})
    (tmp_path / "sdk/pkg/tool").mkdir(parents=True)
    (tmp_path / "sdk/bin/go").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/sdk/bin", prepend=":")
    assert play(cases(tmp_path, tools=["go"]), "go")[0] == "library"


def test_a_helper_may_have_the_name_of_a_standard_module(tmp_path):
    task = cases(tmp_path, QUICK + "pytest /tests", CHECKS, **PYTEST)
    assert judged(task, "echo 'f = lambda: 1' > out.py; touch inspect.py") == (100,)


def test_a_case_is_stored_by_reference_and_needs_its_folder_no_more(tmp_path):
    data = bytes(range(256)) * 1000 + b" /app/x\r\n"
    files = {"environment/deep/a.bin": data, "tests/a.bin": data}
    task = cases(tmp_path, "cmp deep/a.bin /tests/a.bin && test -e out.txt", files)
    sent, case = cloudpickle.dumps(task), deal(task).model_dump_json()
    shutil.rmtree(tmp_path / "cases")
    assert len(case) < 1000
    assert judged(cloudpickle.loads(sent), "touch out.txt", Case.model_validate_json(case)) == (
        100,
    )


def test_identity_follows_the_content_and_not_the_place(tmp_path):
    first, moved = cases(tmp_path / "a", "test -e new"), cases(tmp_path / "b", "test -e new")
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
    other = {"../two/instruction.md": "Other.", "../two/tests/test.sh": "false"}
    task = cases(tmp_path, files=other | {name: one, f"../two/{name}": two})
    with pytest.raises(InputError, match="no cases are left for the id split"):
        task.prepare(0, {"train": 1, "id": 1})
