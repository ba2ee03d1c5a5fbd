"""Runs of `plasticity run` against a scripted server, which stays in the benchmark's process."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tests.support import doubling
from tests.support.server import Call, ModelServer, Reply, Request

HERE = Path(__file__).parent
KEY = "test-key"


def script(turns: int) -> Callable[[Request], Reply]:
    """Every game and reflection takes `turns` calls, and all but the last run some code."""

    def reply(request: Request) -> Reply:
        last = request.turn == turns - 1
        if doubling.reflecting(request):
            return Reply("No change.") if last else doubling.bash("ls feedback | wc -l")
        if not last:
            assert all(result.startswith("42") for result in request.results), request.results
            return doubling.python("print(6 * 7)")
        if "submit" in request.tools:
            return Reply(calls=[Call("submit", {"answer": "42"})])
        return doubling.submit(42)

    return reply


def command(
    folder: Path,
    server: ModelServer,
    provider: str,
    games: dict[str, int],
    task: dict[str, Any] | None = None,
    **top: Any,
) -> list[str]:
    """Write a study into `folder`, and return the command that runs it into `folder/run`."""
    task = {"name": str(HERE / "task.py"), "games": {"train": 0, "id": 0, "ood": 0} | games} | (
        task or {}
    )
    study = doubling.study(server, task, provider=provider, budget_usd=100_000, **top)
    del study["agent"][0]["max_output_tokens"]
    path = doubling.save(study, folder / "study.toml")
    return [sys.executable, "-m", "plasticity", "run", str(path), "--out", str(folder / "run")]


def counted(command: list[str], file: Path) -> list[str]:
    """Under `perf stat`, since `getrusage` misses processes that die with a sandbox."""
    return ["perf", "stat", "-e", "task-clock", "-x", ";", "-o", str(file), "--", *command]


def cpu_seconds(file: Path) -> float:
    """Of a `counted` command, and every process that descends from it."""
    return float(file.read_text().splitlines()[-1].split(";")[0]) / 1000


def environment(folder: Path) -> dict[str, str]:
    """Nothing of the caller's keys or settings, and bytecode kept as on a user's machine."""
    return {"PATH": os.environ["PATH"], "HOME": str(folder), "PLASTICITY_TEST_KEY": KEY}
