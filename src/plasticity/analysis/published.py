"""What `results`, `compare` and `report` read besides run folders: bundles, and curve files."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from plasticity.analysis.results.curve_file import FileCurve, read_curves
from plasticity.analysis.sources import Runs, Source, open_sources
from plasticity.errors import InputError
from plasticity.store.bundle import is_bundle, open_bundle
from plasticity.store.run import Run
from plasticity.store.trained import enclosing_run

UNKNOWN_SETUP = "a file does not say which tasks were played, or how large a round was"


@dataclass(frozen=True)
class Given:
    """What a reader was given, opened."""

    sources: list[Source]
    files: list[Path]
    """CSV files of curves."""
    bundled: bool

    @property
    def lone_folder(self) -> Path | None:
        """The run folder, if nothing else was given."""
        alone = len(self.sources) == 1 and not (self.files or self.bundled)
        return self.sources[0].run.path if alone else None

    def curves(self, by: str, agents: Collection[str]) -> Iterator[FileCurve]:
        """A name that is already taken gains that of its file."""
        if self.files and by == "tokens":
            raise InputError(f"{self.files[0]} gives dollars, so it cannot be read --by tokens")
        taken = set(agents)
        for file in self.files:
            for curve in read_curves(file):
                name = curve.name
                while name in taken:
                    name += f" ({file.name})"
                taken.add(name)
                yield replace(curve, name=name)


def open_given(given: Runs) -> Given:
    runs: list[Run] = []
    files: dict[Path, Path] = {}
    bundled = False
    for item in [given] if isinstance(given, Run | str | Path) else given:
        if isinstance(item, Run):
            runs.append(item)
        elif is_bundle(path := Path(item)):
            runs.append(open_bundle(path))
            bundled = True
        elif path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".txt"):
            files.setdefault(path.resolve(), path)
        elif path.is_file():
            raise InputError(f"{path}: not a run folder, a bundle or a CSV of curves")
        else:
            runs.append(_run_at(path))
    sources = open_sources(runs) if runs or not files else []
    return Given(sources, list(files.values()), bundled)


def _run_at(path: Path) -> Run:
    """With a hint for the folder above a run, or one inside it."""
    if not Run(path).exists() and path.is_dir():
        within = (run for run in map(Run, sorted(path.glob("*"))) if run.exists())
        if near := next(within, None) or enclosing_run(path):
            raise InputError(f"{path}: not a run folder; did you mean {near.path}?")
    return Run(path)
