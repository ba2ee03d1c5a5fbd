"""The stored results of `ablate` and `evaluate`."""

from pathlib import Path
from typing import Literal

from plasticity.analysis.sources import Runs, open_sources
from plasticity.errors import InputError
from plasticity.metrics import Estimate
from plasticity.store.records import Record
from plasticity.study import Split

FOLDER = "experiments"
RESULT = "result.json"

Kind = Literal["ablate", "evaluate"]
Verdict = Literal["better", "worse", "cannot_tell"]


def verdict_of(gain: Estimate) -> Verdict:
    return "better" if gain.sign > 0 else "worse" if gain.sign < 0 else "cannot_tell"


class Origin(Record):
    """The checkpoint that an inventory comes from."""

    agent: str
    task: str
    lineage: int
    checkpoint: int


class Removal(Record):
    """The same games, with something taken out of the inventory."""

    artifact: str | None
    """None for everything: the empty inventory."""
    description: str = ""
    shares_files_with: list[str] = []
    """Other artifacts that lost a file too, so that `worth` is partly theirs."""
    score: float
    forfeits: int
    worth: Estimate
    """The score with it less the score without, paired by game."""


class Control(Record):
    """The same games, with a placebo in place of an artifact, or with its use forced."""

    kind: Literal["placebo", "forced"]
    artifact: str | None = None
    """None for the whole inventory."""
    score: float
    forfeits: int
    effect: Estimate
    """What the content is worth beyond a placebo, or what forcing adds, paired by game."""


class Trial(Record):
    """One inventory, played by one agent on one task."""

    agent: str
    task: str
    inventory: str
    """Where it came from, for people."""
    origin: Origin | None
    """None for a folder that a person wrote."""
    split: Split
    games: int
    left_out: int
    """Games that were passed over because the inventory may have trained on them."""
    score: float
    """With the whole inventory."""
    forfeits: int
    without: list[Removal]
    """Each ablated artifact, and last the empty inventory. An evaluation has only that."""
    against: str | None = None
    """Another inventory that stood in for the empty one."""
    verdict: Verdict | None = None
    """On the inventory, against that other one."""
    controls: list[Control] = []


class Experiment(Record):
    kind: Kind
    name: str
    """Its folder under `experiments/`."""
    finished: float
    billed_usd: float
    """From its own ledger: this is not in the run's bill."""
    nominal: bool
    trials: list[Trial]


def read_experiments(runs: Runs) -> list[Experiment]:
    """The finished experiments of some runs, oldest first."""
    folders = (source.run.path / FOLDER for source in open_sources(runs))
    found = [_read(path) for folder in folders for path in folder.glob(f"*/{RESULT}")]
    return sorted(found, key=lambda experiment: experiment.finished)


def _read(path: Path) -> Experiment:
    try:
        return Experiment.model_validate_json(path.read_bytes())
    except ValueError:
        raise InputError(f"{path} is damaged; run the experiment again to restore it") from None
