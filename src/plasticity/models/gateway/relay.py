"""One model call of a program, passed on to it as it comes."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from pydantic_core import to_json

from plasticity.models.errors import TRANSIENT, CallError
from plasticity.models.exchange import STREAM, Exchange
from plasticity.models.gateway.dialect import HANG_UP, ResponseChunk
from plasticity.models.gateway.endpoint import Admitted, GatewayEndpoint
from plasticity.models.throttle import Backoff
from plasticity.store.records import Account, Turn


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


class Relay(Exchange):
    """`send` passes a chunk to the program, and says whether it is still listening."""

    def __init__(
        self,
        gateway: GatewayEndpoint,
        request: Admitted,
        account: Account,
        send: Callable[[ResponseChunk], Awaitable[bool]],
    ) -> None:
        super().__init__(request.endpoint, request, account)
        self._gateway = gateway
        self.is_turn = request.is_turn
        self._send = send
        self.abandoned = False

    async def relay(self, backoff: Backoff) -> Relayed:
        """Raises what ends the run: the cap, a refused key, or an outage that lasts."""
        try:
            turn = await self.run(backoff)
        except CallError as error:
            return self._failed(error)
        finally:
            self._gateway.orphans.update(self.reader.orphans())
        self._gateway.note_effort(self.request.model, turn.effort)
        return Relayed(self._last(self.rest), turn if self.is_turn else None)

    async def before_retry(self, error: CallError, backoff: Backoff) -> None:
        if not self.abandoned:
            await backoff.wait(error)
        # What was passed on cannot be taken back, so the program has to ask again.
        if self.begun or self.abandoned or not await self._send(ResponseChunk()):
            raise error

    async def pass_on(self, data: bytes) -> None:
        self.begun = True
        await self._send(ResponseChunk(data, content_type=STREAM))

    def _failed(self, error: CallError) -> Relayed:
        if error.kind in TRANSIENT:
            return Relayed(HANG_UP, error=error)
        last = self._last(self.rest) if self.streamed else self._last(error.body, error.status)
        if error.kind == "tool":  # the model's own mistake, which uses up a call
            return Relayed(last, Turn(text=error.generation, note=str(error), time=time.time()))
        return Relayed(last, error=error)

    def _last(self, data: bytes, status: int = 200) -> ResponseChunk:
        return ResponseChunk(data, status, STREAM if self.streamed else "application/json", True)
