"""Build time, size and opening time of the report of a paper-sized study.

    python -m benchmarks.report [DIR]

The study is synthetic: 8 agents, 4 tasks, 21 checkpoints and 10 model calls a game. Its
inventories, and the games that a report can choose, hold long texts. DIR keeps it for next time.
"""

import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from playwright.sync_api import sync_playwright

from plasticity.store import files
from plasticity.store.records import ToolCall, Transcript, Turn
from plasticity.store.run import Run
from tests.support.synthetic import Player, rising, task_info, write_run

GAMES = {
    "chess-hard": (16, 12, 12),
    "chess-easy": (16, 16, 12),
    "go": (20, 20, 12),
    "hex": (40, 40, 32),
}
READY = """() => document.querySelector("#curves .large .drawn")
    && document.querySelector("#chosen .board svg")"""
PAINTED = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def write_study(path):
    players = {
        f"agent-{n + 1}": Player(rising(10 + 3 * n, 90 - 8 * n, 2 + n), calls=lambda t: 10)
        for n in range(8)
    }
    tasks = [task_info(name, *counts) for name, counts in GAMES.items()]
    run = write_run(path, players, tasks, rounds=20, full=True)
    with mock.patch("os.fsync"):
        lengthen(run)


def lengthen(run):
    """100 new lines of code a round, and 100 kB of transcript in each checkpoint's first games."""
    rng = random.Random(0)
    source = Path(statistics.__file__).read_text().splitlines()

    def text(lines):
        return "".join(f"{rng.choice(source)} {rng.random():.3f}\n" for _ in range(lines))

    for lineage in run.lineages():
        tool = ""
        for checkpoint in lineage.checkpoints():
            if inventory := checkpoint.inventory():
                tool += text(100)
                checkpoint.save_inventory(inventory | {"tool.py": tool.encode()})
            call = ToolCall(id="1", name="python", arguments={"code": text(20)}, result=text(30))
            turns = [Turn(reasoning=text(200), calls=[call]) for _ in range(10)]
            transcript = files.dump(Transcript(prompt=text(40), turns=turns))
            for episode in checkpoint.episodes("id")[:2]:
                files.write_file(checkpoint.folder(episode) / "transcript.json", transcript)


def openings(report):
    """From asking for the file until a frame has the main chart and a board: wall and page CPU."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(5):
            page = browser.new_page()
            session = page.context.new_cdp_session(page)
            session.send("Performance.enable", {"timeDomain": "threadTicks"})
            start = time.perf_counter()
            page.goto(report.as_uri(), timeout=0)
            page.wait_for_function(READY, timeout=0)
            page.evaluate(PAINTED)
            wall, metrics = time.perf_counter() - start, session.send("Performance.getMetrics")
            yield wall, next(m["value"] for m in metrics["metrics"] if m["name"] == "TaskDuration")
            page.close()


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder, report = Path([*sys.argv[1:], scratch][0]), Path(scratch, "report.html")
        if not Run(folder).exists():
            write_study(folder)
        games = sum(
            len(c.episodes()) for each in Run(folder).lineages() for c in each.checkpoints()
        )
        start = time.perf_counter()
        command = [sys.executable, "-m", "plasticity", "report", folder, "--out", report]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        wall, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"{games:,} games")
        print(f"build: {wall:.1f} s, {used.ru_utime + used.ru_stime:.1f} s of CPU (at most 30 s)")
        print(f"peak:  {used.ru_maxrss / 1e3:.0f} MB of memory")
        print(f"size:  {report.stat().st_size / 1e6:.1f} MB (at most 15)")
        wall, cpu = map(statistics.median, zip(*openings(report), strict=True))
        print(f"open:  {wall:.2f} s, {cpu:.2f} s of the page's CPU (at most 2 s)")


if __name__ == "__main__":
    main()
