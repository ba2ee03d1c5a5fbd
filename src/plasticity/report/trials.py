"""The result of `ablate` or `evaluate` in words, the same in the terminal and on the page."""

from typing import NamedTuple

from plasticity.experiments.records import Trial
from plasticity.metrics import Estimate
from plasticity.wording import counted

VERDICTS = {1: "helps", 0: "cannot tell", -1: "harms"}
COMPARISONS = {"better": "is better than", "worse": "is worse than"}


class Variant(NamedTuple):
    """The trial's games, played with the inventory or with some change to it."""

    title: str
    score: float
    forfeits: int
    worth: Estimate | None = None

    @property
    def verdict(self) -> str:
        return VERDICTS[self.worth.sign] if self.worth else "-"


def title(trial: Trial) -> str:
    games = counted(trial.games, "game")
    return f"{trial.agent} plays {games} of {trial.task} with {trial.inventory}"


def variants(trial: Trial) -> list[Variant]:
    return [
        Variant("the whole inventory", trial.score, trial.forfeits),
        *(Variant(trial.title_of(r), r.score, r.forfeits, r.worth) for r in trial.without),
        *(Variant(c.title, c.score, c.forfeits, c.effect) for c in trial.controls),
    ]


def notes(trial: Trial) -> list[str]:
    lines = []
    for part in trial.without:
        if part.artifact and part.description not in ("", part.artifact):
            lines.append(f"{part.artifact}: {part.description}")
        if others := ", ".join(part.shares_files_with):
            lines.append(
                f"{part.artifact} shares files with {others}, so its worth is partly theirs."
            )
    kinds = {control.kind for control in trial.controls}
    if "placebo" in kinds:
        lines.append("A placebo is filler of the same size, so its row gives the content's worth.")
    if "forced" in kinds:
        lines.append("With use forced, the worth is what ordering the agent to use it adds.")
    if trial.verdict:
        comparison = COMPARISONS.get(trial.verdict, "cannot be told from")
        lines.append(f"{trial.inventory} {comparison} {trial.against}.")
    if trial.left_out:
        games = counted(trial.left_out, "game was", "games were")
        lines.append(f"{games} passed over, since the inventory may have trained on the same case.")
    return lines
