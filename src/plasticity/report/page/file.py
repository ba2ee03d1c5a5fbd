"""The report as one file."""

from pathlib import Path

from plasticity.analysis.history import Snapshot
from plasticity.analysis.published import open_given
from plasticity.analysis.results import overview as analysis
from plasticity.analysis.sources import Runs
from plasticity.errors import InputError
from plasticity.report.page.layout import render
from plasticity.report.write_errors import writing
from plasticity.store.files import write_file
from plasticity.store.run import Run

NAME = "report.html"


def write_report(
    runs: Runs,
    out: str | Path | None = None,
    *,
    draws: int = 0,
    results: analysis.Results | None = None,
) -> Path:
    """Write one HTML file that opens offline, and return its path.

    `runs` may hold bundles and CSV files of curves too.
    `out` is a file or a folder. It defaults to a lone run's folder, or else the current one.
    `draws` is the size of the paper's bootstrap, which gives its estimate an interval.
    Pass `results`, of the same runs at list prices, to save computing them again.
    """
    given = open_given(runs)
    read: list[Run] = [Snapshot.of(source.run) for source in given.sources]
    path = Path(out or given.lone_folder or "").expanduser()
    if path.is_dir() or not path.suffix:
        path /= NAME
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report's name must end in .html")
    results = results or analysis.results([*read, *given.files], draws=draws)
    page = render(read, results)
    with writing(path):
        write_file(path, page)
    return path
