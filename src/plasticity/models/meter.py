"""The one place that every model call passes: it reserves, records and caps."""

import asyncio
import math
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass

from plasticity.errors import CapReachedError, InputError, StoppedError
from plasticity.models import prices
from plasticity.models.errors import CallError
from plasticity.models.shares import Shares
from plasticity.models.totals import add_up
from plasticity.store.ledger import Ledger
from plasticity.store.records import Account, Charge, Tariff, Usage
from plasticity.study import ModelSpec
from plasticity.wording import dollars

BYTES_A_TOKEN = 4
"""For estimating the tokens of a reply that reported none."""
CALLS_BETWEEN_SUMS = 1_000
"""The ledger is added up this often, so that a restart has little left to read."""
SHARE_AT_RISK = 1 / 5
"""Of what is left of the cap: the most that a kill, or a spell of failures, can take."""


@dataclass(eq=False)
class MeteredCall:
    """A call whose worst case is on disk, and which may now be sent."""

    charge: Charge
    ledger: Ledger
    id: str = ""

    async def settle(
        self, usage: Usage, used: bool = True, served: str = "", reported_usd: float | None = None
    ) -> None:
        """Record the tokens. Only then may the reply be used."""
        self.charge.usage, self.charge.reported_usd = usage, reported_usd
        await self.ledger.settle(self.id, usage, used, served, reported_usd)

    async def refund(self) -> None:
        """Settle at zero: the provider refused the request, or it never left."""
        await self.settle(Usage(), used=False)


@dataclass
class FailedCalls:
    """What a model's failed calls have taken from the cap since its last good reply."""

    usd: float = 0
    calls: int = 0
    cause: str = ""


class _ShareSpentError(Exception):
    """The call has to wait until another agent ends, and leaves some of its share."""


