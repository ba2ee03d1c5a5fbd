"""Where the next dollar of a run tells the most, and when to stop: a pure function of arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np
from scipy.special import betainc

from plasticity.metrics.allocation import Counts, Uncertainty
from plasticity.metrics.best import Best, best_of
from plasticity.metrics.curve import Curve, Floats
from plasticity.metrics.estimate import Interval, middle
from plasticity.metrics.fitting import FEWEST_CHECKPOINTS
from plasticity.metrics.gains import end_window
from plasticity.metrics.hill import LEAST_RISE
from plasticity.metrics.rise import Rise, fit_rise

Ending = Literal[
    "precise", "levelled", "no_rise", "no_room", "budget", "cases", "rounds", "unaffordable"
]
Aim = Literal["room", "round", "start", "end", "narrow", "lineage"]

FEWEST_ROUNDS = FEWEST_CHECKPOINTS - 1
FIRST_GAMES = 2
"""Every checkpoint is scored on so many held-out games as soon as it exists."""
MARGIN = 1.15
"""A step is taken only if it would still fit at this many times its forecast."""
CEILING = 1 - LEAST_RISE / 90
"""From a higher start, no rise could count."""
ROOM_SHARE, ROOM_GAMES = 0.17, 64
"""The most of a budget, and of games, that is spent on finding whether there is room to learn."""
START_SHARE, START_GAMES = 0.14, 100
END_SHARE, END_GAMES = 0.05, 24
"""The least held-out play at checkpoint 0, and over the last quarter: whichever is less."""
SMALL_END_SHARE, SMALL_END_GAMES = 0.15, 8
"""The same for the end of a small run, whose last score would otherwise rest on two games."""
ROUNDS_SHARE = 0.8
"""The rest of a budget is kept for games that score the rounds, which training games may do."""
RISING = 0.6
"""Rounds go on without question while it is less probable than this that the rise is over."""
PLATEAU, SURE = 1.3, 0.8
"""A curve has levelled off when it is this sure that the run is so many times its rise."""
FEWEST_LEVEL_ROUNDS = 4
IDLE_ROUNDS = 5
"""An agent that has edited nothing in so many rounds is not followed further."""
TIGHT, LOOSE, PLENTY = 1.2, 1.5, 0.5
"""A level curve ends at the first factor, or at the second once this share of money is spent."""
DECIDED = 0.995
HORIZON = 32
"""The most rounds that are looked ahead."""
CHANGE = 0.01
"""So small a share of the budget is not worth another step."""
BATCH = 0.25
"""Games are added in batches of this share of the spend so far."""


@dataclass(frozen=True, eq=False)
class State:
    """What is known of one agent on one task. Prices are for all its lineages together."""

    curve: Curve
    game_price: Floats
    """Of one more held-out game in each lineage, at each checkpoint."""
    round_price: float
    """Of the next round, with the games that its new checkpoint is first scored on."""
    spent: float
    spare: Floats
    """The held-out games that each lineage could still be dealt, at each checkpoint."""
    fresh: bool = True
    """Whether all checkpoints draw on the same spare games."""
    most_rounds: int = 20
    fewest_lineages: int = 1
    most_lineages: int = 1
    precision: float | None = None
    """How far, as a share, the interval of P_sat may reach to either side."""
    least_games: int = 0
    """Held-out games a checkpoint, on average, before anything but money may end the run."""

    @property
    def rounds(self) -> int:
        return len(self.curve) - 1

    @property
    def lineages(self) -> int:
        return max(1, len(self.curve.lineages))

    @cached_property
    def rise(self) -> Rise:
        """The fit to these very lineages, whose uncertainty more games can narrow."""
        return fit_rise(self.curve)

    @cached_property
    def shown(self) -> Best:
        """The fit that results will show."""
        return best_of(self.rise)

    def saturated_by(self, share: float, probability: float) -> bool:
        """Whether it is so probable that a rise was over at this share of the cost so far."""
        if self.rounds < FEWEST_LEVEL_ROUNDS:
            return False
        hills = self.rise.hills
        done = hills.progress(share * self.curve.cost[-1:])[hills.rise > 0, 0] >= 0.9
        return bool(done.sum() >= probability * len(done)) and self.rise.found

    @cached_property
    def level(self) -> bool:
        return self.saturated_by(1 / PLATEAU, SURE)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """With the rounds that may still come, each as dear as the last few."""
        cost = self.curve.cost
        ahead = np.diff(cost)[-3:].mean() * np.arange(1, self.most_rounds - self.rounds + 1)
        return Uncertainty.of(
            self.curve, self.rise.hills, np.append(cost, cost[-1] + ahead[:HORIZON])
        )

    @property
    def idle(self) -> bool:
        return self.rounds >= IDLE_ROUNDS and not self.curve.first_seen.any()

    @property
    def wants_rounds(self) -> bool:
        return self.rounds < self.most_rounds and not self.idle and not self.level


@dataclass(frozen=True, eq=False)
class Step:
    aim: Aim
    price: float
    games: Counts = field(default_factory=lambda: np.zeros(0, int))
    """The held-out games to add to each lineage, by checkpoint."""


def decide(state: State, budget: float) -> Step | Ending:
    """The next step, or why there is none. `budget` includes what is spent."""
    left = budget - state.spent
    if verdict := _room(state, budget):
        return verdict
    if state.lineages < state.fewest_lineages:
        return _lineage(state, budget) or "budget"
    another_round = Step("round", state.round_price)
    if lacking := max(0, min(FEWEST_ROUNDS, state.most_rounds) - state.rounds):
        return another_round if lacking * state.round_price <= left else "unaffordable"
    if step := _fill(state, budget, "start"):
        return step
    if state.rounds < FEWEST_ROUNDS:
        return _fill(state, budget, "end") or "rounds"
    scoring = (1 - ROUNDS_SHARE) * budget if state.spare.any() else 0.0
    scored = float(state.curve.counted.games[1:] @ state.game_price[1:]) / state.lineages
    keep = max(scoring - scored, _end_money(state, budget) * state.spare.any())
    if MARGIN * state.round_price + keep <= left and state.wants_rounds:
        if not state.saturated_by(1, RISING) or not state.spare.any():
            return another_round
        if _best_rounds(state, left):
            return another_round
    return _fill(state, budget, "end") or _enough(state, budget) or _narrow(state, budget)


def ranked(states: Sequence[State]) -> bool:
    """Whether the order of the agents' P_sat is plain. Ask only once their rounds are over.

    It is asked after every batch, so it takes far more than one comparison would.
    """
    if len(states) < 2 or any(state.precision or state.rounds < FEWEST_ROUNDS for state in states):
        return False
    *lower, _ = sorted((state.shown for state in states), key=lambda fit: fit.p_sat)
    if any(fit.lower_bound for fit in lower):  # its true P_sat may be the highest
        return False
    draws = [np.sort(state.shown.draws) for state in states]

    def above(a: Floats, b: Floats) -> float:
        return float(np.searchsorted(b, a).mean() / len(b))

    return all(max(above(a, b), above(b, a)) >= DECIDED for a, b in combinations(draws, 2))


def factor(interval: Interval) -> float:
    """How far the interval of P_sat reaches to either side, as a multiple."""
    low, high = interval
    return float(np.sqrt(high / low)) if low > 0 else np.inf


def _best_rounds(state: State, money: float) -> int:
    """The further rounds in the mix of rounds and games that would make the most of the money."""
    most = min(
        len(state.uncertainty.noise) - len(state.curve), int(money / MARGIN / state.round_price)
    )
    games = state.curve.counted.games[-2] - state.curve.games[-2]
    games = games / state.lineages + FIRST_GAMES
    uncertainty, plans = state.uncertainty, []
    for rounds in range(most + 1):
        if rounds:
            uncertainty = uncertainty.after(state.rounds + rounds, games)
        if rounds in (0, 1, 3, 7, 15, most):
            price, spare = (np.pad(x, (0, rounds), "edge") for x in (state.game_price, state.spare))
            _, left = uncertainty.spend(
                money - rounds * state.round_price, price, spare, state.fresh
            )
            plans.append((left.error, rounds))
    return min(plans)[1]


def _room(state: State, budget: float) -> Step | Literal["no_room"] | None:
    """Settle early whether the agent starts too high to rise."""
    games, score = state.curve.counted.games[0], state.curve.counted.score[0] / 100
    if not (state.curve.bounded and games) or (state.rounds and score < CEILING):
        return None
    chance = 1 - betainc(games * score + 0.5, games * (1 - score) + 0.5, CEILING)
    if chance > 0.97:
        return "no_room"
    affordable = (ROOM_SHARE * budget - state.spent) / state.game_price[0]
    count = _pairs(min(affordable, state.spare[0], max(6, games / 2), ROOM_GAMES - games))
    if count and chance > 0.2:
        return _step("room", state, count * np.eye(1, len(state.curve), dtype=int)[0])
    return "no_room" if games >= 8 and score > CEILING + 0.01 and not state.rounds else None


def _fill(state: State, budget: float, aim: Literal["start", "end"]) -> Step | None:
    """Start and end are shown by themselves, so each needs games whatever P_sat needs."""
    size = len(state.curve)
    places = np.arange(1) if aim == "start" else np.arange(size - end_window(size), size)
    start = START_SHARE * budget, START_GAMES
    money, most = start if aim == "start" else (_end_money(state, budget), END_GAMES)
    price = state.game_price[places].mean()
    played = state.curve.games[places].sum() / state.lineages
    lacking = min(money / price, most) - played
    affordable = (budget - state.spent) / MARGIN / price
    spare = state.spare[places].min() / (3 if aim == "start" and state.fresh else 1)
    count = _pairs(min(lacking, affordable, spare))
    if count <= played / 4 or (aim == "start" and state.rounds > FEWEST_ROUNDS):
        return None
    turns = places[::-1][np.arange(count // 2) % len(places)]
    return _step(aim, state, 2 * np.bincount(turns, minlength=size))


def _end_money(state: State, budget: float) -> float:
    few_games = SMALL_END_GAMES * float(state.game_price[-1])
    return max(END_SHARE * budget, min(SMALL_END_SHARE * budget, few_games))


def _enough(state: State, budget: float) -> Step | Ending | None:
    if state.curve.games.mean() < state.least_games * state.lineages:
        return None
    plenty = state.spent < PLENTY * budget
    if not state.rise.found:
        ruled_out = state.rise.posterior.p_rise < 0.1 or middle(state.rise.gains).high < LEAST_RISE
        return "no_rise" if ruled_out else None
    if state.precision:
        return "precise" if factor(state.shown.interval) <= 1 + state.precision else None
    if factor(state.rise.interval) > (TIGHT if plenty or not state.level else LOOSE):
        return None
    # All that is still unknown is how much a repeat would differ.
    repeat = _lineage(state, PLENTY * budget)
    return repeat or ("levelled" if state.level else "precise")


def _lineage(state: State, budget: float) -> Step | None:
    price = state.spent / state.lineages
    fits = state.spent + MARGIN * price <= budget
    return Step("lineage", price) if fits and state.lineages < state.most_lineages else None


def _narrow(state: State, budget: float) -> Step | Ending:
    between = state.lineages > 1 and state.shown.game_share < 0.5
    if (between or not state.spare.any()) and (repeat := _lineage(state, budget)):
        return repeat
    left = (budget - state.spent) / MARGIN
    money = min(left, max(BATCH * state.spent, 8 * state.game_price.max()))
    games, _ = state.uncertainty.spend(money, state.game_price, state.spare, state.fresh)
    if games.any() and left > CHANGE * budget:
        return _step("narrow", state, games)
    return "budget" if state.spare.max() >= 2 or state.wants_rounds else "cases"


def _step(aim: Aim, state: State, games: Counts) -> Step:
    return Step(aim, float(games @ state.game_price), games)


def _pairs(games: float) -> int:
    """Games go out in pairs, one for each colour."""
    return max(0, int(games // 2) * 2)
