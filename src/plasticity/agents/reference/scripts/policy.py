"""A Hex policy: a softmax over move features. It knows the rules; the weights are fitted."""

WEIGHTS: dict[str, float] = {}
TEMPERATURE = 0.25
FAR = 99
OTHER = {"R": "B", "B": "R"}
STEPS = [(-1, 0), (-1, 1), (0, 1), (1, 0), (1, -1), (0, -1)]


def choose_move(board: list[str], colour: str) -> str:
    """A move for "red" or "blue". The draw is seeded by the position, so games can be repeated."""
    odds = softmax(Position(board).features(colour[0].upper()), WEIGHTS, TEMPERATURE)
    draw = int.from_bytes("".join(board).encode(), "big") % 1000003 / 1000003
    for move in odds:
        draw -= odds[move]
        if draw < 0:
            break
    return move


def softmax(
    features: dict[str, list[str]], weights: dict[str, float], temperature: float = 1
) -> dict[str, float]:
    scores = {move: sum(weights.get(f, 0) for f in own) for move, own in features.items()}
    best = max(scores.values())
    odds = {move: 2.718281828 ** ((score - best) / temperature) for move, score in scores.items()}
    total = sum(odds.values())
    return {move: value / total for move, value in odds.items()}


class Position:
    """A board whose cells, "R", "B" or ".", are numbered row by row."""

    def __init__(self, board: list[str]) -> None:
        self.size = size = len(board)
        self.cells = list("".join(board))
        self.around = [
            [(r + i) * size + c + j for i, j in STEPS if 0 <= r + i < size and 0 <= c + j < size]
            for r in range(size)
            for c in range(size)
        ]

    def empty(self) -> list[int]:
        return [cell for cell, stone in enumerate(self.cells) if stone == "."]

    def name(self, cell: int) -> str:
        return f"{chr(ord('a') + cell % self.size)}{cell // self.size + 1}"

    def features(self, mine: str) -> dict[str, list[str]]:
        """For each legal move, the names of its features. None is marked as good or bad."""
        found: dict[int, list[str]] = {cell: [] for cell in self.empty()}
        routes = set()
        for whose, stone in (("my", mine), ("their", OTHER[mine])):
            for metric, rank in (("path", 1), ("two-distance", 2)):
                lengths = self.lengths(stone, rank)
                shortest = min(lengths.values())
                for cell, length in lengths.items():
                    slack = min(length - shortest, 3) if length < FAR else "none"
                    found[cell].append(f"{whose} {metric} slack {slack}")
                    if length == 1:
                        found[cell].append(f"{whose} {metric} length 1")
                    if slack == 0 and rank == 2:
                        routes.add(cell)
            for cell in found:
                touching = sum(self.cells[other] == stone for other in self.around[cell])
                found[cell].append(f"{whose} neighbours {min(touching, 3)}")
        # Looking ahead is dear, so it is done only on either side's shortest routes.
        leads = {cell: self.lead_after(cell, mine) for cell in routes}
        for cell, lead in leads.items():
            largest = max(leads.values())
            found[cell].append(f"lead {min(largest[0] - lead[0], 2)} below the largest")
            if lead == largest:
                found[cell].append("largest lead, then most routes")
        return {self.name(cell): names for cell, names in found.items()}

    def lead_after(self, cell: int, mine: str) -> tuple[int, int]:
        """After a move: the lead in two-distance, and in cells that lie on a shortest route."""
        self.cells[cell] = mine
        own, other = (list(self.lengths(s, 2).values()) or [0] for s in (mine, OTHER[mine]))
        self.cells[cell] = "."
        lead = min(*other, 2 * self.size) - min(*own, 2 * self.size)
        return lead, own.count(min(own)) - other.count(min(other))

    def winning_moves(self, stone: str) -> list[str]:
        return [self.name(cell) for cell, length in self.lengths(stone, 1).items() if length == 1]

    def lengths(self, stone: str, rank: int) -> dict[int, int]:
        """For each empty cell, the stones that a side needs to join its edges through it.

        Rank 1 counts along the best route. Rank 2, the two-distance, takes the second best
        neighbour at each step, as if the other side blocked the best.
        """
        links = {cell: self.reach(self.around[cell], stone) for cell in self.empty()}
        size = self.size
        edges = [range(size), range(size * size - size, size * size)]
        if stone == "B":
            edges = [range(0, size * size, size), range(size - 1, size * size, size)]
        one, other = (distances(self.reach(list(edge), stone), links, rank) for edge in edges)
        return {cell: one.get(cell, FAR) + other.get(cell, FAR) - 1 for cell in links}

    def reach(self, start: list[int], stone: str) -> set[int]:
        """The empty cells among `start`, or joined to it by one side's stones."""
        seen, waiting = set(start), list(start)
        for cell in waiting:
            if self.cells[cell] == stone:
                waiting += [other for other in self.around[cell] if other not in seen]
                seen.update(self.around[cell])
        return {cell for cell in seen if self.cells[cell] == "."}


def distances(edge: set[int], links: dict[int, set[int]], rank: int) -> dict[int, int]:
    """Steps from an edge, where a cell is reached once `rank` of its links are."""
    found: dict[int, int] = {}
    layer, step = edge, 1
    while layer:
        found |= dict.fromkeys(layer, step)
        layer = {c for c in links if c not in found and len(links[c] & found.keys()) >= rank}
        step += 1
    return found
