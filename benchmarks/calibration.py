"""How fixed players score on each board game and split: `calibration.py [TASK...] [--games N]`."""

import argparse
import random
import sys
from collections.abc import Callable
from statistics import mean

import plain_search

from plasticity.tasks.chess import ChessEasy, ChessHard, stockfish
from plasticity.tasks.contract import Deal, Game, Task
from plasticity.tasks.go import Go, GoHard
from plasticity.tasks.go import rules as go_rules
from plasticity.tasks.go.player import choose, choose_skilled
from plasticity.tasks.hex import Hex, HexHard, monte_carlo
from plasticity.tasks.hex import rules as hex_rules
from plasticity.tasks.hex.engine import best_move
from plasticity.tasks.hex.solver import Solver

Player = Callable[[Game, random.Random], str]


def at_random(game: Game, rng: random.Random) -> str:
    return rng.choice(game.legal_actions())


def chess_search(nodes: int) -> Player:
    def move(game: Game, _: random.Random) -> str:
        program = ChessHard().program("stockfish")
        return stockfish.analyse(program, game.state()["moves"], nodes).best

    return move


def go_search(playouts: int) -> Player:
    return lambda game, _: choose(go_rules.Board(game.position()), playouts).action


def hex_search(nodes: int) -> Player:
    return lambda game, _: best_move(game.state(), nodes)


def hex_solver(game: Game, _: random.Random) -> str:
    """A move that is proved to win on 6x6, and otherwise the choice of a deep search."""
    board, solver = hex_rules.Board(game.position()), Solver()
    if game.state()["size"] == 6:
        for action in [best_move(game.state(), 10_000), *board.legal_actions()]:
            board.apply(action)
            if board.state()["done"] or solver.wins(board.state(), 100_000) is False:
                return action
            board.undo()
    return best_move(game.state(), 10_000_000)


def plain(kind: type) -> Player:
    return lambda game, rng: plain_search.search(kind(game.position()), 1, rng)[0]


def hex_opponent(playouts: int) -> Player:
    return lambda game, rng: monte_carlo.choose(game.state(), playouts, rng.getrandbits(31)).action


def go_opponent(playouts: int) -> Player:
    def move(game: Game, rng: random.Random) -> str:
        return choose_skilled(go_rules.Board(game.position()), playouts, rng.getrandbits(31)).action

    return move


CHESS = {"random": at_random, "shallow": chess_search(200), "strong": chess_search(50_000)}
PLAYERS: dict[str, dict[str, Player]] = {
    "chess-easy": CHESS,
    "chess-hard": CHESS,
    "go": {
        "passing": lambda *_: "pass",
        "random": at_random,
        "shallow": go_search(30),
        "strong": go_search(10_000),
    },
    "hex": {"random": at_random, "shallow": hex_search(1_000), "strong": hex_solver},
    "hex-hard": {
        "random": at_random,
        "plain": plain(plain_search.Hex),
        "equal": hex_opponent(HexHard().id_playouts[0]),
        "strong": hex_opponent(600_000),
    },
    "go-hard": {
        "passing": lambda *_: "pass",
        "random": at_random,
        "plain": plain(plain_search.Go),
        "equal": go_opponent(GoHard().id_playouts[0]),
        "strong": go_opponent(100_000),
    },
}
TASKS = {"chess-easy": ChessEasy, "chess-hard": ChessHard, "go": Go, "hex": Hex}
TASKS |= {"hex-hard": HexHard, "go-hard": GoHard}


def score(task: Task, deal: Deal, player: Player) -> tuple[bool, float]:
    """Whether the player had the colour that moves first, and its score."""
    game, rng = task.start(task.deal(deal)), deal.rng()
    while not game.state()["done"]:
        game.submit(player(game, rng))
    first = "white" if task.family == "chess" else "black"
    return game.state()["you"] in (first, "red"), game.outcome({}).score


def cell(task: Task, split: str, player: Player, games: int, seed: int) -> str:
    scores = []
    for n in range(games):
        scores.append(score(task, Deal(seed, 0, 0, split, n, n), player))
        print(
            f"{split} {n + 1}: {mean(s for _, s in scores):.0f} so far", end="\r", file=sys.stderr
        )
    first, second = (mean(s for side, s in scores if side == want) for want in (True, False))
    return f"{(first + second) / 2:.0f} ({first:.0f}, {second:.0f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    parser.add_argument("--games", type=int, default=24, help="for each cell; an even number")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--ood-size", type=int, help="play only OOD games, on this board")
    parser.add_argument("--players", nargs="+", help="only these")
    parser.add_argument("--splits", nargs="+", default=["train", "id", "ood"])
    options = parser.parse_args()
    splits = ["ood"] if options.ood_size else options.splits
    print(f"| Task | Player | Games | {' | '.join(splits)} |\n{'|---' * (3 + len(splits))}|")
    for name in options.tasks:
        task = TASKS[name](**{"ood_size": options.ood_size} if options.ood_size else {})
        for label in options.players or PLAYERS[name]:
            player = PLAYERS[name][label]
            cells = [cell(task, split, player, options.games, options.seed) for split in splits]
            print(f"| {name} | {label} | {options.games} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
