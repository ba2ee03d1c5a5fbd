"""Keeps held-out games new: none that a starting inventory has trained on, and none twice."""

import asyncio
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from plasticity.errors import InputError, StoppedError
from plasticity.store.records import Case
from plasticity.store.run import Run
from plasticity.store.trained import Trained
from plasticity.study import Split
from plasticity.tasks.contract import Deal, Task
from plasticity.tasks.pool import Pooled

DRAWS = 30
FAR = 1_000_000
"""No study has so many lineages or checkpoints, so a deal that is this far off is a spare one."""

Make = Callable[[Deal], Awaitable[Case]]


@dataclass
class _Progress:
    """How far one lineage has come through one split."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    passed: int = 0
    usable: list[int] = field(default_factory=list)
    """In a pool: the serials of the cases that no inventory has trained on."""
    trained_groups: set[str] | None = None
    first_dealt: dict[str, int] = field(default_factory=dict)
    """Elsewhere: the serial at which each key was dealt."""
    by_chance: bool | None = None


class HeldOut:
    """The case that it picks depends on the run's design alone, and not on the order of asking."""

    def __init__(self, run: Run, name: str, task: Task, trained: Trained) -> None:
        self._run, self._name, self._task, self._trained = run, name, task, trained
        self._progress: dict[tuple[int, int, Split, bool], _Progress] = defaultdict(_Progress)

    async def case(self, deal: Deal, make: Make) -> Case:
        if deal.serial < 0 or (deal.split == "train" and self._task.scored_split != "train"):
            return await make(deal)
        progress = self._progress[deal.seed, deal.lineage, deal.split, deal.final]
        if isinstance(self._task, Pooled):
            return await make(await self._skip_trained(self._task, deal, progress, make))
        first = await make(deal)  # before the lock, so that slow deals are made side by side
        async with progress.lock:
            if progress.by_chance is None:
                progress.by_chance = not deal.final and await _draws_by_chance(deal, make)
            if progress.by_chance:
                await self._note_earlier(deal, progress, make)
        return await self._draw(deal, progress, make, first)

    def first_deals(self) -> list[Deal]:
        """One for each split that a starting inventory could have used up."""
        games = self._run.manifest.tasks[self._name].limits.games if self._trained else {}
        return [Deal(self._run.study.seed, 0, 0, split, 0, 0) for split in games if games[split]]

    async def _skip_trained(
        self, task: Pooled, deal: Deal, progress: _Progress, make: Make
    ) -> Deal:
        if not self._trained:
            return deal
        size = task.final_cases() if deal.final else len(task.pool.splits(deal.seed)[deal.split])
        async with progress.lock:
            if progress.trained_groups is None:
                progress.trained_groups = await self._trained_groups(task, deal, size, make)
            while len(progress.usable) <= deal.serial and progress.passed < size:
                candidate = replace(deal, serial=progress.passed)
                new_group = task.pool.draw(candidate).group not in progress.trained_groups
                if new_group and await make(candidate) not in self._trained:
                    progress.usable.append(progress.passed)
                progress.passed += 1
        if not progress.usable:
            raise self._none_left(deal)
        return replace(deal, serial=progress.usable[deal.serial % len(progress.usable)])

    async def _trained_groups(self, task: Pooled, deal: Deal, size: int, make: Make) -> set[str]:
        """A row gives away the rest of its group. Cases with tests are too slow to search."""
        groups: set[str] = set()
        for serial in range(0 if task.pool.alike or task.needs_tools else size):
            group = task.pool.draw(candidate := replace(deal, serial=serial)).group
            if group and group not in groups and await make(candidate) in self._trained:
                groups.add(group)
        return groups

    async def _note_earlier(self, deal: Deal, progress: _Progress, make: Make) -> None:
        if progress.passed >= deal.serial:
            return
        dealt = self._dealt(deal, progress.passed)
        for earlier, stored in sorted(dealt, key=lambda pair: pair[0].serial):
            key = stored or (await self._draw(earlier, progress, make, await make(earlier))).key
            progress.first_dealt.setdefault(key, earlier.serial)
            progress.passed = earlier.serial + 1

    def _dealt(self, deal: Deal, start: int) -> Iterator[tuple[Deal, str | None]]:
        """The design's deals from `start` up to this one, with the key of any that is played."""
        design = self._run.design
        agent = self._run.study.agents[0].name
        lineage = self._run.lineage(agent, self._name, deal.lineage)
        for t in range(1 if design.repeats(deal.split) else self._run.last_checkpoint + 1):
            serials = design.serials(self._name, t, deal.split)
            wanted = range(bisect_left(serials, start), bisect_left(serials, deal.serial))
            resuming = wanted and start == 0  # reading is quicker than dealing them all again
            played = lineage.checkpoint(t).episodes(deal.split) if resuming else []
            keys = {episode.index: episode.key for episode in played}
            for n in wanted:
                yield replace(deal, checkpoint=t, index=n, serial=serials[n]), keys.get(n)

    async def _draw(self, deal: Deal, progress: _Progress, make: Make, case: Case) -> Case:
        """A task with few cases has to repeat some, and results count those as repeats."""
        repeat = None
        for draw in range(1, DRAWS):
            if case not in self._trained:
                if progress.first_dealt.get(case.key, deal.serial) >= deal.serial:
                    return case
                repeat = repeat or case
            spare = replace(deal, lineage=deal.lineage + draw * FAR)
            if not repeat and draw > DRAWS // 2:  # for a task whose lineages share their games
                spare = replace(spare, checkpoint=deal.checkpoint + draw * FAR)
            case = await make(spare)
        if repeat is None:
            raise self._none_left(deal)
        return repeat

    def _none_left(self, deal: Deal) -> InputError:
        return InputError(
            f"task {self._name}: a starting inventory has trained on all of the {deal.split} "
            "cases, so none is left to hold out; add new cases"
        )


async def _draws_by_chance(deal: Deal, make: Make) -> bool:
    """Whether a task deals at random. One that goes by serial never deals a case twice."""
    first = replace(deal, checkpoint=0, index=0, serial=0)
    with suppress(StoppedError):  # a task may have no case for a checkpoint that is not planned
        keys = [(await make(replace(first, checkpoint=t))).key for t in range(2)]
        return keys[0] != keys[1]
    return False
