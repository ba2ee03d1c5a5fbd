"""One game, as the harness sees it. NetHack keeps global state, so it runs in its own process."""

import contextlib
import os
import pickle
import site
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from plasticity.errors import InterruptedEpisodeError
from plasticity.store.records import Files, Outcome
from plasticity.tasks.contract import Game
from plasticity.tasks.nethack import keys
from plasticity.tasks.nethack.screens import legend

LOG = "xlogfile"
LAST_PAGES = "ending.txt"
ALIVE = "still alive"
POINTS_AT_0, POINTS_AT_100 = 213.6, 6526.98


@dataclass(frozen=True)
class Ending:
    files: Files
    keys: int
    cut_short: bool


def _environment(folder: str) -> dict[str, str]:
    """Only what Python needs. NetHack reads settings from HOME and others, and is to see no key."""
    needed = {name: text for name, text in os.environ.items() if name.startswith(("PYTHON", "LD_"))}
    packages = {"PYTHONUSERBASE": site.getuserbase()}
    return needed | packages | {"HOME": folder, "TMPDIR": folder, "OPENBLAS_NUM_THREADS": "1"}


class Process:
    """The worker, and the folder that holds its files."""

    def __init__(self) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="nethack-", ignore_cleanup_errors=True)
        self.errors = Path(self.folder.name, "errors.txt")
        with self.errors.open("wb") as errors:
            self.child = subprocess.Popen(
                [sys.executable, "-P", "-m", "plasticity.tasks.nethack.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=_environment(self.folder.name),
                start_new_session=True,
            )
        assert self.child.stdin and self.child.stdout
        self.requests, self.answers = self.child.stdin, self.child.stdout

    def ask(self, method: str, *arguments: Any) -> Any:
        try:
            self.requests.write(pickle.dumps((method, arguments)))
            self.requests.flush()
            return pickle.load(self.answers)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
            said = self.errors.read_text(errors="replace").strip() if self.errors.exists() else ""
            self.close()
            last_words = said.rpartition("\n")[2]
            raise InterruptedEpisodeError(
                f"NetHack's process ended with code {self.child.returncode}. {last_words}".strip()
            ) from error

    def close(self) -> None:
        self.child.kill()
        self.child.wait()
        with contextlib.suppress(BrokenPipeError):
            self.requests.close()
        self.answers.close()
        self.folder.cleanup()


class NetHackGame(Game):
    def __init__(self, seeds: list[int], max_keys: int) -> None:
        self.process = Process()
        self.seen: dict[str, Any] = self.process.ask("start", seeds, max_keys)

    def prompt(self) -> str:
        return f"A new game has begun. The screen:\n\n{self.view()}"

    def state(self) -> dict[str, Any]:
        return self.seen

    def view(self) -> str:
        row, column = self.seen["cursor"]
        lines = "\n".join(map(str.rstrip, self.seen["screen"]))
        return f"{lines}\n{legend(self.seen)}[cursor at row {row}, column {column}]"

    def submit(self, action: str) -> None:
        self.seen = self.process.ask("press", keys.parse(action))

    def outcome(self, scratch: Files) -> Outcome:
        line = self.ending.files[LOG].decode(errors="replace").rstrip("\n")
        log = dict(field.partition("=")[::2] for field in line.split("\t"))
        if log.get("death") in (None, "panic", "trickery"):
            raise InterruptedEpisodeError("NetHack stopped on an error of its own")
        cause = ", while ".join(filter(None, [log["death"], log.get("while")]))
        if self.ending.cut_short and log["death"] == "quit":
            cause = ALIVE
        points, depth, turns = int(log["points"]), int(log["maxlvl"]), int(log["turns"])
        return Outcome(
            score=100 * (points - POINTS_AT_0) / (POINTS_AT_100 - POINTS_AT_0),
            summary=f"{points:,} points, depth {depth}, turn {turns:,}: {cause}",
            details={
                "raw": points,
                "depth": depth,
                "turns": turns,
                "cause": cause,
                "keys": self.ending.keys,
            },
        )

    def recordings(self) -> Files:
        return self.ending.files

    def close(self) -> None:
        self.process.close()

    @cached_property
    def ending(self) -> Ending:
        ending: Ending = self.process.ask("end")
        return ending
