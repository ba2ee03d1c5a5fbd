"""Reading a case's folder, which has Harbor's file names."""

import json
import re
from base64 import b64decode, b64encode
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer

from plasticity.errors import InputError
from plasticity.store.files import LITTER, digest, read_users_folder
from plasticity.store.records import Files, Record
from plasticity.study import Seconds, Split, parse, read_toml
from plasticity.tasks.pool import plain, split_named

MAX_CASES = 50_000
MAX_INSTRUCTION_BYTES = 1_000_000
MAX_BYTES = 10_000_000
MAX_FILES = 1_000
"""For each part of a case. It leaves the agent as much room again in its scratch folder."""
PARTS = ("instruction.md", "task.toml", "environment", "tests", "solution")
CONTAINER_FILES = ("Dockerfile", "docker-compose.yaml", "docker-compose.yml")
HOMES = {
    "app": "/workspace/scratch",
    "tests": "/workspace/tests",
    "solution": "/workspace/solution",
    "logs/verifier": "/workspace/logs/verifier",
}
# One of those at the start of a path: not after a word, nor after the closing quote of "$X".
_HARBOR_PATH = re.compile(
    rb"""(?:(?<![\w./~})*])(?<![\w})]["'])|(?<=\b[frb]["']))/(%b)(?![\w-]|\.\w)"""
    % "|".join(HOMES).encode()
)

Blob = Annotated[
    bytes,
    BeforeValidator(lambda data: b64decode(data) if isinstance(data, str) else data),
    PlainSerializer(lambda data: b64encode(data).decode()),
]


class Content(Record):
    """All that an episode needs. Dumped, it is JSON."""

    name: str
    instruction: str
    start: dict[str, Blob]
    tests: dict[str, Blob]
    seconds: float

    def key(self) -> str:
        """Of what the agent is given."""
        return digest(self.start | {"": plain(self.instruction).encode()})

    def mark(self) -> str:
        """Of the rest: the instruction's exact words, and how the work is judged."""
        words = self.instruction.split()
        return digest(self.tests | {"": json.dumps([words, self.seconds]).encode()})


@dataclass(frozen=True)
class Entry:
    """What is kept in memory of a case."""

    folder: Path
    key: str
    mark: str
    group: str
    split: Split | None

    @property
    def place(self) -> str:
        return f"case {self.folder.name}"

    def content(self) -> Content:
        content = _content(self.folder, _config(self.folder))
        if (content.key(), content.mark()) != (self.key, self.mark):
            raise InputError(f"{self.folder} was edited during the run; change it back")
        return content


class _Table(BaseModel):
    """Of `task.toml`, whose other keys are Harbor's business."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)


class _Metadata(_Table):
    split: str = ""
    group: str = ""


class _Verifier(_Table):
    timeout_sec: Seconds = 600
    environment: dict[str, Any] = {}


class _Config(_Table):
    metadata: _Metadata = _Metadata()
    verifier: _Verifier = _Verifier()
    environment: dict[str, Any] = {}


def read_entries(root: Path) -> list[Entry]:
    if (root / "instruction.md").exists():
        raise InputError(f"{root} is one case; give the folder that holds all the cases")
    try:
        folders = [path for path in sorted(root.iterdir()) if path.is_dir() and _counts(path)]
        if len(folders) > MAX_CASES:
            raise InputError(f"{root} is past the limit of {MAX_CASES:,} cases; give a sample")
        entries = [_entry(folder) for folder in folders]
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    if not entries:
        raise InputError(f"{root} has no cases: folders with instruction.md and tests/test.sh")
    return entries


def read_part(folder: Path) -> Files:
    """One of a case's folders. Its scripts get this sandbox's paths and line ends."""
    if not folder.exists():
        return {}
    if not folder.is_dir():
        raise InputError(f"{folder} is a file, and must be a folder")
    files = read_users_folder(folder, MAX_BYTES, MAX_FILES, "; give large files with `mounts`")
    return {name: _adapted(name, data) for name, data in files.items()}


def _adapted(name: str, data: bytes) -> bytes:
    if name.endswith(".sh"):
        data = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    return _rehome(data) if name.endswith((".sh", ".py")) else data


def _rehome(text: bytes) -> bytes:
    return _HARBOR_PATH.sub(lambda found: HOMES[found[1].decode()].encode(), text)


def _counts(path: Path) -> bool:
    return path.name not in LITTER and not path.name.startswith(".")


def _entry(folder: Path) -> Entry:
    config = _config(folder)
    _check_layout(folder, config)
    content = _content(folder, config)
    split = split_named(config.metadata.split, str(folder / "task.toml"))
    return Entry(folder, content.key(), content.mark(), plain(config.metadata.group), split)


def _config(folder: Path) -> _Config:
    path = folder / "task.toml"
    return parse(_Config, read_toml(path), str(path)) if path.exists() else _Config()


def _check_layout(folder: Path, config: _Config) -> None:
    for name in ("instruction.md", "tests/test.sh"):
        if not (folder / name).is_file():
            raise InputError(f"{folder}: a case needs {name}")
    files = [f"{part}{name}" for part in ("", "environment/", "tests/") for name in CONTAINER_FILES]
    signs = [name for name in files if (folder / name).exists()]
    if (config.environment | config.verifier.environment).get("docker_image"):
        signs.append("docker_image in task.toml")
    if signs:
        raise InputError(
            f"{folder}: this case needs a container image ({signs[0]}), and the sandbox runs none. "
            "If Python and shell tools are enough, remove that, put the files to start from in "
            "environment/, and give packages with `python_env`"
        )
    for path in filter(_counts, sorted(folder.iterdir())):
        if path.name not in PARTS and not path.name.upper().startswith(("README", "LICENSE")):
            raise InputError(
                f"{path}: move it to environment/ if the agent starts with it, "
                "or to tests/ if the agent must not see it"
            )


def _content(folder: Path, config: _Config) -> Content:
    path = folder / "instruction.md"
    if path.stat().st_size > MAX_INSTRUCTION_BYTES:
        limit = f"{MAX_INSTRUCTION_BYTES:,} bytes"
        raise InputError(f"{path} is past the limit of {limit}; move data to environment/")
    try:
        instruction = path.read_text(encoding="utf-8-sig").strip()
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    if not instruction:
        raise InputError(f"{path} is empty")
    return Content(
        name=folder.name,
        instruction=_rehome(instruction.encode()).decode(),
        start=read_part(folder / "environment"),
        tests=read_part(folder / "tests"),
        seconds=config.verifier.timeout_sec,
    )
