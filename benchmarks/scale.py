"""How `plasticity run` keeps up as a study grows.

    python -m benchmarks.scale [path] [flight] [growth] [resume] [--games N]

The model is a scripted server in this process, and the task is trivial. `growth` plays
`--games` games and a tenth as many, each in a real sandbox.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.rig import runs
from plasticity.models.meter import CALLS_BETWEEN_SUMS
from plasticity.models.totals import add_up
from plasticity.store.run import Run
from tests.support.server import PROVIDERS, ModelServer, Reply, Request
from tests.support.synthetic import Writer

PROVIDER = "openai-chat"
MODEL_SECONDS = 2
TURNS = 8
ROUND = {"train": 40, "id": 40, "ood": 20}
MB = 2**20


@dataclass
class Model:
    """The script, and when it was called."""

    turns: int
    calls: int = 0
    first: float = 0
    last: float = 0

    def __call__(self, request: Request) -> Reply:
        self.calls += 1
        self.last = time.monotonic()
        self.first = self.first or self.last
        return runs.script(self.turns)(request)


@contextmanager
def running(folder: Path, command: list[str]) -> Iterator[psutil.Popen]:
    with (folder / "log").open("w") as log:
        options = {"stdout": log, "stderr": subprocess.STDOUT, "env": runs.environment(folder)}
        process = psutil.Popen(command, **options)
    try:
        yield process
    finally:
        if process.poll() is None:
            process.terminate()
        process.wait()


def watch(folder: Path, command: list[str], look: Callable[[psutil.Process], None]) -> None:
    """Run to the end, and look at the process twice a second."""
    with running(folder, command) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                look(process)
            time.sleep(0.5)
    if process.returncode:
        raise SystemExit((folder / "log").read_text())


def path(folder: Path, rounds: int = 2) -> None:
    """The critical path is a training game for each checkpoint, and a reflection between two."""
    model = Model(TURNS)
    with ModelServer(model, delay=MODEL_SECONDS) as server:
        games = {"train": 40, "id": 40, "ood": 32}
        command = runs.command(folder, server, PROVIDER, games, rounds=rounds, concurrency=200)
        began = time.monotonic()
        watch(folder, command, lambda _: None)
    whole, calling = time.monotonic() - began, model.last + MODEL_SECONDS - model.first
    least = (2 * rounds + 1) * TURNS * MODEL_SECONDS
    print(
        f"critical path {least} s: the command took {whole / least:.2f} times that (goal 1.2), "
        f"and {calling / least:.2f} from its first call to its last"
    )


def flight(folder: Path, episodes: int = 200) -> None:
    """Shared pages count once (PSS). Each episode has its Python running."""
    peaks: list[tuple[int, int]] = []

    def look(process: psutil.Process) -> None:
        family, size = [process, *process.children(recursive=True)], 0
        for member in family:
            with suppress(psutil.NoSuchProcess):
                size += member.memory_full_info().pss
        peaks.append((size, len(family)))

    with ModelServer(Model(TURNS), delay=MODEL_SECONDS) as server:
        games = {"id": episodes}
        watch(folder, runs.command(folder, server, PROVIDER, games, concurrency=episodes), look)
    size, processes = max(peaks)
    print(f"{episodes} in flight: {size / MB:,.0f} MB in {processes} processes (goal 6 GB)")


def growth(folder: Path, most: int) -> None:
    """One lineage, of 100 games a round and one call a game."""
    for games in (most // 10, most):
        (folder / str(games)).mkdir()
        _grow(folder / str(games), games)


def _grow(folder: Path, games: int) -> None:
    model = Model(1)
    playing: list[tuple[float, int]] = []
    memory = []

    def look(process: psutil.Process) -> None:
        server.requests.clear()
        memory.append(process.memory_info().rss)
        if 0 < model.calls < games + rounds:
            playing.append((sum(process.cpu_times()[:2]), memory[-1]))

    rounds = games // sum(ROUND.values()) - 1
    with ModelServer(model) as server:
        watch(folder, runs.command(folder, server, PROVIDER, ROUND, rounds=rounds), look)
    cpu, seconds = playing[-1][0] - playing[0][0], model.last - model.first
    print(
        f"{games:,} games: {seconds / games * 1000:.1f} ms a game, {cpu / games * 1000:.1f} ms of "
        f"the harness's own CPU; {max(size for _, size in playing) / MB:.0f} MB in play, "
        f"{max(memory) / MB:.0f} MB with the report"
    )
    print(f"  resuming: the first call leaves after {_resume(folder, rounds + 1)}", flush=True)


def resume(folder: Path) -> None:
    """The larger run with a long ledger. Its games are made up, which saves playing them."""
    for provider in PROVIDERS:
        (folder / provider).mkdir()
        _make_up(folder / provider, provider, 24_000)


def _make_up(folder: Path, provider: str, games: int) -> None:
    with ModelServer(Model(1)) as server:
        watch(folder, runs.command(folder, server, provider, ROUND), lambda _: None)
    run, each = Run(folder / "run"), sum(ROUND.values())
    (lineage,) = run.lineages()
    writer, played, rounds = Writer(run, lineage), lineage.checkpoint(0), games // each
    for t in range(1, rounds):
        copy = lineage.checkpoint(t)
        copy.save_inventory({})
        for name in (*ROUND, "episodes.jsonl"):
            (copy.path / name).symlink_to(played.path / name)
        for _ in range(each):
            writer.charge(t, "id", TURNS)
        if t == rounds - 1 - CALLS_BETWEEN_SUMS // (each * TURNS):  # as after a badly timed kill
            writer.flush()
            add_up(run.ledger)
    writer.flush()
    resumed = _resume(folder, rounds, provider)
    print(f"{provider}, {games:,} made-up games of {TURNS} calls: {resumed}", flush=True)


def _resume(folder: Path, rounds: int, provider: str = PROVIDER) -> str:
    """From starting the command, with one more round to play, to its first model call."""
    model = Model(1)
    with ModelServer(model) as server:
        command = runs.command(folder, server, provider, ROUND, rounds=rounds)
        began = time.monotonic()
        with running(folder, command) as process:
            while not model.calls:
                if process.poll() is not None:
                    raise SystemExit((folder / "log").read_text())
                time.sleep(0.02)
            cpu = sum(process.cpu_times()[:2])
    return f"{model.first - began:.1f} s (goal 3), with {cpu:.1f} s of CPU"


def main() -> None:
    parts = {"path": path, "flight": flight, "growth": lambda f: growth(f, given.games)}
    parts["resume"] = resume
    parser = argparse.ArgumentParser(description="Time plasticity on large studies.")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--games", type=int, default=24_000, help="of the larger run of growth")
    given = parser.parse_args()
    for name in given.parts or parts:
        if name not in parts:
            parser.error(f"there is no part {name!r}")
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))
        print(f"  load {os.getloadavg()[0]:.1f}", flush=True)


if __name__ == "__main__":
    main()
