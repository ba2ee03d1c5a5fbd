"""The contract of a learner: what is the next inventory?"""

import random
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol, TypedDict

from plasticity.store.records import Files
from plasticity.study import Settings

Inventory = Mapping[str, str | bytes]
"""Files by their relative paths, with `/` between folders. Text is saved as UTF-8."""


class Learner(Settings):
    """A way of learning. Its fields are the options that `learner_options` may set.

    Each round of a lineage goes in this order:

    1. The player plays the training games with the parent inventory.
    2. `learn` is called, on a fresh copy of the learner.
    3. What it returns is validated, and tried by the agent's gate.
    4. If that passes, it is the next checkpoint, and `Round.state` is saved with it. If not, the
       inventory and the state stay as they were, and later rounds see why in `Round.rejections`.

    After a kill, `learn` is called again from its start. Each `ask` and `practice` that had
    finished then returns its stored result and costs nothing, so a learner should ask the same
    things when it is given the same things.
    """

    calls_model: ClassVar[bool] = True
    """False for a learner that never uses `Round.ask`, so that plans count no cost for it."""

    @abstractmethod
    async def learn(self, round: "Round") -> Inventory:
        """The whole of the next inventory. Return `round.inventory` to change nothing.

        An exception stops the run, which can be resumed. Other lineages run in the same event
        loop, so put long computations in `asyncio.to_thread`.
        """


class Message(TypedDict):
    role: Literal["user", "assistant"]
    content: str


@dataclass(frozen=True)
class TrainingGame:
    """A finished training or practice game.

    With `feedback = "outcomes"`, all but `id`, `score` and `forfeit` are empty.
    """

    id: str
    score: float
    forfeit: str | None = None
    """Why the game was cut short, in words, if it was."""
    prompt: str = ""
    """What the player was told of this game, beside the task's instructions."""
    actions: list[str] = field(default_factory=list)
    right_answer: str | None = None
    """The action that earns full marks, where the task has one and its feedback tells it."""
    summary: str = ""
    messages: list[Message] = field(default_factory=list)
    """The conversation, from the prompt to the player's last reply. Tool calls are text in it."""
    notes: Files = field(default_factory=dict)
    """The task's feedback on the game, by file name."""
    tree: Path | None = None
    """For a repository, the files that the game began with. Do not write to them."""


@dataclass(frozen=True)
class Rejection:
    """An earlier round's inventory that validation or the gate turned down."""

    round: int
    explanation: str
    problems: list[str]


@dataclass
class Round:
    """All that a learner is handed. It is plain data, with no reference to the run or the task."""

    number: int
    """From 0. The parent is the checkpoint of this number."""
    instructions: str
    """The task's rules, which the player is told too."""
    full_marks: float | None
    """100, or None where scores have no top."""
    harness: str
    inventory: Files
    """The parent, without the indexes under `tracking/`, which are kept for the learner."""
    start: Files
    """Checkpoint 0, likewise: what the user gave as `inventory`, or nothing."""
    notes_file: str
    """Where this harness looks for instructions: CLAUDE.md, AGENTS.md or notes.md."""
    games: list[TrainingGame]
    """This round's training games. There are none with `feedback = "none"`."""
    rejections: list[Rejection]
    state: dict[str, Any]
    """The learner's own JSON values, as it left them with the parent. No player sees them."""
    rng: random.Random
    """Draws the same numbers when a round is run again."""
    handle: str
    """Names this round in `services`."""
    explanation: str = ""
    """Set it to say what changed and why. Reports show it."""

    async def ask(self, prompt: str, system: str = "", shorter: Sequence[str] = ()) -> str:
        """One call in a fresh context, to `reflection_model` or else to the agent's own model.

        Returns the reply's text, less its unfinished last line if the output limit cut it off. A
        refusal that recurs stops the run or, once the user has accepted those, returns nothing.

        `shorter` has ever shorter forms of the prompt, and the first that fits the model's context
        is used. With none, a prompt that is too long loses its middle.
        """
        return await self._services().ask(prompt, system, shorter)

    async def practice(
        self, inventory: Inventory, games: int | Sequence[TrainingGame]
    ) -> list[TrainingGame]:
        """Have the player play with a candidate inventory, and return the games in order.

        A number asks for so many new games of the training kind, which are the same for every
        candidate of the round. A list asks for those games of this round again. One inventory
        plays one game only once. With `feedback = "none"`, nothing is played or returned.
        """
        wanted = games if isinstance(games, int) else [game.id for game in games]
        return await self._services().practice(inventory, wanted)

    def with_notes(self, text: str) -> Files:
        """The parent, with `text` in place of all that was added to `notes_file` since `start`."""
        notes = self.start.get(self.notes_file, b"")
        if notes and text and not notes.endswith((b"\n\n", b"\n\r\n")):  # one blank line between
            notes += b"\n" if notes.endswith(b"\n") else b"\n\n"
        notes += text.encode()
        others = {path: data for path, data in self.inventory.items() if path != self.notes_file}
        return others | ({self.notes_file: notes} if notes else {})

    def _services(self) -> "Services":
        if self.handle not in services:
            raise RuntimeError("this round is over")
        return services[self.handle]


class Services(Protocol):
    """The run's side of `Round.ask` and `Round.practice`."""

    async def ask(self, prompt: str, system: str, shorter: Sequence[str]) -> str: ...

    async def practice(
        self, inventory: Inventory, games: int | list[str]
    ) -> list[TrainingGame]: ...


services: dict[str, Services] = {}
"""Of the rounds in progress. They are kept out of `Round`, since they do reach the run."""
