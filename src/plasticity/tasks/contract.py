"""The contract that every task fulfils. All of it runs outside the sandbox, in worker threads."""

import random
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import PrivateAttr, SerializerFunctionWrapHandler, model_serializer

from plasticity.sandbox import Container
from plasticity.store.records import Case, Cues, Files, Grade, Limits, Outcome, Play, Review
from plasticity.study import Settings, Split
from plasticity.tasks.code_digest import UserSource
from plasticity.tasks.scoring.contract import RefereeScorer, Scorer
from plasticity.tasks.scoring.judge import JudgeOptions


class IllegalActionError(ValueError):
    """The action is not allowed. The message tells the agent why, and the game goes on."""


@dataclass(frozen=True)
class Deal:
    """Which case is wanted. A case depends on this and on the task's options alone.

    The gate's extra games are training deals with a negative `index` and `serial`.
    """

    seed: int
    lineage: int
    checkpoint: int
    split: Split
    index: int
    """The place within this checkpoint's split: for taking turns at colours and strengths."""
    serial: int
    """The place within the split over all checkpoints: for walking through a finite pool."""
    final: bool = False
    """An ID case for a final test, which no other deal gives. `serial` walks through those."""

    def rng(self) -> random.Random:
        """A generator that belongs to this deal."""
        place = (self.seed, self.lineage, self.checkpoint, self.split, self.index)
        return random.Random(repr(place) + "final" * self.final)


class Game(ABC):
    """The referee and the opponent of one game. Whenever it is not over, the agent is to act."""

    @abstractmethod
    def prompt(self) -> str:
        """What is particular to this case. It must not give away the split."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """All that the agent may know now, as JSON values, with the key `done`."""

    @abstractmethod
    def submit(self, action: str) -> str | None:
        """Take an action or raise `IllegalActionError`. Return the opponent's reply, if any."""

    @abstractmethod
    def outcome(self, scratch: Files) -> Outcome:
        """The result, asked once: when the game is over, or cut short if the task keeps points."""

    def legal_actions(self) -> list[str]:
        """Empty where actions are free text."""
        return []

    def guess(self) -> str:
        """Where actions are free text, one that is allowed now. Only `plasticity check` asks."""
        return "0"

    def view(self) -> str:
        """The state as text, shown after each call. Empty shows the state as JSON."""
        return ""

    def position(self) -> Any:
        """The JSON value from which `Task.board_source` builds the present position."""
        return None

    def files(self) -> Files:
        """What the scratch folder starts with."""
        return {}

    def container(self) -> Container | None:
        """A file system to work in, in place of the scratch folder and its `files`."""
        return None

    def has_work(self) -> bool:
        """Whether an agent that stops here has thereby handed in its work, and not given up."""
        return False

    def recordings(self) -> Files:
        """Files to store beside the game, asked after `outcome`."""
        return {}

    def close(self) -> None:  # noqa: B027
        """Give back engines and processes."""


