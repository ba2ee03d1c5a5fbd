"""From an agent's `learner` to the learner."""

from dataclasses import dataclass
from inspect import iscoroutinefunction
from pathlib import Path
from pkgutil import resolve_name

from plasticity.errors import InputError
from plasticity.learning.contract import Learner
from plasticity.study import AgentSpec, nearest, parse
from plasticity.tasks import user_code
from plasticity.tasks.code_digest import UserSource

BUILT_IN = {
    "examples": "plasticity.learning.examples:Examples",
    "playbook": "plasticity.learning.playbook:Playbook",
    "coached-playbook": "plasticity.learning.playbook.coached:CoachedPlaybook",
    "gepa": "plasticity.learning.gepa:Gepa",
    "none": "plasticity.learning.none:NoLearning",
}


@dataclass(frozen=True)
class Loaded:
    learner: Learner | None
    """None for `reflect`."""
    source: UserSource | None = None
    """The files of a user's own class."""

    def identity(self) -> dict[str, str]:
        """What a run records, so that one curve never holds the work of two programs."""
        return {"learner.code_digest": self.source.digest} if self.source else {}


def load_learner(agent: AgentSpec, folder: Path) -> Loaded:
    """Build a learner with the study's options. Paths are relative to `folder`."""
    name, where = agent.learner, f"agent {agent.name}"
    if name == "reflect":
        if agent.learner_options:
            raise InputError(f"{where}: learner_options: reflect has none; its limits are a task's")
        return Loaded(None)
    if name in BUILT_IN:
        kind, source = resolve_name(BUILT_IN[name]), None
    elif ":" in name:
        kind, source = _own(name, folder)
    else:
        hint = nearest(name, ["reflect", *BUILT_IN, "FILE.py:CLASS"])
        hint = f"write {name}:CLASS" if name.endswith(".py") else hint
        raise InputError(f"{where}: learner: {name!r} is not valid; {hint}")
    with user_code.loading(name):
        learner = parse(kind, agent.learner_options, f"{where}: learner_options", folder)
    return Loaded(learner, source)


def names_a_learner(name: str, folder: Path) -> bool:
    """Whether `FILE.py:CLASS` is a learner, and not a task."""
    file, _, attribute = name.rpartition(":")
    if not file.endswith(".py"):
        return False
    kind = user_code.load(file, folder).get(attribute)
    return isinstance(kind, type) and issubclass(kind, Learner)


def _own(name: str, folder: Path) -> tuple[type[Learner], UserSource | None]:
    file, _, attribute = name.rpartition(":")
    code = user_code.load(file, folder)
    kind = code.get(attribute)
    if not (isinstance(kind, type) and issubclass(kind, Learner)):
        raise InputError(f"{name} is not a subclass of plasticity.Learner")
    if kind.__abstractmethods__ or not iscoroutinefunction(kind.learn):
        raise InputError(f"{name} needs the method `async def learn(self, round)`")
    return kind, code.source
