"""The typed study file."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from plasticity.errors import InputError

MAX_STUDY_BYTES = 1_000_000

Split = Literal["train", "id", "ood"]
SPLITS: tuple[Split, ...] = ("train", "id", "ood")
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Dollars = Annotated[float, Field(ge=0, strict=True)]
Seconds = Annotated[float, Field(gt=0, strict=True)]
Count = Annotated[int, Field(ge=0, le=10_000, strict=True)]
Positive = Annotated[int, Field(ge=1, strict=True)]


def _anchor(path: Path, info: ValidationInfo) -> Path:
    folder = (info.context or {}).get("folder") or Path.cwd()
    return (Path(folder) / path.expanduser()).resolve()


UserPath = Annotated[Path, AfterValidator(_anchor)]
"""A path that, in a study file, is relative to that file."""


def nearest(word: str, names: Iterable[str]) -> str:
    """Say which valid name was probably meant, or list them all."""
    names = list(names)
    if close := difflib.get_close_matches(word.lower(), names, n=1, cutoff=0.5):
        return f"did you mean {close[0]!r}?"
    return f"valid names: {', '.join(names) or 'none'}"


def slug(name: str) -> str:
    """A name as a folder name."""
    return re.sub(r"[^\w.-]+", "-", name).strip(".-")[:80]


class Settings(BaseModel):
    """A table of the study file. An unknown key is an error that names the nearest known one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict) and cls.model_config["extra"] == "forbid":
            keys = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if key not in keys and key not in cls.model_fields:
                    raise ValueError(f"unknown key {key!r}; {nearest(key, keys)}")
        return data


class Price(Settings):
    """Dollars a million tokens. A cache price that is left out follows from `input`."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    cache_write_1h: Dollars | None = None
    long_context_tokens: Positive | None = None
    """A call with more input tokens than this is priced by `long_context`."""
    long_context: "Price | None" = None


class Prompts(Settings):
    """Jinja templates that replace the built-in ones."""

    act: UserPath | None = None
    reflect: UserPath | None = None


class AgentSpec(Settings):
    """One `[[agent]]` table."""

    name: str = ""
    model: str
    harness: Literal["builtin", "claude-code", "codex", "command"] = "builtin"
    effort: Effort | None = None
    reflection_effort: Effort | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    max_output_tokens: Positive | None = None
    price: Price | None = None
    feedback: Literal["full", "outcomes", "none"] = "full"
    autoload: bool = False
    gate: Literal["valid", "plays", "improves"] = "valid"
    inventory: UserPath | None = None
    """A folder that checkpoint 0 starts from."""
    prompts: Prompts = Prompts()
    binary: UserPath | None = None
    command: list[str] | None = None
    mounts: list[UserPath] = []
    """Read-only folders that `command` needs."""

    @model_validator(mode="before")
    @classmethod
    def _name_after_model(cls, data: Any) -> Any:
        if isinstance(data, dict) and not data.get("name"):
            return data | {"name": str(data.get("model", "")).rpartition("/")[2]}
        return data

    @property
    def title(self) -> str:
        """For messages, since several agents may share a model."""
        own_name = self.name != self.model.rpartition("/")[2]
        return f"{self.name} ({self.model})" if own_name else self.model


class Games(Settings):
    """Games a checkpoint. A split that is left out keeps the task's own count."""

    train: Count | None = None
    id: Count | None = None
    ood: Count | None = None


class TaskSpec(Settings):
    """One `[[task]]` table. Keys beyond these are the task's own options."""

    model_config = ConfigDict(extra="allow")

    name: str
    label: str | None = None
    """What results call the task, where a study holds two of one name."""
    games: Games = Games()
    max_calls: Positive | None = None
    tool_seconds: Seconds | None = None
    episode_seconds: Seconds | None = None
    reflection_attempts: Positive | None = None
    reflection_calls: Positive | None = None
    reflection_tool_seconds: Seconds | None = None
    reflection_seconds: Seconds | None = None
    imports: bool = True
    python_env: UserPath | None = None
    mounts: list[UserPath] = []

    @property
    def title(self) -> str:
        return self.label or self.name.rpartition(":")[2].rstrip("/").rpartition("/")[2]


class Study(Settings):
    """An experiment: each agent learns each task, `lineages` times over."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    rounds: Annotated[int, Field(ge=0, le=999, strict=True)] = 20
    lineages: Annotated[Positive, Field(le=100)] = 1
    seed: Annotated[int, Field(strict=True)] = 0
    budget_usd: Dollars | None = None
    concurrency: Annotated[Positive, Field(le=10_000)] = 16
    held_out: Literal["fresh", "fixed"] = "fresh"
    schedule: Literal["even", "front-loaded"] = "even"
    carry_rounds: Positive | None = None
    """Carry one inventory through all tasks, training on each for this many rounds in turn."""
    agents: list[AgentSpec] = Field(alias="agent", min_length=1)
    tasks: list[TaskSpec] = Field(alias="task", min_length=1)
    folder: UserPath = Field(default_factory=Path.cwd)
    """Where relative task names and task options are looked for."""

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


S = TypeVar("S", bound=BaseModel)


def parse(kind: type[S], data: Mapping[str, Any], where: str, folder: Path | None = None) -> S:
    """Validate what a user wrote. The error is one line: the key, the problem and a hint."""
    try:
        return kind.model_validate(dict(data), context={"folder": folder})
    except ValidationError as error:
        first = error.errors()[0]
        key = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in first["loc"])
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] == "literal_error":
            choices = re.findall(r"'([^']*)'", first["ctx"]["expected"])
            problem = f"{first['input']!r} is not valid; {nearest(str(first['input']), choices)}"
        elif first["type"] == "missing":
            problem = "this key is required"
        elif first["type"] == "list_type" and key in (".agent", ".task"):
            problem = f"write each one as a table headed [[{key[1:]}]], with double brackets"
        elif first["type"] != "value_error":
            problem += f", not {first['input']!r:.60}"
        raise InputError(": ".join(filter(None, [where, key.lstrip("."), problem]))) from None


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file that a user wrote."""
    try:
        if path.stat().st_size > MAX_STUDY_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_STUDY_BYTES:,} bytes")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: its brackets are nested too deeply") from None


def load_study(path: str | Path) -> Study:
    """Read and validate a study file."""
    path = Path(path)
    folder = path.resolve().parent
    return parse(Study, {"folder": folder} | read_toml(path), str(path), folder)
