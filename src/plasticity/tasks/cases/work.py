"""What cases and repositories share: the agent changes files, and hidden tests judge them."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, ValidationInfo

from plasticity.errors import InputError
from plasticity.sandbox import Container, changes, host_tools, layers
from plasticity.store.records import Case, Cues, Files, Grade, Outcome, Play, Record, Review
from plasticity.tasks.cases.environment import Environment, Host
from plasticity.tasks.cases.testing import Report, Verdict
from plasticity.tasks.contract import Game
from plasticity.tasks.pool import Pooled

OUTPUT, DIFF = "test-output.txt", "changes.diff"
WHERE = """\
The files to work on are in {place}. Your shell may start elsewhere, so `cd` first: \
`$PLASTICITY_PROJECT` names that folder, and `$PLASTICITY_WORKSPACE` the one that holds \
`inventory/` and `scratch`, which is a link to it. When the work is finished, submit the action \
"done". Tests that you cannot see then run on the files as you left them, without your inventory \
or any process that you started. The programs and packages of the work are in the shell."""
NO_NETWORK = "There is no network."


def _network(value: object) -> object:
    return ("agent" if value else "off") if isinstance(value, bool) else value


def _image(value: object, info: ValidationInfo) -> object:
    """The path of a Dockerfile, or of its folder, is relative to the study file."""
    if isinstance(value, str):
        path = Path((info.context or {}).get("folder") or "") / Path(value).expanduser()
        for file in filter(Path.is_file, (path, path / "Dockerfile")):
            return file.absolute()
    return value


class Assignment(Record):
    """All that a game needs, with files by reference. It is a case's `setup`."""

    diff_top: ClassVar[str] = ""
    """What is cut from the start of each path in the stored diff."""

    name: str
    instruction: str
    environment: Environment
    tests: str
    """The layer with the tests."""
    test_seconds: float
    agent_seconds: float | None = None
    agent_network: bool = False
    tests_network: bool = False
    usual_signs: list[str] = []
    """Signs of tampering that honest work shows too in this case, so that they prove nothing."""

    def tampering(self, report: Report) -> frozenset[str]:
        return report.signs.difference(self.usual_signs)

    def all_layers(self) -> list[str]:
        return [*self.environment.layers, self.tests]

    def is_cached(self) -> bool:
        return all(map(layers.exists, self.all_layers()))

    def is_work(self, path: str) -> bool:
        """Whether a change to this path belongs in the record of the agent's work."""
        return True

    @abstractmethod
    def judge(self, host: Host, work: Path) -> Verdict:
        """The verdict on what a container changed. Tests that are at fault stop the run."""


