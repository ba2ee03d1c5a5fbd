"""The typed records of a run folder. A change here is a change of the folder's format."""

from typing import Literal

from msgspec import Struct
from pydantic import BaseModel, ConfigDict, JsonValue
from pydantic.dataclasses import dataclass

from plasticity.study import Price, Split, Study

FORMAT = 2
"""Format 2 only adds to format 1: each new field has a default that is true of an older run."""

Files = dict[str, bytes]
"""A folder in memory: relative POSIX path to content."""

Json = dict[str, JsonValue]
Forfeit = Literal["calls", "timeout", "time", "refusal", "quit"]
"""No calls left, a second tool timeout, the game's clock, a refusal, or a program that left."""
Purpose = Literal["train", "id", "ood", "reflection", "gate", "practice", "judge", "experiment"]


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True)


# A dataclass, which the records' library and the ledger's quicker one both read.
@dataclass(frozen=True, slots=True, config=Record.model_config)
class Usage:
    """One call's tokens. `input` includes the three cache counts, and `output` the reasoning."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0
    reasoning: int = 0


class ToolCall(Record):
    id: str
    name: str
    arguments: Json | str
    """The raw text, where the model did not write a JSON object."""
    result: str = ""
    error: bool = False


class Turn(Record):
    """One reply of the model, and what the harness answered."""

    text: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = []
    note: str = ""
    """What the harness said after the tool results, such as the calls left."""
    stop: Literal["end", "length", "refusal"] = "end"
    model: str = ""
    """The id of the model that served the call."""
    effort: str = ""
    """The effort or thinking budget that the request held, where it is known."""
    usage: Usage = Usage()
    left_out: int = 0
    """How many earlier turns were dropped from the request to fit the context window."""
    time: float = 0
    seconds: float = 0
    """How long the model took, without queues and retries, which are not the agent's time."""


class ExampleTurn(Record):
    """A message and its reply, shown to a model as if it had written the reply itself."""

    prompt: str
    reply: str


class Transcript(Record):
    system: str = ""
    examples: list[ExampleTurn] = []
    """The chat harness's earlier turns, which come before the prompt."""
    prompt: str = ""
    turns: list[Turn] = []


class Case(Record):
    """One game to play. The agent is never shown any of this as it stands."""

    key: str
    """Equal for two cases when having seen one gives away the other, as symmetric twins do."""
    setup: Json = {}
    """All that `Task.start` needs, beside the task's options."""
    label: str = ""
    """The opponent and side, for people: "skill 5, white"."""
    like_id: bool = True
    """False for a training case of a kind that the ID split does not draw."""


class Outcome(Record):
    score: float
    """100 for a win, 50 for a draw, 0 for a loss."""
    summary: str = ""
    details: Json = {}


class Move(Record):
    """One decision of the agent."""

    action: str
    reply: str | None = None
    """The opponent's answer."""
    turn: int = 0
    """The index of the turn that made it."""
    used: int = 0
    """How many of `Play.used` had been read or run by then."""


class Play(Record):
    """What happened in one game."""

    case: Case
    prompt: str = ""
    start: Json = {}
    """The first state that the agent could see."""
    outcome: Outcome
    moves: list[Move] = []
    used: list[str] = []
    """Inventory files that were read or run, in order of first use."""
    illegal: int = 0
    faults: list[str] = []
    """Timeouts, and uncaught errors raised in inventory code."""


class Fact(Record):
    """Something that a player had to know, and how to tell that a note holds it."""

    id: str
    kind: str
    """The kind of failure that comes of not knowing it."""
    values: list[str]
    """Regular expressions, all of which a note that holds it matches in one place."""
    topic: str = ""
    """A regular expression for what the values are about, sought around them."""


class Grade(Record):
    """A verdict on one decision."""

    move: int
    """An index into `Play.moves`."""
    note: str = ""
    """The move's feedback: the only part of a grade that reflection may see."""
    failures: list[str] = []
    """The kinds of failure that it holds, from `TaskInfo.failures`."""
    lacked: list[Fact] = []
    """The facts that its failures went against, where the task knows them."""
    expected: str | None = None
    """The right answer, if feedback gives it away. It is set for right decisions too."""
    result: str = ""
    """What a wrong action gave, such as a query's rows, where the outcome does not hold that."""


class Frame(Record):
    """One step of a replay."""

    picture: str
    """A FEN, a board's rows joined by "/", or a terminal's lines."""
    action: str = ""
    move: int | None = None
    """An index into `Play.moves`, where the agent made this step."""
    evaluation: float | None = None
    """From -1, lost for the agent, to 1, won."""
    caption: str = ""


