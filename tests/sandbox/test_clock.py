"""A call is charged its own time, and a kill counts as the machine's only if it was."""

import os
import subprocess
import sys

import pytest

from plasticity.sandbox import Spec, open_sandbox

WORK = "import time\nwhile time.process_time() < {}: pass"
BUSY = "import time\nwhile time.process_time() < 5: pass"


@pytest.fixture
def crowd(box):
    """Six busy processes on the sandbox's core."""
    box.bash("true", 10)
    busy = [
        subprocess.Popen([sys.executable, "-Sc", BUSY], start_new_session=True) for _ in range(6)
    ]
    for process in busy:
        os.sched_setaffinity(process.pid, {box._supervisor.core})
    yield
    for process in busy:
        process.kill()
        process.wait()


def test_other_load_is_not_the_calls_time(box, crowd):
    result = box.run(["python3", "-Sc", WORK.format(0.3)], 1.2)
    assert not result.timed_out and result.seconds >= 0.25
    assert box.bash("sleep 60", 0.3).timed_out


def test_a_calls_own_processes_are_not_other_load(box):
    work = f"python3 -Sc '{WORK.format(0.3)}'"
    assert box.bash(f"for n in 1 2 3 4; do {work} & done; wait", 0.5).timed_out
    assert box.bash("while true; do /bin/true; done", 0.3).timed_out


@pytest.mark.parametrize("target", ["$$", "-$$", "0", "-1"])
def test_a_program_that_kills_itself_was_not_killed_by_the_machine(box, target):
    assert not box.run(["bash", "-c", f"kill -9 -- {target}"], 10).killed
    assert not box.run(["bash", "-c", f"(kill -9 -- {target}); true"], 10).killed
    assert not box.bash(f"kill -9 -- {target}", 10).killed


def test_a_program_can_kill_its_children(box):
    result = box.run(["bash", "-c", "sleep 60 & kill -9 $!; wait $!; echo $?"], 10)
    assert result.output.endswith("137\n") and not result.killed


def test_a_kill_is_the_machines_when_memory_ran_out(monkeypatch):
    with open_sandbox(Spec()) as box:
        monkeypatch.setattr("plasticity.sandbox.linux.load.memory_kills", lambda: 10**9)
        assert box.bash("bash -c 'kill -9 $$'; exit $?", 10).killed
        assert not box.bash("exit 1", 10).killed


def test_only_a_supervisor_that_was_ended_from_outside_counts_as_killed(box):
    results = [box.python("import resource as r; r.prlimit(1, r.RLIMIT_NOFILE, (0, 0))", 10)]
    results.append(box.bash("true", 10))
    assert "restarted" in results[1].output and not any(result.killed for result in results)
    box._supervisor.kill()
    assert box.bash("true", 10).killed
