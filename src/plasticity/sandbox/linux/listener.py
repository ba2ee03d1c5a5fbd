"""The sockets that lead out of a sandbox: to the service, the gateway and the proxy."""

import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic_core import from_json

MAX_CONNECTIONS = 64
MAX_REQUEST_BYTES = 1 << 20


class Listener:
    """Gives each connection a thread, and hangs up on those past the limit."""

    def __init__(self, listening: socket.socket, handle: Callable[[socket.socket], None]) -> None:
        self._listening = listening
        self._handle = handle
        self._connections: set[socket.socket] = set()
        self._lock = threading.Lock()
        self._closed = False
        threading.Thread(target=self._accept, name="sandbox-listener", daemon=True).start()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for each in (self._listening, *self._connections):
                _shut(each, socket.SHUT_RDWR)

    def _accept(self) -> None:
        while not self._closed:
            try:
                connection, _ = self._listening.accept()
            except OSError:
                if not self._closed:  # We are short of descriptors: not the agent's fault.
                    time.sleep(0.05)
                continue
            with self._lock:
                if self._closed or len(self._connections) >= MAX_CONNECTIONS:
                    connection.close()
                    continue
                self._connections.add(connection)
            threading.Thread(target=self._talk, args=(connection,), daemon=True).start()
        with self._lock:
            self._listening.close()

    def _talk(self, connection: socket.socket) -> None:
        try:
            with suppress(OSError):
                self._handle(connection)
        finally:
            with self._lock:
                self._connections.remove(connection)
                connection.close()


def listen(path: Path, handle: Callable[[socket.socket], None]) -> Listener:
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        address = f"/proc/self/fd/{folder}/{path.name}"  # The real path may be too long.
        listening = socket.create_server(address, family=socket.AF_UNIX)
    finally:
        os.close(folder)
    path.chmod(0o666)
    return Listener(listening, handle)


def answer_lines(answer: Callable[[dict[str, Any]], bytes], connection: socket.socket) -> None:
    """One line of JSON for each line. Only well-formed requests reach `answer`."""
    with connection.makefile("rb") as lines:
        while (line := lines.readline(MAX_REQUEST_BYTES)).endswith(b"\n"):
            request = _parse(line)
            reply = answer(request) if request else b'{"error": "malformed request"}'
            connection.sendall(reply + b"\n")


def _parse(line: bytes) -> dict[str, Any] | None:
    with suppress(ValueError):  # A lone surrogate too, which no record could hold.
        match from_json(line):
            case {"op": "submit", "action": str(action)}:
                return {"op": "submit", "action": action}
            case {"op": str(op)} if op != "submit" and op.isascii():
                return {"op": op}
    return None


def forward(gateway: Path, connection: socket.socket) -> None:
    """Join a connection to the sandbox's own loopback address with the host's gateway."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with socket.socket(socket.AF_UNIX) as upstream:
        upstream.connect(str(gateway))
        join(connection, upstream)


def join(connection: socket.socket, upstream: socket.socket) -> None:
    """Carry bytes both ways, until the far side has no more."""
    outward = threading.Thread(target=_pump, args=(connection, upstream), daemon=True)
    outward.start()
    _pump(upstream, connection)
    _shut(connection, socket.SHUT_RD)
    outward.join()


def connect_broker(gateway: Path, broker: socket.socket) -> None:
    """Give a broker a TCP connection to the gateway. No port stays open for others to find."""
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket() as theirs:
        theirs.connect(server.getsockname())
        ours, peer = server.accept()
        while peer != theirs.getsockname():
            ours.close()
            ours, peer = server.accept()
        socket.send_fds(broker, [b"!"], [theirs.fileno()])
    with ours:
        forward(gateway, ours)


def _pump(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    _shut(target, socket.SHUT_WR)


def _shut(connection: socket.socket, how: int) -> None:
    with suppress(OSError):
        connection.shutdown(how)
