"""The HTTP connection to a provider: proxies, certificates, and whether a request ever left."""

import re
import socket
import ssl
import urllib.request
from dataclasses import dataclass
from types import SimpleNamespace
from urllib.parse import urlsplit

import aiohttp

from plasticity.errors import InputError
from plasticity.models.errors import CallError, quote
from plasticity.models.throttle import seconds_from_env

CONNECT_SECONDS = 30
STALL_SECONDS = 30 * 60
IDLE_SECONDS = 4
"""Servers close an idle connection after as few as five seconds, and a request would be lost."""

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


@dataclass
class Departure:
    """A request that never left cannot have been billed."""

    left: bool = False


class Connection:
    """Building one checks the environment's settings, and opens nothing."""

    def __init__(self, address: str) -> None:
        self.stall_seconds = (
            seconds_from_env("PLASTICITY_STALL_SECONDS", STALL_SECONDS) or STALL_SECONDS
        )
        self._host = urlsplit(address).hostname
        self._proxy_setting = f"{urlsplit(address).scheme.upper()}_PROXY"
        self._proxy = _proxy_for(address)
        secure = any(url.startswith("https:") for url in (address, self._proxy or ""))
        self._certificates = _certificates() if secure else True
        self._session: aiohttp.ClientSession | None = None

    async def post(
        self, url: str, data: bytes, headers: dict[str, str], departure: Departure
    ) -> aiohttp.ClientResponse:
        """A redirect is not followed, since the key would go along."""
        self._session = self._session or self._open()  # it needs the running loop
        return await self._session.post(
            url, data=data, headers=headers, allow_redirects=False, trace_request_ctx=departure
        )

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def explain(self, error: Exception) -> CallError:
        """Why a request could not leave, and whether waiting may help."""
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            reason = getattr(error.certificate_error, "verify_message", "")
            return CallError(
                "network",
                f"the certificate of {error.host} is not trusted ({reason}); if your company has "
                "a CA of its own, set SSL_CERT_FILE to a PEM file that holds it",
            )
        if isinstance(error, aiohttp.ClientSSLError) and "WRONG_VERSION_NUMBER" in str(error):
            return CallError("network", f"{error.host} does not speak https; write http://")
        if isinstance(error, aiohttp.ClientHttpProxyError):
            return self.refused_by_proxy(error.status)
        if isinstance(error, aiohttp.InvalidURL):
            return CallError("network", "base_url is not a valid address")
        # The text of another error may hold the proxy's password.
        reason = error.strerror if isinstance(error, OSError) else ""
        through = f" through {self._proxy_name}" if self._proxy else ""
        return CallError(
            "outage", quote(f"cannot reach {self._host}{through}: {reason or type(error).__name__}")
        )

    def refused_by_proxy(self, status: int) -> CallError:
        said = f"{self._proxy_name} answered HTTP {status} for {self._host}"
        if status >= 500 or status in (408, 429):
            return CallError("outage", said)
        fix = "have that host allowed, or list it in NO_PROXY"
        if status == 407:
            fix = f"give your login, as in {self._proxy_setting}=http://USER:PASSWORD@HOST:PORT"
        return CallError("network", f"{said}; {fix}")

    @property
    def _proxy_name(self) -> str:
        return f"the proxy {urlsplit(self._proxy or '').netloc.rpartition('@')[2]}".strip()

    def _open(self) -> aiohttp.ClientSession:
        tracing = aiohttp.TraceConfig()
        tracing.on_request_headers_sent.append(_note_departure)
        connector = aiohttp.TCPConnector(
            limit=0,
            keepalive_timeout=IDLE_SECONDS,
            ssl=self._certificates,
            socket_factory=_keepalive_socket,
        )
        return aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=self._proxy,
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=self.stall_seconds),
            trace_configs=[tracing],
        )


async def _note_departure(_: object, context: SimpleNamespace, __: object) -> None:
    context.trace_request_ctx.left = True


def _proxy_for(address: str) -> str | None:
    parts, proxies = urlsplit(address), urllib.request.getproxies()
    setting = parts.scheme if parts.scheme in proxies else "all"
    if setting not in proxies or urllib.request.proxy_bypass(parts.netloc):
        return None
    proxy = proxies[setting] if "://" in proxies[setting] else f"http://{proxies[setting]}"
    if re.fullmatch(r"https?://([^/]*@)?[\w.:\[\]-]+/?", proxy):
        return proxy
    if parts.hostname in _THIS_MACHINE:
        return None
    problem = "is a SOCKS proxy, which is not supported" if "socks" in proxy[:5] else "is malformed"
    raise InputError(
        f"{setting.upper()}_PROXY {problem}: set {parts.scheme.upper()}_PROXY=http://HOST:PORT "
        f"to an HTTP proxy, or add {parts.hostname} to NO_PROXY"
    )


def _certificates() -> ssl.SSLContext:
    """The system's, or those that SSL_CERT_FILE or SSL_CERT_DIR names."""
    from httpx2 import create_ssl_context

    try:
        return create_ssl_context()
    except OSError as error:
        raise InputError(f"SSL_CERT_FILE must name a PEM file: {error.strerror}") from None


def _keepalive_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """Routers drop idle connections, and a long reply is silent until it is ready."""
    opened = socket.socket(*address[:3])
    opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if hasattr(socket, "TCP_KEEPIDLE"):
        opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
    return opened
