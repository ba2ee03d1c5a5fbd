"""Forfeits that are in doubt, and those that were taken out of a run to be played again."""

import shutil
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from plasticity.store import files
from plasticity.store.checkpoint import Checkpoint, read_record
from plasticity.store.records import Episode, Forfeit, Record

FOLDER = "withdrawn"
RECORD = "withdrawn.json"

Reason = Forfeit | Literal["blocked", "crash", "no_tools", "text_calls", "reflection"]
"""The kinds of forfeit, with the special cases that call for advice of their own."""


class Withdrawn(Record):
    episode: Episode
    read: bool
    """Whether a learner had read it. It then stays learning cost, in place of the new game."""


class Suspect(Record):
    """A forfeit that may not be the agent's doing."""

    checkpoint: str
    """Its checkpoint's folder, relative to that of the agent and task."""
    episode: Episode
    reason: Reason
    time: float


class ForfeitState(Record):
    """One agent's forfeits on one task that are in doubt, and what the user has said of them."""

    suspects: list[Suspect] = []
    """Those that no later game has cleared. They are still counted."""
    in_a_row: int = 0
    """How many of those have ended since any other game did."""
    held: list[Suspect] = []
    """Those that stopped the run. They are withdrawn, unless the user accepts them."""
    stopped_for: list[Reason] = []
    """What accepting them would add to `accepted`."""
    accepted: list[Reason] = []
    """What the user has said is real."""

    @classmethod
    def read(cls, folder: Path) -> "ForfeitState":
        path = folder / "forfeits.json"
        return read_record(cls, path) if path.exists() else cls()

    def save(self, folder: Path) -> None:
        files.write_file(folder / "forfeits.json", files.dump(self, indent=1))


def withdrawn(checkpoint: Checkpoint) -> list[Withdrawn]:
    """The games that were taken out. Each keeps its records in a folder beside the others."""
    paths = sorted(checkpoint.path.glob(f"{FOLDER}/[!.]*/{RECORD}"))
    # A kill can leave the copy of a game that is still in the journal.
    counted = {episode.account for episode in checkpoint.episodes()} if paths else set()
    found = (read_record(Withdrawn, path) for path in paths)
    return [game for game in found if game.episode.account not in counted]


def withdrawn_folder(checkpoint: Checkpoint, episode: Episode) -> Path:
    return checkpoint.path / FOLDER / episode.account


def withdraw(checkpoint: Checkpoint, episodes: Iterable[Episode]) -> None:
    """Take games out of the journal, so that the run lacks them."""
    counted = {episode.account: episode for episode in checkpoint.episodes()}
    were_read = {game.episode.index for game in withdrawn(checkpoint) if game.read}
    learnt = (checkpoint.path / "reflection").exists()
    for episode in episodes:
        if counted.pop(episode.account, None):
            read = learnt and episode.split == "train" and episode.index not in were_read
            content = files.read_folder(checkpoint.folder(episode))
            content[RECORD] = files.dump(Withdrawn(episode=episode, read=read), indent=1)
            files.write_folder(withdrawn_folder(checkpoint, episode), content)
    checkpoint.replace_episodes(list(counted.values()))


def hold(folder: Path, suspects: list[Suspect]) -> None:
    """Withdraw games from whichever checkpoints of an agent and task they are in."""
    episodes = defaultdict(list)
    for suspect in suspects:
        episodes[suspect.checkpoint].append(suspect.episode)
    for checkpoint, some in episodes.items():
        withdraw(Checkpoint(folder / checkpoint), some)


def restore(checkpoint: Checkpoint, episode: Episode) -> bool:
    """Count a withdrawn game again, unless another has taken its place."""
    if any(other.index == episode.index for other in checkpoint.episodes(episode.split)):
        return False
    content = files.read_folder(source := withdrawn_folder(checkpoint, episode))
    if content.pop(RECORD, None) is None:
        return False
    files.write_folder(checkpoint.folder(episode), content)
    files.append_line(checkpoint.path / "episodes.jsonl", files.dump(episode))
    shutil.rmtree(source)
    return True
