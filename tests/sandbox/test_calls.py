import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from plasticity.errors import InputError, InterruptedEpisodeError
from plasticity.sandbox import Spec, open_sandbox


def test_python_keeps_variables_and_prints_a_final_expression(box):
    assert box.python("x = 20\nprint('é')", 10).output == "é\n"
    assert box.python("x + 1", 10).output == "21\n"


def test_a_traceback_has_only_the_agents_frames():
    with open_sandbox(Spec({"inventory/tools/a.py": b"def f():\n    return 1 / 0\n"})) as box:
        result = box.python("load_python('inventory/tools/a.py')\nf()", 10)
    frames = [line.strip() for line in result.output.splitlines() if "File" in line]
    assert result.failed
    assert frames == [
        'File "<call 1>", line 2, in <module>',
        'File "inventory/tools/a.py", line 2, in f',
    ]


@pytest.mark.parametrize(
    "code", ["1 +", "\0", "'\ud800'", "exit(2)", "input()", "f=lambda:f();f()"]
)
def test_bad_code_fails_and_keeps_the_variables(box, code):
    box.python("x = 1", 10)
    assert box.python(code, 10).failed
    assert box.python("x", 10).output == "1\n"


@pytest.mark.parametrize(
    "code",
    [
        "import os; os._exit(0)",
        "import os; os.kill(os.getpid(), 9)",
        "import os; os.closerange(0, 100)",
        "import os, time\nfor n in range(3, 30):\n"
        "    try: os.write(n, b'junk')\n    except OSError: pass\ntime.sleep(5)",
    ],
)
def test_a_broken_interpreter_is_one_failed_call(box, code):
    result = box.python("x = 1\n" + code, 10)
    assert result.failed and not result.timed_out
    assert box.python("'x' in dir()", 10).output == "False\n"


def test_a_timeout_keeps_the_output_and_gives_a_new_interpreter(box):
    box.python("x = 1", 10)
    result = box.python("print('so far')\nwhile True: pass", 0.3)
    assert (result.output, result.timed_out, result.failed) == ("so far\n", True, True)
    assert box.python("'x' in dir()", 10).output == "False\n"


def test_a_dead_supervisor_is_one_failed_call_and_files_are_kept():
    with open_sandbox(Spec({"inventory/a": b"1", "inventory/b": b"2"})) as box:
        box.bash("cp inventory/a scratch/", 10)
        box.python("import resource; resource.prlimit(1, resource.RLIMIT_NOFILE, (0, 0))", 10)
        assert "restarted" in box.bash("true", 10).output
        assert box.used() == ["a"]
        assert box.bash("cat scratch/a inventory/b", 10).output == "12"
        assert box.used() == ["a", "b"]


def test_bash_reports_its_exit_code_and_takes_long_commands(box):
    result = box.bash("echo out; echo err >&2; exit 3", 10)
    assert (result.output, result.failed) == ("out\nerr\n[exit code 3]\n", True)
    assert box.bash(f"wc -c <<E\n{'x' * 300_000}\nE", 10).output == "300001\n"
    assert box.bash("cat; yes | head -1", 10).output == "y\n"


def test_run_takes_environment_and_input(box):
    assert box.run(["sh", "-c", "echo $A; cat"], None, {"A": "a"}, b"b").output == "a\nb"
    assert "nothing" in box.run(["nothing"], 10).output


def test_long_output_keeps_head_and_tail(box):
    output = box.bash("seq 300000", 20).output
    assert 19_000 < len(output) <= 20_000
    assert output.startswith("1\n2\n") and output.endswith("299999\n300000\n")


@pytest.mark.parametrize(
    ("tool", "code"), [("bash", "yes"), ("python", "while 1: print('y' * 999)")]
)
def test_output_without_end_is_cut_and_stopped_on_time(box, tool, code):
    result = getattr(box, tool)(code, 1)
    assert result.timed_out and 19_000 < len(result.output) <= 20_000
    assert box.bash("echo fine", 10).output == "fine\n"


def test_a_child_outlives_its_call_but_is_frozen_between_calls(box):
    box.bash(
        "(while :; do echo x | tee -a scratch/n; done) & until [ -s scratch/n ]; do :; done", 9
    )
    time.sleep(0.05)
    before = box.collect("scratch", 10**6, 9).files
    time.sleep(0.1)
    assert box.collect("scratch", 10**6, 9).files == before
    assert box.bash("rm scratch/n; until [ -s scratch/n ]; do :; done; echo on", 9).output == "on\n"


def test_a_fork_or_a_forgotten_alarm_does_not_confuse_later_calls(box):
    box.python("import os, signal\nif os.fork(): os.wait()\nsignal.setitimer(0, 0.1)", 10)
    time.sleep(0.15)
    assert box.python("signal.SIGINT.value", 10).output == "2\n"


def test_the_standard_library_works(box):
    code = "import ssl, sqlite3, multiprocessing as m\nm.Pool(2).map(abs, [-1])"
    assert box.python(code, 30).output == "[1]\n"


def test_inventory_and_new_files_can_be_imported():
    files = {"inventory/tools/x.py": b"A = 1", "inventory/random.py": b"1 / 0"}
    code = "import inventory.tools.x as a, tools.x as b, random; print(a.A + b.A)"
    with open_sandbox(Spec(files)) as box:
        assert box.python(code, 10).output == "2\n"
        assert box.run(["python3", "-c", code], 10).output == "2\n"
        box.bash("echo B = 3 > new.py", 10)
        assert box.python("import new; new.B", 10).output == "3\n"


def test_imports_can_be_forbidden():
    files = {"inventory/bad.py": b"import os", "inventory/good.py": b"class A: n = 1"}
    with open_sandbox(Spec(files, imports=False)) as box:
        for code in ("import os", "exec('import os', {})", "load_python('inventory/bad.py')"):
            assert "import is not allowed" in box.python(code, 10).output
        assert box.python("load_python('inventory/good.py').A.n + A.n", 10).output == "2\n"


def test_close_from_another_thread_ends_a_call(box):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(box.bash, "touch scratch/on; sleep 60", 60)
        while not box.collect("scratch", 9, 9).files:
            time.sleep(0.01)
        box.close()
        with pytest.raises(InterruptedEpisodeError):
            running.result(10)
    with pytest.raises(InterruptedEpisodeError):
        box.python("1", 10)


def test_a_sandbox_outlives_the_thread_that_made_it():
    with ThreadPoolExecutor() as pool:
        box = pool.submit(open_sandbox, Spec()).result()
    with box:
        assert box.python("1", 10).output == "1\n"


def test_a_failed_start_says_why(tmp_path):
    with pytest.raises(InterruptedEpisodeError, match="missing"):
        open_sandbox(Spec(mounts=(tmp_path / "missing",)))
    with pytest.raises(InputError):
        open_sandbox(Spec({"../outside": b""}))
