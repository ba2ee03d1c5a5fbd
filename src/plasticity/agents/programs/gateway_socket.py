"""The gateway's end beside a sandbox: it takes HTTP requests, and writes the chunks it is given."""

import itertools
import select
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Protocol

from plasticity.models.gateway.dialect import HANG_UP, HttpRequest, ResponseChunk
from plasticity.sandbox.linux.listener import Listener

MAX_REQUEST_BYTES = 32 << 20


class Pausable(Protocol):
    def pause(self) -> None: ...

    def resume(self) -> None: ...


@dataclass(frozen=True)
class _OpenRequest:
    connection: socket.socket
    chunks: SimpleQueue[ResponseChunk] = field(default_factory=SimpleQueue)


class GatewaySocket:
    """The program is paused from a request until the last chunk of its response."""

    def __init__(
        self, path: Path, program: Pausable, announce: Callable[[int, HttpRequest], None]
    ) -> None:
        self._program = program
        self._announce = announce
        self._numbers = itertools.count()
        self._requests: dict[int, _OpenRequest] = {}
        self._closed = False
        listening = socket.create_server(str(path), family=socket.AF_UNIX)
        self._listener = Listener(listening, self._talk)

    def send(self, number: int, chunk: ResponseChunk) -> bool:
        """Whether the program is still listening. An empty chunk only asks that."""
        if (waiting := self._requests.get(number)) is None:
            return False
        if chunk.data or chunk.last:
            waiting.chunks.put(chunk)
            return True
        poll = select.poll()
        with suppress(ValueError):  # closed this moment
            poll.register(waiting.connection, select.POLLRDHUP)
            return not poll.poll(0)
        return False

    def close(self) -> None:
        self._closed = True
        self._listener.close()
        for waiting in list(self._requests.values()):
            waiting.chunks.put(HANG_UP)

    def answer(self, request: HttpRequest, handler: "_Handler") -> None:
        number = next(self._numbers)
        waiting = self._requests[number] = _OpenRequest(handler.connection)
        self._program.pause()
        try:
            self._announce(number, request)
            while not (chunk := HANG_UP if self._closed else waiting.chunks.get()).last:
                handler.write(chunk)
        finally:
            del self._requests[number]
            self._program.resume()
        handler.write(chunk)

    def _talk(self, connection: socket.socket) -> None:
        _Handler(connection, ("sandbox", 0), self)  # type: ignore[arg-type]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1
    server: Any

    def do_POST(self) -> None:
        size = self.headers.get("content-length", "0")
        if "transfer-encoding" in self.headers or not size.isdecimal():
            self.send_error(411)
        elif len(size) > 10 or int(size) > MAX_REQUEST_BYTES:
            self.send_error(413)
        else:
            self._begun = False
            self.wfile.flush()  # any "100 Continue"
            headers = {name.lower(): value for name, value in self.headers.items()}
            request = HttpRequest(self.command, self.path, headers, self.rfile.read(int(size)))
            self.server.answer(request, self)

    do_GET = do_POST

    def write(self, chunk: ResponseChunk) -> None:
        if chunk.broken:
            self.close_connection = True
            return
        if not self._begun:
            self._begun = True
            self.send_response_only(chunk.status)
            self.send_header("content-type", chunk.content_type)
            self.send_header("transfer-encoding", "chunked")
            self.end_headers()
        if chunk.data:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk.data), chunk.data))
        if chunk.last:
            self.wfile.write(b"0\r\n\r\n")
        self.wfile.flush()

    def log_message(self, *_: Any) -> None:
        """Standard error is the user's."""
