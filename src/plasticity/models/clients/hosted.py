"""A provider's model as a chat, which asks for less when a request is too large."""

import logging
import math
import re
from collections.abc import Sequence
from typing import cast

from pydantic_ai import direct
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from plasticity.models import prices
from plasticity.models.clients import turns
from plasticity.models.clients.context import ContextWindow
from plasticity.models.clients.providers import connect
from plasticity.models.clients.transport import PendingCall, pending
from plasticity.models.contract import Tool, WholePrompt
from plasticity.models.endpoint import Endpoint
from plasticity.models.errors import CallError, ContextFullError, fatal, quote
from plasticity.models.meter import Meter
from plasticity.models.requests import output_limit
from plasticity.store.records import Account, Transcript, Turn, Usage
from plasticity.study import Effort, ModelSpec

FEWEST_OUTPUT_TOKENS = 1_024
LONG_HISTORY_BYTES = 8_000
"""Past this, an error that is not understood may be a full context window."""
_NAMES_OUTPUT_LIMIT = r"(?i)max_?(output_?|completion_|new_)?tokens|in the (output|completion)"

log = logging.getLogger(__name__)


class HostedModel(Endpoint):
    def __init__(self, agent: ModelSpec, meter: Meter, concurrency: int) -> None:
        super().__init__(agent, meter, concurrency)
        self.client = connect(self)
        self.output_ceiling = math.inf
        """Lowered when the provider says that the default output limit is too high."""
        self.has_left_out = False

    def chat(self, tools: Sequence[Tool], effort: Effort | None, account: Account) -> "HostedChat":
        return HostedChat(self, tools, effort, account)

    def output_tokens(self, effort: Effort | None) -> int:
        return output_limit(self.agent, effort, self.output_ceiling)

    def worst(self, input_tokens: int, output_tokens: int) -> Usage:
        """The dearest way that a request could be billed."""
        input_tokens += len(str(self.agent.extra_body).encode())
        plain = Usage(input=input_tokens, output=output_tokens)
        cached = Usage(input=input_tokens, output=output_tokens, cache_write=input_tokens)
        return max(plain, cached, key=lambda usage: prices.billed_usd(usage, self.price))


class HostedChat:
    def __init__(
        self, model: HostedModel, tools: Sequence[Tool], effort: Effort | None, account: Account
    ) -> None:
        self._model = model
        self._effort = effort
        self._account = account
        self._output_tokens = model.output_tokens(effort)
        self._tools = ModelRequestParameters(function_tools=[_define(tool) for tool in tools])
        tool_bytes = sum(len(repr(tool).encode()) + 100 for tool in tools)
        self._history = ContextWindow(tool_bytes, flags_errors=model.name == "anthropic")

    async def reply(self, transcript: Transcript) -> Turn:
        guessed = False
        while True:
            try:
                return await self._ask(transcript)
            except CallError as error:
                if error.kind in ("refusal", "tool"):
                    turn = turns.from_error(error, self._tools.function_tools)
                    self._history.add(turns.as_message(turn), tokens=0)
                    return turn
                if not self._ask_for_less(error, transcript):
                    if isinstance(transcript, WholePrompt) and error.kind == "overflow":
                        raise ContextFullError(str(fatal(self._model.agent, error))) from None
                    if guessed or not self._guess_overflow(error, transcript):
                        raise fatal(self._model.agent, error) from None
                    guessed = True
                log.info("%s: %s; asking for less", self._model.agent.model, error)

    async def _ask(self, transcript: Transcript) -> Turn:
        model, limit = self._model, self._output_tokens
        worst = model.worst(self._history.most_tokens(transcript), limit)
        call = PendingCall(self._account, worst, model.client.streams)
        # Without a timeout of ours, Anthropic's SDK refuses a long reply that it does not stream.
        fixed = {"max_tokens": limit, "timeout": model.connection.stall_seconds}
        settings = cast(ModelSettings, model.client.settings(self._effort, limit) | fixed)
        messages, token = self._history.messages(transcript), pending.set(call)
        try:
            response = await direct.model_request(
                model.client.model,
                messages,
                model_settings=settings,
                model_request_parameters=self._tools,
            )
        except Exception as error:
            if not call.turn:
                said = quote(f"{type(error).__name__} {error}", *model.secrets)
                raise call.error or CallError("rejected", said) from None
            log.debug("%s: the library could not read a reply: %r", model.agent.model, error)
            response = turns.as_message(call.turn)  # it is paid for, and we have read it
        finally:
            pending.reset(token)
        assert call.turn
        return self._keep(call.turn, response)

    def _keep(self, turn: Turn, response: ModelResponse) -> Turn:
        turns.copy_content(turn, response)
        counted = 0 if self._model.uncounted else turn.usage.input + turn.usage.output
        self._history.add(response, counted)
        turn.left_out = self._history.left_out
        if turn.left_out and not self._model.has_left_out:
            self._model.has_left_out = True
            log.warning(
                "%s: its context window is full at about %s tokens, so some text is left out",
                *(self._model.agent.title, f"{turn.usage.input:,}"),
            )
        return turn

    def _ask_for_less(self, error: CallError, transcript: Transcript) -> bool:
        """Make the next request smaller, if this one's size was the trouble."""
        can_halve = (
            not self._model.agent.max_output_tokens
            and self._output_tokens // 2 >= FEWEST_OUTPUT_TOKENS
            and re.search(_NAMES_OUTPUT_LIMIT, str(error)) is not None
        )
        if error.kind == "rejected" and can_halve:
            self._output_tokens //= 2
            self._model.output_ceiling = self._output_tokens
            return True
        if error.kind != "overflow":
            return False
        # The room kept for the reply counts against the window, so spare room goes before any text.
        if can_halve and 2 * self._output_tokens > self._history.likely_tokens(transcript):
            self._output_tokens //= 2
            return True
        return self._history.shrink(transcript)

    def _guess_overflow(self, error: CallError, transcript: Transcript) -> bool:
        """Servers have many words for a full window, so a long history is worth a shorter try."""
        return (
            error.kind == "rejected"
            and error.status in (400, 422)
            and self._history.bytes_of_turns(transcript) > LONG_HISTORY_BYTES
            and self._history.shrink(transcript)
        )


def _define(tool: Tool) -> ToolDefinition:
    schema = {
        "type": "object",
        "properties": {tool.parameter: {"type": "string"}},
        "required": [tool.parameter],
    }
    return ToolDefinition(
        name=tool.name, description=tool.description, parameters_json_schema=schema, strict=False
    )
