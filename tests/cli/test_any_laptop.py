"""A run with no agent code needs nothing of Linux. On macOS and Windows, these run as they are."""

import json
import os
import re
import subprocess
import sys
import urllib.request

import pytest

from tests.support import doubling
from tests.support.server import ModelServer, Reply

COMMAND = [sys.executable, "-m", "tests.support.without_linux"]
OPTIONS = {"cwd": doubling.ROOT, "encoding": "utf-8", "errors": "replace"}


def cli(*arguments):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, **OPTIONS)


def copying(request):
    """Gives the last example's answer."""
    return Reply(next((m.text for m in request.messages[::-1] if m.role == "assistant"), "no idea"))


@pytest.fixture
def study(tmp_path):
    rows = [f"{os.urandom(12).hex(' ', 3)},Zoë" for _ in range(40)]
    (tmp_path / "rows.csv").write_text("\n".join(["input,target", *rows]), encoding="utf-8")
    task = {"name": "rows.csv", "games": {"train": 2, "id": 3, "ood": 0}}
    with ModelServer(copying) as server:
        yield lambda **agent: doubling.save(
            doubling.study(server, task, agent, "openai-chat", rounds=1), tmp_path / "study.toml"
        )


def test_a_chat_run_is_planned_run_and_read(tmp_path, study):
    path, out = study(harness="chat", learner="examples"), tmp_path / "run"
    for command in [
        ("doctor", path),
        ("plan", path),
        ("run", path, "--out", out),
        ("report", out),
        ("improve", path, "--out", tmp_path / "improved"),
    ]:
        done = cli(*command)
        assert done.returncode == 0, done.stdout + done.stderr
    (lineage,) = json.loads(cli("results", out, "--json").stdout)["lineages"]
    assert [checkpoint["id"]["score"] for checkpoint in lineage["checkpoints"]] == [0, 100]

    command = [*COMMAND, "view", out, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **OPTIONS) as view:
        try:
            address = re.search(r"http://\S+[\w/]", view.stdout.readline())[0]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"rows.csv" in direct.open(address).read()
        finally:
            view.kill()


@pytest.mark.parametrize(
    "agent", [{}, {"harness": "chat"}, {"harness": "command", "command": ["true"]}], ids=str
)
def test_agent_code_is_refused_with_the_way_that_works(tmp_path, study, agent):
    done = cli("run", study(**agent), "--out", tmp_path / "run")
    assert done.returncode == 2, done.stderr
    assert 'harness = "chat"' in " ".join(done.stderr.split())
    assert not (tmp_path / "run").exists()
