"""A reference agent behind the interface of a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from plasticity.agents.reference.behaviour import BEHAVIOURS
from plasticity.errors import InputError
from plasticity.models.contract import Chat, Tool
from plasticity.models.meter import Meter
from plasticity.store.records import Account, Transcript, Turn, Usage
from plasticity.study import Effort, ModelSpec, nearest

CHARACTERS_A_TOKEN = 4


class ReferenceModel:
    """Each reply is a function of the transcript alone. It is not a language model."""

    def __init__(self, agent: ModelSpec, meter: Meter) -> None:
        name = agent.model.removeprefix("reference/")
        if name not in BEHAVIOURS:
            hint = nearest(name, BEHAVIOURS)
            raise InputError(f"agent.model: there is no reference agent {name!r}; {hint}")
        meter.tariff(agent)
        self._behaviour = BEHAVIOURS[name]
        self._agent = agent
        self._meter = meter

    def chat(self, tools: Sequence[Tool], effort: Effort | None, account: Account) -> Chat:
        reflecting = [tool.name for tool in tools] == ["bash"]
        decide = self._behaviour.reflect if reflecting else self._behaviour.act
        return _Chat(decide, self._agent.model, self._agent.name, self._meter, account)

    async def close(self) -> None:
        """There is no connection to close."""


@dataclass(frozen=True)
class _Chat:
    decide: Callable[[Transcript], Turn]
    model: str
    caller: str
    meter: Meter
    account: Account

    async def reply(self, transcript: Transcript) -> Turn:
        turn = self.decide(transcript)
        turn.model = self.model
        turn.usage = _nominal_usage(transcript, turn)
        async with self.meter.call(self.account, self.model, turn.usage, self.caller) as call:
            await call.settle(turn.usage, served=self.model)
        return turn


def _nominal_usage(transcript: Transcript, reply: Turn) -> Usage:
    read = len(transcript.system) + len(transcript.prompt) + sum(map(_size, transcript.turns))
    return Usage(input=read // CHARACTERS_A_TOKEN, output=_size(reply) // CHARACTERS_A_TOKEN)


def _size(turn: Turn) -> int:
    calls = sum(len(str(call.arguments)) + len(call.result) for call in turn.calls)
    return len(turn.text) + calls + len(turn.note)
