"""Telling the user that a long preparation is moving."""

import sys
import time

SECONDS = 3


class Progress:
    """Silent until the work has taken a while, and then a line now and again."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._last = time.monotonic()

    def say(self, text: str) -> None:
        if time.monotonic() - self._last > SECONDS:
            self._last = time.monotonic()
            print(f"{self._title}: {text}", file=sys.stderr, flush=True)
