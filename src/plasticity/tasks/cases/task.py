"""The task's deals, game and feedback."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from plasticity import sandbox
from plasticity.errors import InputError
from plasticity.store.files import digest
from plasticity.store.records import Case, Cues, Files, Grade, Outcome, Play, Review
from plasticity.study import Split
from plasticity.tasks.cases.folder import Content, Entry, read_entries, read_part
from plasticity.tasks.cases.verifier import Verdict, Verifier
from plasticity.tasks.contract import Deal, Game
from plasticity.tasks.pool import ItemPool, Pooled

TRIED_FIRST = 3
OUTPUT = "test-output.txt"
INSTRUCTIONS = """\
Each episode gives an instruction, and files to work on in `scratch/` (`/workspace/scratch`). \
Paths in the instruction are relative to that folder. When the work is finished, submit the action \
"done". Tests that you cannot see then run on a copy of the regular files in `scratch/`, up to \
20 MB and 2,000 files. They do not have your inventory, or anything that you left elsewhere."""


class Cases(Pooled):
    """One case an episode: the agent works on files, and hidden tests judge what it leaves."""

    cues = Cues(
        kinds={"tests_unfinished": r"\b(hang|hung|time ?out|timed out|infinite loop)"},
        outcomes=["no_change", "tests_failed", "partly_right"],
    )
    failures: ClassVar[Mapping[str, str]] = {
        "no_change": "the files were handed in as they were given",
        "tests_failed": "the tests gave no marks",
        "partly_right": "the tests gave part of the marks",
        "tests_unfinished": "the work made the tests hang or end before their verdict",
    }

    python_env: Path | None = Field(None, exclude=True)
    mounts: tuple[Path, ...] = Field((), exclude=True)

    def read(self) -> ItemPool[Entry]:
        return ItemPool(self.path, read_entries(self.path), attrgetter("mark"))

    def instructions(self) -> str:
        return f"{self.description}\n\n{INSTRUCTIONS}".strip()

    def engines(self) -> dict[str, str]:
        lines = [f"{e.key} {e.mark} {e.group!r} {e.split}" for e in self.pool.items]
        return {"cases": digest({"": "\n".join(lines).encode()})}

    def prepare(self, seed: int, needed: Mapping[Split, int]) -> list[str]:
        warnings = self.shortages("cases", seed, needed)
        if sandbox.require() != "bubblewrap":
            raise InputError(
                "Folders of cases rely on fixed paths, which only the bubblewrap sandbox gives. "
                "See docs/sandbox.md for how to let it start."
            )
        for entry in self.pool.items[:TRIED_FIRST]:
            if problem := self._verifier(entry.content()).problem():
                raise InputError(problem)
        return warnings

    def self_test(self) -> list[str]:
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            return list(filter(None, threads.map(self._try, self.pool.items)))

    def deal(self, deal: Deal) -> Case:
        entry: Entry = self.pool.draw(deal)
        setup = entry.content().model_dump()
        return Case(key=entry.key, setup=setup, label=entry.folder.name, like_id=self.like_id(deal))

    def start(self, case: Case) -> Game:
        return Work(self._verifier(Content.model_validate(case.setup)))

    def review(self, play: Play, recordings: Files) -> Review:
        if not play.moves:
            return Review()
        failures = [str(kind)] if (kind := play.outcome.details.get("failure")) else []
        return Review(grades=[Grade(move=0, note=play.outcome.summary, failures=failures)])

    def feedback(self, play: Play, review: Review, recordings: Files) -> Files:
        return {OUTPUT: recordings.get(OUTPUT, b"The work was not handed in, so no test ran.\n")}

    def _verifier(self, content: Content) -> Verifier:
        return Verifier(sandbox.Spec(python_env=self.python_env, mounts=self.mounts), content)

    def _try(self, entry: Entry) -> str | None:
        verifier = self._verifier(entry.content())
        if problem := verifier.problem():
            return problem
        if "solve.sh" in (solution := read_part(entry.folder / "solution")):
            verdict = verifier.judge(verifier.solved(solution))
            if verdict.reward != 1:
                return f"{entry.place}: its own solution fails the tests\n{verdict.result.output}"
        return None


class Work(Game):
    def __init__(self, verifier: Verifier) -> None:
        self.verifier = verifier
        self.case = verifier.case
        self.done = False
        self.verdict: Verdict | None = None

    def prompt(self) -> str:
        return self.case.instruction

    def state(self) -> dict[str, Any]:
        return {"instruction": self.case.instruction, "done": self.done}

    def view(self) -> str:
        return "Handed in." if self.done else 'Submit "done" when the work is finished.'

    def legal_actions(self) -> list[str]:
        return ["done"]

    def submit(self, action: str) -> None:
        self.done = True

    def files(self) -> Files:
        return self.case.start

    def outcome(self, scratch: Files) -> Outcome:
        self.verdict = self.verifier.judge(scratch)
        reward = self.verdict.reward
        if reward == 1:
            return Outcome(score=100, summary="the tests passed")
        if scratch == self.case.start:
            kind = "no_change"
        elif reward is None:
            kind = "tests_unfinished"
        else:
            kind = "partly_right" if reward else "tests_failed"
        summary = Cases.failures[kind]
        return Outcome(score=100 * (reward or 0), summary=summary, details={"failure": kind})

    def recordings(self) -> Files:
        return {OUTPUT: self.verdict.result.output.encode()} if self.verdict else {}
