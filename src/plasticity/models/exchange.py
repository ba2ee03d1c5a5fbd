"""One model call, ours or a program's: reserved, sent, read, settled, and retried if it fails."""

import asyncio
import logging
import time
from dataclasses import replace

import aiohttp
from pydantic_core import to_json

from plasticity import clock
from plasticity.models import prices
from plasticity.models.connection import Departure
from plasticity.models.endpoint import Endpoint
from plasticity.models.errors import OF_THE_REQUEST, TRANSIENT, CallError, fatal, hide, quote
from plasticity.models.meter import BYTES_A_TOKEN, MeteredCall
from plasticity.models.replies import events
from plasticity.models.replies.failures import failure
from plasticity.models.replies.reader import parse_json
from plasticity.models.requests import Outgoing, effort_in, require_read_whole
from plasticity.models.throttle import Backoff
from plasticity.store.records import Account, Turn

STREAM = "text/event-stream"
STALLS_A_CALL = 3
"""Keep-alive bytes hide a stall, so a whole call is limited too."""
EARLY_ERROR_SECONDS = 60
"""A server error later than this may have come after the model ran."""

_COUNTS = ("usage", "usageMetadata")
_GARBLED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)

log = logging.getLogger(__name__)


class Exchange:
    def __init__(self, endpoint: Endpoint, request: Outgoing, account: Account) -> None:
        self.endpoint = endpoint
        self.request = request
        self.reader = request.reader()
        """Of the latest try."""
        self.streamed = False
        self.rest = b""
        """What `pass_on` has not been given of the reply or, in a stream, the error's event."""
        self.begun = False
        """Whether some of a reply has been passed on."""
        self.in_flight = False
        """While this is set, cancelling the call would lose its token counts."""
        self._account = account

    async def run(self, backoff: Backoff) -> Turn:
        """Raises a `CallError` that is about this request, or else what ends the run."""
        endpoint, model, worst = self.endpoint, self.request.model, self.request.worst
        caller, slot = endpoint.agent.name, endpoint.throttle(model).slot
        while True:
            try:
                async with endpoint.meter.call(self._account, model, worst, caller, slot) as call:
                    return await self._attempt(call, backoff)
            except CallError as error:
                another_model = error.kind == "model" and model != endpoint.agent.model
                if error.kind in OF_THE_REQUEST or another_model:
                    raise
                if error.kind not in TRANSIENT:
                    raise fatal(endpoint.agent, error) from None
                await self.before_retry(error, backoff)

    async def before_retry(self, error: CallError, backoff: Backoff) -> None:
        """Wait for the next try, or raise."""
        await backoff.wait(error)

    async def pass_on(self, data: bytes) -> None:
        """Receives those events of a stream that may be shown before the call is settled."""

    async def _attempt(self, call: MeteredCall, backoff: Backoff) -> Turn:
        self.reader, self.streamed, self.in_flight = self.request.reader(), False, True
        self._started = clock.now()
        self._unspent = False
        """Whether the call failed before the model wrote anything."""
        departure = Departure()
        try:
            turn = await self._ask(departure)
            self._require_an_answer(turn, backoff)
            await self._settle(call, turn)
            if turn.stop == "refusal" and not turn.text.strip():
                turn.text = quote(self.reader.why_refused(), *self.endpoint.secrets)
            return turn
        except CallError:
            await self._settle_failure(call)
            raise
        except asyncio.CancelledError:
            if not departure.left:  # as on Ctrl-C while a firewall keeps the connection waiting
                await call.refund()
            raise
        finally:
            self.in_flight = False

    def _require_an_answer(self, turn: Turn, backoff: Backoff) -> None:
        empty, account = self.endpoint.empty_replies, self._account.id
        if self.reader.is_empty(turn):
            empty.require_genuine(self.request, turn, account, backoff.empty, self.begun)
        else:
            empty.answered(account, self._started)

    async def _ask(self, departure: Departure) -> Turn:
        request, connection = self.request, self.endpoint.connection
        try:
            async with (
                asyncio.timeout(connection.stall_seconds * STALLS_A_CALL),
                await connection.post(request.url, request.body, request.headers, departure) as got,
            ):
                self.streamed = got.status == 200 and got.content_type == STREAM
                await (self._read_stream(got) if self.streamed else self._read_whole(got))
            turn = self.reader.turn()
        except (aiohttp.ClientError, OSError, *_GARBLED) as error:
            if not departure.left:
                self._unspent = True
                raise connection.explain(error) from None
            said = error.message if isinstance(error, aiohttp.ClientResponseError) else error
            detail = quote(f"{type(error).__name__} {said}", *self.endpoint.secrets)
            raise CallError("outage", detail) from None
        if request.worst.output:
            require_read_whole(request, turn.usage.input)
        turn.time, turn.seconds = time.time(), round(clock.now() - self._started, 3)
        turn.effort = effort_in(request.fields)
        return turn

    async def _read_whole(self, response: aiohttp.ClientResponse) -> None:
        status = response.status
        self._unspent = 300 <= status < 500  # even if the error's text is then cut off
        self.rest = data = await response.read()
        if status == 407:
            raise self.endpoint.connection.refused_by_proxy(status)
        if 300 <= status < 400:
            raise CallError("network", f"the answer was a redirect (HTTP {status}); check base_url")
        if status == 200 and data.lstrip().startswith(b"<"):
            self._unspent = self._failed_early()
            raise CallError("outage", "the answer was a web page; check base_url, and any proxy")
        if status == 200:
            self.reader.whole, self.reader.finished = dict(parse_json(data)), True
            if not (error := events.error_in(self.reader.whole)):
                return
            data = to_json({"error": error})
        raise self._failure(status, data, response.headers.get("retry-after", ""))

    async def _read_stream(self, response: aiohttp.ClientResponse) -> None:
        reader, partial, held = self.reader, b"", b""
        async for received in response.content.iter_any():
            *texts, partial = events.END.split(partial + received)
            ready = b""
            for text in texts:
                self._read_event(text)
                held += text + b"\n\n"
                # Until output begins, a call can be retried unseen. And nothing that a program
                # could act on reaches it before the call is settled.
                if reader.writing and not (reader.finished or reader.actionable):
                    ready, held = ready + held, b""
            if ready:
                await self.pass_on(ready)
        self._read_event(partial)  # the last one may lack its blank line
        if not reader.finished:
            raise CallError("outage", "the reply was unfinished")
        self.rest = held + partial

    def _read_event(self, text: bytes) -> None:
        event = events.parse(text)
        self.reader.feed(event)
        if error := events.error_in(event):
            if self._reached_output_limit():
                return  # OpenRouter may report that as an error too
            shown = hide(text.decode(errors="replace"), self.endpoint.secrets)
            self.rest = f"{shown}\n\n".encode()
            raise self._failure(200, to_json({"error": error}))

    def _reached_output_limit(self) -> bool:
        choices = self.reader.whole.get("choices") or [{}]
        return bool(choices[0].get("finish_reason") == "length")

    def _failure(self, status: int, data: bytes, retry_after: str = "") -> CallError:
        error = failure(status, data, self.endpoint.secrets, retry_after)
        self._unspent = (error.status < 500 or self._failed_early()) and not self.reader.writing
        return error

    def _failed_early(self) -> bool:
        return clock.now() - self._started < EARLY_ERROR_SECONDS

    async def _settle(self, call: MeteredCall, turn: Turn) -> None:
        request, usage, usd = self.request, turn.usage, self._reported_usd()
        written = "".join([turn.text, turn.reasoning, *(str(c.arguments) for c in turn.calls)])
        if not usage.input or (written and not usage.output and turn.stop != "refusal"):
            if not self.endpoint.uncounted:
                log.warning("%s reported no usage, so tokens are estimated", request.model)
            self.endpoint.uncounted = True
            turn.usage = replace(
                usage,
                input=usage.input or len(request.body) // BYTES_A_TOKEN,
                output=usage.output or -(-len(written.encode()) // BYTES_A_TOKEN),
            )
            counted = prices.billed_usd(usage, self.endpoint.prices[request.model])
            if written or turn.stop != "refusal":  # a prompt that was blocked brought no output
                usd = usd or max(call.charge.reserved_usd, counted)
        await call.settle(turn.usage, served=turn.model, reported_usd=usd)

    async def _settle_failure(self, call: MeteredCall) -> None:
        """Unless its tokens are known, a call holds its worst case against the cap for good."""
        reader = self.reader
        try:
            usage = reader.usage()
        except _GARBLED:
            return
        counted = reader.finished and (usage.input or any(map(reader.whole.get, _COUNTS)))
        if self._unspent or counted:
            await call.settle(usage, used=False, reported_usd=self._reported_usd())

    def _reported_usd(self) -> float | None:
        """OpenRouter's bill and, for a user who brought a key, the bill of that key's provider."""
        counts = self.reader.whole.get("usage") or {}
        if self.endpoint.name != "openrouter" or not isinstance(counts.get("cost"), int | float):
            return None
        upstream = (counts.get("cost_details") or {}) if counts.get("is_byok") else {}
        return float(counts["cost"] + (upstream.get("upstream_inference_cost") or 0))
