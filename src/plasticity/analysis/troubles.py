"""What went wrong in a lineage that its scores do not show, in sentences."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from plasticity.learning.syntax import syntax_errors
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.forfeits import Withdrawn
from plasticity.store.records import Episode, Files, Record
from plasticity.study import Split
from plasticity.wording import counted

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
    graded_by_user: int = 0
    unscored: int = 0
    """Games that were played to their end, and wait for their scorer."""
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
            self.graded_by_user += "graded_by_user" in episode.details
            if episode.crashed:
                self.crashes += 1
                self.crash = " ".join(episode.cause.splitlines()[-2:])
        attempts = checkpoint.attempts()
        if attempts and all(attempt.accepted is not None for attempt in attempts):
            self.rounds += 1
            if not any(attempt.accepted for attempt in attempts):
                self.rejected_rounds += 1
                self.rejection = "; ".join(attempts[-1].problems)

    def add_unscored(
        self, checkpoint: Checkpoint, episodes: list[Episode], wanted: dict[Split, int]
    ) -> None:
        places = {(split, index) for split, count in wanted.items() for index in range(count)}
        places -= {(episode.split, episode.index) for episode in episodes}
        self.unscored += sum(checkpoint.unscored(*place) is not None for place in places)

    def add_start(self, inventory: Files) -> None:
        """Later inventories have passed validation."""
        self.broken_tools.update(dict.fromkeys(syntax_errors(inventory), 0))

    def rejections(self) -> list[str]:
        if not self.rejected_rounds or 2 * self.rejected_rounds < self.rounds:
            return []
        return [
            f"Every reflection was rejected in {self.rejected_rounds} of "
            f"{counted(self.rounds, 'round')}, which left the inventory as it was. "
            f"The last reason: {_short(self.rejection)}"
        ]

    def tools(self) -> list[str]:
        by_file: dict[str, tuple[str, int]] = {}
        for problem, games in self.broken_tools.items():
            path = problem.partition(" does not load")[0]
            by_file[path] = _short(problem), games + by_file.get(path, ("", 0))[1]
        return [
            f"In {counted(games, 'game')}, the autoloaded tool {problem}"
            if games
            else f"The starting tool {problem}"
            for problem, games in by_file.values()
        ]

    def sentences(self) -> list[str]:
        found, replays = self.rejections() + self.tools(), self.replays
        if self.crashes:
            crashes = counted(self.crashes, "game")
            found.append(f"Its program crashed in {crashes}: {_short(self.crash)}")
        if self.refusals:
            refusals = counted(
                self.refusals, "game was forfeited as a refusal", "games were forfeited as refusals"
            )
            found.append(f"{refusals}." + f" The last: {_short(self.refusal)}" * bool(self.refusal))
        if self.graded_by_user:
            graded = counted(self.graded_by_user, "game was", "games were")
            found.append(f"{graded} graded by you, and not by the judge.")
        if self.unscored:
            waiting = counted(self.unscored, "finished game waits", "finished games wait")
            found.append(f"{waiting} for a score, which going on with the run will give.")
        if replays.played_again:
            again = counted(replays.played_again, "forfeited game was", "forfeited games were")
            found.append(f"{again} played again.")
        if replays.read_by_learner:
            found[-1] += (
                f" The learner had read {replays.read_by_learner:,} of them as first played, "
                "and its edits and their cost stand."
            )
        if replays.waiting:
            waiting = counted(replays.waiting, "forfeited game is", "forfeited games are")
            found.append(f"{waiting} not scored until played again.")
        return found


def replays(lineages: Iterable[Troubles]) -> Replays:
    parts = [dict(troubles.replays) for troubles in lineages]
    return Replays(**{name: sum(part[name] for part in parts) for name in Replays.model_fields})


def _short(text: str) -> str:
    """Both ends, since a traceback has its point last."""
    text, half = " ".join(text.split()), SHOWN_CHARACTERS // 2
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[:half]} ... {text[-half:]}"