class Review(Record):
    """The task's analysis of a finished game."""

    grades: list[Grade] = []
    frames: list[Frame] = []
    needs: list[str] = []
    """The ids of the facts that full marks take."""
    reveals: list[str] = []
    """The ids of the facts that its feedback states."""


class Episode(Record):
    """A finished game in one line. Its play, transcript and review lie in a folder of its own."""

    split: Split
    index: int
    key: str
    label: str = ""
    like_id: bool = True
    score: float
    summary: str = ""
    details: Json = {}
    forfeit: Forfeit | None = None
    cause: str = ""
    """For a forfeit: the last words of the model, the provider or the program."""
    crashed: bool = False
    """Whether the agent's program failed before the game was over."""
    broken_tools: list[str] = []
    """Autoloaded files that did not load, each with its error."""
    moves: int = 0
    illegal: int = 0
    calls: int = 0
    seconds: float = 0
    account: str
    """The ledger account of the attempt that finished."""


class Attempt(Record):
    """One attempt at reflection."""

    number: int
    account: str
    explanation: str = ""
    """The reflector's own account of its edit."""
    problems: list[str] = []
    """Why it was rejected."""
    accepted: bool | None = None
    """None while the gate's games are still to be played."""
    call_accounts: list[str] = []
    """A learner's calls have an account each, since each is stored as it ends."""

    @property
    def accounts(self) -> list[str]:
        return [self.account, *self.call_accounts]


class LearnerCall(Record):
    """One finished call of a learner, from which a round that was cut short goes on."""

    key: str
    """A digest of the request, and how often the round had made it by then."""
    account: str
    system: str = ""
    prompt: str
    reply: Turn


class Account(Struct, frozen=True, array_like=True, gc=False):
    """What a call is charged to: one try at a game, a reflection or a judgement."""

    id: str
    agent: str
    task: str
    lineage: int
    checkpoint: int
    purpose: Purpose


class Charge(Struct, gc=False):
    """One model call, as the ledger knows it."""

    account: Account
    model: str
    """The model asked for, as `provider/name`. With the caller, this finds its price."""
    reserved_usd: float
    """The worst case, which the cap counts for as long as `usage` is unknown."""
    usage: Usage | None = None
    """None for a call in flight, or one that was cut before it reported its tokens."""
    used: bool = False
    """Whether the reply reached the agent. Other calls are billed, and are not learning cost."""
    served: str = ""
    reported_usd: float | None = None
    """The provider's own bill, where it sends one."""
    caller: str = ""
    """The name that the price is frozen under, where that is not the account's agent."""


class Tariff(Record):
    price: Price
    nominal: bool = False
    """True for a reference agent, whose dollars nobody pays."""


class Limits(Record):
    """A task's counts and budgets. None means no limit."""

    games: dict[Split, int] = {"train": 20, "id": 20, "ood": 0}
    max_calls: int | None = 32
    tool_seconds: float = 240
    episode_seconds: float | None = None
    reflection_attempts: int = 3
    reflection_calls: int | None = 50
    reflection_tool_seconds: float = 300
    reflection_seconds: float | None = None


class Cues(Record):
    """How to tell from an artifact's words which kinds of failure it is about."""

    kinds: dict[str, str] = {}
    """A regular expression for each, sought in lowercase sentences with spaces for - and _."""
    outcomes: list[str] = ["lost", "wrong_answer", "wrong_result", "partly_right"]
    """Kinds that say that something went wrong, and not what."""


class TaskInfo(Record):
    """What readers of a run need to know of a task, without loading it."""

    name: str
    version: str
    options: Json = {}
    engines: dict[str, str] = {}
    """Versions of the programs, and digests of the data, that results depend on."""
    limits: Limits
    scale: str = "percent"
    scored_split: Split = "id"
    family: str = ""
    """Tasks of one family share one weight in the combined curve."""
    picture: Literal["chess", "go", "hex", "terminal"] | None = None
    failures: dict[str, str] = {}
    graded_by: str = ""
    """The model that gives the scores, which are then called model-graded."""
    cues: Cues | None = None
    """None in a run that did not record them."""
    known_truth: bool = False
    """Whether its reviews name the facts that each game needs, lacks and reveals."""


class Manifest(Record):
    format: int
    version: str
    created: float
    study: Study
    scheduled_rounds: int
    """The rounds at the start, over which a front-loaded schedule is spread."""
    tasks: dict[str, TaskInfo]
    """By `TaskSpec.title`."""
    agents: dict[str, dict[str, str]] = {}
    """By name: a CLI's version, and digests of prompts and of a starting inventory."""
    inherited: dict[str, dict[Split, list[int]]] = {}
    """By agent: the games of each checkpoint that it took over from a parent."""
    sandboxes: list[str] = []
    """The back ends that games have run on, in order of first use."""
