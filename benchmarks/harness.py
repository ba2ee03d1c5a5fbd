"""The CPU and memory of `plasticity run` beside Inspect AI's, on the same work.

    python -m benchmarks.harness [--peer VENV] [--repeats N] [--work NAME] [--provider NAME]

Each side is one command, from start-up to its last output, and `perf stat` counts every process
that descends from it. Memory is the peak of the largest process. Inspect AI is installed with uv
into a throwaway environment, unless `--peer` names one to keep.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.rig import runs
from tests.support.server import ModelServer, Reply

CONNECTIONS = 20
PEER = "inspect-ai==0.3.299"
PEER_MODELS = {"openai-chat": "openai-api/local/scripted", "anthropic": "anthropic/claude-opus-5"}


@dataclass(frozen=True)
class Work:
    episodes: int
    turns: int


WORK = {"questions": Work(2_000, 1), "tools": Work(100, 8)}


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    megabytes: float


def install(venv: Path) -> None:
    if not venv.exists():
        subprocess.run(["uv", "venv", "-q", "--python", sys.executable, venv], check=True)
    options = ["-q", "--compile-bytecode", "--python", str(venv)]
    subprocess.run(["uv", "pip", "install", *options, PEER, "openai", "anthropic"], check=True)


def write_questions(path: Path, count: int) -> None:
    """All are held out, so that both sides play each one once."""
    rng = random.Random(0)
    rows = (
        f"Where does {rng.randbytes(20).hex(' ', 4)} go?,queue {n % 7},id" for n in range(count)
    )
    path.write_text("\n".join(["input,target,split", *rows, ""]))


def peer_command(venv: Path, server: ModelServer, provider: str, work: Work) -> list[str]:
    task = ["peer.py@trivial", "-T", f"episodes={work.episodes}"]
    return [
        *(str(venv / "bin" / "inspect"), "eval"),
        *(task if work.turns > 1 else ["peer.py@questions"]),
        *("--model", PEER_MODELS[provider], "--model-base-url", server.base_url(provider)),
        *("--max-connections", str(CONNECTIONS), "--display", "none", "--max-retries", "0"),
    ]


def own_command(folder: Path, server: ModelServer, provider: str, work: Work) -> list[str]:
    chat = {"task": {"name": "questions.csv"}, "agent": {"harness": "chat"}}
    changes = {} if work.turns > 1 else chat
    games = {"id": work.episodes}
    return runs.command(folder, server, provider, games, concurrency=CONNECTIONS, **changes)


def measure(provider: str, work: Work, peer: Path | None) -> Cost:
    """One run in a new folder: of Inspect AI if `peer` is given, or else ours."""
    script = runs.script(work.turns) if work.turns > 1 else lambda _: Reply("queue 3")
    with tempfile.TemporaryDirectory() as name, ModelServer(script) as server:
        folder = Path(name)
        environment = runs.environment(folder)
        write_questions(folder / "questions.csv", work.episodes)
        if peer:
            shutil.copy(runs.HERE / "peer.py", folder)
            command = peer_command(peer, server, provider, work)
            environment |= dict.fromkeys(["LOCAL_API_KEY", "ANTHROPIC_API_KEY"], runs.KEY)
            environment["HTTPS_PROXY"] = f"http://127.0.0.1:{server.port}"  # it stays on loopback
            environment["PATH"] = f"{peer / 'bin'}:{environment['PATH']}"
        else:
            command = own_command(folder, server, provider, work)
        counted = runs.counted(command, folder / "cpu")
        with (folder / "output").open("w") as output:
            process = subprocess.Popen(
                counted, cwd=folder, env=environment, stdout=output, stderr=output
            )
            _, status, usage = os.wait4(process.pid, 0)
        if status or server.rejected or len(server.requests) != work.episodes * work.turns:
            sys.exit(f"{command} failed: {server.rejected[:1]}\n{(folder / 'output').read_text()}")
        return Cost(runs.cpu_seconds(folder / "cpu"), usage.ru_maxrss / 1024)


def show(name: str, costs: list[Cost]) -> float:
    cpu = median(cost.cpu_seconds for cost in costs)
    each = ", ".join(f"{cost.cpu_seconds:.1f}" for cost in costs)
    print(f"  {name}: {cpu:.1f} s of CPU ({each}), {median(c.megabytes for c in costs):.0f} MB")
    return cpu


def compare(name: str, provider: str, venv: Path, repeats: int) -> None:
    work = WORK[name]
    for side in (None, venv):
        measure(provider, Work(10, work.turns), side)  # warms the disk cache and compiles bytecode
    ours, theirs = [], []
    for _ in range(repeats):
        ours.append(measure(provider, work, None))
        theirs.append(measure(provider, work, venv))
    print(f"{name}, {provider}, load {os.getloadavg()[0]:.1f}")
    print(f"  ratio: {show('plasticity', ours) / show(PEER, theirs):.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time plasticity beside Inspect AI.")
    parser.add_argument("--peer", type=Path, help="where to keep Inspect AI's environment")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--work", choices=WORK)
    parser.add_argument("--provider", choices=PEER_MODELS)
    options = parser.parse_args()
    if not shutil.which("perf"):
        sys.exit("this needs perf (sudo apt-get install linux-perf), and the right to run it")
    with tempfile.TemporaryDirectory() as scratch:
        venv = (options.peer or Path(scratch, "peer")).absolute()
        install(venv)
        for name in [options.work] if options.work else WORK:
            for provider in [options.provider] if options.provider else PEER_MODELS:
                compare(name, provider, venv, options.repeats)


if __name__ == "__main__":
    main()
