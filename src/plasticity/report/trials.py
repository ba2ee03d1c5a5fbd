"""The result of `ablate` or `evaluate` in words, the same in the terminal and on the page."""

from typing import NamedTuple

from plasticity.analysis.numbers import shown_gain, signed, span
from plasticity.experiments.records import Control, Removal, Trial
from plasticity.metrics import Estimate
from plasticity.wording import counted

COMPARISONS = {1: "is better than", 0: "cannot be told from", -1: "is worse than"}


class Variant(NamedTuple):
    """The trial's games, played with the inventory or with some change to it."""

    title: str
    score: float
    forfeits: int
    worth: Estimate | None = None
    verdict: str = "-"


def title(trial: Trial) -> str:
    games = counted(trial.games, "game")
    return f"{trial.agent} plays {games} of {trial.task} with {trial.inventory}"


def variants(trial: Trial) -> list[Variant]:
    whole = f"with {trial.inventory}" if trial.against else "with the whole inventory"
    return [
        Variant(whole, trial.score, trial.forfeits),
        *(_removal(trial, part) for part in trial.without),
        *(_control(trial, control) for control in trial.controls),
    ]


def _removal(trial: Trial, part: Removal) -> Variant:
    worth = shown_gain(part.worth, part.score, trial.score)
    if trial.against and not part.artifact:
        return Variant(f"with {trial.against} instead", part.score, part.forfeits, worth)
    name, verdict = f"without {part.artifact or 'any of it'}", _verdict("having it", part.worth)
    return Variant(name, part.score, part.forfeits, worth, verdict)


def _control(trial: Trial, control: Control) -> Variant:
    if control.kind == "placebo":
        name, cause = f"with a placebo for {control.artifact or 'all of it'}", "its content"
        worth = shown_gain(control.effect, control.score, trial.score)
    else:
        name, cause = "with its use forced", "forcing"
        worth = shown_gain(control.effect, trial.score, control.score)
    return Variant(name, control.score, control.forfeits, worth, _verdict(cause, control.effect))


def _verdict(cause: str, effect: Estimate) -> str:
    """It names its cause, since a bare "helps" beside "without X" reads as the opposite."""
    return {1: f"{cause} helps", 0: "cannot tell", -1: f"{cause} harms"}[effect.sign]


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
    if trial.against:
        other = trial.without[-1]
        gain = shown_gain(other.worth, other.score, trial.score)
        lines.append(
            f"{trial.inventory} {COMPARISONS[other.worth.sign]} {trial.against}: "
            f"{signed(gain.value)} points (90% interval {span(gain.interval, signed)})."
        )
    if trial.left_out:
        games = counted(trial.left_out, "game was", "games were")
        lines.append(f"{games} passed over, since the inventory may have trained on the same case.")
    return lines
