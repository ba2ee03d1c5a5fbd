"""A pause, a dead pipe or a closed terminal changes no score, and loses no count of tokens."""

import os
import pty
import signal
import subprocess
import threading

import pytest

import plasticity
from tests.support.doubling import PRICE, launch, learner, python, save, scores, study
from tests.support.forked import freeze
from tests.support.server import ModelServer

SLOW_WIN = "import time; time.sleep(0.3); game.submit_action(2 * game.get_state()['number'])"


def test_a_pause_is_not_the_agents_time_in_a_model_call_or_a_tool_call(tmp_path):
    def script(request):
        if len(server.requests) == 1:
            freeze(process.pid, 5)
            return python("1")
        threading.Timer(0.25, freeze, (process.pid, 5)).start()
        return python(SLOW_WIN)

    limits = {"tool_seconds": 4, "episode_seconds": 4, "games": {"train": 1, "id": 0, "ood": 0}}
    with ModelServer(script) as server:
        file = save(study(server, limits), tmp_path / "study.toml")
        environment = os.environ | {"PLASTICITY_STALL_SECONDS": "4"}
        process = launch("run", file, "--out", tmp_path / "run", env=environment)
        _, errors = process.communicate()
    [[(_, _, score, forfeit)]] = scores(plasticity.Run(tmp_path / "run"))
    assert (score, forfeit, len(server.requests)) == (100, None, 2), errors


@pytest.mark.parametrize(("ends", "how"), [(os.pipe, signal.SIGINT), (pty.openpty, signal.SIGHUP)])
def test_a_run_that_loses_its_reader_winds_down_and_writes_its_report(ends, how, tmp_path):
    reader, writer = ends()

    def script(request):
        if len(server.requests) == 12:
            os.close(reader)
            process.send_signal(how)
            process.send_signal(how)
        return learner(request)

    with ModelServer(script, delay=0.3) as server:
        file = save(study(server, rounds=3), tmp_path / "study.toml")
        outputs = {"stdout": writer, "stderr": subprocess.STDOUT}
        process = launch("run", file, "--out", tmp_path / "run", **outputs)
        os.close(writer)
        assert process.wait() == 3
    found = plasticity.results(tmp_path / "run", draws=0)
    assert (found.billed_usd, found.unsettled_usd) == (pytest.approx(server.bill_usd(PRICE)), 0)
    assert (tmp_path / "run/report.html").exists()
