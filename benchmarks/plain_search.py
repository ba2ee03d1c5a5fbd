"""What a capable agent writes at once: Monte Carlo tree search with RAVE, in plain Python.

Run as a program, it prints the playouts that it makes in a second, in an opening of each hard task.
"""

import random
import time

from plasticity.tasks.go.rules import PASS, Board

RAVE_EQUIVALENCE = 500
EXPAND_AT = 4
CHECK_EVERY = 50


class Hex:
    """A position that plays itself out. A move is a cell's number."""

    def __init__(self, state):
        self.size = state["size"]
        self.turn = int(state["to_move"] == "blue")
        # A spare bit after each row keeps shifts from wrapping.
        cells = dict(enumerate(" ".join(state["board"])))
        self.start = [cell for cell, held in cells.items() if held == "."]
        self.red = sum(1 << cell for cell, held in cells.items() if held == "R")
        self.bits = [1 << cell for cell in cells]

    def name(self, move):
        row, column = divmod(move, self.size + 1)
        return f"{chr(ord('a') + column)}{row + 1}"

    def moves(self, line):
        taken = set(line)
        return [cell for cell in self.start if cell not in taken]

    def play_out(self, line, rng):
        """The whole line, and whether the side that began it won."""
        rest = sorted(self.moves(line), key=lambda _: rng.random())
        line, size = line + rest, self.size
        red = self.red + sum(map(self.bits.__getitem__, line[self.turn :: 2]))
        reached, before = red & (1 << size) - 1, 0
        while reached != before:
            before = reached
            east, west = reached | reached << 1, reached | reached >> 1
            reached = red & (east | west | east >> size + 1 | west << size + 1)
        return line, bool(reached >> (size - 1) * (size + 1)) != bool(self.turn)


class Go:
    """A move is a point's bit, or 0 for a pass. Playouts fill no eye, and take stones in atari."""

    def __init__(self, position):
        board = Board(position)
        self.grid, step = board.grid, board.steps[-1]
        self.start = step.stones[board.turn], step.stones[1 - board.turn], step.passes
        self.lead = board.komi if board.turn else -board.komi
        self.legal = [self.grid.bits.get(action, 0) for action in board.legal_actions()]
        self.beside = {bit: self.grid.beside(bit) for bit in self.grid.names}

    def name(self, move):
        return self.grid.names.get(move, PASS)

    def moves(self, line):
        own, other, passes = self._follow(line)
        points = [bit for bit in self.beside if not bit & (own | other)] if line else self.legal
        return [*(b for b in points if b and self._after(own, other, b)), 0] if passes < 2 else []

    def play_out(self, line, rng):
        own, other, passes = self._follow(line)
        line, grid, before = list(line), self.grid, None
        empty = [bit for bit in self.beside if not bit & (own | other)]
        while passes < 2 and len(line) < 2 * len(self.beside):
            last, left, move = line[-1], len(empty), 0
            free = grid.points & ~own & ~other
            near = self.beside[last] & free if last else 3
            liberties = near if near & near - 1 else grid.beside(grid.flood(last, other)) & free
            urgent = liberties.bit_count() == 1
            while left and not move:
                place = empty.index(liberties) if urgent else int(rng.random() * left)
                bit, urgent, left = empty[place], False, left - 1
                empty[place], empty[left] = empty[left], bit
                if (then := self._after(own, other, bit)) and then != before:
                    move = empty.pop(left)
            before = other, own
            if move and then[1] != other:
                empty += [bit for bit in self.beside if bit & other & ~then[1]]
            other, own = then if move else (own, other)
            passes = 0 if move else passes + 1
            line.append(move)
        if len(line) % 2:
            own, other = other, own
        free = grid.points & ~own & ~other
        margin = grid.flood(own, free).bit_count() - grid.flood(other, free).bit_count()
        return line, margin + self.lead > 0

    def _follow(self, line):
        own, other, passes = self.start
        for move in line:
            other, own = (move and self._after(own, other, move)) or (own | move, other)
            passes = 0 if move else passes + 1
        return own, other, passes

    def _after(self, own, other, bit):
        """None for suicide, or for filling an eye of one group."""
        near, grid = self.beside[bit], self.grid
        if not near & ~own and not near & ~grid.flood(near & -near, own):
            return None
        own |= bit
        touched = near & other
        while touched:
            stone = touched & -touched
            touched ^= stone
            if stone & other and not self.beside[stone] & ~own & ~other:
                group = grid.flood(stone, other)
                if not grid.beside(group) & ~own & ~other:
                    other ^= group
        free = ~own & ~other
        return (own, other) if near & free or grid.beside(grid.flood(bit, own)) & free else None


class Node:
    __slots__ = ("children", "rave_visits", "rave_wins", "visits", "wins")

    def __init__(self):
        self.children = None
        self.visits = self.wins = 0
        self.rave_visits, self.rave_wins = 4, 2


def _value(item):
    node = item[1]
    worth = RAVE_EQUIVALENCE / (node.rave_visits + RAVE_EQUIVALENCE)
    return (node.wins + worth * node.rave_wins) / (node.visits + worth * node.rave_visits)


def _finished(root, time_used):
    """At the end of its time, or once no move can overtake the best even at half again the pace."""
    most, second = sorted([0, *(node.visits for node in root.children.values())])[:-3:-1]
    return time_used >= 1 or (most - second) * time_used > 1.5 * root.visits * (1 - time_used)


def search(game, seconds, rng):
    """The move, and the playouts made. The seconds are CPU time, so load does not weaken it."""
    root, began = Node(), time.process_time()
    root.visits = EXPAND_AT
    while root.visits % CHECK_EVERY or not _finished(root, (time.process_time() - began) / seconds):
        path, line = [root], []
        while (node := path[-1]).visits >= EXPAND_AT:
            if node.children is None:
                node.children = {move: Node() for move in game.moves(line)}
            if not node.children:
                break
            move, child = max(node.children.items(), key=_value)
            path.append(child)
            line.append(move)
        line, won = game.play_out(line, rng)
        for ply, node in enumerate(path):
            mover_won = won != bool(ply % 2)
            node.visits += 1
            node.wins += not mover_won
            for move in set(line[ply::2]) if node.children else ():
                if move and (child := node.children.get(move)):
                    child.rave_visits += 1
                    child.rave_wins += mover_won
    best = max(root.children, key=lambda move: root.children[move].visits)
    return game.name(best), root.visits - EXPAND_AT


def main():
    from plasticity.tasks.contract import Deal
    from plasticity.tasks.go import GoHard
    from plasticity.tasks.hex import HexHard

    for task, kind in ((HexHard(), Hex), (GoHard(), Go)):
        game = task.start(task.deal(Deal(1, 0, 0, "id", 0, 0)))
        began = time.process_time()
        _, playouts = search(kind(game.position()), 1, random.Random(0))
        print(f"{task.family}: {playouts / (time.process_time() - began):,.0f} playouts a second")


if __name__ == "__main__":
    main()
