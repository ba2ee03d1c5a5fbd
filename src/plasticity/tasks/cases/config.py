"""`task.toml`, as Harbor reads it. Like Harbor, we pass over keys that it does not know."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from plasticity.tasks.cases.environment import BrokenCaseError

# Unlike a study, Harbor takes a number in quotes.
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Megabytes = Annotated[int, Field(gt=0)]
_TEMPLATE = re.compile(r"\$\{([^}:]+)(?::-(.*))?\}")
_UNITS = {"K": 1 / 1024, "M": 1, "G": 1024}


class _Table(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)


class _Metadata(_Table):
    split: str = ""
    group: str = ""


class _Phase(_Table):
    network_mode: str | None = None
    user: str | None = None


class _Agent(_Phase):
    timeout_sec: Seconds | None = None


class _Verifier(_Phase):
    timeout_sec: Seconds = 600
    env: dict[str, str] = {}
    environment_mode: str | None = None
    environment: dict[str, Any] | None = None
    collect: list[Any] = []


class _Solution(_Table):
    env: dict[str, str] = {}


class _Environment(_Table):
    docker_image: str | None = None
    workdir: str | None = Field(default=None, pattern="^/")
    env: dict[str, str] = {}
    skills_dir: str | None = None
    cpus: float = Field(default=1, gt=0)
    memory_mb: Megabytes | None = None
    storage_mb: Megabytes | None = None
    network_mode: str | None = None
    allow_internet: bool = True
    os: str = "linux"
    gpus: int = 0
    tpu: Any = None
    mcp_servers: list[Any] = []
    healthcheck: Any = None

    @model_validator(mode="before")
    @classmethod
    def _read_older_sizes(cls, table: Any) -> Any:
        for key in ("memory", "storage"):
            if isinstance(table, dict) and isinstance(size := table.get(key), str):
                if not (found := re.fullmatch(r"(\d+\.?\d*)\s*([KMG])", size.strip().upper())):
                    raise ValueError(f"{key}: {size!r} is not a size such as '2G'")
                table = {f"{key}_mb": int(float(found[1]) * _UNITS[found[2]])} | table
        return table


class Config(_Table):
    metadata: _Metadata = _Metadata()
    agent: _Agent = _Agent()
    verifier: _Verifier = _Verifier()
    solution: _Solution = _Solution()
    environment: _Environment = _Environment()
    steps: list[Any] = []

    def refuse_what_we_lack(self) -> None:
        environment, verifier = self.environment, self.verifier
        asked = {
            "steps": self.steps,
            "agent.user": self.agent.user not in (None, "root", "0"),
            "verifier.user": verifier.user not in (None, "root", "0"),
            "verifier.environment": verifier.environment is not None,
            "verifier.environment_mode": verifier.environment_mode == "separate",
            "verifier.collect": verifier.collect,
            "environment.os": environment.os.lower() != "linux",
            "environment.gpus": environment.gpus,
            "environment.tpu": environment.tpu,
            "environment.mcp_servers": environment.mcp_servers,
            "environment.healthcheck": environment.healthcheck,
        }
        if keys := [key for key, value in asked.items() if value]:
            raise BrokenCaseError(f"task.toml sets {', '.join(keys)}, which we cannot honour")

    def has_network(self, phase: _Phase, study_allows: bool) -> bool:
        """A case can turn the network off, and never on."""
        default = "public" if self.environment.allow_internet else "no-network"
        mode = phase.network_mode or self.environment.network_mode or default
        if study_allows and mode not in ("public", "no-network"):
            raise BrokenCaseError(f"task.toml sets network_mode = {mode!r}, which we cannot honour")
        return study_allows and mode == "public"

    def allowing_for_cpus(self, seconds: float) -> float:
        """There is one core, so a case that asks for more gets as much more time."""
        return seconds * max(self.environment.cpus, 1)


def variables(table: dict[str, str]) -> dict[str, str]:
    """Harbor fills in ${NAME} from the host. We use its default, to keep the host's keys out."""
    values = {}
    for key, value in table.items():
        found = _TEMPLATE.fullmatch(value)
        if found and found[2] is None:
            raise BrokenCaseError(
                f"task.toml takes {key} from this machine's {found[1]}, and no variable of the "
                "host enters a sandbox"
            )
        values[key] = found[2] if found else value
    return values
