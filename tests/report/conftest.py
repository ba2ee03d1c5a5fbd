import shutil
import threading
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from plasticity.report.page.server import Viewer
from tests.support import report_runs
from tests.support.chromium import PATIENCE_MS, Waiting

NAMES = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def browser():
    """For one module, since Playwright holds an event loop for as long as it runs."""
    path = next(filter(None, map(shutil.which, NAMES)), None)
    assert path, "these tests need Chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def visit(browser):
    """Opens a page, and fails on a console error or on a request for anything else."""

    @contextmanager
    def opened(url, *, offline=False, **options):
        home = url.partition("#")[0]
        page, problems = browser.new_page(**options), []
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("pageerror", problems.append)
        page.on("dialog", problems.append)
        page.on("request", lambda sent: sent.url.startswith(home) or problems.append(sent.url))
        try:
            waiting = Waiting(page, page)
            waiting.goto(url)
            yield waiting
            assert [each for each in problems if not (offline and "net::" in str(each))] == []
        finally:
            page.close()

    return opened


@pytest.fixture
def serve():
    viewers = []

    def start(run):
        viewers.append(viewer := Viewer([run.path]))
        threading.Thread(target=viewer.serve_forever, args=[0.05]).start()
        return viewer

    yield start
    for viewer in viewers:
        viewer.shutdown()
        viewer.server_close()


@pytest.fixture(scope="session")
def tickets(tmp_path_factory):
    return report_runs.tickets_run(tmp_path_factory.mktemp("desk"))


@pytest.fixture(scope="session")
def mended(tmp_path_factory):
    return report_runs.repository_run(tmp_path_factory.mktemp("work"))
