"""Whether this machine has what runs need."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from plasticity import sandbox
from plasticity.agents import registry
from plasticity.agents.programs.binaries import CLIS
from plasticity.errors import InputError, PlasticityError
from plasticity.learning.registry import load_learner
from plasticity.models.keys import key_name, read_headers
from plasticity.running.needs import runs_code
from plasticity.study import AgentSpec, ModelSpec, Study, TaskSpec
from plasticity.tasks.registry import BUILT_IN, load_task

PROVIDERS = ("anthropic", "openai", "google", "openrouter")


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    detail: str
    """What was found, or how to fix it."""
    needed: bool


def examine(study: Study | None) -> list[Finding]:
    """Check what a study needs or, with none, all that any could. Makes no model call."""
    tasks = study.tasks if study else [TaskSpec(name=name) for name in BUILT_IN]
    agents = study.agents if study else [AgentSpec(name=p, model=f"{p}/any") for p in PROVIDERS]
    programs = study.agents if study else [_any_agent(harness) for harness in CLIS]
    folder = study.folder if study else Path.cwd()
    needed = study is not None
    runs_agent_code = any(runs_code(a, study) for a in agents) if study else sys.platform == "linux"
    return [
        _find("sandbox", _sandbox, runs_agent_code),
        *(_find(spec.title, partial(_engines, spec, folder), needed) for spec in tasks),
        *(_find(agent.name, partial(_key, agent), needed) for agent in agents),
        *(
            _find(f"{agent.name} learner", partial(_learner, agent, folder), needed)
            for agent in agents
            if agent.learner != "reflect" or agent.reflection_model
        ),
        *(
            _find(agent.harness, partial(_program, agent), needed)
            for agent in programs
            if agent.harness not in ("builtin", "chat")
        ),
    ]


def _find(name: str, check: Callable[[], str], needed: bool) -> Finding:
    try:
        return Finding(name, True, check(), needed)
    except PlasticityError as error:
        return Finding(name, False, str(error), needed)


def _sandbox() -> str:
    back_end = sandbox.require()
    with sandbox.open_sandbox(sandbox.Spec()) as box:
        result = box.python("print(6 * 7)", 30)
    if result.output.strip() != "42":
        raise InputError(f"{back_end} starts, but Python does not run in it: {result.output}")
    return back_end


def _engines(spec: TaskSpec, folder: Path) -> str:
    task = load_task(spec, folder)
    task.prepare(0, {"train": 0, "id": 0, "ood": 0})
    return ", ".join(f"{name} {version}" for name, version in task.engines().items()) or "ready"


def _any_agent(harness: str) -> AgentSpec:
    model = f"{CLIS[harness].provider}/any"
    return AgentSpec.model_validate({"model": model, "harness": harness})


def _program(agent: AgentSpec) -> str:
    return ", ".join(registry.versions(agent).values()) or "ready"


def _learner(agent: AgentSpec, folder: Path) -> str:
    load_learner(agent, folder)
    return _key(agent.learning_model) if agent.reflection_model else "ready"


def _key(agent: ModelSpec) -> str:
    read_headers(agent)
    name = key_name(agent)
    if name and not os.environ.get(name):
        raise InputError(f"no key; set one with `export {name}=...`")
    return f"{name} is set" if name else "needs no key"
