"""The learner's reflection: move the policy's weights toward the moves of each game's winner."""

import json
from collections import defaultdict
from pathlib import Path

from . import policy
from .games import Decision, read_games, winners_decisions
from .inventory import read_tool, save_tool

STEP = 0.01
DESCRIPTION = "Chooses every Hex move, by a policy fitted to the winners of the training games."


def learn(decision: Decision, weights: dict[str, float], squares: dict[str, float]) -> None:
    """One AdaGrad step up the log likelihood of the move. `squares` sums squared gradients."""
    features = policy.Position(decision.board).features(decision.stone)
    gradient: dict[str, float] = defaultdict(float)
    for move, chance in policy.softmax(features, weights).items():
        for name in features[move]:
            gradient[name] += (move == decision.move) - chance
    for name, slope in gradient.items():
        squares[name] = squares.get(name, 1) + slope * slope
        weights[name] = weights.get(name, 0) + STEP * slope / squares[name] ** 0.5


def _table(values: dict[str, float]) -> str:
    return json.dumps({name: round(values[name], 4) for name in sorted(values)}, indent=4)


def main() -> str:
    games = read_games()
    if not games:
        return "No records of Hex moves to learn from, so the inventory is unchanged."
    weights, squares = read_tool("WEIGHTS"), read_tool("SQUARED_GRADIENTS")
    decisions = list(winners_decisions(games))
    for decision in decisions:
        learn(decision, weights, squares)
    blank = Path(policy.__file__).read_text(encoding="utf-8")
    source = blank.replace("= {}", f"= {_table(weights)}", 1)
    source += f"\n\n# Where the next fit goes on from.\nSQUARED_GRADIENTS = {_table(squares)}\n"
    save_tool(source, DESCRIPTION, games)
    won = sum(game.won for game in games)
    return (
        f"Won {won} of {len(games)} games. Fitted the weights to {len(decisions)} winners' moves."
    )


if __name__ == "__main__":
    print(main())
