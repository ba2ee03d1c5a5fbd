"""Dealing the cases of a folder, less those that fail their trial."""

import logging
import os
import textwrap
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import ClassVar

from plasticity.errors import InputError
from plasticity.sandbox import images, layers
from plasticity.store.records import Case
from plasticity.study import Split
from plasticity.tasks.cases.environment import require_containers
from plasticity.tasks.cases.folder import Entry, read_entries
from plasticity.tasks.cases.progress import Progress
from plasticity.tasks.cases.trial import Trial, try_case
from plasticity.tasks.cases.verifier import FolderCase
from plasticity.tasks.cases.work import Assignment, WorkTask
from plasticity.tasks.contract import Deal
from plasticity.tasks.pool import ItemPool
from plasticity.wording import counted

SHOWN = 5
MOST_TRIED_AHEAD = 1_000
"""In a larger folder, a case that no one could foresee is tried just before its game."""

log = logging.getLogger(__name__)


class _Pool(ItemPool[Entry]):
    def __init__(self, path: Path, image: str, common: str) -> None:
        super().__init__(path, read_entries(path), attrgetter("mark"))
        self.image = image
        self.common = common
        """A digest of what every case's trial depends on."""
        self.trials: dict[Entry, Trial] = {}
        self.again = False
        """Whether to retry the cases that were broken before."""


class Cases(WorkTask):
    """One case a game: the agent works on files, and hidden tests judge what it leaves."""

    assignment: ClassVar[type[Assignment]] = FolderCase

    def read(self) -> _Pool:
        self.require_own_folder(self.image)
        source = images.digest(self.image) if self.image else ""
        options = self.model_dump(include={"tools", "setup", "network"})
        return _Pool(
            self.path, source, layers.name_for(self.version, source, options, self.host.version)
        )

    @property
    def _cases(self) -> _Pool:
        assert isinstance(self.pool, _Pool)
        return self.pool

    def instructions(self) -> str:
        where = self.explain("`/app`, unless the instruction or the image says otherwise")
        return f"{self.description}\n\nEach game gives an instruction. {where}".strip()

    def engines(self) -> dict[str, str]:
        cases = [(e.key, e.mark, e.group, e.split) for e in self.pool.items]
        return {"cases": layers.name_for(cases, self._cases.image)}

    def preview(self, seed: int) -> str:
        return f"{counted(len(self.pool.items), 'case')}: {self.describe_splits(seed)}."

    def prepare(self, seed: int, needed: Mapping[Split, int]) -> list[str]:
        """`plasticity check` calls this, and a run `prepare_lineages`."""
        self._cases.again = True
        return self.prepare_lineages(seed, needed, 1)

    def prepare_lineages(self, seed: int, needed: Mapping[Split, int], lineages: int) -> list[str]:
        warnings = self.shortages("cases", seed, needed)
        require_containers(self.host, self.path)
        last = [
            Deal(seed, lineage, 0, split, 0, count - 1)
            for lineage in range(lineages)
            for split, count in needed.items()
            if count
        ]
        if self.pool.final:
            last.append(Deal(seed, 0, 0, "id", 0, len(self.pool.final) - 1, final=True))
        self._try_all(
            [entry for deal in last for entry in islice(self._walk(deal), deal.serial + 1)]
        )
        for deal in last:
            self._draw(deal)  # It goes on to the cases that replace broken ones.
        trials = self._cases.trials.items()
        warnings += [f"left out {problem}" for problem in self._problems(brief=True)]
        return warnings + [
            f"{entry.place}: the untouched files already score {100 * trial.untouched:g}"
            for entry, trial in trials
            if trial.untouched
        ]

    def prepare_for_any_deal(self) -> None:
        if len(self.pool.items) <= MOST_TRIED_AHEAD:
            require_containers(self.host, self.path)
            self._try_all(list(self.pool.items))

    def self_test(self) -> list[str]:
        self._try_all(list(self.pool.items))
        return self._problems(brief=False)

    def deal(self, deal: Deal) -> Case:
        entry, assignment = self._draw(deal, late=True)
        setup = assignment.model_dump(mode="json")
        return Case(key=entry.key, setup=setup, label=entry.folder.name, like_id=self.like_id(deal))

    def _walk(self, deal: Deal) -> Iterator[Entry]:
        """The deal's split, in the order of its lineage: backwards for a negative serial."""
        size = len(self.pool.final if deal.final else self.pool.splits(deal.seed)[deal.split])
        for n in range(size):
            yield self.pool.draw(replace(deal, serial=n if deal.serial >= 0 else ~n))

    def _draw(self, deal: Deal, late: bool = False) -> tuple[Entry, FolderCase]:
        place = deal.serial if deal.serial >= 0 else ~deal.serial
        tried = ((entry, self._try(entry, late).assignment) for entry in self._walk(deal))
        sound = list(islice(((entry, case) for entry, case in tried if case), place + 1))
        if not sound:
            kind = "final" if deal.final else deal.split
            problems = "\n".join(self._problems(brief=False)[:SHOWN])
            raise InputError(f"{self.path}: no {kind} case can be scored\n{problems}")
        return sound[place % len(sound)]

    def _try(self, entry: Entry, late: bool = False) -> Trial:
        """A `late` trial is one that `prepare` did not foresee."""
        pool = self._cases
        if entry not in pool.trials:
            with layers.lock(f"trial-{entry.key}"):
                if entry not in pool.trials:
                    pool.trials[entry] = try_case(self, entry, pool.common, pool.again)
                    if late and (problem := pool.trials[entry].problem):
                        log.warning("left out %s: %s", entry.place, problem.partition("\n")[0])
        return pool.trials[entry]

    def _try_all(self, entries: list[Entry]) -> None:
        entries, progress = list(dict.fromkeys(entries)), Progress(self.path.name)
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            for n, _ in enumerate(threads.map(self._try, entries), 1):
                progress.say(f"built and tried {n:,} of {counted(len(entries), 'case')}")

    def _problems(self, brief: bool) -> list[str]:
        problems = []
        for entry, trial in sorted(self._cases.trials.items(), key=lambda pair: pair[0].folder):
            first, _, rest = trial.problem.partition("\n")
            if brief and rest:
                hint = "" if self._cases.again else "\n`plasticity check` shows more."
                rest = textwrap.shorten(rest, 300) + hint
            problems += [f"{entry.place}: {first}\n{rest}".strip()] if first else []
        return problems
