"""What a diagnosis finds."""

from collections import Counter
from typing import Literal, Self, get_args

from pydantic import Field, computed_field

from plasticity.metrics import Estimate
from plasticity.store.records import Forfeit, Record
from plasticity.study import Split

Cause = Literal["no_artifact", "not_used", "used"]
Bottleneck = Literal[
    "rejected",
    "broken_tool",
    "no_artifact",
    "not_used",
    "used",
    "too_little_experience",
    "no_room",
    "cannot_tell",
    "forfeits",
    "none",
    "unknown",
]


class Decisions(Record):
    """The decisions to which some artifact could apply."""

    reused: int = 0
    reused_failed: int = 0
    missed: int = 0

    @property
    def total(self) -> int:
        return self.reused + self.reused_failed + self.missed


class Failures(Record):
    """The failures that the task's grades name. One decision may hold several."""

    no_artifact: int = 0
    not_used: int = 0
    used: int = 0

    @property
    def total(self) -> int:
        return self.no_artifact + self.not_used + self.used


class Tally(Record):
    """Both breakdowns, over some games."""

    games: int = 0
    forfeits: int = 0
    forfeits_by_kind: dict[Forfeit, int] = {}
    moves: int = 0
    """All decisions, relevant or not."""
    decisions: Decisions = Field(default_factory=Decisions)
    failures: Failures = Field(default_factory=Failures)
    not_shown: int = 0
    """Of the failures with no artifact, those that needed what training had not yet shown."""
    unsure: Failures = Field(default_factory=Failures)
    """Of each class, the failures that the rules put there by presumption."""
    relevant_failures: int = 0
    """The failures in relevant decisions."""

    def fill(self, counts: Counter[str]) -> Self:
        """Set each count from the one of its name."""
        self.games, self.forfeits, self.moves = counts["games"], counts["forfeits"], counts["moves"]
        self.forfeits_by_kind = {kind: counts[kind] for kind in get_args(Forfeit) if counts[kind]}
        self.decisions = Decisions.model_validate(counts)
        self.failures = Failures.model_validate(counts)
        self.not_shown = counts["not_shown"]
        self.unsure = Failures(**{cause: counts[f"unsure {cause}"] for cause in get_args(Cause)})
        self.relevant_failures = counts["relevant_failures"]
        return self

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reuse(self) -> float | None:
        """The share of relevant decisions in which an artifact had been used."""
        relevant = self.decisions.total
        return 1 - self.decisions.missed / relevant if relevant else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def failures_per_decision(self) -> float | None:
        """Failures per relevant decision."""
        relevant = self.decisions.total
        return self.relevant_failures / relevant if relevant else None


class CheckpointTally(Tally):
    checkpoint: int


class KindTally(Record):
    kind: str
    description: str
    failures: Failures = Field(default_factory=Failures)
    not_shown: int = 0


class Example(Record):
    """One failure, and where to find it."""

    cause: Cause
    kind: str
    run: str
    lineage: int
    checkpoint: int
    game: int
    """The game's index in the scored split."""
    move: int
    """An index into `Play.moves`."""
    action: str
    note: str
    artifacts: list[str]
    """The artifacts that covered it."""


class Event(Record):
    checkpoint: int
    """The first checkpoint that shows the change."""
    change: Literal["made", "changed", "retired", "indexed"]
    """A bare file is "indexed" when an artifact with an id takes it over."""
    failure_modes: list[str]
    """What the artifact addressed then, each as its id and description."""


class ArtifactTimeline(Record):
    """One artifact of one lineage."""

    run: str
    lineage: int
    id: str
    kind: str
    description: str
    paths: list[str]
    covers: list[str]
    """The task's kinds of failure that its last active version covers, by the rules."""
    events: list[Event] = []
    tally: Tally = Field(default_factory=Tally)
    """As if it were the only artifact, over the games in which it was active."""
    opened: int = 0
    """In how many of those games a player opened it."""

    @property
    def never_opened(self) -> bool:
        return bool(self.tally.games) and not self.opened


class Drop(Record):
    """A fall in score that luck does not explain, and the edit that came before it."""

    run: str
    lineage: int
    checkpoint: int
    """The first checkpoint with the edit."""
    before: float
    after: float
    p_value: float
    """One-sided, and multiplied by the number of edits that were tested."""
    artifacts: list[str]
    paths: list[str]
    explanation: str
    """The reflector's own account of the edit."""
    diff: str


class Verdict(Record):
    bottleneck: Bottleneck
    sentence: str
    """The likeliest bottleneck, and the experiment that would test it."""


class Judged(Record):
    """How the model-labelled counts came about."""

    model: str
    eligible: int = 0
    """The games that could have been judged."""
    unusable: int = 0
    """Games left out because no reply could be read."""
    overruled: int = 0
    """Claims that the record contradicts, which were dropped."""


class AgentDiagnosis(Tally):
    """One agent on one task, over the scored games of checkpoints 1 and later."""

    agent: str
    task: str
    split: Split
    labels: Literal["rules", "model-labelled"] = "rules"
    judge: Judged | None = None
    gain: Estimate | None = None
    """The gain in held-out score, to set against `reuse`."""
    ungraded: int = 0
    """Games left out because they have no grades yet."""
    checkpoints: list[CheckpointTally] = []
    kinds: list[KindTally] = []
    artifacts: list[ArtifactTimeline] = []
    examples: list[Example] = []
    drops: list[Drop] = []
    verdict: Verdict = Verdict(bottleneck="unknown", sentence="")


class Diagnosis(Record):
    agents: list[AgentDiagnosis]
    reuse_gain_correlation: float | None
    """Pearson's r over the pairs of agent and task scored from 0 to 100, given three or more."""
