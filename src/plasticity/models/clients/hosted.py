"""A provider's model behind the meter, with retries."""

import logging
import math
import re
import time
from collections.abc import Sequence

from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from plasticity.models import prices
from plasticity.models.clients.context import ContextWindow, written
from plasticity.models.clients.exchange import ClientRequest, Wire
from plasticity.models.clients.providers import connect
from plasticity.models.clients.replies import reported_usd, to_turn
from plasticity.models.contract import Tool
from plasticity.models.endpoint import Endpoint
from plasticity.models.errors import CallError, fatal
from plasticity.models.meter import BYTES_A_TOKEN, Meter
from plasticity.models.throttle import Backoff
from plasticity.store.records import Account, Transcript, Turn, Usage
from plasticity.study import Effort, ModelSpec

OUTPUT_TOKENS = 32_000
COMPATIBLE_OUTPUT_TOKENS = 8_192
FEWEST_OUTPUT_TOKENS = 1_024
_NAMES_OUTPUT_LIMIT = r"(?i)max_?(output_?|completion_)?tokens|in the (output|completion)"

log = logging.getLogger(__name__)


class HostedModel(Endpoint):
    def __init__(self, agent: ModelSpec, meter: Meter, concurrency: int) -> None:
        super().__init__(agent, meter, concurrency)
        self.client = connect(self)
        self.wire = Wire(self.client, self.key)
        self.output_ceiling = math.inf
        """Lowered when the provider says that the default output limit is too high."""

    def chat(self, tools: Sequence[Tool], effort: Effort | None, account: Account) -> "HostedChat":
        return HostedChat(self, tools, effort, account)

    async def close(self) -> None:
        await self.client.close()

    def output_tokens(self, effort: Effort | None) -> int:
        default = COMPATIBLE_OUTPUT_TOKENS if self.name == "openai-chat" else OUTPUT_TOKENS
        if effort in ("xhigh", "max"):
            default *= 2
        return self.agent.max_output_tokens or int(min(default, self.output_ceiling))

    def worst(self, input_tokens: int, output_tokens: int) -> Usage:
        """The dearest way that a request could be billed."""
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
        backoff = Backoff(self._model.agent.title)
        misshapen = 0
        while True:
            try:
                return await self._attempt(transcript)
            except CallError as error:
                if error.kind == "refusal":
                    self._history.add(ModelResponse([]), tokens=0)
                    return Turn(text=str(error), stop="refusal", time=time.time())
                misshapen += error.kind == "misshapen"
                once_more = error.kind == "misshapen" and misshapen == 1  # each one is paid for
                if once_more or error.kind in ("outage", "rate"):
                    await backoff.wait(error)
                elif self._ask_for_less(error, transcript):
                    log.info("%s: %s; asking for less", self._model.agent.model, error)
                else:
                    raise fatal(self._model.agent, error) from None

    async def _attempt(self, transcript: Transcript) -> Turn:
        model, limit = self._model, self._output_tokens
        worst = model.worst(self._history.most_tokens(transcript), limit)
        settings = model.client.settings(self._effort, limit) | {"max_tokens": limit}
        request = ClientRequest(self._history.messages(transcript), settings, self._tools)
        async with (
            model.throttle(model.agent.model).slot(),
            model.meter.call(self._account, model.agent.model, worst, model.agent.name) as call,
        ):
            began = time.monotonic()
            response = await model.wire.send(request, call)
            turn = to_turn(response)
            turn.seconds = round(time.monotonic() - began, 3)
            counted = turn.usage.input and turn.usage.input + turn.usage.output
            usd = reported_usd(response)
            if not counted:
                log.warning("%s reported no usage, so tokens are estimated", model.agent.model)
                turn.usage = _estimate(worst, turn)
                usd = usd or call.charge.reserved_usd
            await call.settle(turn.usage, served=turn.model, reported_usd=usd)
        self._history.add(response, counted)
        turn.left_out = self._history.left_out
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
        if can_halve and self._output_tokens > self._history.most_tokens(transcript):
            self._output_tokens //= 2  # room kept for the reply is most of what does not fit
            return True
        return self._history.shrink(transcript)


def _define(tool: Tool) -> ToolDefinition:
    schema = {
        "type": "object",
        "properties": {tool.parameter: {"type": "string"}},
        "required": [tool.parameter],
    }
    return ToolDefinition(
        name=tool.name, description=tool.description, parameters_json_schema=schema, strict=False
    )


def _estimate(worst: Usage, turn: Turn) -> Usage:
    output = sum(len(text.encode(errors="replace")) for text in written(turn))
    return Usage(input=worst.input // BYTES_A_TOKEN, output=output // BYTES_A_TOKEN + 1)
