"""A run as one file to publish: its records, its report, and a study file with what it needs."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from plasticity.analysis.history import Snapshot
from plasticity.analysis.results.overview import results
from plasticity.errors import InputError
from plasticity.report.page.layout import render
from plasticity.report.sharing.paths import path_hider
from plasticity.report.sharing.study import SharedStudy, shared_study, without_secrets
from plasticity.store import activity, files
from plasticity.store.bundle import RUN
from plasticity.store.run import Run
from plasticity.study import slug
from plasticity.tasks import code_digest

INPUT_BYTES, INPUT_FILES = 100_000_000, 20_000
"""Of each file or folder that a study names."""
RECORDS = ("*.jsonl", "prices.json", "trained.json", activity.STOPPED)
FOLDERS = ("lineages", "parents", "grades", "judge", "experiments", "verdicts")


@dataclass
class Bundled:
    path: Path
    inputs: list[str] = field(default_factory=list)
    """The user's files that it holds."""
    lacking: list[str] = field(default_factory=list)
    """Those that the study names, and that its reader must supply."""


def export_bundle(run: Run, out: Path) -> Bundled:
    """`out` is a file, or a folder to put one in."""
    run = Snapshot.of(run)
    if activity.is_running(run.path):
        raise InputError(f"{run.path} is still running; let it finish, or stop it")
    if out.is_dir() or not out.suffix:
        out /= f"{slug(run.path.resolve().name) or 'run'}.zip"
    if out.exists() and not _holds_a_run(out):
        raise InputError(f"{out} exists and is not a bundle; give another --out")
    page, study = render([run], results(run, draws=0)), shared_study(run)
    made, hide = Bundled(out, lacking=list(study.programs)), _hider(run)
    inputs = _inputs(run, study, made, hide)
    note = f"# Supply your own, and give their paths: {json.dumps(made.lacking)}\n"
    out.parent.mkdir(parents=True, exist_ok=True)
    draft = out.with_name(f".{out.name}.draft")
    try:
        with ZipFile(draft, "w", ZIP_DEFLATED) as bundle:
            bundle.writestr("study.toml", hide((note * bool(made.lacking) + study.toml).encode()))
            bundle.writestr("report.html", page)
            for name, data in inputs.items():
                bundle.writestr(name, data)
            for path in _records(run.path):
                data = _manifest(Run(path.parent)) if _is_manifest(run, path) else path.read_bytes()
                bundle.writestr(RUN + path.relative_to(run.path).as_posix(), hide(data))
        draft.replace(out)
    finally:
        draft.unlink(missing_ok=True)
    return made


def _holds_a_run(path: Path) -> bool:
    """A spreadsheet or any other zip file of the user's must not be replaced."""
    try:
        with ZipFile(path) as archive:
            return f"{RUN}run.json" in archive.namelist()
    except BadZipFile:
        return False


def _hider(run: Run) -> Callable[[bytes], bytes]:
    hide_paths = path_hider([run])

    def hide(data: bytes) -> bytes:
        if b"\0" in data:
            return data
        return hide_paths(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    return hide


def _records(folder: Path) -> Iterator[Path]:
    """Only what plasticity wrote there, less its drafts. A link might lead to any file."""
    paths = [folder / "run.json", *(path for part in RECORDS for path in folder.glob(part))]
    for top in FOLDERS:
        for parent, folders, names in os.walk(folder / top):
            folders[:] = sorted(f for f in folders if not _is_draft(f) and f != "__pycache__")
            paths += (Path(parent, name) for name in sorted(names) if not _is_draft(name))
    return (path for path in paths if path.is_file() and not path.is_symlink())


def _is_draft(name: str) -> bool:
    return name == ".lock" or (name.startswith(".") and name.endswith(".draft"))


def _is_manifest(run: Run, path: Path) -> bool:
    """The run's own, or an experiment's."""
    return path.name == "run.json" and len(path.relative_to(run.path).parts) <= 3


def _manifest(run: Run) -> bytes:
    manifest: dict[str, Any] = json.loads(files.dump(run.manifest))
    manifest["study"] = shared_study(run, keep_parents=True).tables | {"folder": "."}
    for info, table in zip(manifest["tasks"].values(), manifest["study"]["task"], strict=False):
        info.update(name=table["name"], options=without_secrets(info["options"]))
    return json.dumps(manifest, indent=2, ensure_ascii=False).encode()


def _inputs(
    run: Run, study: SharedStudy, made: Bundled, hide: Callable[[bytes], bytes]
) -> dict[str, bytes]:
    """Users' own files go in as they are, since a change could alter a score."""
    found: dict[str, bytes] = {}
    for name, path in study.inputs.items():
        if (content := _read_input(name, path, run)) is None:
            made.lacking.append(name)
            continue
        if path.is_relative_to(run.path):
            content = {key: hide(data) for key, data in content.items()}
        found |= content
        made.inputs += [f"{name}/"] if path.is_dir() else content
    return found


def _read_input(name: str, path: Path, run: Run) -> dict[str, bytes] | None:
    """None for what is gone or too large, and for a repository, whose history may be private."""
    if (path / ".git").exists() or run.path.resolve().is_relative_to(path.resolve()):
        return None
    try:
        if path.is_dir():
            held = files.read_users_folder(path, INPUT_BYTES, INPUT_FILES).items()
            kept = {f"{name}/{k}": v for k, v in held if not Path(k).name.startswith(".env")}
            return kept or {f"{name}/": b""}
        if path.stat().st_size > INPUT_BYTES:
            return None
        if path.suffix != ".py":
            return {name: path.read_bytes()}
        module = ModuleType("bundled")  # only to name the file: nothing is imported
        module.__file__ = str(path)
        return {
            (Path(name).parent / file.relative_to(path.parent)).as_posix(): data
            for file, data in code_digest.sources(module).items()
        }
    except (OSError, SyntaxError, ValueError):
        return None
