"""One program's traffic with its model: its budgets, its transcript, and why it ended."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Protocol

from plasticity import clock
from plasticity.agents.contract import TIMED_OUT, Ending, Job, Workspace, crash_in
from plasticity.agents.programs import process
from plasticity.agents.programs.process import Asked, ConversationProgress, Ended, Launch
from plasticity.errors import InputError, InterruptedEpisodeError
from plasticity.models.errors import TRANSIENT, CallError, fatal, quote
from plasticity.models.gateway.dialect import HANG_UP, NewMessages, ResponseChunk
from plasticity.models.gateway.endpoint import Admitted, GatewayEndpoint
from plasticity.models.gateway.policy import RefusedError
from plasticity.models.gateway.relay import Relay, refusal
from plasticity.models.throttle import Backoff
from plasticity.store.records import ToolCall, Transcript, Turn

START_SECONDS = 5
MOST_EMBEDDINGS = 10_000
"""Requests in one game or reflection, which `max_calls` does not count."""


class ProgramTraits(Protocol):
    """Where programs differ."""

    needs_model: bool
    """Whether never calling the agent's model shows that the program is broken."""
    quits_when_cut_off: bool
    """Whether it gives up on a reply that reached the output limit, which it did not set."""

    def skill_of(self, call: ToolCall) -> str | None:
        """The skill that a tool call loads without opening its file."""


