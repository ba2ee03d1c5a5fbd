"""What went wrong in a lineage that its scores do not show, in sentences."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from plasticity.learning.syntax import syntax_errors
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.forfeits import Withdrawn
from plasticity.store.records import Episode, Files, Record

SHOWN_CHARACTERS = 300


class Replays(Record):
    """Forfeited games that were taken out of the scores."""

    played_again: int = 0
    read_by_learner: int = 0
    """Training games among those, which had been learnt from as they first were."""
    waiting: int = 0


@dataclass
class Troubles:
    replays: Replays = field(default_factory=Replays)
    rounds: int = 0
    """Those whose attempts at an edit all have a verdict."""
    rejected_rounds: int = 0
    rejection: str = ""
    crashes: int = 0
    crash: str = ""
    refusals: int = 0
    refusal: str = ""
    broken_tools: Counter[str] = field(default_factory=Counter)
    """Games by problem. A starting inventory's file that does not even parse may have none."""

    def add(
        self, checkpoint: Checkpoint, episodes: list[Episode], withdrawn: list[Withdrawn]
    ) -> None:
        played = {(episode.split, episode.index) for episode in episodes} if withdrawn else set()
        places = {(game.episode.split, game.episode.index) for game in withdrawn}
        self.replays.played_again += len(places & played)
        self.replays.waiting += len(places - played)
        self.replays.read_by_learner += sum(
            game.read and ("train", game.episode.index) in played for game in withdrawn
        )
        for episode in episodes:
            if episode.broken_tools:
                self.broken_tools.update(episode.broken_tools)
            if episode.forfeit == "refusal":
                self.refusals, self.refusal = self.refusals + 1, episode.cause or self.refusal
            if episode.crashed:
                self.crashes += 1
                self.crash = " ".join(episode.cause.splitlines()[-2:])
        attempts = checkpoint.attempts()
        if attempts and all(attempt.accepted is not None for attempt in attempts):
            self.rounds += 1
            if not any(attempt.accepted for attempt in attempts):
                self.rejected_rounds += 1
                self.rejection = "; ".join(attempts[-1].problems)

    def add_start(self, inventory: Files) -> None:
        """Later inventories have passed validation."""
        self.broken_tools.update(dict.fromkeys(syntax_errors(inventory), 0))

    def rejections(self) -> list[str]:
        if not self.rejected_rounds or 2 * self.rejected_rounds < self.rounds:
            return []
        return [
            f"Every reflection was rejected in {self.rejected_rounds} of {self.rounds} rounds, "
            f"which left the inventory as it was. The last reason: {_short(self.rejection)}"
        ]

    def tools(self) -> list[str]:
        by_file: dict[str, tuple[str, int]] = {}
        for problem, games in self.broken_tools.items():
            path = problem.partition(" does not load")[0]
            by_file[path] = _short(problem), games + by_file.get(path, ("", 0))[1]
        return [
            f"In {games:,} games, the autoloaded tool {problem}"
            if games
            else f"The starting tool {problem}"
            for problem, games in by_file.values()
        ]

    def sentences(self) -> list[str]:
        found, replays = self.rejections() + self.tools(), self.replays
        if self.crashes:
            found.append(f"Its program crashed in {self.crashes:,} games: {_short(self.crash)}")
        if self.refusals:
            said = f" The last: {_short(self.refusal)}" * bool(self.refusal)
            found.append(f"{self.refusals:,} games were forfeited as refusals.{said}")
        if replays.played_again:
            found.append(f"{replays.played_again:,} forfeited games were played again.")
        if replays.read_by_learner:
            found[-1] += (
                f" The learner had read {replays.read_by_learner:,} of them as they first were, "
                "and its edits and their cost stand."
            )
        if replays.waiting:
            found.append(
                f"{replays.waiting:,} forfeited games are not scored, and wait to be played again."
            )
        return found


def replays(lineages: Iterable[Troubles]) -> Replays:
    parts = [dict(troubles.replays) for troubles in lineages]
    return Replays(**{name: sum(part[name] for part in parts) for name in Replays.model_fields})


def _short(text: str) -> str:
    """Both ends, since a traceback has its point last."""
    text, half = " ".join(text.split()), SHOWN_CHARACTERS // 2
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[:half]} ... {text[-half:]}"
