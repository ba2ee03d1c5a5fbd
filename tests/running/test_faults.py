"""A run under 200 seeded faults ends with the scores of a calm one."""

import contextlib
import os
import random
import sys
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest

import plasticity
from tests.support.doubling import PRICE, launch, learner, python, reflecting, save, scores, study
from tests.support.server import Fault, ModelServer
from tests.support.walls import run_walled

CONCURRENCY = 6
ANSWERS = {
    "rate limit": Fault(429, retry_after=0.05),
    "server error": Fault(500, retry_after=0.05),
    "overloaded": Fault(503, retry_after=0.05),
    "error body": Fault("error_body"),
    "no choices": Fault("no_choices"),
    "cut": Fault("cut"),
    "stall": Fault("stall"),
}
FAULTS = Counter(dict.fromkeys(["rate limit", "server error", "overloaded"], 40))
FAULTS += {"error body": 12, "no choices": 12, "cut": 24, "stall": 8}
FAULTS += {"engine death": 12, "kill": 8, "full disk": 4}
GO = {"name": "go", "games": {"train": 1, "id": 1, "ood": 0}, "train_levels": 1, "id_levels": 1}
FOUR_MOVES = (
    "for _ in range(4):\n"
    "    if not game.get_state()['done']: game.submit_action(game.get_legal_actions()[0])"
)


def model(request):
    doubling = reflecting(request) or "number is" in request.prompt
    return learner(request) if doubling else python(FOUR_MOVES)


def tables(server):
    task = {"games": {"train": 6, "id": 12, "ood": 6}}
    agent = {"max_output_tokens": 9000}  # enough to be streamed
    both = study(server, task, agent, rounds=5, concurrency=CONCURRENCY)
    return both | {"task": [*both["task"], GO]}


class Saboteur:
    """Meets two requests in five with the next fault, until all are spent."""

    def __init__(self, disk):
        self.random = random.Random(7)
        self.left = list(FAULTS.elements())
        self.random.shuffle(self.left)
        self.ballast = disk / "ballast"
        self.process = None

    def __call__(self, request):
        if self.ballast.exists() or self.random.random() > 0.4:
            return model(request)
        engines = self.engines()
        possible = [fault for fault in self.left if engines or fault != "engine death"]
        if not possible:
            return model(request)
        self.left.remove(fault := possible[0])
        if fault == "kill":
            self.process.kill()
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
            children = psutil.Process(self.process.pid).children()
            return [c for c in children if c.name() == "gnugo" and c.status() != "zombie"]
        return []


def moves(run):
    stages = [checkpoint for lineage in run.lineages() for checkpoint in lineage.checkpoints()]
    return [stage.play(episode).moves for stage in stages for episode in stage.episodes()]


def weather_the_storm(folder, disk):
    assert psutil.disk_usage(str(disk)).total < 2**27  # never fill a real one
    with ModelServer(model) as server:
        calm = plasticity.run(plasticity.Study(**tables(server)), folder / "calm")

    saboteur, stops, began = Saboteur(disk), 0, time.monotonic()
    environment = os.environ | {"PLASTICITY_STALL_SECONDS": "3"}
    with ModelServer(saboteur) as server:
        file = save(tables(server), folder / "study.toml")
        while True:
            saboteur.ballast.unlink(missing_ok=True)
            saboteur.process = launch("run", file, "--out", disk / "run", env=environment)
            _, errors = saboteur.process.communicate()
            assert "Traceback" not in errors, errors
            if saboteur.process.returncode == 0:
                break
            assert saboteur.process.returncode in (3, -9), errors
            stops += 1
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
    print(f"{stops} stops, {missed} of {len(server.bill)} replies unrecorded")
    print(f"${found.billed_usd:.4f} of ${bill:.4f}, {time.monotonic() - began:.0f} s")


@pytest.mark.timeout(900)
def test_two_hundred_faults_change_no_score(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    small_disk = ["--size", str(2**26), "--tmpfs", disk]
    run_walled(small_disk, "tests.running.test_faults", tmp_path, disk)


if __name__ == "__main__":
    weather_the_storm(*map(Path, sys.argv[1:]))
