"""A real Ray head and two worker nodes on loopback."""

import asyncio
import contextlib
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from plasticity import Study
from plasticity.episodes.ray_executor import HEAD_SECONDS, POLL_SECONDS
from plasticity.episodes.ray_node import Node
from plasticity.errors import InputError
from plasticity.running.description import describe
from plasticity.store.run import Run
from tests.support import repository
from tests.support.cases import add_image, write
from tests.support.doubling import (
    ROOT,
    bash,
    cli,
    learner,
    reflecting,
    run,
    save,
    scores,
    study,
    submit,
)
from tests.support.server import ModelServer, Reply
from tests.support.walls import run_walled


class Nodes:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.address = f"127.0.0.11:{port}"
        self.env = os.environ | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(16)}
        # Without this file, a head asks cloud metadata servers where it is.
        Path(folder, "ray_bootstrap_config.yaml").write_text("max_workers: 2\n")
        self.env |= {"HOME": folder, "RAY_USAGE_STATS_ENABLED": "0"}
        self.processes = []
        self.folder = folder
        self.head = ["--head", f"--port={port}", "--include-dashboard=false"]

    def start(self, number):
        """Node 1 is the head, which has no CPUs to give."""
        role = [f"--address={self.address}", "--num-cpus=1"]
        if number == 1:
            role = [*self.head, f"--temp-dir={self.folder}", "--num-cpus=0"]
        command = [
            *(Path(sys.executable).with_name("ray"), "start", "--block", "--disable-usage-stats"),
            *(f"--node-ip-address=127.0.0.1{number}", "--object-store-memory=100000000", *role),
            *(
                f"--min-worker-port={20000 + 100 * number}",
                f"--max-worker-port={20099 + 100 * number}",
            ),
            "--dashboard-agent-listen-port=0",
        ]
        env = {name: value for name, value in self.env.items() if name != "PLASTICITY_TEST_KEY"}
        env["PLASTICITY_CACHE"] = f"{self.folder}/cache-{number}"
        log = Path(self.folder, f"{number}.log")
        with log.open("w") as output:
            options = {"stdout": output, "stderr": output, "cwd": self.folder}
            env |= {"PYTHONUNBUFFERED": "1", "PYTHONPATH": str(ROOT)}
            self.processes.append(psutil.Popen(command, env=env, **options))
        while "Ray runtime started" not in log.read_text():
            assert self.processes[-1].poll() is None, log.read_text()
            time.sleep(0.1)

    def sandboxes(self, number):
        found = []
        for child in self.processes[number - 1].children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                found += [child] * (child.name() == "bwrap")
        return found

    def kill(self, number):
        top = self.processes[number - 1]
        with contextlib.suppress(psutil.NoSuchProcess):
            for process in [top, *top.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()


@contextlib.contextmanager
def cluster():
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        nodes = Nodes(folder)
        try:
            for number in (1, 2, 3):
                nodes.start(number)
            yield nodes
        finally:
            for number in range(len(nodes.processes), 0, -1):
                nodes.kill(number)


@pytest.mark.timeout(600)
def test_a_run_moves_between_machine_and_cluster_and_outlives_a_node_and_its_head(tmp_path):
    # Ray listens on every interface and looks for a route out, so it gets only a loopback.
    run_walled(["--unshare-net"], "tests.running.test_cluster", tmp_path)


def move_and_outlive(tmp_path, nodes):
    killed = []

    def script(request):
        if not killed and request.turn == 1 and nodes.sandboxes(2) and nodes.sandboxes(3):
            nodes.kill(3)
            killed.append(3)
        return learner(request)

    def lose_the_head(request):
        if 1 not in killed:
            nodes.kill(1)
            killed.append(1)
            time.sleep(POLL_SECONDS + HEAD_SECONDS)
        return learner(request)

    work_on_files(tmp_path, nodes)
    with ModelServer(learner) as server:
        local = run(server, tmp_path / "local", rounds=6)
    with ModelServer(script, delay=0.15) as server:
        run(server, tmp_path / "run", rounds=0)
        file = save(study(server, rounds=5), tmp_path / "study.toml")
        arguments = "run", file, "--out", tmp_path / "run", "--ray", nodes.address
        stranger = cli(*arguments, env=nodes.env | {"RAY_AUTH_TOKEN": "another"})
        assert stranger.returncode == 2 and "cannot join the cluster" in stranger.stderr, stranger
        done = cli(*arguments, env=nodes.env)
        assert done.returncode == 0, done.stderr
        assert killed
        assert "127.0.0.13 was lost" in done.stderr
        server.script, server.delay = lose_the_head, 0
        save(study(server, rounds=6), file)
        stopped = cli(*arguments, env=nodes.env)
        assert stopped.returncode == 3 and "head was lost" in stopped.stderr, stopped.stderr
        server.script = learner
        moved = run(server, tmp_path / "run", rounds=6)
    assert scores(moved) == scores(local)
    tokens = sum(charge.usage.output for charge in moved.ledger.charges())
    assert tokens == sum(usage.output for usage in server.bill)


def work_on_files(tmp_path, nodes):
    """A repository and cases. Each node has its own cache, and is sent images, trees and tests."""
    read = []

    def script(request):
        if reflecting(request):
            read.extend(request.results)
            return Reply("Done.") if request.turn else bash("cat trees/*/calc.py")
        if request.turn:
            return submit("done")
        is_case = "Copy given" in request.prompt
        return bash("cp /app/given /app/out" if is_case else repository.solving(request.prompt))

    repository.make(tmp_path / "calc", numbers=(2, 3))
    task = {"name": str(tmp_path / "calc"), "test": repository.TEST, "games": {"train": 1, "id": 1}}
    task["image"] = str(add_image(tmp_path / "image"))
    for split in ("train", "id"):
        case = {"instruction.md": "Copy given to out.", "tests/test.sh": f"grep {split} out"}
        case |= {"environment/given": split, "task.toml": f"metadata.split = '{split}'"}
        write(tmp_path / "cases" / split, case)
    with ModelServer(script) as server:
        tables = study(server, task, rounds=1)
        tables["task"].append({"name": str(tmp_path / "cases"), "games": task["games"]})
        file = save(tables, tmp_path / "calc.toml")
        done = cli("run", file, "--out", tmp_path / "work", "--ray", nodes.address, env=nodes.env)
    assert done.returncode == 0, done.stderr
    lineages = Run(tmp_path / "work").lineages()
    held_out = [e for one in lineages for t in (0, 1) for e in one.checkpoint(t).episodes("id")]
    assert [episode.score for episode in held_out] == [100] * 4
    assert any(text.startswith("ONE = 1\n") for text in read) and "answer" not in "".join(read)
    assert any(Path(nodes.folder).glob("cache-*/layers/*/bin/bash"))


def test_a_cluster_that_is_not_there_is_named_at_once(tmp_path):
    with ModelServer(learner) as server, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        file = save(study(server), tmp_path / "study.toml")
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        done = cli("run", file, "--out", tmp_path / "run", "--ray", address)
    assert done.returncode == 2
    assert f"no cluster answers at {address}" in done.stderr


def test_a_node_with_another_version_of_a_cli_is_refused():
    agent = {"name": "a", "model": "openai/m", "harness": "codex"}
    task = {"name": "tests.support.doubling:Doubling"}
    manifest = describe(Study(agent=[agent], task=[task])).manifest
    asyncio.run(Node().start(manifest, os.cpu_count()))
    manifest.agents["a"]["version"] = "0.1.0"
    with pytest.raises(InputError, match=r"codex is \S+ there, and 0\.1\.0 in this run"):
        asyncio.run(Node().start(manifest, os.cpu_count()))


def test_a_session_that_is_closed_while_it_opens_is_not_left_open():
    closed = []

    def slow():
        time.sleep(0.2)
        return SimpleNamespace(close=lambda: closed.append(True))

    async def scenario():
        node = Node()
        tables = {"agent": [{"model": "reference/static"}], "task": [{"name": "sql"}]}
        await node.start(describe(Study(**tables)).manifest, os.cpu_count())
        await asyncio.gather(node.open(0, slow), node.close(0))
        assert closed

    asyncio.run(scenario())


def test_under_uv_run_the_working_folder_is_not_sent_to_the_cluster():
    code = """
import ray
from ray._private import worker
from ray._private.runtime_env import uv_runtime_env_hook as uv
from plasticity.episodes import ray_executor as cluster
uv._get_uv_run_cmdline, uv.hook = lambda: ["uv", "run"], lambda _: "the working folder"
ray.init = lambda *_, **__: print(worker._maybe_modify_runtime_env(None, False))
ray.init()
cluster._connect("auto")
"""
    sent = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert sent.splitlines() == ["the working folder", "None"]


if __name__ == "__main__":
    with cluster() as running:
        move_and_outlive(Path(sys.argv[1]), running)
