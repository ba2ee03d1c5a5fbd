"""One agent's scores, prices and spare games on one task, in the form that the policy takes."""

from dataclasses import dataclass

import numpy as np

from plasticity.metrics.policy import FEWEST_ROUNDS, FIRST_GAMES, State
from plasticity.running.schedules.evidence import Measured
from plasticity.running.schedules.supply import Supply
from plasticity.store.design import Counts, Decision, Design

Key = tuple[str, str]
"""An agent and a task."""

OOD_SHARE, ASKED_OOD_SHARE = 0.08, 0.3
"""The most of a budget that goes to OOD games: the task's own number, and one in the study."""
FEWEST_OOD = 4


@dataclass(frozen=True)
class Standing:
    design: Design
    supply: Supply
    played: Decision
    """The decision that has just been played."""
    measured: Measured
    state: State
    paid: bool
    """Whether its money is dollars under a cap. Otherwise each game costs 1."""

    def ood_games(self, budget: float) -> list[int]:
        """Those still to add, by checkpoint. Transfer is a gain, so only the two ends need any."""
        task, state, have = self.played.task, self.state, self.played.games["ood"]
        ends = [t for t in {0, state.rounds} if t >= self.design.first_own(self.played.agent)]
        count = ood_count(self.design, task, budget / state.game_price[ends].sum())
        if not count or state.rounds < min(FEWEST_ROUNDS, state.most_rounds):
            return [0] * len(have)
        wanted = self.design.manifest.tasks[task].limits.games["ood"]
        # A forecast that moved a little is no reason for another batch.
        worthwhile = [t for t in ends if count > have[t] * (1.25 if count < wanted else 1)]
        spare = self.supply.spare(task, "ood", have)
        sharing = 1 if self.design.repeats("ood") else len(worthwhile)
        return [
            int(min(count - have[t], spare[t] // sharing)) if t in worthwhile else 0
            for t in range(len(have))
        ]

    def ood_price(self, budget: float) -> float:
        return float(self.state.game_price @ self.ood_games(budget))


def ood_count(design: Design, task: str, affordable: float) -> int:
    """The OOD games of each end of a curve, if the whole budget would buy so many."""
    spec = next(spec for spec in design.manifest.study.tasks if spec.title == task)
    wanted = design.manifest.tasks[task].limits.games.get("ood", 0)
    share = OOD_SHARE if spec.games.ood is None else ASKED_OOD_SHARE
    count = min(wanted, int(share * affordable / 2) * 2)
    return count if count >= min(wanted, FEWEST_OOD) else 0


def standing(design: Design, supply: Supply, played: Decision, measured: Measured) -> Standing:
    study, task = design.manifest.study, played.task
    info = design.manifest.tasks[task]
    train, rounds = info.limits.games["train"], len(played.games["id"]) - 1
    paid = study.cap_usd is not None and measured.spent.billed_usd > 0
    if paid:
        # A free player with a paid learner still has a price, or games would never end.
        game = np.maximum(measured.game_usd, measured.spent.billed_usd / 10_000)
        reflection, spent = measured.reflection_usd, measured.spent.billed_usd
    else:
        game, reflection, spent = np.ones(rounds + 1), 0.0, float(measured.games)
    most, spare, first = supply.most_rounds(played.agent, task), np.zeros(rounds + 1), 0
    if info.scored_split == "id":
        spare, first = np.array(supply.spare(task, "id", played.games["id"]), float), FIRST_GAMES
        if not design.repeats("id"):  # the checkpoints to come need games too
            spare = (spare - first * min(most - rounds, spare.min() // (4 * first))).clip(0)
        spare[: design.first_own(played.agent)] = 0
    spec = next(spec for spec in study.tasks if spec.title == task)
    state = State(
        measured.curve,
        game_price=game * played.lineages,
        round_price=((train + first) * game[-1] + reflection) * played.lineages,
        spent=spent,
        spare=spare,
        fresh=not design.repeats("id"),
        most_rounds=most,
        fewest_lineages=study.lineages,
        most_lineages=study.lineages if design.first_own(played.agent) else study.most_lineages,
        precision=study.precision,
        least_games=spec.games.id or 0,
    )
    return Standing(design, supply, played, measured, state, paid)


def with_checkpoint(design: Design, task: str, games: Counts, trained: bool) -> Counts:
    """One more checkpoint, and the training games that it is learnt from if it is `trained`."""
    info = design.manifest.tasks[task]
    train = info.limits.games["train"]
    games = {split: [*counts, 0] for split, counts in games.items()}
    if trained:
        games["train"][-2] = train
    games[info.scored_split][-1] = FIRST_GAMES if info.scored_split == "id" else train
    return games
