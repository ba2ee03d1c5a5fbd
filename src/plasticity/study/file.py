"""The study file as a whole."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from plasticity.study.agent import AgentSpec
from plasticity.study.settings import (
    Dollars,
    Positive,
    Rounds,
    Settings,
    UserPath,
    parse,
    read_toml,
    slug,
)
from plasticity.study.task import TaskSpec


class Study(Settings):
    """An experiment: each agent learns each task, `lineages` times over."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    rounds: Rounds = 20
    lineages: Annotated[Positive, Field(le=100)] = 1
    seed: Annotated[int, Field(strict=True)] = 0
    budget_usd: Dollars | None = None
    concurrency: Annotated[Positive, Field(le=10_000)] = 16
    held_out: Literal["fresh", "fixed"] = "fresh"
    schedule: Literal["even", "front-loaded", "adaptive"] = "even"
    precision: Annotated[float, Field(gt=0, le=10)] | None = None
    """Adaptive: stop once the interval of P_sat reaches only this share to either side."""
    max_lineages: Annotated[Positive, Field(le=100)] = 3
    """Adaptive: lineages may be added up to this number."""
    carry_rounds: Positive | None = None
    """Carry one inventory through all tasks, training on each for this many rounds in turn."""
    agents: list[AgentSpec] = Field(alias="agent", min_length=1)
    tasks: list[TaskSpec] = Field(alias="task", min_length=1)
    folder: UserPath = Field(default_factory=Path.cwd)
    """Where relative task names and task options are looked for."""

    @property
    def cap_usd(self) -> float | None:
        """The cap on all spend. It may be left out where every agent has its own."""
        own = [agent.budget_usd for agent in self.agents if agent.budget_usd is not None]
        if self.budget_usd is None and len(own) == len(self.agents):
            return sum(own)
        return self.budget_usd

    @property
    def most_lineages(self) -> int:
        return max(self.lineages, self.max_lineages if self.schedule == "adaptive" else 0)

    def rounds_of(self, agent: AgentSpec) -> int:
        return self.rounds if agent.rounds is None else agent.rounds

    @model_validator(mode="after")
    def _suits_the_schedule(self) -> Self:
        if self.schedule != "adaptive":
            if self.precision is not None:
                raise ValueError('precision: it needs schedule = "adaptive"')
        elif self.carry_rounds:
            raise ValueError('carry_rounds: it needs schedule = "even" or "front-loaded"')
        return self

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        for key, names in [
            ("agent.name", [agent.name for agent in self.agents]),
            ("task.label", [task.title for task in self.tasks]),
        ]:
            folders = [slug(name).casefold() for name in names]
            for name, folder in zip(names, folders, strict=True):
                if not folder or folders.count(folder) > 1:
                    raise ValueError(f"{key}: {name!r} is blank or used twice; give each its own")
        return self


def load_study(path: str | Path) -> Study:
    """Read and validate a study file."""
    path = Path(path)
    folder = path.resolve().parent
    return parse(Study, {"folder": folder} | read_toml(path), str(path), folder)
