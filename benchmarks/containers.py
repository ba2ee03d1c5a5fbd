"""A game in an image of 1 GB with a tree of 20,000 files: its start, and what it stores."""

import os
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.sandbox import cpu_seconds
from plasticity.agents.contract import Use
from plasticity.episodes.session import GameSession, Preload
from plasticity.sandbox import Spec
from tests.support import doubling
from tests.support.cases import add_image, cases, write
from tests.support.server import ModelServer
from tests.support.tasks import deal

GAMES = 20
WORK = "echo 1 >> /srv/job/7/7.py"


def main(folder: Path) -> None:
    os.environ.update(PLASTICITY_CACHE=str(folder / "cache"), PLASTICITY_TEST_KEY="test-key")
    task = cases(folder, "grep -qx 1 /srv/job/7/7.py")
    system = add_image(folder / "cases/one/environment").with_name("system")
    write(system, {f"srv/job/{n % 200}/{n}.py": f"A = {n}\n" * 200 for n in range(20_000)})
    write(system, {f"opt/{n}.bin": bytes([n]) * 10_000_000 for n in range(100)})
    began, case = time.perf_counter(), deal(task)
    print(f"building and trying the case, once: {time.perf_counter() - began:.0f} s")

    walls, cpu = [], cpu_seconds()
    for _ in range(GAMES):
        began = time.perf_counter()
        with closing(GameSession(task, case, Spec(), Preload())) as session:
            assert not session.use(Use("bash", WORK, 60, 0)).error
            walls.append(time.perf_counter() - began)
    each = (cpu_seconds() - cpu) / GAMES
    print(f"to the end of the first command, at a load of {os.getloadavg()[0]:.1f}:")
    print(f"  {statistics.median(walls):.3f} s (median), {max(walls):.3f} s, {each:.3f} s of CPU")

    with ModelServer(lambda _: doubling.bash(f"{WORK}; game submit done")) as server:
        options = {"name": str(folder / "cases"), "games": {"train": 1, "id": 0}}
        checkpoint = doubling.run(server, folder / "run", task=options).lineages()[0].checkpoint(0)
    [episode] = checkpoint.episodes()
    assert episode.score == 100
    files = [path for path in checkpoint.folder(episode).rglob("*") if path.is_file()]
    rest = [path for path in files if path.name not in ("changes.diff", "transcript.json")]
    print(f"stored beyond the diff and transcript: {sum(p.stat().st_size for p in rest):,} bytes")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
