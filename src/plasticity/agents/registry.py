"""From an agent's table in a study to its harness."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from plasticity.agents.builtin import Builtin
from plasticity.agents.chat.harness import ChatHarness
from plasticity.agents.contract import Harness
from plasticity.agents.programs import binaries
from plasticity.errors import InputError
from plasticity.gc_pause import uncollected
from plasticity.models.contract import Model
from plasticity.models.meter import Meter
from plasticity.study import AgentSpec, ModelSpec

if TYPE_CHECKING:
    from plasticity.agents.programs.harness import Program

COMMAND_PROVIDERS = ("anthropic", "openai", "openrouter", "openai-chat")


@contextmanager
def _sparing_the_collector() -> Iterator[None]:
    """An SDK's import makes half a million objects that never die: spare them every collection."""
    modules = len(sys.modules)
    with uncollected():
        try:
            yield
        finally:
            if len(sys.modules) > modules:
                gc.freeze()


@_sparing_the_collector()
def load_model(agent: ModelSpec, meter: Meter, concurrency: int) -> Model:
    # Provider libraries take seconds to import, which a reference agent should not pay.
    if agent.model.startswith("reference/"):
        from plasticity.agents.reference import ReferenceModel

        return ReferenceModel(agent, meter)
    from plasticity.models.clients.hosted import HostedModel

    return HostedModel(agent, meter, concurrency)


def load_harness(agent: AgentSpec, meter: Meter, concurrency: int) -> Harness:
    """Refuses an agent that cannot run, and makes no model call."""
    kind = harness_kind(agent)
    if issubclass(kind, Builtin):
        return kind(agent, load_model(agent, meter, concurrency))
    return kind(agent, meter, concurrency)


def harness_kind(agent: AgentSpec) -> "type[Builtin | Program]":
    if agent.harness == "builtin":
        return Builtin
    if agent.harness == "chat":
        return ChatHarness
    if sys.platform != "linux":
        raise InputError(
            f"agent {agent.name}: the harness {agent.harness} runs in a sandbox, which needs "
            'Linux; harness = "chat" works anywhere'
        )
    # These import an HTTP client that the built-in loop has no use for.
    from plasticity.agents.programs import claude_code, codex, command

    kinds = {"claude-code": claude_code.ClaudeCode, "codex": codex.Codex}
    return kinds.get(agent.harness, command.Command)


def versions(agent: AgentSpec) -> dict[str, str]:
    """The version of the agent's CLI, if it has one. Refuses settings that do not fit together."""
    if problem := _conflict(agent):
        raise InputError(f"agent {agent.name}: {problem}")
    if agent.harness not in binaries.CLIS:
        return {}
    return {"version": binaries.version(agent.harness, binaries.find(agent.harness, agent.binary))}


def _conflict(agent: AgentSpec) -> str | None:
    cli = binaries.CLIS.get(agent.harness)
    if agent.binary and not cli:
        return '`binary` goes with harness = "claude-code" or "codex"'
    if bool(agent.command) != (agent.harness == "command"):
        return 'harness = "command" and command = ["PROGRAM", "ARGUMENT", ...] go together'
    if agent.harness == "chat" and agent.model.startswith("reference/"):
        return "a reference agent plays with tools, so it needs the built-in harness"
    if agent.harness in ("builtin", "chat"):
        return "this harness takes its `mounts` from the task" if agent.mounts else None
    providers = [cli.provider] if cli else COMMAND_PROVIDERS
    if agent.model.partition("/")[0] not in providers:
        return f"the harness {agent.harness} needs a model from {'/, '.join(providers)}/"
    return next((f"mounts: {p} does not exist" for p in agent.mounts if not p.exists()), None)
