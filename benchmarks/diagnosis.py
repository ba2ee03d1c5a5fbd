"""How long a diagnosis takes, and what recording use adds to an episode, in CPU time.

Run it from the repository's root: python -m benchmarks.diagnosis
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from statistics import fmean, stdev
from unittest import mock

from benchmarks.sandbox import FILES, cpu_seconds
from plasticity.agents.contract import Use
from plasticity.episodes.session import GameSession, Preload
from plasticity.sandbox import Spec
from plasticity.sandbox.linux.opened_files import OpenedFiles
from plasticity.tasks.contract import Deal, Task
from plasticity.tasks.hex import Hex
from tests.support.doubling import Doubling
from tests.support.synthetic import Writer, task_info, write_run

PAIRS = 40
NOTES = 8
MOVES = 18
PLAY = """\
for n in range(20): load_python(f"inventory/tools/{n}.py")
while not game.get_state()["done"]: game.submit_action((game.get_legal_actions() or ["1"])[0])
"""


def notes(_: Writer, t: int) -> dict[str, bytes]:
    lessons = "".join(f"Lesson {n}: check for a blunder before each move.\n" for n in range(5 * t))
    return {f"notes/{n}.md": f"{n}\n{lessons}".encode() for n in range(NOTES if t else 0)}


def time_diagnosis() -> None:
    tasks = [task_info(train=0, id=120, ood=0)]
    with tempfile.TemporaryDirectory() as folder, mock.patch.object(Writer, "inventory", notes):
        write_run(
            folder, None, tasks, rounds=20, full=True, edit=lambda e, _: setattr(e, "moves", MOVES)
        )
        command = [sys.executable, "-m", "plasticity", "diagnose", folder, "--json"]
        began, spent = time.monotonic(), cpu_seconds()
        (found,) = json.loads(subprocess.check_output(command))["agents"]
        print(
            f"diagnose, {found['games']:,} games of {MOVES} moves with {NOTES} artifacts: "
            f"{cpu_seconds() - spent:.2f} s of CPU, {time.monotonic() - began:.2f} s in all"
        )


def episode_seconds(task: Task, n: int, recording: bool) -> float:
    case = task.deal(Deal(0, 0, 0, "id", n, n))
    off = mock.patch.multiple(OpenedFiles, watch=lambda *_: None, opened=lambda _: [])
    with nullcontext() if recording else off:
        began = cpu_seconds()
        session = GameSession(task, case, Spec(FILES), Preload())
        session.use(Use("python", PLAY, seconds=60, turn=0))
        # The time of a process that dies with its namespace is credited to no parent.
        session.sandbox.python("import os; os._exit(0)", 60)
        used = session.finish().play.used
        session.close()
        assert len(used) == len(FILES) * recording
        return cpu_seconds() - began


def time_recording(name: str, task: Task) -> None:
    episode_seconds(task, 0, True)
    pairs = [
        {on: episode_seconds(task, n, on) for on in (bool(n % 2), not n % 2)} for n in range(PAIRS)
    ]
    off = fmean(pair[False] for pair in pairs)
    added = [(pair[True] - pair[False]) / off for pair in pairs]
    print(
        f"{name}, {len(FILES)} files: {off * 1e3:.1f} ms an episode with recording off; on adds "
        f"{fmean(added):.1%} (standard error {stdev(added) / PAIRS**0.5:.1%})"
    )


def main() -> None:
    print(f"load {os.getloadavg()[0]:.1f}")
    time_diagnosis()
    time_recording("Hex", Hex())
    time_recording("40 moves with no opponent", Doubling(steps=40))


if __name__ == "__main__":
    main()
