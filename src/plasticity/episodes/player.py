"""One agent on one task: all that a game or a reflection needs."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from plasticity.agents import prompts
from plasticity.agents.contract import Harness
from plasticity.episodes.dealer import Dealer
from plasticity.episodes.executor import Executor, InlineExecutor
from plasticity.episodes.forfeits import ForfeitWatch
from plasticity.episodes.jobs import Slots
from plasticity.episodes.scoring import Scoring
from plasticity.episodes.task_errors import task_code
from plasticity.sandbox import Spec
from plasticity.store.records import Account, Episode, Limits, Manifest, Purpose
from plasticity.store.run import Lineage
from plasticity.study import AgentSpec, TaskSpec
from plasticity.tasks.contract import Task


@dataclass(frozen=True)
class Player:
    manifest: Manifest
    lineage: Lineage
    agent: AgentSpec
    harness: Harness
    templates: dict[prompts.Kind, str]
    slots: Slots
    task_spec: TaskSpec
    dealer: Dealer
    scoring: Scoring
    forfeits: ForfeitWatch
    executor: Executor
    on_episode: Callable[[Account, Episode], None]

    @property
    def task(self) -> Task:
        return self.dealer.task

    @property
    def game_executor(self) -> Executor:
        instant = self.agent.harness == "chat" and self.task.is_instant()
        return InlineExecutor() if instant else self.executor

    @property
    def limits(self) -> Limits:
        return self.manifest.tasks[self.lineage.task].limits

    @property
    def sandbox(self) -> Spec:
        return sandbox_for(self.task_spec)

    def account(self, t: int, purpose: Purpose) -> Account:
        """A new one for every try, which tells a finished game's spend from a restart's."""
        return Account(
            id=secrets.token_hex(8),
            agent=self.lineage.agent,
            task=self.lineage.task,
            lineage=self.lineage.number,
            checkpoint=t,
            purpose=purpose,
        )

    def system_prompt(self, kind: prompts.Kind, **values: Any) -> str:
        setting = self.agent, self.task_spec, self.task, self.limits
        return system_prompt(kind, self.templates[kind], *setting, **values)


def sandbox_for(spec: TaskSpec) -> Spec:
    """The sandbox that a task asks for, still without files."""
    return Spec(imports=spec.imports, python_env=spec.python_env, mounts=tuple(spec.mounts))


def system_prompt(
    kind: prompts.Kind,
    template: str,
    agent: AgentSpec,
    spec: TaskSpec,
    task: Task,
    limits: Limits,
    **values: Any,
) -> str:
    with task_code():
        instructions, board = task.instructions(), task.board_source() is not None
    return prompts.render(
        kind,
        template,
        agent=agent,
        limits=limits,
        imports=spec.imports,
        instructions=instructions,
        board=board,
        keeps_points=task.keeps_points,
        own_tools=task.needs_tools,
        prose=task.takes_prose,
        **values,
    )
