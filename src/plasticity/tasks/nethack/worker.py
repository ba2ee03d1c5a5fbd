"""A game's own process: it plays the keys that it is sent, and records the screens.

It leaves when its input closes, so it ends with the harness, however that ends.
"""

import contextlib
import os
import pickle
import shutil
import signal
import sys
from pathlib import Path
from typing import Any

from plasticity.store.records import Files
from plasticity.tasks.nethack import keys
from plasticity.tasks.nethack.game import LAST_PAGES, LOG, Ending
from plasticity.tasks.nethack.screens import RECORDING, Recorder, Screen
from plasticity.tasks.nethack.terminal import Terminal

HANG_CPU_SECONDS = 30


class Player:
    """Answers the requests `start`, `press` and `end`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.recorder = Recorder()
        self.unrecorded: list[Screen] = []
        self.names = [keys.name(key) for key in range(256)]
        self.moves = self.pressed = 0

    def start(self, seeds: list[int], max_keys: int) -> dict[str, Any]:
        self.max_keys = max_keys
        self.terminal = Terminal(seeds, self.folder)
        self._capture(None, "")
        return self._state()

    def press(self, action: bytes) -> dict[str, Any]:
        for key in action:
            self.terminal.press(key)
            self.pressed += 1
            self._capture(self.moves, self.names[key])
            if self._done():
                break
        self.moves += 1
        return self._state()

    def end(self) -> Ending:
        cut_short = not self.terminal.over
        self.terminal.quit()
        pages = "\n\n".join(self.terminal.last_pages()) + "\n"
        files: Files = {
            RECORDING: self.recorder.finish(),
            LOG: self.terminal.log(),
            LAST_PAGES: pages.encode(),
        }
        return Ending(files, self.pressed, cut_short)

    def record(self) -> None:
        """Called once an answer is on its way, so that the agent does not wait for it."""
        for screen in self.unrecorded:
            self.recorder.add(screen)
        self.unrecorded.clear()

    def _done(self) -> bool:
        return self.terminal.over or self.pressed >= self.max_keys

    def _capture(self, move: int | None, key: str) -> None:
        terminal = self.terminal
        seen = terminal.rows(), terminal.cursor(), terminal.status(), terminal.colors()
        self.unrecorded.append(Screen(move, key, *seen, *terminal.monsters()))

    def _state(self) -> dict[str, Any]:
        return self.unrecorded[-1].state | {"done": self._done()}


def main() -> None:
    folder = Path(os.environ["TMPDIR"])
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever the C code prints must not land among the answers
    player = Player(folder)
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            method, arguments = pickle.load(sys.stdin.buffer)
            # The timer's signal kills a game that hangs. It counts CPU time, so load cannot.
            signal.setitimer(signal.ITIMER_PROF, HANG_CPU_SECONDS)
            answers.write(pickle.dumps(getattr(player, method)(*arguments)))
            answers.flush()
            player.record()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
