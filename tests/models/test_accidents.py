"""A whole run under a small cap, at the default output limit, and one accident."""

import time

import pytest

import plasticity
from plasticity.models.meter import Meter
from tests.support import doubling
from tests.support.server import Fault, ModelServer

CAP = 10
GAMES = {"train": 16, "id": 0, "ood": 0}
STUDY = {"budget_usd": CAP, "agent": {"max_output_tokens": 32_000}, "task": {"games": GAMES}}
AT_ONCE = 4
"""A call may cost just under 50 cents, and a fifth of the cap is $2."""


def answer(request):
    return doubling.submit(2 * doubling.number(request))


def check(run):
    assert [score for _, _, score, _ in doubling.scores(run)[0]] == [100] * 16
    assert Meter(run.ledger, CAP).unsettled_usd == pytest.approx(CAP / 5 - 0.05, abs=0.05)


def test_a_kill_takes_a_fifth_and_the_same_study_finishes(tmp_path):
    with ModelServer(lambda _: Fault("stall")) as server:
        study = doubling.save(doubling.study(server, **STUDY), tmp_path / "study.toml")
        with doubling.launch("run", study, "--out", tmp_path / "run") as process:
            while len(server.requests) < AT_ONCE and process.poll() is None:
                time.sleep(0.05)
            time.sleep(0.3)  # for any call that should not follow
            process.kill()
        assert len(server.requests) == AT_ONCE
        server.script = answer
        check(plasticity.run(plasticity.load_study(study), tmp_path / "run"))


def test_dropped_connections_take_a_fifth_and_the_run_goes_on(tmp_path):
    def script(request):
        return Fault("cut") if len(server.requests) <= AT_ONCE else answer(request)

    with ModelServer(script) as server:
        check(doubling.run(server, tmp_path, **STUDY))
