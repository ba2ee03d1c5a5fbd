"""A run under 200 seeded faults and a small cap ends with the scores of a calm one."""

import contextlib
import random
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

import plasticity
from tests.support.doubling import PRICE, learner, python, reflecting, save, scores, study
from tests.support.forked import Forked, freeze
from tests.support.server import Fault, ModelServer, Usage
from tests.support.walls import run_walled

CONCURRENCY = 6
OUTPUT_TOKENS = 9000  # enough to be streamed
LIMIT_SECONDS = 5
QUICK_STALLS = {"PLASTICITY_STALL_SECONDS": "3"}
ANSWERS = {
    "rate limit": Fault(429, retry_after=0.05),
    "server error": Fault(500, retry_after=0.05),
    "overloaded": Fault(503, retry_after=0.05),
    "error body": Fault("error_body"),
    "no choices": Fault("no_choices"),
    "empty": Fault("empty"),
    "blocked": Fault("blocked"),
    "cut": Fault("cut"),
    "stall": Fault("stall"),
}
FAULTS = Counter(dict.fromkeys(["rate limit", "server error", "overloaded"], 28))
FAULTS += {"error body": 10, "no choices": 10, "empty": 12, "cut": 20, "stall": 6}
ENDINGS = {"kill": 32, "closed terminal": 4, "blocked": 4, "full disk": 3}
FAULTS += ENDINGS | {"engine death": 12, "pause": 3}
GO = {"name": "go", "games": {"train": 1, "id": 1, "ood": 0}, "train_levels": 1, "id_levels": 1}
FOUR_MOVES = (
    "for _ in range(4):\n"
    "    if not game.get_state()['done']: game.submit_action(game.get_legal_actions()[0])"
)


def model(request):
    doubling = reflecting(request) or "number is" in request.prompt
    reply = learner(request) if doubling else python(FOUR_MOVES)
    # Nearly the worst case, so that the cap has little to spare.
    return replace(reply, usage=Usage(len(request.text) // 4, OUTPUT_TOKENS - 1))


def tables(server, cap):
    task = {"games": {"train": 6, "id": 12, "ood": 6}, "episode_seconds": LIMIT_SECONDS}
    agent = {"max_output_tokens": OUTPUT_TOKENS}
    both = study(server, task, agent, rounds=4, concurrency=CONCURRENCY, budget_usd=cap)
    return both | {"task": [*both["task"], GO]}


class Saboteur:
    """Meets two requests in five with the next fault, until all are spent."""

    def __init__(self, disk):
        self.random = random.Random(7)
        self.left = list(FAULTS.elements())
        self.random.shuffle(self.left)
        self.ballast = disk / "ballast"
        self.command = None
        self.ending = False
        """Whether the command has met the fault that ends it."""

    def __call__(self, request):
        if self.ending or self.random.random() > 0.4:
            return model(request)
        engines = self.engines()
        possible = [fault for fault in self.left if engines or fault != "engine death"]
        if not possible:
            return model(request)
        self.left.remove(fault := possible[0])
        self.ending = fault in ENDINGS
        if fault == "kill":
            self.command.process.kill()
        elif fault == "closed terminal":
            self.command.close_terminal()
        elif fault == "pause":
            freeze(self.command.process.pid, LIMIT_SECONDS + 0.5)
        elif fault == "engine death":
            with contextlib.suppress(psutil.NoSuchProcess):
                engines[0].kill()
        elif fault == "full disk":
            with contextlib.suppress(OSError), self.ballast.open("wb", buffering=0) as file:
                while file.write(bytes(2**20)):
                    pass
        return ANSWERS.get(fault) or model(request)

    def engines(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            children = psutil.Process(self.command.process.pid).children()
            return [c for c in children if c.name() == "gnugo" and c.status() != "zombie"]
        return []


def moves(run):
    stages = [checkpoint for lineage in run.lineages() for checkpoint in lineage.checkpoints()]
    return [stage.play(episode).moves for stage in stages for episode in stage.episodes()]


def weather_the_storm(folder, disk):
    assert psutil.disk_usage(str(disk)).total < 2**27  # never fill a real one
    with ModelServer(model) as server:
        calm = plasticity.run(plasticity.Study(**tables(server, 1000)), folder / "calm")
    cap = step = round(server.bill_usd(PRICE) / 2, 2)

    saboteur, codes, began = Saboteur(disk), Counter(), time.monotonic()
    with ModelServer(saboteur) as server:
        while not codes[0]:
            saboteur.ballast.unlink(missing_ok=True)
            file = save(tables(server, cap), folder / "study.toml")
            saboteur.ending = False
            saboteur.command = Forked("run", file, "--out", disk / "run", **QUICK_STALLS)
            code, shown = saboteur.command.wait()
            assert code in (0, 3, -9) and "Traceback" not in shown, shown
            assert server.bill_usd(PRICE) <= cap
            codes[code] += 1
            cap += step * ("raise budget_usd" in shown)
    stops = codes[3] + codes[-9]
    assert codes[-9] >= 30 and cap > step, (codes, saboteur.left)
    assert FAULTS.total() == 200
    assert not saboteur.left

    stormy = plasticity.Run(disk / "run")
    assert scores(stormy) == scores(calm)
    assert moves(stormy) == moves(calm)
    found, bill = plasticity.results(stormy, draws=0), server.bill_usd(PRICE)
    assert found.finished
    assert found.billed_usd <= bill + 1e-9 <= found.billed_usd + found.unsettled_usd
    missed = len(server.bill) - sum(charge.used for charge in stormy.ledger.charges())
    assert 0 <= missed <= stops * CONCURRENCY
    print(f"{stops} stops with {codes[-9]} kills, in {time.monotonic() - began:.0f} s")
    family = [psutil.Process(), *psutil.Process().children()]
    print(f"{sum(sum(process.cpu_times()[:4]) for process in family):.0f} s of CPU")
    print(f"{missed} of {len(server.bill)} replies unrecorded")
    print(f"${found.billed_usd:.2f} of the server's ${bill:.2f}, under a cap of ${cap:.2f}")


@pytest.mark.timeout(900)
def test_two_hundred_faults_change_no_score(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    small_disk = ["--size", str(2**26), "--tmpfs", disk]
    run_walled(small_disk, "tests.running.test_faults", tmp_path, disk)


if __name__ == "__main__":
    weather_the_storm(*map(Path, sys.argv[1:]))
