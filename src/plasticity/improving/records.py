"""What `improve` stores: the test that it planned, and then its verdict."""

from pathlib import Path
from typing import Literal, TypeVar

from plasticity.experiments.records import Verdict
from plasticity.metrics import Estimate
from plasticity.store import files
from plasticity.store.checkpoint import read_record
from plasticity.store.records import Record
from plasticity.store.run import Run

R = TypeVar("R", bound=Record)
Limit = Literal["cases", "money", "nothing"]
"""What kept the final test from having more games."""


class Standing(Record):
    """How one way of learning did. Its score is from the games that chose, so it is no proof."""

    agent: str
    learner: str
    rounds: int
    best_checkpoint: int
    games: int
    score: float | None
    """The mean of the games that were played with that checkpoint's inventory."""
    game_usd: float
    """What one game costs with it."""
    spent_usd: float
    fate: Literal["won", "dropped", "beaten"]


class FinalTest(Record):
    """The candidate and its games, stored before any of them is played."""

    agent: str
    checkpoint: int
    pruned: list[str] = []
    """Artifacts that were taken out, since no game needed them."""
    serials: list[int] = []
    reused: list[int] = []
    """Those of them that an earlier verdict used."""
    limited_by: Limit = "nothing"
    race: list[Standing]
    race_usd: float


class Change(Record):
    path: str
    added: int
    removed: int
    """Lines."""


class Regression(Record):
    label: str
    input: str
    before: float
    after: float
    folder: str
    """The game's records, within the run."""


class Improvement(Record):
    verdict: Verdict
    gain: Estimate
    """The candidate's score less the baseline's, paired, on games that no choice has seen."""
    inventory: Path
    """The one to keep: the candidate if it is better, and otherwise the baseline."""
    candidate: Path
    handover: Path | None
    """The candidate as files for use outside plasticity, if it is better."""
    how_to_use: str = ""
    """What to do with those files."""
    note: Path
    number: int
    """Of this verdict among the run's."""
    task: str
    agent: str
    checkpoint: int
    games: int
    """Pairs. There are none if no checkpoint beat the baseline in the race."""
    reused_games: int
    limited_by: Limit = "nothing"
    score_before: float | None
    score_after: float | None
    forfeits_before: int = 0
    forfeits_after: int = 0
    episode_usd_before: float | None
    episode_usd_after: float | None
    race_usd: float
    spent_usd: float
    held_usd: float
    """The worst case of calls that were cut off, which may or may not have been billed."""
    nominal: bool
    model_graded: bool
    changes: list[Change]
    pruned: list[str]
    regressions: list[Regression]
    race: list[Standing]
    limits: str
    """A digest of the budget, rounds and agents. When they change, the race goes on."""


def folder_of(run: Run, number: int) -> Path:
    return run.verdicts / str(number)


def read(kind: type[R], path: Path) -> R | None:
    return read_record(kind, path) if path.exists() else None


def latest(run: Run) -> Improvement | None:
    """With its paths starting from where the run lies now."""
    numbers = [int(path.parent.name) for path in run.verdicts.glob("[0-9]*/result.json")]
    found = read(Improvement, folder_of(run, max(numbers, default=0)) / "result.json")
    if not found:
        return None
    paths = {name: run.path / value for name, value in found if isinstance(value, Path)}
    return found.model_copy(update=paths)


def save(run: Run, improvement: Improvement) -> None:
    paths = {n: value.relative_to(run.path) for n, value in improvement if isinstance(value, Path)}
    stored = files.dump(improvement.model_copy(update=paths), indent=1)
    files.write_file(folder_of(run, improvement.number) / "result.json", stored)
