"""The page and all of a run's records, served to this machine alone."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from plasticity.analysis.history import Snapshot
from plasticity.analysis.results.overview import results
from plasticity.analysis.sources import open_sources
from plasticity.errors import InputError
from plasticity.report.page.catalog import lineage_catalogs, look_up
from plasticity.report.page.layout import render
from plasticity.store import activity
from plasticity.store.bundle import is_bundle, open_bundle
from plasticity.store.run import Run

LOOPBACK = "127.0.0.1"
HOSTS = (LOOPBACK, "localhost")
WATCHED = (
    *("*.json", "*.jsonl", "experiments/*/*", "verdicts/*/result.json"),
    *(f"lineages/*/*/*/[0-9]*/{name}" for name in ("episodes.jsonl", "inventory", "reflection/*")),
)
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Reply:
    body: bytes
    kind: str = "text/plain"
    status: HTTPStatus = HTTPStatus.OK


class Viewer(ThreadingHTTPServer):
    """Port 0 takes any that is free."""

    def __init__(self, folders: list[Path], port: int = 0) -> None:
        self.folders = [open_bundle(path).path if is_bundle(path) else path for path in folders]
        self._rendering = threading.Lock()
        self._stamp, self._page = "", b""
        self.page()  # a folder that cannot be read is refused before anything listens
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except OSError as error:
            raise InputError(f"port {port}: {error.strerror}; choose another") from None

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.server_port}/"

    def stamp(self) -> str:
        """Changes whenever the runs do."""
        paths = (path for folder in self.folders for part in WATCHED for path in folder.glob(part))
        changes = []
        for path in paths:
            with suppress(FileNotFoundError):  # a draft that has just been renamed
                status = path.stat()
                changes.append((status.st_size, status.st_mtime_ns))
        states = [(activity.is_running(f), activity.why_stopped(f)) for f in self.folders]
        return str(hash((*changes, *states)))

    def runs(self) -> list[Run]:
        """As they stand now, and each once."""
        return [source.run for source in open_sources(map(Snapshot, self.folders))]

    def page(self) -> bytes:
        with self._rendering:
            if (stamp := self.stamp()) != self._stamp:
                runs = self.runs()
                self._page, self._stamp = render(runs, results(runs, draws=0), stamp=stamp), stamp
            return self._page

    def reply(self, path: str) -> Reply:
        if path == "/":
            return Reply(self.page(), "text/html")
        if path == "/stamp":
            return Reply(self.stamp().encode())
        name = path.removeprefix("/records/")  # any other path keeps its slash, and is no name
        if record := look_up(lineage_catalogs(self.runs()), name):
            return Reply(record.model_dump_json().encode(), "application/json")
        return Reply(b"There is no such record.", status=HTTPStatus.NOT_FOUND)


class _Handler(BaseHTTPRequestHandler):
    server: Viewer
    timeout = 60

    def do_GET(self) -> None:
        reply = self._reply()
        with suppress(ConnectionError):  # the tab was closed
            self.send_response(reply.status)
            self.send_header("Content-Type", f"{reply.kind}; charset=utf-8")
            self.send_header("Content-Length", str(len(reply.body)))
            for name, value in HEADERS.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body)

    def _reply(self) -> Reply:
        # A site that points its own name at this machine still sends that name.
        host, _, port = self.headers.get("Host", "").lower().partition(":")
        if host not in HOSTS or (port and not port.isdecimal()):
            return Reply(f"Open {self.server.url}".encode(), status=HTTPStatus.FORBIDDEN)
        try:
            return self.server.reply(self.path.partition("?")[0])
        except (ValueError, OSError) as error:
            return Reply(str(error).encode(), status=HTTPStatus.INTERNAL_SERVER_ERROR)

    def log_message(self, format: str, *args: object) -> None:
        """Requests are not worth a line in the terminal."""
