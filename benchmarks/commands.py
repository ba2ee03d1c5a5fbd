"""The CPU seconds of every command and of the Python API, on small and large inputs.

    python -m benchmarks.commands [start] [tasks] [harnesses] [adaptive] [reading] [python]
                                  [--only ROW] [--large DIR]

A command's time includes starting Python, and its sandboxes and engines. Games are real, with each
task's own opponents. The model is a script on loopback, whose time is not counted. `reading` and
`python` read synthetic runs; `--large` gives them another, such as the paper-sized one that
`benchmarks.report DIR` keeps.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import psutil

import plasticity
from benchmarks import data
from benchmarks.rig import players, runs
from tests.support import doubling
from tests.support.server import ModelServer, Reply, Request, Usage
from tests.support.synthetic import Player, rising, task_info, write_run

EXAMPLES = doubling.ROOT / "examples"
PLASTICITY = [sys.executable, "-m", "plasticity"]
ROUNDS = 2
SIZES = ("small", "large")
LARGE = {
    "hex": 12,
    "go": 4,
    "chess-easy": 3,
    "chess-hard": 3,
    "nethack": 10,
    "sql": 12,
    "desk": 12,
    "data": 12,
    "cases": 12,
}
"""The games of each split at a checkpoint. A small study has one."""
ROWS, CASES, CURVES = (100, 100_000), (6, 60), (1, 6)
ADAPTIVE = ("improve", "run", "suite")
RECORDS = {"hex": "sgf", "go": "sgf", "chess-easy": "pgn", "chess-hard": "pgn"}
HARNESSES: dict[str, tuple[str, dict[str, Any]]] = {
    "builtin": ("anthropic", {}),
    "claude-code": ("anthropic", {"model": "anthropic/claude-opus-5"}),
    "codex": ("openai", {"model": "openai/gpt-5.6-sol"}),
    "command": ("openai-chat", {"command": ["python3", "-c", players.PROGRAM]}),
}


@dataclass
class Bench:
    folder: Path
    only: str | None
    large: Path | None

    def command(self, *arguments: object) -> float:
        line = runs.counted([*PLASTICITY, *map(str, arguments)], self.folder / "cpu")
        # The games that `improve` has used up are listed in the user's state folder.
        environment = runs.environment(Path.home()) | {"XDG_STATE_HOME": str(self.folder)}
        options = {"stdin": subprocess.DEVNULL, "env": environment}
        done = subprocess.run(line, capture_output=True, text=True, **options)
        if done.returncode:
            raise SystemExit(f"{' '.join(line)}\n{done.stdout}{done.stderr}")
        return runs.cpu_seconds(self.folder / "cpu")

    def new(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def chosen(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self.only in (None, name)]

    @cached_property
    def synthetic(self) -> list[Path]:
        """Two agents on one task for 10 rounds, and on four for 20, with 10 calls a game."""
        agents = {f"a{n}": Player(rising(half=n), lambda _: 10) for n in (3, 6)}
        one, four = [task_info("hex", 12, 24, 4)], [task_info(t, 20, 24, 16) for t in "abcd"]
        small = write_run(self.new(), agents, one, rounds=10, full=True).path
        return [small, self.large or write_run(self.new(), agents, four, rounds=20, full=True).path]

    def study(self, server: ModelServer, task: str, size: int, harness: str = "builtin") -> Path:
        folder, count = self.new(), LARGE[task] if size else 1
        name = {"data": write_data, "cases": write_cases}.get(task, lambda *_: task)(folder, size)
        games = {"train": count, "id": count * (task != "nethack"), "ood": 0}
        provider, agent = HARNESSES[harness]
        tables = doubling.study(
            server,
            {"name": name, "games": games},
            agent | {"harness": harness},
            provider,
            rounds=ROUNDS,
            budget_usd=1000,
        )
        return doubling.save(tables, folder / "study.toml")


def write_data(folder: Path, size: int) -> str:
    data.write(folder / "rows.csv", data.tickets(ROWS[size]))
    return "rows.csv"


def write_cases(folder: Path, size: int) -> str:
    for n in range(CASES[size]):
        case = shutil.copytree(EXAMPLES / "own-task/cases/fruit", folder / f"cases/{n}")
        with (case / "instruction.md").open("a") as instruction:
            instruction.write(f"\nThis is case {n}.\n")
    return "cases"


def write_curves(folder: Path, count: int) -> Path:
    rng, lines = random.Random(0), ["name,checkpoint,cost,score,games"]
    for name in range(count):
        truth = rising(20, 60, rng.uniform(1, 12))
        wins = [sum(rng.uniform(0, 100) < truth(t) for _ in range(40)) for t in range(21)]
        lines += [f"{name},{t},{7.5 * t},{2.5 * won},40" for t, won in enumerate(wins)]
    (folder / "curves.csv").write_text("\n".join(lines))
    return folder / "curves.csv"


def row(name: str, cells: Iterable[object]) -> None:
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"{name:20}" + "".join(f"{text:>9}" for text in texts), flush=True)


def games_in(folder: Path) -> str:
    journals = [*folder.glob("lineages/**/episodes.jsonl"), *folder.glob("verdicts/*/*/*.jsonl")]
    return f"{sum(len(path.read_bytes().splitlines()) for path in journals):,}"


def seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def start(bench: Bench) -> None:
    """What a newcomer types first."""
    row("--help", [bench.command("--help")])
    row("doctor", [bench.command("doctor")])
    row("demo", [bench.command("demo", "--out", bench.new())])
    for name in ("ten-dollars", "paper-board-games"):
        row(f"plan {name:.13}", [bench.command("plan", EXAMPLES / f"{name}.toml")])


def tasks(bench: Bench) -> None:
    """`export` is as SGF or PGN, or else ATIF. What no size bears on is timed once.

    `evaluate` plays as `ablate` does, and is timed on each harness.
    """
    row("", ["games", "run", "diagnose", "export", "plan", "check", "play", "ablate"])
    for task in bench.chosen(LARGE):
        for size, label in enumerate(SIZES):
            with ModelServer(players.script(task)) as server:
                study = bench.study(server, task, size)
                out = study.with_name("run")
                lines: list[list[object]] = [
                    ["run", study, "--out", out],
                    ["diagnose", out],
                    ["export", out, "--format", RECORDS.get(task, "atif")],
                ]
                if not size or task in ("data", "cases"):
                    lines += [[name, study] for name in ("plan", "check", "play")]
                if not size:
                    lines.append(["ablate", out, "--budget", 100])
                times = [bench.command(*line) for line in lines]
            row(f"{task}, {label}", [games_in(out), *times])


def harnesses(bench: Bench) -> None:
    """On SQL questions, where the task costs next to nothing."""
    row("", ["games", "run", "evaluate"])
    for harness in bench.chosen(HARNESSES):
        for size, label in enumerate(SIZES):
            with ModelServer(players.script("sql")) as server:
                study = bench.study(server, "sql", size, harness)
                out = study.with_name("run")
                times = [bench.command("run", study, "--out", out)]
                if not size:
                    times.append(bench.command("evaluate", out, "--budget", 100))
            row(f"{harness}, {label}", [games_in(out), *times])


def adaptive(bench: Bench) -> None:
    """Under the chat harness, where the budget settles how many games are played."""

    def guess(request: Request) -> Reply:
        """It copies the answer of the last example, and so gains a little from having any."""
        text = f"close X{len(server.requests)}"  # new each time, so that no grading is cached
        if len(request.messages) > 3:
            text = request.messages[-2].text
        if "keep a playbook" in request.text:
            text = "ADD: Be careful."
        return Reply(text, usage=Usage(input=1000, output=100))

    row("", ["games", "small", "games", "large"])
    with ModelServer(guess) as server:
        model = ["--model", "anthropic/scripted", "--price", "1,5", "--harness", "chat"]
        model += ["--base-url", server.base_url("anthropic")]
        model += ["--api-key-env", "PLASTICITY_TEST_KEY"]
        files = [
            folder / write_data(folder, n) for n, folder in enumerate([bench.new(), bench.new()])
        ]
        for name in bench.chosen(ADAPTIVE):
            cells: list[object] = []
            for file, budget in zip(files, (1, 4), strict=True):
                task = [] if name == "suite" else ["--task", file]
                learner = {"run": ["--learner", "examples"], "suite": ["--learner", "playbook"]}
                options = (
                    *model,
                    *task,
                    *learner.get(name, []),
                    "--budget",
                    budget,
                    "--out",
                    (out := bench.new()),
                )
                took = bench.command(name, *options)
                cells += [games_in(out), took]
            row(name, cells)


def reading(bench: Bench) -> None:
    """`view` is timed to its first page."""
    row("games", map(games_in, bench.synthetic))
    for words in ("results", "results --draws 0", "compare", "diagnose", "forfeits"):
        row(words, [bench.command(*words.split(), run) for run in bench.synthetic])
    formats = "csv", "atif", "png", "bundle"
    for words in ("report", *(f"export --format {kind}" for kind in formats)):
        times = [bench.command(*words.split(), r, "--out", bench.new()) for r in bench.synthetic]
        row(words.replace(" --format", ""), times)
    row("view", map(view, bench.synthetic))
    row("curves", CURVES)
    row("fit", [bench.command("fit", write_curves(bench.new(), count)) for count in CURVES])


def view(run: Path) -> float:
    line, environment = [*PLASTICITY, "view", str(run)], runs.environment(Path.home())
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            url = process.stdout.readline().split()[1]
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).read()
            return sum(psutil.Process(process.pid).cpu_times()[:2])
        finally:
            process.terminate()


def python(bench: Bench) -> None:
    """In one process, so that only the first call of each kind pays for its imports."""
    row("games", map(games_in, bench.synthetic))
    for name in ("results", "compare", "diagnose", "frame"):
        row(name, [seconds(partial(getattr(plasticity, name), run)) for run in bench.synthetic])
    report = partial(plasticity.write_report, out=bench.new())
    row("write_report", [seconds(partial(report, run)) for run in bench.synthetic])
    row("checkpoints", lengths := (21, 101))
    curves = [plasticity.Curve(range(n), list(map(rising(), range(n))), 40) for n in lengths]
    row("fit", [seconds(partial(plasticity.fit, curve)) for curve in curves])


def main() -> None:
    parts = {part.__name__: part for part in (start, tasks, harnesses, adaptive, reading, python)}
    parser = argparse.ArgumentParser(description="Time the commands and the Python API.")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--only", choices=[*LARGE, *HARNESSES, *ADAPTIVE], help="one row")
    parser.add_argument("--large", type=Path, metavar="DIR", help="the large run to read")
    given = parser.parse_args()
    if unknown := set(given.parts) - parts.keys():
        parser.error(f"there is no part {min(unknown)!r}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), given.only, given.large)
        for name in given.parts or parts:
            print(f"\n{name}", flush=True)
            parts[name](bench)
            print(f"(load {os.getloadavg()[0]:.1f})", flush=True)


if __name__ == "__main__":
    main()
