"""Live progress of a run: score, spend and time left."""

import logging
import time
from collections import defaultdict
from statistics import fmean
from types import TracebackType
from typing import Self

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from plasticity.cli.output import errors, plain
from plasticity.models.meter import Meter
from plasticity.running.runner import Observer
from plasticity.store.design import Decision
from plasticity.store.records import Account, Episode
from plasticity.store.run import Run
from plasticity.study import SPLITS
from plasticity.wording import counted, dollars

Key = tuple[str, str, int]


class Progress(Observer, logging.Handler):
    """Redraws on a terminal. Elsewhere it prints a line for each score or decision."""

    def __init__(self) -> None:
        logging.Handler.__init__(self, logging.WARNING)
        self.live = Live(console=errors, refresh_per_second=2, transient=True)
        self.scores: dict[tuple[Key, int], list[float]] = defaultdict(list)
        self.latest: dict[Key, str] = {}
        self.total = self.done = self.resumed = self.tested = 0

    def __enter__(self) -> Self:
        logging.getLogger("plasticity").addHandler(self)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        logging.getLogger("plasticity").removeHandler(self)
        self.live.stop()

    def emit(self, record: logging.LogRecord) -> None:
        errors.print(plain(record.getMessage()), style="yellow")

    def understood(self, previews: dict[str, str]) -> None:
        for task, preview in previews.items():
            if preview:
                errors.print(plain(f"{task}: {preview}"))

    def started(self, run: Run, meter: Meter, warnings: list[str]) -> None:
        self.manifest, self.meter, self.began = run.manifest, meter, time.monotonic()
        self.design, self.adaptive = run.design, run.study.schedule == "adaptive"
        for warning in warnings:
            errors.print(f"warning: {plain(warning)}", style="yellow")
        if self.adaptive:
            errors.print(plain(_introduction(run)))
        for lineage in run.lineages():
            key = (lineage.agent, lineage.task, lineage.number)
            if not (self.adaptive and lineage.number):
                self.latest[key] = "starting"
            last_done = run.rounds_done(lineage) - 1
            for t in range(run.design.rounds(*key[:2]) + 1):
                games = sum(run.design.games(*key[:2], t).values())
                self.total += games
                if t < last_done:  # its score is old news
                    self.done += games
                    continue
                for episode in lineage.checkpoint(t).episodes():
                    self._count(key, t, episode)
        self.resumed = self.done
        if self.resumed:
            of = "" if self.adaptive else f" of {self.total:,}"
            errors.print(f"Going on: {self.done:,}{of} games are already played.")
        if errors.is_terminal:
            self.live = Live(
                console=errors, refresh_per_second=2, transient=True, get_renderable=self._draw
            )
            self.live.start()

    def played(self, account: Account, episode: Episode) -> None:
        key = (account.agent, account.task, account.lineage)
        if account.purpose in SPLITS:
            scored = self._count(key, account.checkpoint, episode)
            if scored and not errors.is_terminal:
                errors.print(f"{self._title(key)}: {self.latest[key]} | {self._status()}")
        elif account.purpose == "experiment":  # only improve plays these in its own run
            self.done, self.tested = self.done + 1, self.tested + 1
            if self.tested == 1 or (self.tested % 100 == 0 and not errors.is_terminal):
                errors.print(f"Testing the winner of the race | {self._status()}")

    def decided(self, decision: Decision) -> None:
        key = (decision.agent, decision.task, 0)
        self.latest[key] = plain("; ".join(filter(None, [decision.reason, decision.forecast])))
        if decision.stop != "unaffordable" and (decision.stop or not errors.is_terminal):
            stops = "stops: " if decision.stop else ""
            errors.print(f"{self._title(key)}: {stops}{self.latest[key]} | {self._status()}")

    def _count(self, key: Key, t: int, episode: Episode) -> bool:
        """Whether this game completed a checkpoint's score."""
        self.done += 1
        if self.adaptive or episode.split != self.manifest.tasks[key[1]].scored_split:
            return False
        self.scores[key, t].append(episode.score)
        if len(self.scores[key, t]) < self.design.games(*key[:2], t)[episode.split]:
            return False
        score = fmean(self.scores.pop((key, t)))
        self.latest[key] = f"checkpoint {t} of {self.design.rounds(*key[:2])} scored {score:.0f}"
        return True

    def _title(self, key: Key) -> str:
        number = f" #{key[2]}" if self.manifest.study.lineages > 1 and not self.adaptive else ""
        return plain(f"{key[0]} on {key[1]}{number}")

    def _status(self) -> str:
        cap = self.manifest.study.cap_usd
        parts = [f"{self.done:,}{'' if self.adaptive else f'/{self.total:,}'} games"]
        if cap is not None and (self.meter.billed_usd or not self.meter.nominal_usd):
            parts.append(f"{dollars(self.meter.billed_usd)} of {dollars(cap)}")
        if self.meter.nominal_usd:
            parts.append(f"{dollars(self.meter.nominal_usd)} nominal")
        if not self.adaptive and (new := self.done - self.resumed):
            left = (time.monotonic() - self.began) / new * (self.total - self.done)
            parts.append(f"about {left:.0f} s left" if left < 120 else f"{left / 60:,.0f} min left")
        return ", ".join(parts)

    def _draw(self) -> Group:
        table = Table.grid(padding=(0, 2))
        for key, latest in list(self.latest.items()):
            table.add_row(Text(self._title(key), style="bold"), Text(latest))
        bar = ProgressBar(self.total, self.done, width=50)
        if self.adaptive:  # it ends with its money, if not before
            spent = self.meter.billed_usd or self.meter.nominal_usd
            bar = ProgressBar(self.manifest.study.cap_usd if spent else None, spent, width=50)
        return Group(table, bar, Text(self._status()))


def _introduction(run: Run) -> str:
    study = run.study
    sizes = {str(info.limits.games["train"]): None for info in run.manifest.tasks.values()}
    cap = "" if study.cap_usd is None else f", and never more than {dollars(study.cap_usd)}"
    rounds = counted(max(map(study.rounds_of, study.agents)), "round")
    games = f"{' or '.join(sizes)} training games"
    return f"An adaptive run in {run.path}: up to {rounds} of {games}{cap}."
