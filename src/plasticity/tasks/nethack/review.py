"""What went wrong in a game, by rules on its screens, and a sample of them for the replay."""

import re
from collections import Counter, deque
from collections.abc import Iterator

from plasticity.store.records import Frame, Grade, Play, Review
from plasticity.tasks.nethack.game import ALIVE
from plasticity.tasks.nethack.screens import Screen, read_screens

STUCK_KEYS = 200
STUCK_TURNS = 1_000
WEAK_TURNS = 20
"""Time enough to pray or eat. Waiting for weakness and then praying is sound play."""
MAP_ROWS = range(1, 22)
GRADES_OF_A_KIND = 15
SPREAD_FRAMES = 100
LAST_FRAMES = 40

FAILURES = {
    "low_health": "hit points fell below 6, or to a seventh of the maximum",
    "weak_from_hunger": f"the character stayed weak from hunger for {WEAK_TURNS} turns",
    "angered_god": "the character's god was displeased, most often by a prayer made too soon",
    "stuck": (
        f"no progress: {STUCK_TURNS:,} turns reached no new square, "
        f"or {STUCK_KEYS} keys in a row passed no game time"
    ),
    "starved": "the character starved, or was killed after fainting from hunger",
    "killed": "the character died of something other than hunger",
    "gave_up": "the player quit, or left the dungeon without the Amulet",
    "unfinished": "play stopped with the character still alive",
}

_DISPLEASED = re.compile(
    r"is (displeased|bummed)\.|Thou (must relearn|hast angered|durst|art arrogant|hast strayed)"
)


def review(play: Play, recording: bytes) -> Review:
    grades: dict[int, Grade] = {}
    frames: dict[int, Screen] = {}
    last: deque[tuple[int, Screen]] = deque(maxlen=LAST_FRAMES)
    counts: Counter[str] = Counter()
    stride = int(str(play.outcome.details["keys"])) // SPREAD_FRAMES + 1
    finder = FailureFinder()
    for n, screen in enumerate(read_screens(recording)):
        if not last or screen.rows != last[-1][1].rows:
            last.append((n, screen))
        if n % stride == 0:
            frames[n] = screen
        for kind in finder.failures(screen):
            counts[kind] += 1
            if screen.move is not None and counts[kind] <= GRADES_OF_A_KIND:
                _add_failure(grades, screen.move, kind, f"{screen.place}: {FAILURES[kind]}")
                frames[n] = screen
    cause = str(play.outcome.details["cause"])
    if play.moves and (ending := _failure_at_end(cause)):
        _add_failure(grades, len(play.moves) - 1, ending, f"{screen.place}: {cause}")
    frames |= last
    return Review(grades=list(grades.values()), frames=[_frame(frames[n]) for n in sorted(frames)])


class FailureFinder:
    """Names each failure once, on the screen where it begins."""

    def __init__(self) -> None:
        self.troubles: set[str] = set()
        self.squares: set[tuple[int, ...]] = set()
        self.turn = self.idle_keys = self.last_progress = 0
        self.weak_since: int | None = None

    def failures(self, screen: Screen) -> list[str]:
        turn = screen.status["turn"]
        # Once time has passed, a cursor on the map is on the character.
        square = screen.status["depth"], *screen.cursor
        if turn != self.turn and screen.cursor[0] in MAP_ROWS and square not in self.squares:
            self.squares.add(square)
            self.last_progress = turn
        if screen.status["hunger"] not in ("Weak", "Fainting", "Fainted"):
            self.weak_since = None
        elif self.weak_since is None:
            self.weak_since = turn
        self.turn, self.idle_keys = turn, self.idle_keys + 1 if turn == self.turn else 0
        before, self.troubles = self.troubles, set(self._troubles(screen))
        return sorted(self.troubles - before)

    def _troubles(self, screen: Screen) -> Iterator[str]:
        hp, most = screen.status["hp"], screen.status["max_hp"]
        if 0 < hp < most and (hp < 6 or 7 * hp <= most):
            yield "low_health"
        if self.weak_since is not None and self.turn - self.weak_since >= WEAK_TURNS:
            yield "weak_from_hunger"
        if _DISPLEASED.search(screen.rows[0]):
            yield "angered_god"
        if self.idle_keys >= STUCK_KEYS or self.turn - self.last_progress >= STUCK_TURNS:
            yield "stuck"


def _failure_at_end(cause: str) -> str | None:
    if cause == ALIVE:
        return "unfinished"
    if cause.startswith("ascended"):
        return None
    if cause.startswith(("quit", "escaped")):
        return "gave_up"
    return "starved" if re.search("starvation|exhaustion|lack of food", cause) else "killed"


def _add_failure(grades: dict[int, Grade], move: int, kind: str, note: str) -> None:
    grade = grades.setdefault(move, Grade(move=move))
    if kind not in grade.failures:
        grade.failures.append(kind)
        grade.note = f"{grade.note}; {note}" if grade.note else note


def _frame(screen: Screen) -> Frame:
    caption = f"turn {screen.status['turn']:,}, {screen.status['score']:,} points"
    return Frame(picture=screen.text, action=screen.key, move=screen.move, caption=caption)
