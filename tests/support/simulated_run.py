"""The adaptive policy, run on a simulated learner."""

from dataclasses import dataclass

import numpy as np

from plasticity.metrics.allocation import Counts
from plasticity.metrics.curve import Curve, Floats, divide
from plasticity.metrics.policy import FIRST_GAMES, Ending, State, Step, decide


@dataclass(frozen=True, eq=False)
class TrueCurve:
    """What an agent would score and cost at each checkpoint that it may reach."""

    cost: Floats
    score: Floats
    game_price: Floats
    round_price: Floats
    """Of the training games and the reflection."""


class SimulatedRun:
    """One lineage, played by dice. The policy is told only the prices that have been paid."""

    def __init__(
        self, rng: np.random.Generator, truth: TrueCurve, train: int, precision: float | None = None
    ) -> None:
        self.truth, self.train, self.precision = truth, train, precision
        # As in a real run, a game's luck does not depend on when it is played.
        self.dice = [rng.spawn(len(truth.cost)) for _ in range(2)]
        self.games = np.zeros((2, len(truth.cost)), int)
        """Held-out games, and then training games."""
        self.wins = np.zeros_like(self.games)
        self.rounds, self.spent = 0, 0.0
        self.take(Step("start", 0, np.array([FIRST_GAMES])), np.inf)

    def run(self, budget: float) -> Ending:
        while isinstance(step := decide(self.state, budget), Step):
            if not self.take(step, budget):
                return "budget"
        return step

    def take(self, step: Step, budget: float) -> bool:
        """As in a real run, a step that meets the cap is paid for and tells nothing."""
        more, truth = np.zeros_like(self.games), self.truth
        more[0, : len(step.games)] = step.games
        price = 0.0
        if step.aim == "round":
            more[1, self.rounds], more[0, self.rounds + 1] = self.train, FIRST_GAMES
            price = truth.round_price[self.rounds]
        self.spent += price + more[0] @ truth.game_price
        if self.spent > budget:
            self.spent = budget
            return False
        self.rounds += step.aim == "round"
        self.games += more
        for split, t in np.argwhere(more):
            luck = self.dice[split][t].random(more[split, t])
            self.wins[split, t] += (100 * luck < truth.score[t]).sum()
        self.state = self._state()
        return True

    def _state(self) -> State:
        size, truth = self.rounds + 1, self.truth
        games: Counts = self.games[:, :size]
        score = divide(100.0 * self.wins[:, :size], games.astype(float))
        paid = truth.round_price[max(0, self.rounds - 2) : self.rounds]
        round_price = paid.mean() if self.rounds else self.train * truth.game_price[0]
        return State(
            Curve(truth.cost[:size], score[0], games[0]).with_training(score[1], games[1]),
            game_price=truth.game_price[:size],
            round_price=round_price + FIRST_GAMES * truth.game_price[self.rounds],
            spent=self.spent,
            spare=np.full(size, np.inf),
            most_rounds=len(truth.cost) - 1,
            precision=self.precision,
        )
