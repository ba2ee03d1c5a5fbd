"""A few real calls, which show whether a model can be measured, and in which harness."""

import random
import tempfile
from collections.abc import Awaitable
from dataclasses import dataclass, field
from pathlib import Path

from plasticity import clock
from plasticity.agents.registry import load_model
from plasticity.errors import CapReachedError, InputError, PlasticityError, StoppedError
from plasticity.models.clients.hosted import HostedModel
from plasticity.models.contract import Tool
from plasticity.models.errors import CallError, fatal
from plasticity.models.keys import key_name
from plasticity.models.meter import Meter
from plasticity.models.prices import MILLION, billed_usd
from plasticity.models.requests import FEWEST_TOKENS_A_WORD
from plasticity.running.health import Finding
from plasticity.store.ledger import Ledger
from plasticity.store.records import Account, Transcript
from plasticity.study import AgentSpec

CAP_USD = 0.25
OUTPUT_TOKENS = 2_048
RETRY_SECONDS = 10
CONTEXT_TOKENS = 12_000
"""Enough to find the small windows that local servers have by default."""
CONTEXT_USD = 0.03

LOOK_UP = Tool("look_up", "name", "Look up the code word of a name.")
CODE_WORD = "marmalade"
FILLER = "the and for was not you one all can has new now day way man old see two how our"
"""Each is four bytes with its space, and one token in any common vocabulary."""


@dataclass
class ModelReport:
    findings: list[Finding] = field(default_factory=list)
    advice: str = ""
    billed_usd: float = 0
    held_usd: float = 0
    """The most that calls which were cut off may have cost."""


def check_model(agent: AgentSpec, cap_usd: float = CAP_USD) -> ModelReport:
    if agent.model.startswith("reference/"):
        raise InputError("--model: a reference agent is a program, and needs no check")
    agent = agent.model_copy(update={"max_output_tokens": OUTPUT_TOKENS})
    with tempfile.TemporaryDirectory() as folder:
        meter = Meter(Ledger(Path(folder)), cap_usd)
        model = load_model(agent, meter, 1)
        assert isinstance(model, HostedModel)
        model.retry_seconds = RETRY_SECONDS
        report = clock.run(_Check(model).run())
    report.billed_usd, report.held_usd = meter.billed_usd, meter.unsettled_usd
    return report


class _Check:
    def __init__(self, model: HostedModel) -> None:
        self._model = model
        self._report = ModelReport()
        self._account = Account("doctor", model.agent.name, "", 0, 0, "experiment")
        self._talk = Transcript(prompt="Use the tool to look up Ada's code word, then tell me it.")
        self._tool_chat = model.chat([LOOK_UP], model.agent.effort, self._account)

    async def run(self) -> ModelReport:
        try:
            if await self._try("key", self._key(), needed=True):
                self._note_usage()
                tools = await self._try("tool calls", self._tool_call())
                tools = tools and await self._try("round trip", self._round_trip())
                await self._try("context", self._context(), needed=True)
                if all(found.ok or not found.needed for found in self._report.findings):
                    self._report.advice = _advice(tools)
        finally:
            await self._model.close()
        return self._report

    async def _try(
        self, name: str, step: Awaitable[tuple[bool, str]], needed: bool = False
    ) -> bool:
        """A step that ends in an error fails the check if it is `needed`."""
        try:
            (ok, detail), needed = await step, False
        except CapReachedError as error:
            raise InputError(f"{name}: {error}") from None
        except PlasticityError as error:
            # An outage says nothing of which harness suits.
            ok, detail, needed = False, str(error), needed or isinstance(error, StoppedError)
        self._report.findings.append(Finding(name, ok, detail, needed))
        return ok

    async def _key(self) -> tuple[bool, str]:
        agent = self._model.agent
        chat = self._model.chat([], agent.effort, self._account)
        turn = await chat.reply(Transcript(prompt="Reply with the one word: ready"))
        key = f"{key_name(agent)} works" if key_name(agent) else "none is needed"
        effort = f", at the effort '{turn.effort}'" if turn.effort else ""
        return True, f"{key}; {turn.model or 'the model'} answered in {turn.seconds:.1f} s{effort}"

    def _note_usage(self) -> None:
        if counted := not self._model.uncounted:
            price = self._model.price
            detail = f"counted, at ${price.input:g} in and ${price.output:g} out a million tokens"
        else:
            detail = "the server counts no tokens, so each call is billed at its worst case"
        self._report.findings.append(Finding("usage", counted, detail, needed=False))

    async def _tool_call(self) -> tuple[bool, str]:
        self._talk.turns.append(turn := await self._tool_chat.reply(self._talk))
        if any(c.name == LOOK_UP.name and isinstance(c.arguments, dict) for c in turn.calls):
            return True, "the model called the tool"
        if turn.calls:
            return False, "the model's call was malformed"
        if LOOK_UP.name in turn.text:
            return False, "the call was left in the reply's text; turn on the server's tool parser"
        return False, "the model called no tool"

    async def _round_trip(self) -> tuple[bool, str]:
        (first,) = self._talk.turns
        for call in first.calls:
            call.result = CODE_WORD
        turn = await self._tool_chat.reply(self._talk)
        if CODE_WORD not in turn.model_dump_json().lower():
            return False, "the model did not use the tool's result"
        if first.reasoning or first.usage.reasoning:
            return True, "the call and its reasoning were taken back, and the result was used"
        return True, "the result was used; the model showed no reasoning to send back"

    async def _context(self) -> tuple[bool, str]:
        words = self._affordable_words()
        text = " ".join(random.Random(0).choices(FILLER.split(), k=words))
        chat = self._model.chat([], self._model.agent.effort, self._account)
        turn = await chat.reply(Transcript(prompt=f"{text}\n\nIgnore all that, and reply: ready"))
        counted = turn.usage.input
        if turn.left_out:
            return False, f"{words:,} tokens did not fit, and {counted:,} did; a game may need more"
        if self._model.uncounted:
            return False, f"{words:,} tokens were taken, but no count shows that all were read"
        if counted < FEWEST_TOKENS_A_WORD * words:
            cut = CallError("truncated", f"it counted {counted:,} tokens for {words:,} words")
            raise fatal(self._model.agent, cut)
        return True, f"a prompt of {counted:,} tokens was read whole; no longer one was tried"

    def _affordable_words(self) -> int:
        model, meter = self._model, self._model.meter
        left = (meter.cap_usd or 0) - meter.billed_usd - meter.unsettled_usd
        words = min(CONTEXT_TOKENS, int(CONTEXT_USD * MILLION / (model.price.input or 1)))
        output = model.output_tokens(None)
        while (
            words > 1_000 and billed_usd(model.worst(4 * words + 2_000, output), model.price) > left
        ):
            words -= 1_000
        return words


def _advice(calls_tools: bool) -> str:
    if calls_tools:
        return 'The default harness, "builtin", suits this model. So does harness = "chat".'
    return 'Use harness = "chat", which needs no tool calls.'
