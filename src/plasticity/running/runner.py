"""Opens a run folder, and puts together the players of its study."""

from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path

from plasticity.agents import prompts
from plasticity.agents.registry import load_harness
from plasticity.episodes.dealer import Dealer
from plasticity.episodes.executor import Executor, LocalExecutor
from plasticity.episodes.forfeits import ForfeitWatch
from plasticity.episodes.held_out import HeldOut
from plasticity.episodes.jobs import Slots
from plasticity.episodes.player import Player
from plasticity.episodes.scoring import Scoring
from plasticity.errors import InputError
from plasticity.learning.trainer import Trainer, open_trainer
from plasticity.models.keys import read_key
from plasticity.models.meter import Meter
from plasticity.models.prices import costs_money, tariff
from plasticity.running.description import Description, describe, keep_hidden
from plasticity.running.driver import follow
from plasticity.running.loop import Chain
from plasticity.running.needs import sandbox_needed
from plasticity.running.parent import adopt
from plasticity.running.resume import extended, note_sandbox
from plasticity.running.schedules.contract import Schedule
from plasticity.running.schedules.fixed import Fixed
from plasticity.running.trained import trained_on
from plasticity.store.activity import active
from plasticity.store.design import Decision
from plasticity.store.records import Account, Episode, Manifest
from plasticity.store.run import Run
from plasticity.study import Study


class Observer:
    """Hears how a run goes. Override what you need; it is called in the run's own thread."""

    def understood(self, previews: dict[str, str]) -> None:
        """By task: how its data was read, in words. Empty for a task that reads none."""

    def started(self, run: Run, meter: Meter, warnings: list[str]) -> None: ...

    def played(self, account: Account, episode: Episode) -> None: ...

    def decided(self, decision: Decision) -> None:
        """An adaptive run has stored its next step, or why it takes none."""


@dataclass(frozen=True)
class Runner:
    run: Run
    meter: Meter
    description: Description
    players: list[Player]
    trainers: dict[str, Trainer]
    """By agent."""
    observer: Observer

    @cached_property
    def chains(self) -> list[Chain]:
        sharing: dict[tuple[str, int, str], list[Player]] = {}
        for player in self.players:
            lineage = player.lineage
            task = "" if self.run.study.carry_rounds else lineage.task
            sharing.setdefault((lineage.agent, lineage.number, task), []).append(player)
        start = self.description.start
        return [
            Chain(
                self.run,
                players,
                start(players[0].agent, players[0].lineage.task),
                self.trainers[key[0]],
            )
            for key, players in sharing.items()
        ]

    async def complete(self) -> None:
        """Do all that the run lacks."""
        schedule: Schedule = Fixed(self.run, self.meter)
        if self.run.design.adaptive:
            from plasticity.running.schedules.adaptive import Adaptive  # it needs SciPy

            schedule = Adaptive(self.run, self.meter, self.description.tasks)
        await follow(schedule, self.chains, self.observer.decided)

    def chains_of(self, agent: str) -> list[Chain]:
        return [chain for chain in self.chains if chain.players[0].agent.name == agent]


@asynccontextmanager
async def open_run(
    study: Study, out: Path, observer: Observer, ray: str | None
) -> AsyncIterator[Runner]:
    """Check everything that can be checked before a call, and hold the folder."""
    _require_cap_and_keys(study)
    description = describe(study)
    keep_hidden(out, study)
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; a run needs a folder")
    back_end = None if ray else sandbox_needed(study)
    run = Run(out)
    async with AsyncExitStack() as stack:
        stack.enter_context(run.locked())
        manifest = extended(run, description.manifest)
        meter = Meter(run.ledger, study.cap_usd)
        meter.shares.caps = {a.name: a.budget_usd for a in study.agents if a.budget_usd is not None}
        executor = _cluster(ray, manifest, run) if ray else LocalExecutor()
        stack.callback(executor.close)
        # Deals wait for cores, so they must not take the threads that save finished games.
        dealing = ThreadPoolExecutor()
        stack.callback(dealing.shutdown, wait=False, cancel_futures=True)
        trained = trained_on(run, description)
        dealers = {
            name: Dealer(task, dealing, HeldOut(run, name, task, trained))
            for name, task in description.tasks.items()
        }
        scoring = {}
        for name, task in description.tasks.items():
            scoring[name] = Scoring(task, name, run.path, meter, study.concurrency)
            stack.push_async_callback(scoring[name].close)
        players, trainers = [], {}
        for agent in study.agents:
            harness = load_harness(agent, meter, study.concurrency)
            stack.push_async_callback(harness.close)
            learner = description.learners[agent.name].learner
            trainer = open_trainer(agent, learner, meter, study.concurrency)
            trainers[agent.name] = await stack.enter_async_context(trainer)
            templates = {kind: prompts.source(kind, agent) for kind in prompts.VARIABLES}
            slots = Slots(study.concurrency, meter, agent.name if len(study.agents) > 1 else None)
            watches = {
                name: ForfeitWatch(run, agent.name, name, task.keeps_points)
                for name, task in description.tasks.items()
            }
            players += [
                Player(
                    manifest=manifest,
                    lineage=run.lineage(agent.name, spec.title, number),
                    agent=agent,
                    harness=harness,
                    templates=templates,
                    slots=slots,
                    task_spec=spec,
                    dealer=dealers[spec.title],
                    scoring=scoring[spec.title],
                    forfeits=watches[spec.title],
                    executor=executor,
                    on_episode=observer.played,
                )
                for spec in study.tasks
                for number in range(max(study.most_lineages, run.most_lineages))
            ]
        run.save_manifest(manifest)
        stack.enter_context(active(run.path))
        if back_end:
            note_sandbox(run, back_end)
        run.design.record()
        for name, parent in description.parents.items():
            adopt(run, name, parent)
        for dealer in dealers.values():
            await dealer.require_cases()
        observer.understood(description.previews)
        observer.started(run, meter, description.warnings)
        yield Runner(run, meter, description, players, trainers, observer)


def _cluster(address: str, manifest: Manifest, run: Run) -> Executor:
    if not find_spec("ray"):
        raise InputError('--ray needs the extra `ray`: in a clone, pip install ".[ray]"')
    from plasticity.episodes.ray_executor import RayExecutor

    return RayExecutor(address, manifest, partial(note_sandbox, run))


def _require_cap_and_keys(study: Study) -> None:
    models = [*study.agents, *(a.learning_model for a in study.agents if a.reflection_model)]
    for agent in models:
        if costs_money(tariff(agent)) and study.cap_usd is None:
            raise InputError(f"budget_usd: a cap is needed, since {agent.model} costs money")
    for agent in models:
        read_key(agent)
