"""A game's screens, one for each key, stored as gzipped JSON lines of what changed.

Reflection gets a copy of this file, so it uses the standard library alone. As a program it prints
screens from the recording that lies beside it.
"""

import argparse
import gzip
import io
import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

RECORDING = "screens.jsonl.gz"
ROWS, COLUMNS = 24, 80
COLOR_NAMES = (
    *("black", "red", "green", "brown", "blue", "magenta", "cyan", "grey", "dark grey", "orange"),
    *("bright green", "yellow", "bright blue", "bright magenta", "bright cyan", "white"),
)


class Screen(NamedTuple):
    """The terminal after a key."""

    move: int | None
    """The index of the action that held the key. None for the opening screen."""
    key: str
    rows: list[str]
    cursor: list[int]
    status: dict[str, Any]
    colors: Sequence[str] = ("0" * COLUMNS,) * ROWS
    monsters: Sequence[list[int]] = ()
    pets: Sequence[list[int]] = ()

    @property
    def state(self) -> dict[str, Any]:
        """As `game.get_state()` gives it while the game goes on."""
        return {
            "done": False,
            "screen": self.rows,
            "colors": list(self.colors),
            "cursor": self.cursor,
            "monsters": list(self.monsters),
            "pets": list(self.pets),
            "status": self.status,
        }

    @property
    def text(self) -> str:
        return "\n".join([row.rstrip() for row in self.rows])

    @property
    def message(self) -> str:
        """The top line, less the echo of a count that is being typed."""
        line = self.rows[0].strip().removesuffix("--More--")
        return "" if line.startswith("Count: ") else line

    @property
    def place(self) -> str:
        action = "start" if self.move is None else f"action {self.move + 1}"
        return f"T:{self.status['turn']} Dlvl:{self.status['depth']} {action}"

    @property
    def page(self) -> str:
        return f"=== {self.place} {self.key}".rstrip() + f"\n{self.text}\n{legend(self.state)}"


def legend(state: dict[str, Any]) -> str:
    """A line for each monster, with what plain text cannot show."""
    return "".join(
        f"[{COLOR_NAMES[int(state['colors'][row][column], 16)]} {state['screen'][row][column]}"
        f"{', your pet,' if [row, column] in state['pets'] else ''}"
        f" at row {row}, column {column}]\n"
        for row, column in state["monsters"]
    )


class Recorder:
    def __init__(self) -> None:
        self.packed = io.BytesIO()
        self.file = io.TextIOWrapper(gzip.GzipFile("", "wb", 6, self.packed, mtime=0), "utf-8")
        self.last = Screen(None, "", [""] * ROWS, [], {})

    def add(self, screen: Screen) -> None:
        last, self.last = self.last, screen
        rows = {n: row.rstrip() for n, row in enumerate(screen.rows) if row != last.rows[n]}
        status = {name: v for name, v in screen.status.items() if v != last.status.get(name)}
        if colors := {n: r.rstrip("0") for n, r in enumerate(screen.colors) if r != last.colors[n]}:
            status["colors"] = colors
        if (screen.monsters, screen.pets) != (last.monsters, last.pets):
            status |= {"monsters": screen.monsters, "pets": screen.pets}
        self.file.write(json.dumps([screen.move, screen.key, rows, screen.cursor, status]) + "\n")

    def finish(self) -> bytes:
        self.file.close()
        return self.packed.getvalue()


def read_screens(recording: bytes) -> Iterator[Screen]:
    """The opening screen, then the screen after each key, from a `screens.jsonl.gz`."""
    rows, colors = [""] * ROWS, ["0" * COLUMNS] * ROWS
    status: dict[str, Any] = {}
    monsters: list[list[int]] = []
    pets: list[list[int]] = []
    with gzip.open(io.BytesIO(recording), "rt", encoding="utf-8") as lines:
        for line in lines:
            move, key, new_rows, cursor, changed = json.loads(line)
            rows, colors = rows.copy(), colors.copy()
            for n, row in new_rows.items():
                rows[int(n)] = row.ljust(COLUMNS)
            for n, row in changed.pop("colors", {}).items():
                colors[int(n)] = row.ljust(COLUMNS, "0")
            monsters, pets = changed.pop("monsters", monsters), changed.pop("pets", pets)
            status = status | changed
            yield Screen(move, key, rows, cursor, status, colors, monsters, pets)


def main() -> None:
    parser = argparse.ArgumentParser(description="Print screens of this game.")
    parser.add_argument("--turn", type=int, default=0, help="start at this turn")
    parser.add_argument("--action", type=int, default=0, help="start at this action")
    parser.add_argument("--grep", type=re.compile, default="", help="only screens that match")
    parser.add_argument("--count", type=int, default=5, help="how many to print (default: 5)")
    parser.add_argument("--json", action="store_true", help="print states, with every colour")
    wanted = parser.parse_args()
    found = (
        screen
        for screen in read_screens(Path(__file__).with_name(RECORDING).read_bytes())
        if screen.status["turn"] >= wanted.turn
        and (0 if screen.move is None else screen.move + 1) >= wanted.action
        and wanted.grep.search(screen.text)
    )
    for screen in islice(found, wanted.count):
        print(json.dumps(screen.state) if wanted.json else screen.page)


if __name__ == "__main__":
    main()