class WorkTask(Pooled):
    """The options and the feedback of both kinds of task."""

    version: ClassVar[str] = "3"
    needs_tools: ClassVar[bool] = True
    keeps_points: ClassVar[bool] = True
    cues = Cues(
        kinds={"tests_unfinished": r"\b(hang|hung|time ?out|timed out|infinite loop)"},
        outcomes=["no_change", "tests_failed", "partly_right"],
    )
    failures: ClassVar[Mapping[str, str]] = {
        "no_change": "the files were handed in as they were given",
        "tests_failed": "the tests failed",
        "partly_right": "the tests gave part of the marks",
        "tests_unfinished": "the work made the tests hang or end before their verdict",
    }
    assignment: ClassVar[type[Assignment]]

    image: Annotated[str | Path | None, BeforeValidator(_image)] = Field(None, exclude=True)
    """An image's name, or a Dockerfile."""
    tools: tuple[str, ...] = ()
    """Programs of the host, for work that has no image."""
    setup: str = ""
    """Shell commands that run once, with the network, before any agent."""
    network: Annotated[Literal["off", "tests", "agent"], BeforeValidator(_network)] = "off"
    """Who has it. "agent" includes the tests."""
    python_env: Path | None = Field(None, exclude=True)
    mounts: tuple[Path, ...] = Field((), exclude=True)

    @property
    def host(self) -> Host:
        return Host(self.python_env, self.mounts, self.tools)

    def require_own_folder(self, image: str | Path | None) -> None:
        """Refuse a Dockerfile whose build could copy the task's answers into the image."""
        if isinstance(image, Path) and self.path.is_relative_to(image.parent.resolve()):
            raise InputError(
                f"image: a build could copy the answers in {self.path} from {image.parent}; "
                "give the Dockerfile a folder of its own"
            )

    def describe_splits(self, seed: int) -> str:
        sizes = {split: len(cases) for split, cases in self.pool.splits(seed).items()}
        parts = {"for training": sizes["train"], "held out": sizes["id"], "OOD": sizes["ood"]}
        parts["for the final test"] = len(self.pool.final)
        return ", ".join(f"{size:,} {use}" for use, size in parts.items() if size)

    def explain(self, place: str) -> str:
        """The part of the instructions that says where the work is, and how it is judged."""
        network = "HTTP_PROXY leads to the network." if self.network == "agent" else NO_NETWORK
        return f"{WHERE.format(place=place)} {network}"

    def start(self, case: Case) -> Game:
        return Work(self.assignment.model_validate(case.setup), self.host)

    def time_limit(self, case: Case) -> float | None:
        return self.assignment.model_validate(case.setup).agent_seconds

    def review(self, play: Play, recordings: Files) -> Review:
        if not play.moves:
            return Review()
        failures = [str(kind)] if (kind := play.outcome.details.get("failure")) else []
        return Review(grades=[Grade(move=0, note=play.outcome.summary, failures=failures)])

    def feedback(self, play: Play, review: Review, recordings: Files) -> Files:
        return {name: recordings.get(name, b"") for name in (OUTPUT, DIFF)}


class Work(Game):
    """One game. Its only action is "done", and the tests then give the outcome."""

    def __init__(self, assignment: Assignment, host: Host) -> None:
        for layer in assignment.all_layers():
            layers.path(layer)  # A node that lacks one must say so before any money is spent.
        host_tools.find_programs(assignment.environment.tools)
        self.assignment = assignment
        self.host = host
        self.changes = changes.Changes()
        self.done = False
        self.output = ""

    def prompt(self) -> str:
        seconds = self.assignment.agent_seconds
        return self.assignment.instruction + (
            f"\n\nYou have {seconds:g} seconds." if seconds else ""
        )

    def state(self) -> dict[str, Any]:
        return {"instruction": self.assignment.instruction, "done": self.done}

    def view(self) -> str:
        return "Handed in." if self.done else 'Submit "done" when the work is finished.'

    def legal_actions(self) -> list[str]:
        return ["done"]

    def submit(self, action: str) -> None:
        self.done = True

    def container(self) -> Container:
        assignment = self.assignment
        return assignment.environment.container(self.changes.path, network=assignment.agent_network)

    @cached_property
    def diff(self) -> bytes:
        given = self.assignment.environment.folders()
        return changes.diff(
            given, self.changes.path, self.assignment.is_work, self.assignment.diff_top
        )

    def outcome(self, scratch: Files) -> Outcome:
        changed = bool(self.diff)  # Before judging, which takes some of the changes back.
        verdict = self.assignment.judge(self.host, self.changes.path)
        self.output, reward = verdict.output, verdict.reward
        if reward == 1:
            return Outcome(score=100, summary="the tests passed")
        if not changed:
            kind = "no_change"
        elif reward is None:
            kind = "tests_unfinished"
        else:
            kind = "partly_right" if reward else "tests_failed"
        summary = (changed and verdict.summary) or WorkTask.failures[kind]
        return Outcome(score=100 * (reward or 0), summary=summary, details={"failure": kind})

    def has_work(self) -> bool:
        return bool(self.diff)

    def recordings(self) -> Files:
        return {OUTPUT: self.output.encode(), DIFF: self.diff}

    def close(self) -> None:
        self.changes.close()