class Meter:
    """Holds billed, unsettled and in-flight dollars together under the cap."""

    def __init__(self, ledger: Ledger, cap_usd: float | None) -> None:
        self.cap_usd = cap_usd
        self.spent = add_up(ledger)
        self._calls = 0
        self._ledger = ledger
        self._tariffs = ledger.tariffs()
        self._checked: dict[tuple[str, str], Tariff] = {}
        self._waste: defaultdict[tuple[str, str], FailedCalls] = defaultdict(FailedCalls)
        self._in_flight: set[MeteredCall] = set()
        self._landed = asyncio.Event()
        self._queue = asyncio.Lock()
        self._agent_queues: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.shares = Shares()
        self.draining = False

    @property
    def billed_usd(self) -> float:
        return self.spent.billed_usd

    @property
    def nominal_usd(self) -> float:
        return self.spent.nominal_usd

    @property
    def unsettled_usd(self) -> float:
        """The worst case of every call whose tokens are unknown, in flight or lost."""
        return self.spent.lost_usd + self._in_flight_usd

    @property
    def _in_flight_usd(self) -> float:
        return math.fsum(call.charge.reserved_usd for call in self._in_flight)

    def tariff(self, spec: ModelSpec, model: str | None = None) -> Tariff:
        """A model's price, frozen under the spec's name. Needed before the model's first call."""
        model = model or spec.model
        tariff = self._price_to_use(spec, model)
        if self.cap_usd is None and prices.costs_money(tariff):
            raise InputError(f"{model} costs money: set a cap with budget_usd or --budget")
        frozen = self._tariffs.setdefault(spec.name, {})
        if frozen.get(model) != tariff:
            self._ledger.freeze(spec.name, model, tariff)
        frozen[model] = self._checked[spec.name, model] = tariff
        return tariff

    def _price_to_use(self, spec: ModelSpec, model: str) -> Tariff:
        """A frozen price can be corrected until a call has used it."""
        frozen = self._tariffs.get(spec.name, {}).get(model)
        if frozen is None:
            return prices.tariff(spec, model)
        given = spec.price is not None and model == spec.model
        if not (given or prices.listing(model)):
            return frozen
        wanted = prices.tariff(spec, model)
        if wanted == frozen:
            return frozen
        if (spec.name, model) not in self._checked and not self._ledger.has_tokens(
            spec.name, model
        ):
            return wanted
        if not given and prices.costs_money(frozen):  # a newer table changes no run's results
            return frozen
        raise InputError(
            f"{spec.name} already calls {model} in this run at ${frozen.price.input:g} and "
            f"${frozen.price.output:g} a million tokens, and that price cannot change now; "
            "give the same price, or use a new run"
        )

    @asynccontextmanager
    async def call(
        self,
        account: Account,
        model: str,
        worst: Usage,
        caller: str = "",
        slot: Callable[[], AbstractAsyncContextManager[None]] = nullcontext,
    ) -> AsyncIterator[MeteredCall]:
        """Reserve `worst`, which must count any cache writes. Unless settled, it stays reserved.

        `caller` is the name of the spec that gave the price: by default, the account's agent.
        `slot` is held around the call. It is given up while the call waits for another agent to
        end, since that agent may need it.
        """
        while True:
            try:
                async with slot(), self._reserved(account, model, worst, caller) as call:
                    yield call
                return
            except _ShareSpentError:
                while account.agent in self.shares.waiting and not self.draining:
                    await self._next_landing()

    @asynccontextmanager
    async def _reserved(
        self, account: Account, model: str, worst: Usage, caller: str
    ) -> AsyncIterator[MeteredCall]:
        name = caller or account.agent
        tariff, waste = self._tariffs[name][model], self._waste[name, model]
        usd = 0.0 if tariff.nominal else prices.billed_usd(worst, tariff.price)
        if usd:
            async with self._agent_queues[account.agent]:
                # Some servers let a model reason past the output limit.
                usd = max(usd, 2 * self.spent.overruns.get(model, 0))
                await self._wait_for_share(usd, account)
                await self._wait_for_room(usd, model, waste)
        self._refuse_if_draining()
        caller = "" if name == account.agent else name
        call = MeteredCall(Charge(account, model, usd, caller=caller), self._ledger)
        self._in_flight.add(call)
        try:
            call.id = await self._ledger.reserve(account, model, usd, caller)
            yield call
        except CallError as error:
            error.held_usd = usd if call.charge.usage is None else 0
            if wasted := error.held_usd or prices.bill(call.charge, tariff):
                waste.usd += wasted
                waste.calls += 1
                waste.cause = str(error)
            raise
        else:
            if call.charge.usage is not None:
                waste.usd = waste.calls = 0
        finally:
            self._in_flight.remove(call)
            if call.id:
                self.spent.add(call.charge, tariff)
            self._landed.set()
            self._calls += 1
            if self._calls % CALLS_BETWEEN_SUMS == 0:
                asyncio.get_running_loop().run_in_executor(None, add_up, self._ledger)

    async def drain(self) -> None:
        """Admit no new call, and wait for those in flight."""
        self.draining = True
        self._landed.set()
        while self._in_flight:
            await self._next_landing()

    def release(self, agent: str, stop: StoppedError | None = None) -> None:
        """An agent has ended. Unless a fault stopped it, the others get the rest of its share."""
        if stop is None or isinstance(stop, CapReachedError):
            self.shares.working.discard(agent)
        else:
            self.shares.stopped.add(agent)
        self.shares.waiting.clear()
        self._landed.set()

    async def _wait_for_share(self, usd: float, account: Account) -> None:
        agent = account.agent
        while True:
            self._refuse_if_draining()
            limit = self.shares.limit(agent, self.cap_usd or 0.0, self.spent.by_agent)
            if account.purpose == "judge":  # other agents may be waiting for the same verdict
                limit = self.shares.own_cap(agent)
            if math.isinf(limit):
                return
            spent = self.spent.by_agent.get(agent, 0.0)
            own = (call.charge for call in self._in_flight if call.charge.account.agent == agent)
            if in_flight := sum(charge.reserved_usd for charge in own):
                if in_flight + usd <= SHARE_AT_RISK * (limit - spent):
                    return
            elif spent + usd <= limit:
                return
            elif self.shares.may_grow(agent, spent + usd):
                self.shares.waiting.add(agent)
                raise _ShareSpentError
            else:
                raise CapReachedError(
                    f"{agent} has reached its part of the cap, {dollars(limit)}: {dollars(spent)} "
                    f"is spent, and the next call could cost {dollars(usd)}; "
                    "raise budget_usd (or --budget) to go on",
                    usd,
                )
            await self._next_landing()

    async def _wait_for_room(self, usd: float, model: str, waste: FailedCalls) -> None:
        cap = self.cap_usd or 0.0
        async with self._queue:  # first come, first served: cheap calls cannot starve a dear one
            while True:
                self._refuse_if_draining()
                left = cap - self.billed_usd - self.spent.lost_usd
                # Failures in a row are one accident, so they use up the same share.
                may_risk = SHARE_AT_RISK * (left + waste.usd) - waste.usd
                if (in_flight := self._in_flight_usd) + usd <= may_risk:
                    return
                if in_flight:
                    await self._next_landing()
                elif may_risk < 0 and waste.calls > 1:
                    raise StoppedError(
                        f"{model}: {waste.calls} calls in a row failed, and took "
                        f"{dollars(waste.usd)} of the cap; run the same command when that is "
                        f"fixed ({waste.cause})"
                    )
                elif usd > left:
                    raise CapReachedError(self._cap_message(cap, usd), usd)
                else:
                    return  # a call may always go alone

    async def _next_landing(self) -> None:
        self._landed.clear()
        await self._landed.wait()

    def _refuse_if_draining(self) -> None:
        if self.draining:
            raise StoppedError("the run is stopping")

    def _cap_message(self, cap: float, usd: float) -> str:
        held = self.spent.lost_usd
        lost = f", {dollars(held)} is held for calls that were cut off" if held else ""
        return (
            f"the cap of {dollars(cap)} is reached: {dollars(self.billed_usd)} is billed{lost}, "
            f"and the next call could cost {dollars(usd)}; "
            "raise budget_usd (or --budget) to go on"
        )