class Conversation:
    def __init__(
        self, gateway: GatewayEndpoint, job: Job, workspace: Workspace, traits: ProgramTraits
    ) -> None:
        self.gateway = gateway
        self.job = job
        self.workspace = workspace
        self.traits = traits
        self.transcript = Transcript(system=job.system, prompt=job.prompt)
        self._unanswered: dict[str, ToolCall] = {}
        self._relays: dict[asyncio.Task[None], Relay] = {}
        self._outcome: asyncio.Future[Ended] = asyncio.Future()
        self._backoff = Backoff(gateway.agent)
        self._pauses = clock.long_pauses()
        self._models: set[str] = set()
        self._calls_left = job.max_calls or math.inf
        self._embeddings_left = MOST_EMBEDDINGS
        self._model_seconds = self._last_reply = 0.0
        self._last_error: CallError | RefusedError | None = None
        """Why the latest call brought no reply."""

    async def follow(self, launch: Launch) -> Ended:
        """Start the program, and serve it until it ends or has to."""
        job = self.job
        # The built-in loop forfeits at its second timeout.
        limits = job.seconds or math.inf, 2 * job.tool_seconds + START_SECONDS
        await self.workspace.call(process.start, launch, *limits)
        listening = asyncio.create_task(self._guard(self._listen))
        try:
            await asyncio.wait([self._outcome])
            listening.cancel()
            for task, relay in self._relays.items():
                relay.abandoned = True
                if not relay.in_flight:
                    task.cancel()
            await asyncio.gather(*self._relays, return_exceptions=True)
            return self._outcome.result()
        finally:
            for task in (listening, *self._relays):
                task.cancel()
            await asyncio.gather(listening, *self._relays, return_exceptions=True)

    def ending(self, ended: Ended) -> Ending:
        """Raises, rather than forfeits, if the program stopped through no fault of the agent's."""
        turns, reason, blocked = self.transcript.turns, ended.reason, ""
        self._require_own_model()
        if not ended.over and ended.failed and clock.long_pauses() > self._pauses:
            raise InterruptedEpisodeError("a program failed after a pause, which its timers count")
        if reason in ("quit", "timeout") and not ended.over:  # its own retries may take that long
            self._raise_if_outage()
        if not ended.over and isinstance(self._last_error, CallError):
            self._raise_if_not_understood(self._last_error)
        if reason == "quit" and not ended.over:
            self._raise_if_broken(ended)
            if isinstance(self._last_error, CallError) and self._last_error.kind == "refusal":
                blocked = str(self._last_error)
            if blocked or (turns and turns[-1].stop == "refusal"):
                reason = "refusal"
        outputs = [call.result for turn in turns for call in turn.calls] + [ended.output]
        faults = [*filter(None, map(crash_in, outputs)), *[TIMED_OUT] * (reason == "timeout")]
        output = ended.output if ended.failed or not ended.over else ""
        return Ending(self.transcript, reason, tuple(faults), output, ended.failed, blocked)

    def _require_own_model(self) -> None:
        agent = self.gateway.agent
        if self.traits.needs_model and self._models and agent.model not in self._models:
            called = quote(", ".join(sorted(self._models)), None)
            raise InputError(
                f"agent {agent.name}: its CLI called {called} in place of {agent.model}; "
                "give the model's full name"
            )

    def _raise_if_outage(self) -> None:
        name, error = self.gateway.agent.name, self._last_error
        if isinstance(error, CallError) and error.kind in TRANSIENT:
            raise InterruptedEpisodeError(f"{name} gave up on its provider ({error})")

    def _raise_if_not_understood(self, error: CallError) -> None:
        """However politely the program left, nothing shows that this was its own doing."""
        if error.kind in ("rejected", "model"):
            raise fatal(self.gateway.agent, error)

    def _raise_if_broken(self, ended: Ended) -> None:
        agent, error = self.gateway.agent, self._last_error
        if isinstance(error, RefusedError) and (ended.failed or not self.transcript.turns):
            raise InputError(f"agent {agent.name}: the gateway refused its last call: {error}")
        if isinstance(error, CallError):
            if error.kind == "refusal":
                return
            if not self.transcript.turns or (ended.failed and error.kind != "overflow"):
                raise fatal(self.gateway.agent, error)
        needs_reply = self.traits.needs_model or (
            ended.failed and not ended.acted and not self.job.has_played
        )
        if needs_reply and not self.transcript.turns:
            said = ended.output[-1000:].strip()
            raise InputError(f"agent {agent.name}: its program ended before it began:\n{said}")

    async def _guard(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except Exception as error:
            if not self._outcome.done():
                self._outcome.set_exception(error)

    async def _listen(self) -> None:
        ended = None
        while ended is None:
            event = await self.workspace.call(process.next_event)
            ended = event if isinstance(event, Ended) else await self._take(event)
        if not self._outcome.done():
            self._outcome.set_result(ended)

    async def _take(self, asked: Asked) -> Ended | None:
        try:
            request = self.gateway.admit(asked.request)
        except RefusedError as error:
            self._last_error = error
            await self._send(asked.number, refusal(str(error), error.status))
            return None
        if not request.is_turn and not asked.over and self._embeddings_left:
            self._embeddings_left -= 1
            self._begin(asked.number, request)
            return None
        await self._note(request.new_messages)
        while self._calls_left < 1 and self._relays:  # one that fails gives its call back
            await asyncio.wait(self._relays, return_when=asyncio.FIRST_COMPLETED)
        if asked.over or self._calls_left < 1 or not request.is_turn:
            return Ended("calls", asked.over)
        if self._model_seconds > (self.job.seconds or math.inf):  # sooner than the sandbox sees it
            return Ended("time", asked.over)
        self._begin(asked.number, request)
        return None

    def _begin(self, number: int, request: Admitted) -> None:
        if request.is_turn:
            self._calls_left -= 1
            self._models.add(request.model)
        relay = Relay(self.gateway, request, self.job.account, partial(self._send, number))
        task = asyncio.create_task(self._guard(partial(self._relay, number, relay)))
        self._relays[task] = relay
        task.add_done_callback(self._relays.pop)

    async def _relay(self, number: int, relay: Relay) -> None:
        relayed = await relay.relay(self._backoff)
        self._last_error, last = relayed.error, relayed.last
        if relayed.turn:
            self._record(relayed.turn)
            if relayed.turn.stop == "length" and self.traits.quits_when_cut_off:
                last = HANG_UP  # the call is spent, and the program asks again
        elif relay.is_turn:
            self._calls_left += 1
        heard = await self._send(number, last)
        if not heard and not self._last_error and not relay.abandoned:
            self._last_error = CallError("outage", "it stopped waiting for a reply")

    def _record(self, turn: Turn) -> None:
        self.transcript.turns.append(turn)
        self._unanswered |= {call.id: call for call in turn.calls}
        self._backoff = Backoff(self.gateway.agent)
        now = clock.now()  # calls that overlap use up the time once
        self._model_seconds += min(turn.seconds, now - self._last_reply)
        self._last_reply = now

    async def _note(self, new_messages: NewMessages) -> None:
        skills = []
        for result in new_messages.results:
            if call := self._unanswered.pop(result.id, None):
                call.result, call.error = result.text, result.error
                if not call.error and (skill := self.traits.skill_of(call)):
                    skills.append(skill)
        for turn in self.transcript.turns[-1:]:
            turn.note = turn.note or "\n".join(filter(None, new_messages.notes))
        if skills:
            await self.workspace.call(process.invoke, skills)

    async def _send(self, number: int, chunk: ResponseChunk) -> bool:
        progress = ConversationProgress(max(len(self.transcript.turns) - 1, 0), self._model_seconds)
        return await self.workspace.call(process.send, number, chunk, progress)
