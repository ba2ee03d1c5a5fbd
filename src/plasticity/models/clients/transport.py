"""What a provider's SDK is given in place of a network.

The libraries write requests and turn replies into messages. All between is an `Exchange`, so a
library cannot send anything that the meter does not see.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass

import httpx2
from pydantic_core import from_json, to_json

from plasticity.errors import PlasticityError
from plasticity.models.endpoint import Endpoint
from plasticity.models.errors import CallError
from plasticity.models.exchange import Exchange
from plasticity.models.replies.reader import Reader
from plasticity.models.requests import Outgoing
from plasticity.models.throttle import Backoff
from plasticity.store.records import Account, Turn, Usage

_JSON = {"content-type": "application/json"}
_OF_THE_CONNECTION = ("host", "content-length", "connection", "accept-encoding")


@dataclass
class PendingCall:
    """What the transport needs to know of a call, and what it leaves for the caller."""

    account: Account
    worst: Usage
    stream: bool
    turn: Turn | None = None
    error: CallError | PlasticityError | None = None
    """Libraries wrap or replace what a transport raises."""


pending: ContextVar[PendingCall] = ContextVar("pending")


def http_client(endpoint: Endpoint, reader: Callable[[], Reader]) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(timeout=None, trust_env=False, transport=_Transport(endpoint, reader))


class _Transport(httpx2.AsyncBaseTransport):
    def __init__(self, endpoint: Endpoint, reader: Callable[[], Reader]) -> None:
        self._endpoint = endpoint
        self._reader = reader

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        call, endpoint = pending.get(), self._endpoint
        if call.turn:
            raise httpx2.RequestError("a call has one reply")
        exchange = Exchange(endpoint, await self._outgoing(request, call), call.account)
        try:
            call.turn = await exchange.run(Backoff(endpoint.agent, endpoint.retry_seconds))
        except CallError as error:
            call.error = error  # the library may know a remedy, and send again
            return httpx2.Response(error.status, headers=_JSON, content=error.body)
        except PlasticityError as error:
            call.error = error
            raise
        return httpx2.Response(200, headers=_JSON, content=to_json(exchange.reader.normalised()))

    async def _outgoing(self, request: httpx2.Request, call: PendingCall) -> Outgoing:
        endpoint = self._endpoint
        body = endpoint.customise(from_json(await request.aread(), cache_strings="keys"))
        if call.stream:
            body["stream"] = True
        headers = {k: v for k, v in request.headers.items() if k not in _OF_THE_CONNECTION}
        if endpoint.name in ("openai-chat", "openrouter"):
            # OpenAI's SDK adds account ids and OPENAI_CUSTOM_HEADERS, which are for OpenAI alone.
            headers = endpoint.plain_headers() | {"user-agent": headers["user-agent"]}
        return Outgoing(
            endpoint.agent.model,
            str(request.url),
            endpoint.with_headers(headers),
            body,
            to_json(body),
            call.worst,
            self._reader,
        )
