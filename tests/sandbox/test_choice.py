import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from plasticity.errors import InputError
from plasticity.sandbox import require


def choose(folder, before="", forced=""):
    code = f"{before}\nfrom plasticity.sandbox import require; print(require())"
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | {"PATH": str(folder), "PLASTICITY_SANDBOX": forced},
        capture_output=True,
        text=True,
    )
    return (done.stdout + done.stderr).splitlines()[-1]


def test_a_harness_that_is_killed_as_bubblewrap_starts_leaves_nothing():
    code = """
import json, os, signal
from plasticity.sandbox import Spec
from plasticity.sandbox.linux.sandbox import LinuxSandbox
def die(report):
    print(json.loads(report.read())["child-pid"], flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
json.load = die
LinuxSandbox(Spec(), None, "bubblewrap")
"""
    pid = int(subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE).stdout)
    deadline = time.monotonic() + 20
    with suppress(psutil.NoSuchProcess):
        while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_bubblewrap_comes_first(monkeypatch):
    monkeypatch.delenv("PLASTICITY_SANDBOX", raising=False)
    assert require() == "bubblewrap"


def test_landlock_steps_in_when_bubblewrap_cannot_start(tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho no namespaces >&2\nexit 1")
    (tmp_path / "bwrap").chmod(0o755)
    assert choose(tmp_path) == "landlock"
    refusal = choose(tmp_path, forced="bubblewrap")
    assert "InputError" in refusal and "no namespaces" in refusal


def test_an_old_kernel_is_refused_with_both_remedies(tmp_path):
    refusal = choose(tmp_path, "import landlockpy; landlockpy.abi_version = lambda: 5")
    for part in ("InputError", "not installed", "apt-get install bubblewrap", "Linux 6.12"):
        assert part in refusal


def test_an_unknown_name_is_refused(monkeypatch):
    monkeypatch.setenv("PLASTICITY_SANDBOX", "none")
    with pytest.raises(InputError, match="bubblewrap or landlock"):
        require()


def test_the_manuals_example_runs():
    page = Path(__file__).parents[2] / "docs/reference/sandbox.md"
    exec(page.read_text(encoding="utf-8").partition("```python")[2].partition("```")[0])
