"""Whether a process is at work on a run, and why the last one stopped."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from plasticity.errors import PlasticityError

HEARTBEAT, STOPPED = ".running", "stopped.txt"
BEAT_SECONDS = 2
SILENT_SECONDS = 15
VANISHED = "its process was killed, or is suspended"


@contextmanager
def active(folder: Path) -> Iterator[None]:
    """Keep a file's time fresh, and store the reason for a stop. Neither may fail the run.

    Readers cannot try the run's lock instead, since that could keep a starting run out.
    """
    done = threading.Event()

    def beat() -> None:
        while not done.wait(BEAT_SECONDS):
            with suppress(OSError):
                (folder / HEARTBEAT).touch()

    with suppress(OSError):
        (folder / HEARTBEAT).touch()
        (folder / STOPPED).unlink(missing_ok=True)
    thread = threading.Thread(target=beat, name="heartbeat", daemon=True)
    thread.start()
    try:
        yield
    except BaseException as error:
        reason = str(error) if isinstance(error, PlasticityError) else type(error).__name__
        with suppress(OSError):
            (folder / STOPPED).write_text(reason, encoding="utf-8", errors="replace")
        raise
    finally:
        done.set()
        thread.join()
        with suppress(OSError):
            (folder / HEARTBEAT).unlink()


def is_running(folder: Path) -> bool:
    try:
        return time.time() - (folder / HEARTBEAT).stat().st_mtime < SILENT_SECONDS
    except OSError:
        return False


def why_stopped(folder: Path) -> str:
    """Why a run that is not running stopped. Empty if it ended normally, or left no reason."""
    try:
        return (folder / STOPPED).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return VANISHED if (folder / HEARTBEAT).exists() else ""
