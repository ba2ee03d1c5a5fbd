"""Engines that are missing, die, hang or talk nonsense."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from plasticity.errors import InputError, InterruptedEpisodeError
from plasticity.store.records import Case
from plasticity.tasks import engines
from plasticity.tasks.chess import ChessHard
from plasticity.tasks.go import Go

SETUP = {"you": "white", "skill": 1, "size": 5, "komi": 9.5, "level": 1, "seed": 1}


def case_for(task):
    return Case(key="", setup=SETUP | {"moves": ["C3"] if isinstance(task, Go) else []})


GAMES = pytest.mark.parametrize(
    ("kind", "name", "action"), [(ChessHard, "stockfish", "e4"), (Go, "gnugo", "B2")]
)
FAULTS = {
    "dies": "exit 1",
    "hangs": "exec sleep 30",
    "cheats": "echo '{}'; exec sleep 30",
}


def script(folder, body):
    path = folder / "engine"
    path.write_text(f"#!/bin/sh\necho $$ >> {folder}/started\n{body}\n")
    path.chmod(0o755)
    return path


def started(folder):
    return [int(pid) for pid in (folder / "started").read_text().split()]


def running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_versions_are_recorded():
    assert ChessHard().engines()["stockfish"].startswith("Stockfish ")
    assert Go().engines()["gnugo"].startswith("GNU Go 3.")


def test_a_missing_engine_is_reported_with_the_fix(tmp_path):
    with pytest.raises(InputError, match="apt-get install no-such-engine"):
        engines.find("no-such-engine")
    for kind in (ChessHard, Go):
        with pytest.raises(InputError, match="absent is not a program"):
            kind(engine=tmp_path / "absent").prepare(0, {"train": 1})


@pytest.mark.parametrize("kind", [ChessHard, Go])
def test_another_program_is_refused_before_the_run(tmp_path, kind):
    with pytest.raises(InputError, match=r"engine: .* failed"):
        kind(engine=script(tmp_path, "echo hello")).prepare(0, {"train": 1})


@GAMES
@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_engine_is_replaced_and_the_game_goes_on(tmp_path, kind, name, action, fault):
    last = {"stockfish": "bestmove a1a1", "gnugo": "=1 C3"}[name]
    body = f"if mkdir {tmp_path}/once; then {FAULTS[fault].format(last)}; fi"
    engine = script(tmp_path, f'{body}\nexec {engines.find(name)} "$@"')
    task = kind(engine=engine, engine_seconds=4 if fault == "hangs" else 60)
    game = task.start(case_for(task))
    assert game.submit(action) == game.state()["last_move"]
    assert game.state()["to_move"] == "white" and not game.state()["done"]
    assert len(started(tmp_path)) >= 2 and not running(started(tmp_path)[0])


@GAMES
def test_lasting_failure_interrupts_the_episode(tmp_path, kind, name, action):
    task = kind(engine=script(tmp_path, FAULTS["hangs"]), engine_seconds=0.1)
    with pytest.raises(InterruptedEpisodeError, match="no answer"):
        task.start(case_for(task)).submit(action)
    assert not any(map(running, started(tmp_path)))


def test_many_games_share_a_process_a_core_and_outlive_its_death(tmp_path):
    task = ChessHard(engine=script(tmp_path, f"exec {engines.find('stockfish')}"), nodes=100)
    games = [task.start(case_for(task)) for _ in range(12)]
    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(lambda game: game.submit("e4"), games))
        assert len(started(tmp_path)) <= os.cpu_count()
        for pid in started(tmp_path):
            psutil.Process(pid).kill()
        assert all(threads.map(lambda game: game.submit("a3"), games))


def test_an_engine_outlives_the_thread_that_first_asked_for_it(tmp_path):
    task = Go(engine=script(tmp_path, f'exec {engines.find("gnugo")} "$@"'))
    for _ in range(3):
        with ThreadPoolExecutor(1) as thread:
            thread.submit(task.engines).result()
        time.sleep(0.05)
    assert len(started(tmp_path)) == 1


def test_a_hung_engine_dies_with_a_killed_harness(tmp_path):
    engine = script(tmp_path, "exec sleep 90")
    code = f"from plasticity.tasks.go import Go; Go(engine={str(engine)!r}).engines()"
    with subprocess.Popen([sys.executable, "-c", code]) as harness:
        until(lambda: (tmp_path / "started").exists() and started(tmp_path))
        harness.kill()
    until(lambda: not running(started(tmp_path)[0]))


@pytest.mark.parametrize("kind", [ChessHard, Go])
def test_an_engines_place_and_time_limit_are_no_part_of_the_experiment(tmp_path, kind):
    assert kind(engine=tmp_path / "moved", engine_seconds=600).model_dump() == kind().model_dump()
