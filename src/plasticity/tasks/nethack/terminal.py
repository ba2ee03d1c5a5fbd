"""NLE as a terminal: keys in, screens out. Only a game's own process imports this."""

from operator import itemgetter
from pathlib import Path
from typing import Any

from nle import nethack

from plasticity.tasks.nethack.keys import ESCAPE, META
from plasticity.tasks.nethack.screens import COLUMNS, ROWS

CHARACTER = "Agent-val-dwa-law-fem"
OBSERVED = ("tty_chars", "tty_colors", "tty_cursor", "blstats", "misc", "program_state")
MAP = ("glyphs", "chars")
MOST_CLOSING_KEYS = 2_000

NUMBERS = {
    "score": nethack.NLE_BL_SCORE,
    "turn": nethack.NLE_BL_TIME,
    "depth": nethack.NLE_BL_DEPTH,
    "hp": nethack.NLE_BL_HP,
    "max_hp": nethack.NLE_BL_HPMAX,
    "power": nethack.NLE_BL_ENE,
    "max_power": nethack.NLE_BL_ENEMAX,
    "ac": nethack.NLE_BL_AC,
    "level": nethack.NLE_BL_XP,
    "experience": nethack.NLE_BL_EXP,
    "gold": nethack.NLE_BL_GOLD,
}
HUNGER = ("Satiated", "", "Hungry", "Weak", "Fainting", "Fainted", "Starved")
CONDITIONS = {
    "Stone": nethack.BL_MASK_STONE,
    "Slime": nethack.BL_MASK_SLIME,
    "Strngl": nethack.BL_MASK_STRNGL,
    "FoodPois": nethack.BL_MASK_FOODPOIS,
    "TermIll": nethack.BL_MASK_TERMILL,
    "Blind": nethack.BL_MASK_BLIND,
    "Deaf": nethack.BL_MASK_DEAF,
    "Stun": nethack.BL_MASK_STUN,
    "Conf": nethack.BL_MASK_CONF,
    "Hallu": nethack.BL_MASK_HALLU,
    "Lev": nethack.BL_MASK_LEV,
    "Fly": nethack.BL_MASK_FLY,
    "Ride": nethack.BL_MASK_RIDE,
}

_PRINTABLE = bytes(code if 32 <= code < 127 else 32 for code in range(256))
_HEX_DIGITS = b"0123456789abcdef" * 16
_split_rows = itemgetter(*(slice(n * COLUMNS, (n + 1) * COLUMNS) for n in range(ROWS)))


class Terminal:
    """NLE's lowest layer, which takes any key, dismisses nothing and has no step limit."""

    def __init__(self, seeds: list[int], folder: Path) -> None:
        self.folder = folder
        self.game = nethack.Nethack(OBSERVED + MAP, CHARACTER, ttyrec=None, fix_moon_phase=True)
        core, display, levels = seeds
        self.game.set_initial_seeds(core, display, False, levels)
        # NLE writes each step's observations into these same arrays.
        *observed, self.glyphs, self.map_chars = self.game.reset()
        self.chars, self.inks, self.at, self.stats, self.waits, self.program = observed
        self.exited = False

    @property
    def over(self) -> bool:
        return self.exited or bool(self.program[0])

    def press(self, key: int) -> None:
        _, self.exited = self.game.step(key)
        # Nobody dies in explore mode, and this build has no setting that forbids it.
        if self._asks(b"enter explore mode?"):
            self.press(ESCAPE)

    def rows(self) -> list[str]:
        return _as_rows(self.chars.tobytes().translate(_PRINTABLE))

    def colors(self) -> list[str]:
        return _as_rows(self.inks.tobytes().translate(_HEX_DIGITS))

    def cursor(self) -> list[int]:
        return list(self.at.tobytes())

    def monsters(self) -> tuple[list[list[int]], list[list[int]]]:
        """Where the screen shows a monster other than the character, and where a pet."""
        monsters, pets = [], []
        hero = self.stats[nethack.NLE_BL_Y], self.stats[nethack.NLE_BL_X]
        for place in (self.glyphs.ravel() < nethack.GLYPH_BODY_OFF).nonzero()[0].tolist():
            y, x = divmod(place, COLUMNS - 1)
            glyph, char = self.glyphs[y, x], self.map_chars[y, x]
            # A menu may hide it, and a finished game's map is all zeros.
            if (y, x) != hero and char and self.chars[y + 1, x] == char:
                monsters.append([y + 1, x])
                if nethack.glyph_is_pet(glyph):
                    pets.append([y + 1, x])
        return monsters, pets

    def status(self) -> dict[str, Any]:
        stats = self.stats.tolist()
        status = {name: stats[index] for name, index in NUMBERS.items()}
        status["hunger"] = HUNGER[stats[nethack.NLE_BL_HUNGER]]
        mask = stats[nethack.NLE_BL_CONDITION]
        status["conditions"] = [name for name, bit in CONDITIONS.items() if mask & bit]
        return status

    def quit(self) -> None:
        """Back out of whatever is open, and quit, so that the game itself counts the points."""
        for _ in range(MOST_CLOSING_KEYS):
            if self.over:
                return
            if self._asks(b"Really quit? [yn]"):
                self.press(ord("y"))
                continue
            for _ in range(2):  # in a half-typed command, the first only clears the line
                if not self.over:
                    self.press(ESCAPE)
            if not (self.over or self.waits.any()):
                self.press(META | ord("q"))
        raise RuntimeError("the game would not quit")

    def last_pages(self) -> list[str]:
        """Page through what a game discloses once it is over."""
        pages: list[str] = []
        for _ in range(MOST_CLOSING_KEYS):
            if self.exited:
                return pages
            pages.append("\n".join(row.rstrip() for row in self.rows()).strip("\n"))
            self.press(ord(" "))
        raise RuntimeError("the game would not end")

    def log(self) -> bytes:
        """The line that the game wrote to its xlogfile on exit."""
        (path,) = self.folder.glob("*/xlogfile")
        return path.read_bytes()

    def _asks(self, question: bytes) -> bool:
        return bool(self.waits[0]) and question in self.chars[:2].tobytes()


def _as_rows(cells: bytes) -> list[str]:
    return list(_split_rows(cells.decode()))
