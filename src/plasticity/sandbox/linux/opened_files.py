"""Which files were really opened, as the kernel saw it."""

import errno
import select
import threading
import time
from collections.abc import Iterable

from inotify_simple import INotify, flags

from plasticity.errors import InterruptedEpisodeError
from plasticity.sandbox.once import once

GATHER_SECONDS = 0.01
_OPEN, _OVERFLOW = int(flags.OPEN), int(flags.Q_OVERFLOW)
_FIRST_OPEN = int(flags.OPEN | flags.ONESHOT)

_lock = threading.Lock()
_watches: dict[int, tuple["OpenedFiles", str]] = {}


class OpenedFiles:
    """Each file's watch fires once, so no amount of opening can flood the shared queue."""

    def __init__(self) -> None:
        self._opened: list[str] = []
        self._mine: list[int] = []
        self._overflowed = False

    def watch(self, folder: str, names: Iterable[str]) -> None:
        inotify = _inotify()
        with _lock:
            for name in set(names).difference(self._opened):
                try:
                    watch = inotify.add_watch(f"{folder}/{name}", _FIRST_OPEN)
                except OSError as error:
                    if error.errno != errno.ENOSPC:
                        raise
                    raise _lost_track("max_user_watches") from None
                _watches[watch] = (self, name)
                self._mine.append(watch)

    def opened(self) -> list[str]:
        with _lock:
            if self._mine:
                self._drain()
            if self._overflowed:
                raise _lost_track("max_queued_events")
            return list(self._opened)

    def close(self) -> None:
        """The kernel drops each watch along with its file."""
        with _lock:
            if self._mine:
                self._drain()
            for watch in self._mine:
                _watches.pop(watch, None)
            self._mine.clear()

    @staticmethod
    def _drain() -> None:
        for event in _inotify().read(timeout=0):
            if event.mask & _OVERFLOW:
                for owner, _ in _watches.values():
                    owner._overflowed = True
            elif event.wd in _watches:
                owner, name = _watches.pop(event.wd)
                if event.mask & _OPEN:
                    owner._opened.append(name)


@once
def _inotify() -> INotify:
    """One for the process: a user may have only 128, and closing one takes milliseconds."""
    inotify = INotify(nonblocking=True)
    threading.Thread(target=_keep_empty, args=(inotify,), name="inotify", daemon=True).start()
    return inotify


def _keep_empty(inotify: INotify) -> None:
    """A few agents that each read a large inventory would fill the queue."""
    poll = select.poll()
    poll.register(inotify, select.POLLIN)
    while poll.poll():
        time.sleep(GATHER_SECONDS)
        with _lock:
            OpenedFiles._drain()


def _lost_track(setting: str) -> InterruptedEpisodeError:
    return InterruptedEpisodeError(
        f"Lost track of file use: lower `concurrency`, or raise the sysctl fs.inotify.{setting}."
    )
