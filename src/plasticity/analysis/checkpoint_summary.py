"""One checkpoint, cut down to what curves and costs need: a run's records do not fit in memory."""

import sys
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field

from plasticity.analysis.pricing import AccountCost
from plasticity.models.spend import Spend
from plasticity.store.records import Episode, Purpose
from plasticity.study import Split


class Sample:
    """Some games of one split, by column."""

    __slots__ = ("forfeits", "indexes", "keys", "raw", "scores")

    def __init__(self, episodes: Sequence[Episode] = ()) -> None:
        self.indexes = array("I", [episode.index for episode in episodes])
        self.scores = array("d", [episode.score for episode in episodes])
        self.keys = [sys.intern(episode.key) for episode in episodes]  # agents share openings
        self.forfeits = sum(episode.forfeit is not None for episode in episodes)
        points = (episode.details.get("raw") for episode in episodes)
        self.raw = array("d", [value for value in points if isinstance(value, int | float)])

    def __len__(self) -> int:
        return len(self.scores)


@dataclass(slots=True)
class CheckpointSummary:
    """One checkpoint of one lineage."""

    number: int
    inventory: str
    """A digest: equal for checkpoints with the same files."""
    planned: dict[Split, int]
    played: dict[Split, Sample]
    trains: bool
    """Whether a reflection on these training games follows."""
    account_costs: dict[Purpose, AccountCost]
    """The calls of the games and reflections that were finished here."""
    evidence: Sample = field(default_factory=Sample)
    """The training games that are as good as held-out ID games."""
    learning: Spend = field(default_factory=Spend)
    """All that was spent on learning in the rounds before."""

    def complete(self, split: Split) -> bool:
        """Short games end first, so a split that is partly played is no fair sample."""
        return len(self.played[split]) >= self.planned[split]

    def scored(self, split: Split) -> bool:
        return bool(self.played[split]) and self.complete(split)

    def spend(self, purpose: Purpose) -> Spend:
        return self.account_costs[purpose].used if purpose in self.account_costs else Spend()
