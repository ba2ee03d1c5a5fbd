"""A run is read a checkpoint at a time."""

import tracemalloc

from plasticity.analysis.history import read_histories
from plasticity.analysis.sources import open_sources
from plasticity.diagnosis import diagnose
from tests.support.synthetic import Writer, task_info, write_run

MB = 1_000_000


def traced(read):
    """The bytes that `read` keeps, and the most that it held."""
    read()  # imports and caches
    tracemalloc.start()
    try:
        _kept = read()
        return tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


def test_a_history_keeps_little_of_each_game(tmp_path):
    run = write_run(tmp_path, None, [task_info(train=40, id=40, ood=20)], rounds=9)
    kept, _ = traced(lambda: read_histories(open_sources(run)))
    assert kept < 300 * 1000


def test_a_diagnosis_holds_only_a_few_inventories(tmp_path, monkeypatch):
    monkeypatch.setattr(Writer, "inventory", lambda _, t: {"table.bin": bytes([t]) * MB})
    run = write_run(tmp_path, None, [task_info(train=0, id=1, ood=0)], rounds=20, full=True)
    _, peak = traced(lambda: diagnose(run))
    assert peak < 6 * MB