class Task(Settings):
    """A source of games. Its fields are the options that a study's `[[task]]` table may set."""

    version: ClassVar[str] = "1"
    """Raised whenever results could change."""
    limits: ClassVar[Limits] = Limits()
    scale: ClassVar[str] = "percent"
    """Scores of different scales are never pooled. On "percent" they lie from 0 to 100."""
    scored_split: ClassVar[Split] = "id"
    """The split whose scores make the curve."""
    keeps_points: ClassVar[bool] = False
    """Whether a game that meets a time or call limit is scored as it stands, and not as 0."""
    repeatable: ClassVar[bool] = True
    """Whether a case's setup fixes how its game begins. Not so if an opponent takes no seed."""
    takes_prose: ClassVar[bool] = False
    """Whether the chat harness submits a whole reply, in which the task finds the answer."""
    needs_tools: ClassVar[bool] = False
    """Whether the work is done in files, so that a model with no tools cannot play."""
    family: ClassVar[str] = ""
    """Tasks of one family share one weight in the combined curve."""
    picture: ClassVar[Literal["chess", "go", "hex", "terminal"] | None] = None
    """How the report draws a review's frames."""
    failures: ClassVar[Mapping[str, str]] = {"lost": "the game did not get full marks"}
    """Each kind of failure that `review` can name, with a description in plain words."""
    cues: ClassVar[Cues] = Cues()
    known_truth: ClassVar[bool] = False
    """Whether each review has `needs` and `reveals`, from which the ideal curve is drawn."""
    _source: UserSource | None = PrivateAttr(None)
    """Of the user's own class or scorer. A run records its digest among the options."""
    _judge_options: JudgeOptions | None = PrivateAttr(None)
    """From a study that gives `scorer = "judge"` to a task with no such option of its own."""

    @model_serializer(mode="wrap")
    def _with_code_digest(self, options: SerializerFunctionWrapHandler) -> Any:
        judge = self._judge_options.model_dump(mode="json") if self._judge_options else {}
        return (
            options(self) | judge | ({"code_digest": self._source.digest} if self._source else {})
        )

    @abstractmethod
    def instructions(self) -> str:
        """The rules, for the prompts of games and of reflection."""

    @abstractmethod
    def deal(self, deal: Deal) -> Case:
        """The case for a deal. Cases of different splits never share a key."""

    @abstractmethod
    def start(self, case: Case) -> Game:
        """Begin a game. On a cluster this runs on a node that has none of the user's files."""

    def prepare(self, seed: int, needed: Mapping[Split, int]) -> list[str]:
        """Raise `InputError` if a lineage that needs so many cases cannot run; return warnings."""
        return []

    def preview(self, seed: int) -> str:
        """What was understood of the user's files, which is shown to them before any call."""
        return ""

    def private_paths(self) -> list[Path]:
        """Files with answers in them, beside the one that the task is named by."""
        return []

    def prepare_lineages(self, seed: int, needed: Mapping[Split, int], lineages: int) -> list[str]:
        """As `prepare`, for a whole run. Override it if each lineage's cases need making ready."""
        return self.prepare(seed, needed)

    def prepare_for_any_deal(self) -> None:
        """Called before `prepare_lineages`, by a run that chooses some games as it goes."""

    def starting_inventory(self, harness: str) -> Files:
        """What an agent starts from, if the study gives it no `inventory`."""
        return {}

    def time_limit(self, case: Case) -> float | None:
        """A case's own limit on the game, in seconds."""
        return None

    def source_tree(self, case: Case) -> str | None:
        """A folder that a learner may read for a training case: a layer's name, then a path."""
        return None

    def self_test(self) -> list[str]:
        """Problems found by tests that are too slow for `prepare`, for `plasticity check`."""
        return []

    def engines(self) -> dict[str, str]:
        """Versions of the programs, and digests of the data, that results depend on."""
        return {}

    def board_source(self) -> str | None:
        """A module for the agent's analysis board, which needs only the standard library.

        It defines `Board(position)`, with `state()`, `legal_actions()`, `current_player()`,
        `apply(action)`, which raises `ValueError` with the reason, and `undo()`.
        """
        return None

    def final_cases(self) -> int | None:
        """How many cases are set aside for final deals. None where there is no end to them."""
        return None

    def is_instant(self) -> bool:
        """Whether every method takes about a millisecond at most, and so needs no thread."""
        return False

    def right_answer(self, case: Case) -> str | None:
        """The one action that earns full marks, where the feedback would give it away anyhow."""
        return None

    def make_scorer(self) -> Scorer:
        """What has the last word on a finished game."""
        return (
            self._judge_options.make_scorer(self.instructions(), self.right_answer)
            if self._judge_options
            else RefereeScorer()
        )

    def review(self, play: Play, recordings: Files) -> Review:
        """Grade the decisions of a stored game, of any split."""
        if play.moves and play.outcome.score < 100:
            return Review(grades=[Grade(move=len(play.moves) - 1, failures=["lost"])])
        return Review()

    def feedback(self, play: Play, review: Review, recordings: Files) -> Files:
        """Files on one training game for reflection, which also gets its outcome and transcript."""
        notes = {grade.move: grade.note for grade in review.grades}
        lines = [
            f"{n + 1}. you: {move.action}"
            + (f"  reply: {move.reply}" if move.reply else "")
            + (f"  [{notes[n]}]" if notes.get(n) else "")
            for n, move in enumerate(play.moves)
        ]
        return {"moves.txt": "\n".join([*lines, ""]).encode()}
