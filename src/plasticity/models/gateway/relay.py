"""One model call of a program: sent, retried, passed on as it comes, and settled."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import aiohttp
from pydantic_core import from_json, to_json

from plasticity.models.errors import (
    PROMPT_ERROR_SECONDS,
    CallError,
    classify,
    fatal,
    quote,
    retry_after,
)
from plasticity.models.gateway import events
from plasticity.models.gateway.dialect import HANG_UP, ResponseChunk
from plasticity.models.gateway.provider import Admitted, Provider
from plasticity.models.meter import BYTES_A_TOKEN, MeteredCall
from plasticity.models.throttle import Backoff
from plasticity.store.records import Account, Turn, Usage

STALLS_A_CALL = 3
STREAM = "text/event-stream"

_GARBLED = (ValueError, LookupError, TypeError, AttributeError)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Relayed:
    last: ResponseChunk
    """For the caller to send, once it has recorded the turn."""
    turn: Turn | None = None
    error: CallError | None = None


def refusal(reason: str, status: int) -> ResponseChunk:
    """An error in the shape that all providers' clients understand."""
    error = {"type": "invalid_request_error", "message": f"Refused by the gateway: {reason}"}
    return ResponseChunk(to_json({"type": "error", "error": error}), status, last=True)


class Relay:
    """`send` passes a chunk to the program, and says whether it is still listening."""

    def __init__(
        self,
        provider: Provider,
        request: Admitted,
        account: Account,
        send: Callable[[ResponseChunk], Awaitable[bool]],
    ) -> None:
        self._provider = provider
        self._request = request
        self._account = account
        self._send = send
        self._begun = False
        self._complaint = ResponseChunk()
        self.in_flight = False
        """While this is set, cancelling the call would lose its token counts."""
        self.abandoned = False

    async def run(self, backoff: Backoff) -> Relayed:
        """Raises what ends the run: the cap, a refused key, or an outage that lasts."""
        provider, request = self._provider, self._request
        while True:
            try:
                async with (
                    provider.throttle(request.model).slot(),
                    provider.meter.call(
                        self._account, request.model, request.worst, provider.agent.name
                    ) as call,
                ):
                    return await self._attempt(call)
            except CallError as error:
                own_model = error.kind == "model" and request.model == provider.agent.model
                if own_model or error.kind in ("key", "credit"):
                    raise fatal(provider.agent, error) from None
                if error.kind not in ("outage", "rate"):
                    return Relayed(self._complaint, error=error)
                if not self.abandoned:
                    await backoff.wait(error)
                # What was passed on cannot be taken back, so the program has to ask again.
                if self._begun or self.abandoned or not await self._send(ResponseChunk()):
                    return Relayed(HANG_UP, error=error)

    async def _attempt(self, call: MeteredCall) -> Relayed:
        self._started = time.monotonic()
        self._reader = reader = self._request.dialect.reader()
        self._unspent = False
        """Whether the call failed before the model wrote anything."""
        self.in_flight = True
        try:
            return await self._exchange(call)
        except CallError:
            await self._settle_failure(call)
            raise
        finally:
            self.in_flight = False
            self._provider.orphans.update(reader.orphans())

    async def _exchange(self, call: MeteredCall) -> Relayed:
        provider, request = self._provider, self._request
        try:
            async with (
                asyncio.timeout(provider.stall_seconds * STALLS_A_CALL),
                provider.http.post(
                    provider.address + request.dialect.path,
                    data=request.body,
                    headers=request.headers,
                    allow_redirects=False,
                ) as response,
            ):
                last = await self._receive(response)
            return Relayed(last, await self._settle(call))
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            self._unspent = True
            raise CallError("outage", quote(str(error), provider.key)) from None
        except (aiohttp.ClientError, TimeoutError, *_GARBLED) as error:
            detail = quote(f"{type(error).__name__} {error}", provider.key)
            raise CallError("outage", detail) from None

    async def _receive(self, response: aiohttp.ClientResponse) -> ResponseChunk:
        if response.status == 200 and response.content_type == STREAM:
            return await self._stream(response)
        data = await response.read()
        if (status := response.status) == 200:
            self._reader.whole, self._reader.finished = dict(from_json(data)), True
            if not (error := events.error_in(self._reader.whole)):
                return ResponseChunk(data, last=True)
            status, data = events.status_of(error), to_json({"error": error})
        self._complaint = ResponseChunk(self._hide_key(data), status, last=True)
        raise self._failure(status, data, retry_after(response.headers))

    async def _stream(self, response: aiohttp.ClientResponse) -> ResponseChunk:
        reader, rest, held = self._reader, b"", b""
        async for received in response.content.iter_any():
            *texts, rest = events.END.split(rest + received)
            ready = b""
            for text in texts:
                self._read(text)
                held += text + b"\n\n"
                # Until output begins, a call can be retried unseen. And nothing that a program
                # could act on reaches it before the call is settled.
                if reader.writing and not (reader.finished or reader.actionable):
                    ready, held = ready + held, b""
            if ready:
                self._begun = True
                await self._send(ResponseChunk(ready, content_type=STREAM))
        if not reader.finished:
            raise CallError("outage", "the reply was unfinished")
        return ResponseChunk(held + rest, content_type=STREAM, last=True)

    def _read(self, text: bytes) -> None:
        event = events.parse(text)
        self._reader.feed(event)
        if error := events.error_in(event):
            self._complaint = ResponseChunk(
                self._hide_key(text) + b"\n\n", content_type=STREAM, last=True
            )
            raise self._failure(events.status_of(error), to_json({"error": error}), None)

    def _failure(self, status: int, data: bytes, wait: float | None) -> CallError:
        prompt = status < 500 or time.monotonic() - self._started < PROMPT_ERROR_SECONDS
        self._unspent = prompt and not self._reader.writing
        text = data.decode(errors="replace")
        detail = quote(f"HTTP {status}: {text}", self._provider.key)
        return CallError(classify(status, text), detail, wait)

    def _reported_usd(self) -> float | None:
        """OpenRouter's bill and, for a user who brought a key, the bill of that key's provider."""
        counts = self._reader.whole.get("usage") or {}
        if self._provider.name != "openrouter" or counts.get("cost") is None:
            return None
        upstream = (counts.get("cost_details") or {}) if counts.get("is_byok") else {}
        return float(counts["cost"] + (upstream.get("upstream_inference_cost") or 0))

    async def _settle(self, call: MeteredCall) -> Turn:
        turn, usd = self._reader.turn(), self._reported_usd()
        turn.time, turn.seconds = time.time(), time.monotonic() - self._started
        if not (turn.text or turn.calls or turn.usage.output or turn.stop != "end"):
            raise CallError("outage", "the reply was empty")
        if not turn.usage.input:
            log.warning("%s reported no usage, so tokens are estimated", self._request.model)
            written = len(turn.model_dump_json(include={"text", "reasoning", "calls"}))
            read = len(self._request.body)
            turn.usage = Usage(input=read // BYTES_A_TOKEN, output=written // BYTES_A_TOKEN)
            usd = usd or call.charge.reserved_usd
        await call.settle(turn.usage, served=turn.model, reported_usd=usd)
        return turn

    async def _settle_failure(self, call: MeteredCall) -> None:
        """Unless its tokens are known, a call holds its worst case against the cap for good."""
        reader = self._reader
        try:
            usage, usd = reader.usage(), self._reported_usd()
        except _GARBLED:
            return
        if self._unspent or (reader.finished and reader.whole.get("usage")):
            await call.settle(usage, used=False, reported_usd=usd)

    def _hide_key(self, data: bytes) -> bytes:
        key = self._provider.key
        return data.replace(key.encode(), b"[key]") if key else data
