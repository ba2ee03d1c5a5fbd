"""The one place that every model call passes: it reserves, records and caps."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from plasticity.errors import CapReachedError, InputError, StoppedError
from plasticity.models import prices
from plasticity.models.errors import CallError
from plasticity.models.totals import add_up
from plasticity.store.ledger import Ledger
from plasticity.store.records import Account, Charge, Tariff, Usage
from plasticity.study import ModelSpec

BYTES_A_TOKEN = 4
"""For estimating the tokens of a reply that reported none."""
CALLS_BETWEEN_SUMS = 1_000
"""The ledger is added up this often, so that a restart has little left to read."""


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


class Meter:
    """Holds billed, unsettled and in-flight dollars together under the cap."""

    def __init__(self, ledger: Ledger, cap_usd: float | None) -> None:
        self.cap_usd = cap_usd
        self.spent = add_up(ledger)
        self._calls = 0
        self._ledger = ledger
        self._tariffs = ledger.tariffs()
        self._in_flight: set[MeteredCall] = set()
        self._landed = asyncio.Event()
        self._queue = asyncio.Lock()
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
        return self.spent.lost_usd + math.fsum(c.charge.reserved_usd for c in self._in_flight)

    def tariff(self, agent: ModelSpec, model: str | None = None) -> Tariff:
        """A model's price, frozen at first use. Needed before the model's first call."""
        model = model or agent.model
        frozen = self._tariffs.setdefault(agent.name, {})
        tariff = frozen.get(model) or prices.tariff(agent, model)
        if (
            self.cap_usd is None
            and not tariff.nominal
            and (tariff.price.input or tariff.price.output)
        ):
            raise InputError(f"{model} costs money: set a cap with budget_usd or --budget")
        if model not in frozen:
            frozen[model] = self._ledger.freeze(agent.name, model, tariff)
        return frozen[model]

    @asynccontextmanager
    async def call(self, account: Account, model: str, worst: Usage) -> AsyncIterator[MeteredCall]:
        """Reserve `worst`, which must count any cache writes. Unless settled, it stays reserved."""
        tariff = self._tariffs[account.agent][model]
        usd = 0.0 if tariff.nominal else prices.billed_usd(worst, tariff.price)
        if usd:
            await self._wait_for_room(usd)
        self._refuse_if_draining()
        call = MeteredCall(Charge(account=account, model=model, reserved_usd=usd), self._ledger)
        self._in_flight.add(call)
        try:
            call.id = await self._ledger.reserve(account, model, usd)
            yield call
        except CallError as error:
            error.held_usd = usd if call.charge.usage is None else 0
            raise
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

    async def _wait_for_room(self, usd: float) -> None:
        cap = self.cap_usd or 0.0
        async with self._queue:  # first come, first served: cheap calls cannot starve a dear one
            while self.billed_usd + self.unsettled_usd + usd > cap:
                self._refuse_if_draining()
                if not any(call.charge.reserved_usd for call in self._in_flight):
                    raise CapReachedError(self._cap_message(cap, usd))
                await self._next_landing()

    async def _next_landing(self) -> None:
        self._landed.clear()
        await self._landed.wait()

    def _refuse_if_draining(self) -> None:
        if self.draining:
            raise StoppedError("the run is stopping")

    def _cap_message(self, cap: float, usd: float) -> str:
        n = 2 if cap >= 0.1 else 4
        held = self.spent.lost_usd
        lost = f", ${held:,.2f} is held for calls that were cut off" if held else ""
        return (
            f"the cap of ${cap:,.{n}f} is reached: ${self.billed_usd:,.{n}f} is billed{lost}, "
            f"and the next call could cost ${usd:,.{n}f}; "
            "raise budget_usd (or --budget) to go on"
        )
