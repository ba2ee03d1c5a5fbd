"""A long game as reflection gets it: a page to read first, and the rest on disk to search."""

from collections import deque
from importlib import resources

from plasticity.store.records import Files, Play, Review
from plasticity.tasks.nethack.game import LAST_PAGES
from plasticity.tasks.nethack.screens import RECORDING, Screen, read_screens

LAST_SCREENS = 12
LAST_MESSAGES = 20
MOST_MESSAGES = 30_000

SUMMARY = """\
# {result}

The player pressed {keys:,} keys in {actions:,} actions. Below, T is the game's turn and Dlvl the \
depth.

## First arrival at each depth

{arrivals}

## Trouble

{trouble}

## Last messages

{messages}

## Where to look next

- `last_screens.txt`: the last {last_screens} screens, each with the key that led to it
- `messages.txt`: the top line's messages, one a line, to grep{left_out}
- `levels.txt`: the last screen at each depth
- `{last_pages}`: the identified inventory, attributes and kills, as shown after the game
- every screen, from this folder: `python3 screens.py --turn 1200 --count 5`, or `--action 300`, \
or `--grep 'floating eye'`. In Python, `screens.read_screens` takes the bytes of `{recording}`. \
Each screen's `state` is what `game.get_state()` gave, colours and pets too, so a controller can \
be tested on it.
"""


class Digest:
    """What is kept from one pass over a game's screens."""

    def __init__(self, recording: bytes) -> None:
        self.arrivals: dict[int, Screen] = {}
        self.departures: dict[int, Screen] = {}
        self.last: deque[Screen] = deque(maxlen=LAST_SCREENS)
        self.messages: deque[str] = deque(maxlen=MOST_MESSAGES)
        for screen in read_screens(recording):
            if not self.last or screen.rows != self.last[-1].rows:
                self._add(screen)

    def _add(self, screen: Screen) -> None:
        self.arrivals.setdefault(screen.status["depth"], screen)
        self.departures[screen.status["depth"]] = screen
        before = self.last[-1] if self.last else None
        same = before and (before.message, before.status["turn"])
        if screen.message and (screen.message, screen.status["turn"]) != same:
            self.messages.append(f"{screen.place} {_health(screen)} | {screen.message}")
        self.last.append(screen)


def feedback(play: Play, review: Review, recordings: Files) -> Files:
    digest = Digest(recordings[RECORDING])
    full = len(digest.messages) == MOST_MESSAGES
    summary = SUMMARY.format(
        result=play.outcome.summary,
        keys=play.outcome.details["keys"],
        actions=len(play.moves),
        arrivals=_listed([_arrival(screen) for screen in digest.arrivals.values()]),
        trouble=_listed([grade.note for grade in review.grades]),
        messages=_listed(list(digest.messages)[-LAST_MESSAGES:]),
        last_screens=len(digest.last),
        left_out=f" (only the last {MOST_MESSAGES:,})" if full else "",
        last_pages=LAST_PAGES,
        recording=RECORDING,
    )
    texts = {
        "summary.md": summary,
        "last_screens.txt": "\n".join(screen.page for screen in digest.last),
        "messages.txt": "".join(f"{message}\n" for message in digest.messages),
        "levels.txt": "\n".join(screen.page for screen in digest.departures.values()),
    }
    return {name: text.encode() for name, text in texts.items()} | {
        LAST_PAGES: recordings[LAST_PAGES],
        RECORDING: recordings[RECORDING],
        "screens.py": resources.files(__package__).joinpath("screens.py").read_bytes(),
    }


def _health(screen: Screen) -> str:
    return "HP:{hp}({max_hp})".format_map(screen.status)


def _arrival(screen: Screen) -> str:
    standing = "Xp:{level} AC:{ac}, {score:,} points".format_map(screen.status)
    return f"{screen.place} {_health(screen)} {standing}"


def _listed(lines: list[str]) -> str:
    return "\n".join(f"- {line}" for line in lines) or "None."
