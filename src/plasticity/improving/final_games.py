"""Games for a verdict: ones that no choice has seen, and if possible no earlier verdict either."""

import asyncio
import logging
from itertools import count
from pathlib import Path

import platformdirs

from plasticity.episodes.dealer import final_deal, first_final
from plasticity.episodes.player import Player
from plasticity.store import files
from plasticity.store.run import Run

FEWEST_NEW = 30
"""With fewer unused games than this, used ones are played too, and the verdict says so."""
MOST_PASSED_OVER = 2_000
AT_ONCE = 16

log = logging.getLogger(__name__)


async def choose(
    run: Run, player: Player, wanted: int, seen: set[str]
) -> tuple[list[int], list[int]]:
    """The serials of up to `wanted` games outside `seen`, and those among them that were used."""
    stock, used = player.task.final_cases(), _used(run)
    first = first_final(run, player.lineage.task, player.task)
    new: list[int] = []
    old: list[int] = []
    seen, passed_over = set(seen), 0
    for start in count(first, AT_ONCE):
        serials = range(start, start + AT_ONCE if stock is None else min(start + AT_ONCE, stock))
        if not serials or len(new) >= wanted or passed_over > MOST_PASSED_OVER:
            break
        cases = await asyncio.gather(*(player.dealer.case(final_deal(run, n)) for n in serials))
        for serial, case in zip(serials, cases, strict=True):
            if case.key in seen:
                passed_over += 1
            else:
                (old if _mark(player, case.key) in used else new).append(serial)
                seen.add(case.key)
    reused = old[: wanted - len(new)] if len(new) < min(wanted, FEWEST_NEW) else []
    return [*new[:wanted], *reused], reused


def remember(run: Run, player: Player, keys: list[str]) -> None:
    lines = b"".join(_mark(player, key) for key in keys)
    own, shared = _journals(run)
    files.append_line(own, lines)
    try:
        shared.parent.mkdir(parents=True, exist_ok=True)
        files.append_line(shared, lines)
    except OSError as error:
        log.warning("cannot write %s (%s), so another run may reuse its games", shared, error)


def _used(run: Run) -> set[bytes]:
    return {line for journal in _journals(run) for line in files.read_lines(journal)}


def _journals(run: Run) -> tuple[Path, Path]:
    """The run's own, and the user's: a second try is usually made in a new folder."""
    return run.verdicts / "games.txt", platformdirs.user_state_path("plasticity") / "games.txt"


def _mark(player: Player, key: str) -> bytes:
    """A digest, so that nothing of the user's data is kept outside the run."""
    return files.digest({type(player.task).__name__: key.encode()}).encode() + b"\n"
