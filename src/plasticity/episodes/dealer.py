"""Which games are played. No agent has a say in it, so all meet the same ones."""

import asyncio
from collections import OrderedDict
from concurrent.futures import Executor

from plasticity.episodes.executor import on_a_core
from plasticity.episodes.held_out import HeldOut
from plasticity.episodes.task_errors import task_code
from plasticity.errors import StoppedError
from plasticity.store.design import Design
from plasticity.store.records import Case
from plasticity.store.run import Lineage, Run
from plasticity.study import Split
from plasticity.tasks.contract import Deal, Task

REMEMBERED = 4_000
LARGE_BYTES = 20_000
"""A larger case is made again for each agent: it may hold a whole folder."""


def deals(design: Design, lineage: Lineage, t: int, split: Split) -> list[Deal]:
    """The games that a lineage plays at checkpoint `t`."""
    count = design.games(lineage.agent, lineage.task, t)[split]
    serials = design.serials(lineage.task, t, split)[:count]
    seed, dealt_at = design.manifest.study.seed, 0 if design.repeats(split) else t
    return [Deal(seed, lineage.number, dealt_at, split, *place) for place in enumerate(serials)]


def final_deal(run: Run, serial: int) -> Deal:
    """A game that is kept apart from all that a run chooses by."""
    return Deal(run.study.seed, 0, 0, "id", serial, serial, final=True)


def first_final(run: Run, title: str, task: Task) -> int:
    """A task that deals from one long list must not start again where the run began."""
    return run.design.dealt(title, "id") if task.final_cases() is None else 0


class Dealer:
    """Makes a task's cases, once for all agents: finding an opening takes a search."""

    def __init__(self, task: Task, threads: Executor, held_out: HeldOut) -> None:
        self.held_out = held_out
        self.task = task
        self.threads = threads
        self.cases: OrderedDict[Deal, asyncio.Future[Case]] = OrderedDict()

    async def case(self, deal: Deal) -> Case:
        return await self.held_out.case(deal, self._made)

    async def require_cases(self) -> None:
        """Refuse, before any call, a task that has nothing left to hold out."""
        for deal in self.held_out.first_deals():
            await self.case(deal)

    async def _made(self, deal: Deal) -> Case:
        if self.task.is_instant():
            return self._make(deal)
        if deal not in self.cases:
            making = self.threads.submit(on_a_core, self._make, deal)
            self.cases[deal] = asyncio.wrap_future(making)
            if len(self.cases) > REMEMBERED:
                self.cases.popitem(last=False)
        try:
            case = await asyncio.shield(self.cases[deal])
        except StoppedError:
            self.cases.pop(deal, None)  # an engine may have died, and the next try gets a new one
            raise
        if len(case.model_dump_json()) > LARGE_BYTES:
            self.cases.pop(deal, None)
        return case

    def _make(self, deal: Deal) -> Case:
        with task_code():
            return self.task.deal(deal)
