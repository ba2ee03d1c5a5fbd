"""Proxies and certificates. Only a request that never left may be refunded."""

import asyncio
import os
import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress

import pytest

from plasticity.errors import InputError, StoppedError
from tests.models.routes import spec
from tests.support.server import Reply

BODY = b'{"choices": [{"message": {"content": "Hello."}}], "usage": {"total_tokens": 0}}'
HELLO = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(BODY), BODY)
NOWHERE = "https://127.0.0.1:9"
"""Behind a proxy that never connects to it."""


@pytest.fixture(autouse=True)
def plain_network(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PLASTICITY_RETRY_SECONDS", "0")


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    make = "openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=test"
    command = [*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "cert", folder / "key")
    return tls, str(folder / "cert")


@contextmanager
def serving(*steps):
    """Each step answers one request with its bytes, or starts TLS. Yields the host and port."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            peer = self.request
            with suppress(OSError):
                for step in steps:
                    if isinstance(step, ssl.SSLContext):
                        peer = step.wrap_socket(peer, server_side=True)
                    else:
                        peer.recv(2**16)
                        peer.sendall(step)
                while steps[-1] is HELLO and peer.recv(2**16):
                    pass
            peer.close()

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def status(code):
    return b"HTTP/1.1 %d Hm\r\nContent-Length: 0\r\n\r\n" % code


@pytest.mark.parametrize(
    ("answer", "stop"),
    [
        (status(407), InputError),
        (status(403), InputError),
        (status(502), StoppedError),
        (b"", StoppedError),
        (b"garbage\r\n\r\n", StoppedError),
    ],
)
def test_a_call_that_a_proxy_kept_back_holds_nothing(route, monkeypatch, answer, stop):
    with serving(answer) as proxy, pytest.raises(stop, match=f"the proxy {proxy}") as raised:
        monkeypatch.setenv("HTTPS_PROXY", f"http://me:hunter2@{proxy}")
        route.ask(spec("anthropic", NOWHERE))
    assert "hunter2" not in str(raised.value)
    assert ("HTTPS_PROXY=http://USER" in str(raised.value)) == (answer == status(407))
    assert route.tokens == [(0, 0)]


def test_a_proxy_that_wants_a_login_for_plain_http_says_so(route, monkeypatch):
    with serving(status(407)) as proxy, pytest.raises(InputError, match="HTTP_PROXY=http://USER"):
        monkeypatch.setenv("HTTP_PROXY", proxy)
        route.ask(spec("openai-chat", NOWHERE.replace("https", "http")))
    assert route.tokens == [(0, 0)]


@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "ALL_PROXY"])
def test_a_proxy_with_a_company_ca_works(route, monkeypatch, certificate, variable):
    tls, path = certificate
    with serving(b"HTTP/1.1 200 OK\r\n\r\n", tls, HELLO) as proxy:
        monkeypatch.setenv(variable, f"http://{proxy}")
        with pytest.raises(InputError, match=r"not trusted.*SSL_CERT_FILE"):
            route.ask(spec("openai-chat", NOWHERE))
        assert route.tokens == [(0, 0)]
        monkeypatch.setenv("SSL_CERT_FILE", path)
        assert route.ask(spec("openai-chat", NOWHERE)).text == "Hello."


def test_a_missing_file_of_certificates_is_named(route, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "none.pem"))
    with pytest.raises(InputError, match="SSL_CERT_FILE"):
        route.ask(spec("openai-chat", NOWHERE))


def test_a_socks_proxy_is_refused_with_the_fix_and_is_no_bar_to_a_local_server(route, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:9")
    with pytest.raises(InputError, match=r"SOCKS.*HTTPS_PROXY"):
        route.ask(spec("openai-chat", "https://127.0.0.2:9"))
    assert route(Reply("Hello.")).text == "Hello."


@pytest.mark.parametrize("answer", [b"", b"garbage\r\n\r\n", HELLO[:-9]])
def test_a_dropped_connection_may_have_been_billed(route, answer):
    with serving(answer) as address, pytest.raises(StoppedError):
        route.ask(spec("openai-chat", f"http://{address}"))
    assert route.tokens == [None]


def test_a_call_that_is_cancelled_before_it_leaves_holds_nothing(route):
    async def interrupted():
        connected = asyncio.Event()

        async def never_answer(reader, writer):
            connected.set()
            await reader.read()
            writer.close()

        async with await asyncio.start_server(never_answer, "127.0.0.1", 0) as server:
            address = f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            call = asyncio.create_task(route.asking(spec("openai-chat", address), "Your move."))
            await connected.wait()
            call.cancel()
            await asyncio.gather(call, return_exceptions=True)

    asyncio.run(interrupted())
    assert route.tokens == [(0, 0)] and route.meter.unsettled_usd == 0
