"""Reading a case's folder, which has Harbor's format."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from plasticity.errors import InputError
from plasticity.sandbox import layers
from plasticity.store.files import LITTER
from plasticity.study import Split, parse, read_toml
from plasticity.tasks.cases.config import Config
from plasticity.tasks.pool import plain, split_named

MAX_CASES = 50_000
MAX_INSTRUCTION_BYTES = 1_000_000
FOLDERS = ("environment", "tests", "solution")
PARTS = ("instruction.md", "task.toml", *FOLDERS)

# Benchmarks mark their files so as to find them in training data. Harbor shows no agent the mark.
_CANARY = re.compile(r"(?:[ \t]*(?:<!--.*canary.*-->|#.*canary.*)[ \t]*\n)*", re.IGNORECASE)


@dataclass(frozen=True)
class Entry:
    """What is kept in memory of a case."""

    folder: Path
    key: str
    """A digest of what the agent is given."""
    mark: str
    """A digest of the rest: the instruction's exact words, and how the work is judged."""
    group: str
    split: Split | None
    image: str | None
    """The name of its image, if it gives one."""

    @property
    def place(self) -> str:
        return f"case {self.folder.name}"

    def require_unchanged(self) -> None:
        if read_entry(self.folder) != self:
            raise InputError(f"{self.folder} was edited during the run; change it back")


def read_entries(root: Path) -> list[Entry]:
    if (root / "instruction.md").exists():
        raise InputError(f"{root} is one case; give the folder that holds all the cases")
    try:
        folders = [path for path in sorted(root.iterdir()) if path.is_dir() and _counts(path)]
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    if len(folders) > MAX_CASES:
        raise InputError(f"{root} is past the limit of {MAX_CASES:,} cases; give a sample")
    if not folders:
        raise InputError(f"{root} has no cases: folders with instruction.md and tests/test.sh")
    return list(map(read_entry, folders))


def read_entry(folder: Path) -> Entry:
    try:
        config = read_config(folder)
        _check_layout(folder, config)
        text = "" if config.steps else read_instruction(folder)
        start, *judging = (_digest(folder / name) for name in FOLDERS)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    key = layers.name_for(start, plain(text), config.environment.docker_image)
    mark = layers.name_for(judging, text.split(), config.model_dump(exclude={"metadata"}))
    split = split_named(config.metadata.split, str(folder / "task.toml"))
    image = config.environment.docker_image
    return Entry(folder, key, mark, plain(config.metadata.group), split, image)


def read_config(folder: Path) -> Config:
    path = folder / "task.toml"
    return parse(Config, read_toml(path), str(path)) if path.exists() else Config()


def read_instruction(folder: Path) -> str:
    path = folder / "instruction.md"
    if path.stat().st_size > MAX_INSTRUCTION_BYTES:
        limit = f"{MAX_INSTRUCTION_BYTES:,} bytes"
        raise InputError(f"{path} is past the limit of {limit}; move data to environment/")
    try:
        text = _CANARY.sub("", path.read_text(encoding="utf-8-sig"), count=1).strip()
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    if not text:
        raise InputError(f"{path} is empty")
    return text


def files_layer(source: Path, target: str) -> str:
    """A folder's files at `target`, with their modes, times and links."""
    name = layers.name_for("files", target, _digest(source))
    return layers.make(name, lambda root: _copy(source, root / target.lstrip("/")))


def scripts_layer(source: Path) -> str:
    """`tests/` or `solution/`, whose shell scripts must run however they were saved."""

    def fill(root: Path) -> None:
        _copy(source, root / source.name)
        for path in root.rglob("*"):
            if path.is_file() and not path.is_symlink():
                with path.open("rb") as file:
                    runs = path.suffix == ".sh" or file.read(2) == b"#!"
                path.chmod(0o755 if runs else path.stat().st_mode)
                if path.suffix == ".sh":
                    text = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
                    path.write_bytes(text.replace(b"\r\n", b"\n"))
        (root / "logs/verifier").mkdir(parents=True)

    return layers.make(layers.name_for("scripts", source.name, _digest(source)), fill)


def _copy(source: Path, target: Path) -> None:
    litter = shutil.ignore_patterns(*LITTER)
    shutil.copytree(source, target, symlinks=True, ignore=litter, dirs_exist_ok=True)


def _digest(folder: Path) -> str:
    if not folder.exists():
        return ""
    if not folder.is_dir():
        raise InputError(f"{folder} is a file, and must be a folder")
    return layers.digest_of(folder, with_git=(folder / "Dockerfile").exists())


def _counts(path: Path) -> bool:
    return path.name not in LITTER and not path.name.startswith(".")


def _check_layout(folder: Path, config: Config) -> None:
    if config.steps:  # It has another layout, and will be left out.
        return
    for name in ("instruction.md", "tests/test.sh"):
        if not (folder / name).is_file():
            raise InputError(f"{folder}: a case needs {name}")
    if config.environment.docker_image or (folder / "environment/Dockerfile").exists():
        return  # What the image holds is plain from its recipe.
    for path in filter(_counts, sorted(folder.iterdir())):
        if path.name not in PARTS and not path.name.upper().startswith(("README", "LICENSE")):
            raise InputError(
                f"{path}: move it to environment/ if the agent starts with it, "
                "or to tests/ if the agent must not see it"
            )
