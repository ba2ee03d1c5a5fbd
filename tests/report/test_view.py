"""`plasticity view`."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import psutil
import pytest

from plasticity import InputError, Run, StoppedError, results
from plasticity.report.page.catalog import lineage_catalogs
from plasticity.report.page.server import Viewer
from plasticity.report.page.status import status as run_status
from plasticity.store import activity
from tests.support import doubling
from tests.support.chromium import expect
from tests.support.server import ModelServer
from tests.support.synthetic import Writer, write_run


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path, rounds=2, stop=(0, 10), full=True)


def status(port, path, **headers):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status


def add_game(run, t, split, index):
    (lineage,) = run.lineages()
    writer = Writer(run, lineage)
    episode = writer.episode(t, split, index)
    writer.flush()
    writer.save(lineage.checkpoint(t), episode, t)


def test_the_page_follows_a_run_and_keeps_the_readers_place(run, serve, visit):
    with visit(serve(run).url) as page:
        page.locator("#timeline button").click()
        page.locator("#chosen .game").select_option("train/5")
        expect(page.locator("#chosen")).to_have_attribute("data-game", "0/train/5")
        page.locator("#chosen").press("End")
        page.locator("#chosen .transcript summary").click()
        page.locator("#among button", has_text="All").click()
        page.locator("#splits").evaluate("section => section.scrollIntoView()")
        top = page.locator("#splits").bounding_box()["y"]
        add_game(run, 0, "id", 2)
        expect(page.locator(".overline")).to_contain_text("11 games")
        expect(page.locator("#list tbody tr")).to_have_count(11)
        expect(page.locator("#chosen .step")).to_contain_text("step 8 of 8")
        expect(page.locator("#chosen .transcript pre").first).to_be_visible()
        expect(page.locator("#splits .chart svg").first).to_be_visible()
        assert page.locator("#splits").bounding_box()["y"] == pytest.approx(top, abs=2)


def test_an_open_checkpoint_fills_in(tmp_path, serve, visit):
    run = write_run(tmp_path, rounds=2, stop=(1, 0), full=True)
    with visit(serve(run).url + "#checkpoint=1&section=inventory") as page:
        expect(page.locator("#round")).to_contain_text("no score yet")
        for index in range(12):
            add_game(run, 1, "id", index)
        expect(page.locator("#round .muted").first).not_to_contain_text("no score yet")
        expect(page.locator("#chosen")).to_have_attribute("data-game", "1/id/0")


def test_it_says_whether_the_run_goes_on_and_why_it_stopped(run, serve, visit):
    with visit(serve(run).url) as page:
        with pytest.raises(StoppedError), activity.active(run.path):
            expect(page.locator("#status")).to_have_text("running")
            raise StoppedError("the cap of $5 is reached")
        expect(page.locator("#status")).to_have_text("stopped")
        expect(page.locator("#why")).to_have_text("the cap of $5 is reached")


def test_a_run_that_ends_while_it_is_watched_is_called_finished(tmp_path, serve, visit):
    run = write_run(tmp_path, rounds=0, stop=(0, 23), full=True)
    with ExitStack() as running:
        running.enter_context(activity.active(run.path))
        with visit(serve(run).url) as page:
            expect(page.locator("#status")).to_have_text("running")
            add_game(run, 0, "ood", 3)
            running.close()
            expect(page.locator("#status")).to_have_text("finished")


def test_a_real_run_records_its_stop_and_forgets_it_when_it_goes_on(tmp_path):
    def state():
        found = run_status([Run(tmp_path)], results(tmp_path, draws=0))
        return found.state, " ".join(found.reasons)

    def script(request):
        states.add(activity.is_running(tmp_path))
        return doubling.submit(0)

    states = set()
    with ModelServer(script) as server:
        with pytest.raises(StoppedError) as stop:
            doubling.run(server, tmp_path, budget_usd=0.001)
        assert state() == ("stopped", str(stop.value))
        doubling.run(server, tmp_path)
    assert (states, state()) == ({True}, ("finished", ""))
    (tmp_path / activity.HEARTBEAT).touch()
    os.utime(tmp_path / activity.HEARTBEAT, (0, 0))  # as a kill leaves it
    assert state() == ("stopped", activity.VANISHED)


def test_without_its_server_the_page_shows_an_error_and_no_old_board(run, serve, visit):
    viewer = serve(run)
    with visit(viewer.url, offline=True) as page:
        expect(page.locator("#chosen .board svg")).to_be_visible()
        viewer.shutdown()
        viewer.server_close()
        page.locator("#chosen .game").select_option("train/5")
        expect(page.locator("#chosen .problem")).to_contain_text("still running?")
        expect(page.locator("#chosen .board svg")).to_have_count(0)
        expect(page.locator("#offline")).to_be_visible()


def test_only_records_are_served(run, serve):
    port, (catalog,) = serve(run).server_port, lineage_catalogs([run])
    own = f"/records/{catalog.id}"
    for path in ("/", f"{own}/files", f"{own}/0/games", f"{own}/0/round", f"{own}/0/id/1"):
        assert status(port, path) == 200
    files = ["/run.json", "/records/../run.json", f"{own}/0/id/1/play.json", f"/{catalog.id}/files"]
    for path in (*files, "/records/1/files", f"{own}/1/round", f"{own}/0/id/2", f"{own}/0"):
        assert status(port, path) == 404


def test_only_this_machines_own_names_are_answered(run, serve):
    port = serve(run).server_port
    assert status(port, "/", Host="localhost:9000") == 200  # a forwarded port
    for host in ("example.invalid", f"localhost.example.invalid:{port}", ""):
        assert status(port, "/records/0", Host=host) == 403


def test_a_taken_port_and_a_wrong_folder_are_refused(run, serve):
    with pytest.raises(InputError, match="choose another"):
        Viewer([run.path], serve(run).server_port)
    with pytest.raises(InputError, match="not a run folder"):
        Viewer([run.path / "lineages"])


def test_the_command_listens_on_loopback_alone_until_it_is_stopped(run):
    command = [sys.executable, "-m", "plasticity", "view", run.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            line = process.stdout.readline()
            (address,) = (each.laddr for each in psutil.Process(process.pid).net_connections())
            assert f"http://{address.ip}:{address.port}/" in line
            assert address.ip == "127.0.0.1"
            assert status(address.port, "/") == 200
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0
