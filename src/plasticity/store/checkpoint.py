"""One inventory, the games played with it, and the reflection that followed."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, RootModel

from plasticity.errors import InputError
from plasticity.store import files
from plasticity.store.records import (
    Attempt,
    Episode,
    Files,
    LearnerCall,
    Play,
    Purpose,
    Review,
    Transcript,
)
from plasticity.study import SPLITS, Split

UNSCORED = "unscored.json"
REVIEW_DRAFT = ".review.json.draft"

R = TypeVar("R", bound=BaseModel)
LearnerState = RootModel[dict[str, Any]]


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint's folder. A proposed edit, with the gate's games, has the same shape."""

    path: Path

    def exists(self) -> bool:
        # Git and object stores drop an empty folder, such as the first inventory.
        return (self.path / "inventory").is_dir() or self.begun()

    def begun(self) -> bool:
        """Whether a game or an attempt at reflection has been finished."""
        finished = (self.path / "episodes.jsonl").exists() or (self.path / "reflection").exists()
        return finished or any(any(self.path.glob(f"{s}/*[0-9]/{UNSCORED}")) for s in SPLITS)

    def inventory(self) -> Files:
        return files.read_folder(self.path / "inventory")

    def save_inventory(self, inventory: Files) -> None:
        files.write_folder(self.path / "inventory", inventory)

    def episodes(self, split: Split | None = None) -> list[Episode]:
        # A line that plainly belongs to another split need not be parsed.
        others = tuple(f'{{"split":"{s}",'.encode() for s in SPLITS if split not in (None, s))
        journal, found = self.path / "episodes.jsonl", {}
        for number, line in enumerate(files.read_lines(journal), 1):
            if line.startswith(others):
                continue
            try:
                episode = Episode.model_validate_json(line)
            except ValueError:
                raise InputError(f"{journal}: line {number} is damaged") from None
            if (position := (SPLITS.index(episode.split), episode.index)) in found:
                raise InputError(f"{journal}: line {number} repeats a game of an earlier line")
            found[position] = episode
        return [found[key] for key in sorted(found) if split in (None, found[key].split)]

    def replace_episodes(self, episodes: list[Episode]) -> None:
        if episodes:
            files.write_file(self.path / "episodes.jsonl", b"".join(map(files.dump, episodes)))
        else:
            (self.path / "episodes.jsonl").unlink(missing_ok=True)

    def played(self) -> int:
        return sum(1 for _ in files.read_lines(self.path / "episodes.jsonl"))

    def save_episode(
        self,
        episode: Episode,
        play: Play,
        transcript: Transcript,
        attachments: Files,
        scored: bool = True,
        review: Review | None = None,
    ) -> None:
        """Without its line in the journal, the folder is an unfinished try.

        A review appears only after that line, so it proves that the line was written.
        """
        content = {f"files/{name}": data for name, data in attachments.items()}
        content["play.json"] = _compact(play)
        content["transcript.json"] = files.dump(transcript, indent=1)
        if not scored:
            files.write_folder(self.folder(episode), content | {UNSCORED: files.dump(episode)})
            return
        if review is not None:
            content[REVIEW_DRAFT] = _compact(review)
        files.fill_folder(folder := self.folder(episode), content)
        files.append_line(self.path / "episodes.jsonl", files.dump(episode))
        if review is not None:
            os.replace(f"{folder}/{REVIEW_DRAFT}", f"{folder}/review.json")

    def unscored(self, split: Split, index: int) -> Episode | None:
        """A game that was played to its end, and waits for its scorer."""
        path = self.path / split / f"{index:03}" / UNSCORED
        return read_record(Episode, path) if path.exists() else None

    def save_score(self, episode: Episode, play: Play) -> None:
        files.write_file(self.folder(episode) / "play.json", _compact(play))
        files.append_line(self.path / "episodes.jsonl", files.dump(episode))
        (self.folder(episode) / UNSCORED).unlink()

    def folder(self, episode: Episode) -> Path:
        return self.path / _name(episode)

    def play(self, episode: Episode) -> Play:
        return read_record(Play, self.folder(episode) / "play.json")

    def transcript(self, episode: Episode) -> Transcript:
        return _transcript(self.folder(episode))

    def attachments(self, episode: Episode) -> Files:
        """The task's own recordings, and under `scratch/` what the agent left."""
        return files.read_folder(self.folder(episode) / "files")

    def reviewed(self, episode: Episode) -> bool:
        # Resuming asks this of every game, and pathlib takes longer than the disk does.
        return os.path.exists(f"{self.path}/{_name(episode)}/review.json")

    def review(self, episode: Episode) -> Review:
        """Empty for a game that has not been graded yet."""
        if not self.reviewed(episode):
            return Review()
        return read_record(Review, self.folder(episode) / "review.json")

    def save_review(self, episode: Episode, review: Review) -> None:
        files.write_file(self.folder(episode) / "review.json", _compact(review))

    def attempts(self) -> list[Attempt]:
        paths = self.path.glob("reflection/[0-9]*/attempt.json")
        found = (read_record(Attempt, path) for path in paths)
        return sorted(found, key=lambda attempt: attempt.number)

    def proposal(self, attempt: Attempt) -> "Checkpoint":
        """The inventory that an attempt proposed, and the gate's games with it."""
        return Checkpoint(self.path / "reflection" / str(attempt.number))

    def baseline(self) -> "Checkpoint":
        """Where the gate's games with this checkpoint's own inventory are kept."""
        return Checkpoint(self.path / "reflection" / "parent")

    def gate_games(self) -> list[Episode]:
        gates = [self.baseline(), *map(self.proposal, self.attempts())]
        return [episode for gate in gates for episode in gate.episodes()]

    def practice(self, digest: str) -> "Checkpoint":
        """A learner's candidate inventory with this digest, and its practice games."""
        return Checkpoint(self.path / "reflection" / "practice" / digest)

    def practised(self) -> list["Checkpoint"]:
        """Each inventory with which the learner has played."""
        journals = sorted(self.path.glob("reflection/practice/*/episodes.jsonl"))
        return [Checkpoint(path.parent) for path in journals]

    def practice_games(self) -> list[Episode]:
        return [episode for tried in self.practised() for episode in tried.episodes()]

    def trial_games(self) -> list[Episode]:
        """The gate's and the practice games. They shape the next inventory, as training does."""
        return self.gate_games() + self.practice_games()

    def learning_accounts(self) -> dict[Purpose, list[str]]:
        """The ledger accounts of all finished learning that followed the training games."""
        return {
            "reflection": [account for attempt in self.attempts() for account in attempt.accounts],
            "gate": [episode.account for episode in self.gate_games()],
            "practice": [episode.account for episode in self.practice_games()],
        }

    def learner_calls(self) -> list[LearnerCall]:
        journal = self.path / "reflection" / "calls.jsonl"
        try:
            return [LearnerCall.model_validate_json(line) for line in files.read_lines(journal)]
        except ValueError:
            raise InputError(f"{journal} is damaged") from None

    def save_learner_call(self, call: LearnerCall) -> None:
        (self.path / "reflection").mkdir(exist_ok=True)
        files.append_line(self.path / "reflection" / "calls.jsonl", files.dump(call))

    def learner_state(self) -> dict[str, Any]:
        """As the learner left it at the end of this checkpoint's round."""
        return read_record(LearnerState, self.path / "reflection" / "state.json").root

    def save_learner_state(self, state: bytes) -> None:
        files.write_file(self.path / "reflection" / "state.json", state)

    def attempt_transcript(self, attempt: Attempt) -> Transcript:
        return _transcript(self.proposal(attempt).path)

    def save_attempt(self, attempt: Attempt, transcript: Transcript, inventory: Files) -> None:
        proposal = self.proposal(attempt)
        proposal.save_inventory(inventory)
        files.write_file(proposal.path / "transcript.json", files.dump(transcript, indent=1))
        self.update_attempt(attempt)

    def update_attempt(self, attempt: Attempt) -> None:
        files.write_file(self.proposal(attempt).path / "attempt.json", files.dump(attempt, 1))


def _compact(record: Play | Review) -> bytes:
    return record.model_dump_json(exclude_defaults=True).encode()


def read_record(kind: type[R], path: Path) -> R:
    try:
        return kind.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        raise InputError(f"{path} is missing; copy the whole run folder") from None
    except ValueError:
        raise InputError(f"{path} is damaged") from None


def _name(episode: Episode) -> str:
    return f"{episode.split}/{episode.index:03}"


def _transcript(folder: Path) -> Transcript:
    return read_record(Transcript, folder / "transcript.json")
