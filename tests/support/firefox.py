"""Enough WebDriver BiDi to use a page in the system's Firefox, which Playwright cannot drive."""

import json
import shutil
import subprocess
import time
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests.support.chromium import UNTIL_DRAWN

PATIENCE_SECONDS = 120
KEYS = {"Enter": "\ue007", "End": "\ue010", "ArrowRight": "\ue014"}


@contextmanager
def open_firefox(profile):
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    assert path, "these tests need Firefox on PATH"
    # With this port option, Firefox itself turns off its updates and its calls home.
    command = [path, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, "about:blank"], **quiet) as process:
        try:
            notice = profile / "WebDriverBiDiServer.json"
            _wait(lambda: notice.exists() and notice.stat().st_size, "Firefox to listen")
            url = "ws://{ws_host}:{ws_port}/session".format(**json.loads(notice.read_text()))
            with connect(
                url, proxy=None, open_timeout=PATIENCE_SECONDS, ping_interval=None
            ) as link:
                yield Firefox(link)
        finally:
            process.terminate()


def _wait(holds, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.1)


class Firefox:
    def __init__(self, link):
        self.link, self.numbers, self.errors = link, count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.tab = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self.link.send(json.dumps({"id": next(self.numbers), "method": method, "params": params}))
        while (reply := json.loads(self.link.recv(PATIENCE_SECONDS)))["type"] == "event":
            if reply["params"]["level"] == "error":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def go(self, url):
        self.send("browsingContext.navigate", context=self.tab, url=url, wait="complete")
        self._run(UNTIL_DRAWN)

    def reload(self):
        self.send("browsingContext.reload", context=self.tab, wait="complete")
        self._run(UNTIL_DRAWN)

    def evaluate(self, expression):
        """Like every other step, it returns only once the page is drawn again."""
        result = self._run(expression)
        self._run(UNTIL_DRAWN)
        return result

    def _run(self, expression):
        target = {"context": self.tab}
        found = self.send(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        assert found["type"] == "success", found
        return found["result"]

    def expect(self, selector, text=""):
        """Wait for an element whose text, with its spaces evened, holds this."""
        has = f"document.querySelector({json.dumps(selector)})?.textContent"
        check = f"{has}.replace(/\\s+/g, ' ').includes({json.dumps(text)})"
        _wait(lambda: self.errors or self._run(check).get("value"), f"{selector}: {text}")
        assert not self.errors

    def click(self, selector):
        self.expect(selector)
        find = f"document.querySelector({json.dumps(selector)})"
        node = self.evaluate(f"{find}.scrollIntoView({{block: 'center'}}), {find}")
        origin = {"type": "element", "element": {"sharedId": node["sharedId"]}}
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}, *press])

    def choose(self, selector, value):
        """As picking an option does. A headless browser has no list to open."""
        find = f"document.querySelector({json.dumps(selector)})"
        event = "new Event('change', {bubbles: true})"
        self.evaluate(f"{find}.value = {json.dumps(value)}, {find}.dispatchEvent({event})")

    def press(self, *keys):
        values = [KEYS.get(key, key) for key in keys]
        self._act("key", [{"type": k, "value": v} for v in values for k in ("keyDown", "keyUp")])

    def _act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self.send("input.performActions", context=self.tab, actions=[source])
        self._run(UNTIL_DRAWN)
