"""Harnesses that are programs in the sandbox, and call their model through the gateway."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Literal

from plasticity.agents.contract import Ending, Harness, Install, Job, Workspace
from plasticity.agents.programs import binaries
from plasticity.agents.programs.conversation import Conversation
from plasticity.agents.programs.process import Launch
from plasticity.models.gateway.endpoint import GatewayEndpoint
from plasticity.models.meter import Meter
from plasticity.store.records import ToolCall
from plasticity.study import AgentSpec, Effort

DUMMY_KEY = "the-gateway-has-the-key"
A_WEEK_MS = 7 * 24 * 3600 * 1000
"""A CLI's timeout for a model call. It is the gateway that decides when to give up."""


@dataclass(frozen=True)
class Role:
    name: Literal["act", "reflect"]
    effort: Effort | None


class Program(Harness):
    needs_model = True
    quits_when_cut_off = False

    def __init__(self, agent: AgentSpec, meter: Meter, concurrency: int) -> None:
        self.agent = agent
        self.install = _install(agent)
        self.model = agent.model.partition("/")[2]
        self.gateway = GatewayEndpoint(agent, meter, concurrency)

    @abstractmethod
    def launch(self, job: Job, role: Role) -> Launch: ...

    @staticmethod
    def skill_of(call: ToolCall) -> str | None:
        return None

    async def act(self, job: Job, workspace: Workspace) -> Ending:
        return await self._run(job, workspace, Role("act", self.agent.effort))

    async def reflect(self, job: Job, workspace: Workspace) -> Ending:
        effort = self.agent.reflection_effort or self.agent.effort
        return await self._run(job, workspace, Role("reflect", effort))

    async def close(self) -> None:
        await self.gateway.close()

    async def _run(self, job: Job, workspace: Workspace, role: Role) -> Ending:
        conversation = Conversation(self.gateway, job, workspace, self)
        ended = await conversation.follow(self.launch(job, role))
        return conversation.ending(ended)


def _install(agent: AgentSpec) -> Install:
    mounts = tuple(agent.mounts)
    if cli := binaries.CLIS.get(agent.harness):
        find = partial(binaries.find, agent.harness, agent.binary)
        return Install(find, mounts, cli.instructions, skills=True)
    return Install(mounts=mounts)
