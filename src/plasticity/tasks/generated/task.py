"""What the generated tasks share: their deals, reviews and feedback."""

import hashlib
import random
from abc import abstractmethod
from functools import partial
from typing import Any, ClassVar

from plasticity.store.records import Case, Files, Grade, Limits, Outcome, Play, Review
from plasticity.tasks.contract import Deal, Game, Task
from plasticity.tasks.generated.faults import Faults
from plasticity.tasks.generated.rules import Rule, Rulebook, rulebook
from plasticity.tasks.question import Question, json_line

Setup = dict[str, Any]
"""One piece of work, as JSON values: its `text`, the `seed`, and the task's own keys."""

UNWRITTEN = (
    "Dozens of rules are not written down. They are the same in every episode, and nothing "
    "within an episode reveals them. Where you do not know one, guess: only work that keeps them "
    "all scores."
)


class Generated(Task):
    """The study's seed fills in the rules. Wrong work gets a remark on one that it broke."""

    rules: ClassVar[tuple[Rule, ...]]
    limits = Limits(games={"train": 6, "id": 12, "ood": 4}, max_calls=8, tool_seconds=60)
    known_truth = True

    @abstractmethod
    def draw(self, rng: random.Random, seed: int, hard: bool) -> Setup:
        """A piece of work, without its `seed`."""

    @abstractmethod
    def needs(self, setup: Setup) -> list[str]:
        """The rules that the right work rests on."""

    @abstractmethod
    def solve(self, setup: Setup, book: Rulebook) -> str:
        """The action of a careful player who believes `book`."""

    @abstractmethod
    def find_faults(self, setup: Setup, actions: list[str]) -> Faults:
        """What is wrong with a finished game's actions. With no fault, it scores 100."""

    def book(self, seed: int) -> Rulebook:
        return rulebook(self.rules, seed)

    def deal(self, deal: Deal) -> Case:
        rng, side = deal.rng(), "final" if deal.final else deal.split
        while True:
            setup = self.draw(rng, deal.seed, side == "ood") | {"seed": deal.seed}
            key = hashlib.sha256(f"{deal.seed} {setup['text']}".encode()).hexdigest()[:16]
            # Each text belongs to one side, so a stored answer never fits a held-out case.
            if side in ("ood", ("train", "id", "final")[int(key, 16) % 3]):
                return Case(key=key, setup=setup, label=f"{len(self.needs(setup))} rules")

    def start(self, case: Case) -> Game:
        return Question(str(case.setup["text"]), partial(self._mark, case.setup))

    def review(self, play: Play, recordings: Files) -> Review:
        setup: Setup = play.case.setup
        review = Review(needs=self.needs(setup))
        grade = Grade(move=len(play.moves) - 1, note="Right.")
        if play.outcome.summary == "wrong":
            faults = self.find_faults(setup, [move.action for move in play.moves])
            book = self.book(setup["seed"])
            broken = [rule for rule in self.rules if rule.id in faults.broken]
            told = random.Random(play.case.key).sample(broken, min(1, len(broken)))
            review.reveals = [rule.id for rule in told]
            remarks = [f"One rule that it broke: {rule.remark(book)}" for rule in told]
            grade.note = " ".join(["Wrong.", *faults.slips.values(), *remarks])
            grade.failures = [*faults.broken, *faults.slips]
            grade.result = faults.result
            grade.lacked = [rule.fact(book) for rule in broken]
        if play.outcome.summary in ("right", "wrong"):
            review.grades.append(grade)
        return review

    def feedback(self, play: Play, review: Review, recordings: Files) -> Files:
        record = {
            "given": play.prompt,
            "actions": [move.action for move in play.moves],
            "remark": " ".join(grade.note for grade in review.grades),
        }
        return {"remark.json": json_line(record)}

    def _mark(self, setup: Setup, answer: str) -> Outcome:
        return self.find_faults(setup, [answer]).outcome()
