"""The typed study file."""

from plasticity.study.agent import AgentSpec, Prompts
from plasticity.study.file import Study, load_study
from plasticity.study.model import Effort, ModelSpec, Price
from plasticity.study.settings import (
    Count,
    Dollars,
    Positive,
    Seconds,
    Settings,
    UserPath,
    nearest,
    parse,
    read_toml,
    slug,
)
from plasticity.study.task import SPLITS, Games, Split, TaskSpec

__all__ = [
    "SPLITS",
    "AgentSpec",
    "Count",
    "Dollars",
    "Effort",
    "Games",
    "ModelSpec",
    "Positive",
    "Price",
    "Prompts",
    "Seconds",
    "Settings",
    "Split",
    "Study",
    "TaskSpec",
    "UserPath",
    "load_study",
    "nearest",
    "parse",
    "read_toml",
    "slug",
]
