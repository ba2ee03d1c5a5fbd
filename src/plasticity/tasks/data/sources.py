"""Which files make up a data set: those of a folder, or of a Hugging Face repository."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from plasticity.errors import InputError
from plasticity.study import nearest
from plasticity.tables import files
from plasticity.tasks.data.formats import READERS
from plasticity.tasks.pool import SPLIT_NAMES

CARD = "README.md"
SUFFIXES = [suffix for suffix in READERS if suffix != ".txt"]
NOT_DATA = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json")
MAX_FILES = 10_000


class Source(NamedTuple):
    path: Path
    split: str
    """As its publisher calls it, or blank."""


def data_files(folder: Path) -> list[Path]:
    found = []
    for path in folder.rglob("*"):
        hidden = any(part.startswith((".", "~$", "__")) for part in path.relative_to(folder).parts)
        if path.suffix.lower() in SUFFIXES and not hidden and path.name not in NOT_DATA:
            found.append(path)
            files.refuse_past(folder, len(found), MAX_FILES, "files")
    return sorted(found)


def holds_data(folder: Path) -> bool:
    """Whether a folder is a data set, and neither a folder of cases nor a repository of code."""
    if (folder / ".git").exists():
        return bool(_subsets(folder))
    of_cases = any(
        next(folder.rglob(name), None) for name in ("instruction.md", "task.toml", "test.sh")
    )
    return not of_cases and bool(data_files(folder))


def sources_in(folder: Path, subset: str | None) -> tuple[list[Source], list[Path]]:
    """The files to read, and those that are passed over."""
    names = {path.relative_to(folder).as_posix(): path for path in data_files(folder)}
    if patterns := _patterns(folder, subset):
        matches = (
            Source(path, split or split_of(name))
            for split, pattern in patterns
            for name, path in names.items()
            if fnmatchcase(name, pattern)
        )
        found = list(dict.fromkeys(matches))
    else:
        names = {name: path for name, path in names.items() if _in_subset(name, subset)}
        found = [Source(path, split_of(name)) for name, path in names.items()]
        # train.jsonl and test.jsonl are the data set, whatever variants of them lie beside.
        shard = r"(?i)[a-z]+([-_.]\d+([-_]of[-_]\d+)?(-[0-9a-f]+)?)?"
        main = [
            each
            for each in found
            if split_of(each.path.name) and re.fullmatch(shard, each.path.stem)
        ]
        if len({each.split for each in main}) > 1:
            found = main
            homes = sorted({each.path.parent for each in main})
            if len(homes) > 1 and not any(split_of(home.name) for home in homes):
                listed = ", ".join(home.relative_to(folder).as_posix() for home in homes)
                raise InputError(
                    f"{folder} holds several data sets; set subset to one of {listed:.300}"
                )
        found = [each for each in found if each.split] or found
    if not found:
        raise InputError(
            f"{folder}: it has no data file" + f" for subset {subset!r}" * bool(subset)
        )
    files.refuse_past(folder, sum(e.path.stat().st_size for e in found), files.MAX_BYTES, "bytes")
    return found, [] if patterns else sorted({*names.values()} - {each.path for each in found})


def _in_subset(name: str, subset: str | None) -> bool:
    """`anatomy` is in `test/anatomy_test.csv`, and `biology` is not in `college_biology.csv`."""
    splits = "|".join(SPLIT_NAMES)
    whole = rf"(^|/|\b({splits})[_.-]){re.escape(subset or '')}(/|\.|[_-]({splits})\b)"
    return not subset or bool(re.search(whole, name)) or fnmatchcase(name, subset)


def split_of(name: str) -> str:
    words = re.findall(r"[a-z]+", name.lower())
    return next((word for word in reversed(words) if word in SPLIT_NAMES and word != "id"), "")


def _subsets(folder: Path) -> dict[str, dict[str, object]]:
    """The `configs` in the front matter of a Hugging Face data set's card."""
    with suppress(OSError, ValueError, yaml.YAMLError, LookupError, TypeError):
        card = yaml.safe_load((folder / CARD).read_text(encoding="utf-8-sig").split("---\n")[1])
        return {str(config["config_name"]): config for config in card["configs"]}
    return {}


def _patterns(folder: Path, subset: str | None) -> list[tuple[str, str]]:
    """The splits and paths that the card gives for a subset."""
    if not (subsets := _subsets(folder)):
        return []
    if subset and subset not in subsets:
        raise InputError(f"subset: there is no {subset!r}; {nearest(subset, subsets)}")
    usual = [n for n, config in subsets.items() if config.get("default") or n == "default"]
    if not (subset or usual or len(subsets) == 1):
        raise InputError(
            f"this data set has several parts; set subset to one of {', '.join(subsets):.600}"
        )
    config = subsets[subset or (usual or [*subsets])[0]]
    given = config.get("data_files") or "*"
    prefix = f"{config['data_dir']}/" if config.get("data_dir") else ""
    entries = given if isinstance(given, list) else [given]
    return [
        (
            str(entry.get("split", "")) if isinstance(entry, dict) else "",
            f"{prefix}{path}".replace("**/", "*"),
        )
        for entry in entries
        for paths in [entry.get("path", []) if isinstance(entry, dict) else entry]
        for path in (paths if isinstance(paths, list) else [paths])
    ]


def download(name: str, subset: str | None, revision: str | None) -> Path:
    """The folder, in the Hugging Face client's own cache, that holds one subset of a data set."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import DryRunError

    where: dict[str, Any] = {"repo_id": name, "repo_type": "dataset", "revision": revision}
    try:
        folder = Path(snapshot_download(**where, allow_patterns=[CARD]))
        wanted = [path for _, path in _patterns(folder, subset)] or [f"*{s}" for s in SUFFIXES]
        with suppress(DryRunError):  # offline, when nothing will be downloaded
            listing = snapshot_download(**where, allow_patterns=wanted, dry_run=True)
            size = sum(file.file_size or 0 for file in listing)
            files.refuse_past(f"hf:{name}", size, files.MAX_BYTES, "bytes")
        return Path(snapshot_download(**where, allow_patterns=wanted))
    except InputError:
        raise
    except Exception as error:  # the client passes on those of its HTTP library too
        raise InputError(f"hf:{name}: {error}") from None
