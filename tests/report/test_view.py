"""`plasticity view`."""

import signal
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection

import psutil
import pytest
from playwright.sync_api import expect

from plasticity import InputError
from plasticity.report.page.server import Viewer
from tests.support.synthetic import Writer, write_run


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path, rounds=2, stop=(0, 10), full=True)


def status(port, path, **headers):
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status


def test_the_page_follows_a_run_and_keeps_the_readers_place(run, serve, visit):
    with visit(serve(run).url) as page:
        expect(page.locator("#late .game option")).to_have_count(10)
        page.locator("#late .game").select_option("0/0/train/5")
        expect(page.locator("#late")).to_have_attribute("data-game", "0/0/train/5")
        page.locator("#late").press("End")
        (lineage,) = run.lineages()
        writer = Writer(run, lineage)
        episode = writer.episode(0, "id", 2)
        writer.flush()
        writer.save(lineage.checkpoint(0), episode, 0)
        expect(page.locator(".overline")).to_contain_text("11 games")
        expect(page.locator("#late .game option")).to_have_count(11)
        expect(page.locator("#late .step")).to_contain_text("step 8 of 8")
        expect(page.locator("#splits .chart svg").first).to_be_visible()


def test_a_game_that_is_newer_than_the_page_keeps_its_checkpoint(run, serve, visit):
    viewer = serve(run)
    with visit(viewer.url) as page:
        stamp = viewer.stamp()
        viewer.stamp = lambda: stamp  # so that the page is not refreshed
        (lineage,) = run.lineages()
        writer = Writer(run, lineage)
        lineage.checkpoint(1).save_inventory({})
        writer.save(lineage.checkpoint(1), writer.episode(1, "id", 0), 1)
        page.locator("#replays .lineage").select_option("0")
        expect(page.locator("#late")).to_have_attribute("data-game", "0/1/id/0")
        expect(page.locator("#late .checkpoint")).to_have_value("1")


def test_only_records_are_served(run, serve):
    port = serve(run).server_port
    for path in ("/", "/records/0", "/records/0/0/round", "/records/0/0/id/1"):
        assert status(port, path) == 200
    files = ["/run.json", "/records/../run.json", "/records/0/0/id/1/play.json", "/0"]
    for path in (*files, "/records/1", "/records/0/1/round", "/records/0/0/id/2", "/records/0/0"):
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
