"""The task's options, deals and feedback."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, PrivateAttr, ValidationInfo, field_serializer, model_validator

from plasticity.errors import InputError
from plasticity.store.records import Case, Cues, Files, Grade, Outcome, Play, Review
from plasticity.study import Split, nearest
from plasticity.tables import column_key
from plasticity.tasks import user_code
from plasticity.tasks.contract import Deal, Game
from plasticity.tasks.data import scoring
from plasticity.tasks.data.rows import Columns, Example, read_examples
from plasticity.tasks.pool import ItemPool, Pooled, plain
from plasticity.tasks.question import Question, answer_of

INSTRUCTIONS = """\
Each episode gives one input, which is also `input` in the state. Submit the answer to it as your \
one action, with nothing around it. That ends the episode."""
SCORERS = {
    "exact": "It has to match the expected answer, apart from spacing and case.",
    "numeric": "It has to be one number, with a point for decimals.",
    "regex": "All of it has to fit the expected pattern, apart from case.",
}
Name = Annotated[str, Field(min_length=1)]


class Data(Pooled):
    """One row an episode: the agent sees the input, and its answer is compared with the target."""

    cues = Cues(
        kinds={"wrong_form": r"\b(format|extra (word|text)|punctuat|(only|just) the (answer|num))"}
    )
    failures: ClassVar[Mapping[str, str]] = {
        "wrong_answer": "the answer was not the expected one",
        "wrong_form": "the answer had extra words or marks, or was not the number asked for",
        "partly_right": "the scorer gave part of the marks",
    }

    input_column: Name = "input"
    target_column: Name = "target"
    split_column: Name | None = None
    group_column: Name | None = None
    id_column: Name | None = None
    scorer: str = "exact"
    """One of `SCORERS`, or a function of the answer and the target as `file.py:name`."""
    tolerance: Annotated[float, Field(ge=0, strict=True)] = 0
    _function: Callable[[str, str], Any] | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _check_options(self, info: ValidationInfo) -> Self:
        if column_key(self.input_column) == column_key(self.target_column):
            raise ValueError("input_column and target_column must differ")
        if self.tolerance and self.scorer != "numeric":
            raise ValueError('tolerance: it needs scorer = "numeric"')
        if ":" in self.scorer:
            source, _, function = self.scorer.rpartition(":")
            code = user_code.load(source, (info.context or {}).get("folder") or Path.cwd())
            self._function, self._source = code.get(function), code.source
            if not callable(self._function):
                raise ValueError(f"scorer: {self.scorer} is not a function")
        elif self.scorer not in SCORERS:
            hint = nearest(self.scorer, [*SCORERS, "FILE.py:FUNCTION"])
            raise ValueError(f"scorer: {self.scorer!r} is not valid; {hint}")
        return self

    @field_serializer("scorer")
    def _without_folder(self, scorer: str) -> str:
        return scorer.rpartition("/")[2]

    def read(self) -> ItemPool[Example]:
        names = self.split_column, self.group_column, self.id_column
        columns = Columns(self.input_column, self.target_column, *names)
        examples = read_examples(self.path, columns, self.scorer == "numeric")
        if self.scorer == "regex":
            self._check_patterns(examples)
        return ItemPool(self.path, examples, attrgetter("target"))

    def instructions(self) -> str:
        rules = f"{INSTRUCTIONS} {SCORERS.get(self.scorer, '')}"
        return f"{self.description}\n\n{rules}".strip()

    def engines(self) -> dict[str, str]:
        """Of the content, so that a file may be saved again in another style."""
        total = hashlib.sha256()
        for row in self.pool.items:
            target = row.target if row.number is None else row.number
            total.update(f"{row.input}\0{target}\0{row.group}\0{row.split}\0".encode())
        return {"data": total.hexdigest()[:16]}

    def prepare(self, seed: int, needed: Mapping[Split, int]) -> list[str]:
        return self.shortages("rows", seed, needed) + self._disagreements()

    def deal(self, deal: Deal) -> Case:
        row: Example = self.pool.draw(deal)
        return Case(
            key=hashlib.sha256(plain(row.input).encode()).hexdigest()[:16],
            setup={"input": row.input, "target": row.target, "number": row.number},
            label=row.id or row.place,
            like_id=self.like_id(deal),
        )

    def start(self, case: Case) -> Game:
        return Question(str(case.setup["input"]), partial(self._judge, case.setup))

    def right_answer(self, case: Case) -> str | None:
        return None if self.scorer == "regex" else str(case.setup["target"])

    def review(self, play: Play, recordings: Files) -> Review:
        answer, target = answer_of(play), str(play.case.setup["target"])
        if answer is None:
            return Review()
        if play.outcome.score == 100:
            return Review(grades=[Grade(move=0, note="right", expected=target)])
        if play.outcome.score:
            kind = "partly_right"
        elif self.scorer == "numeric":
            kind = "wrong_form" if scoring.number_in(answer) is None else "wrong_answer"
        else:
            kind = "wrong_form" if scoring.near_miss(answer, target) else "wrong_answer"
        grade = Grade(move=0, note=f"expected: {target}", failures=[kind], expected=target)
        return Review(grades=[grade])

    def feedback(self, play: Play, review: Review, recordings: Files) -> Files:
        setup = play.case.setup
        record = {
            "input": setup["input"],
            "answer": answer_of(play),
            "target": setup["target"],
            "score": play.outcome.score,
        }
        return {"answer.json": f"{json.dumps(record, ensure_ascii=False)}\n".encode()}

    def _judge(self, setup: Mapping[str, Any], answer: str) -> Outcome:
        share = self._share(answer.strip(), setup["target"], setup["number"])
        summary = {0.0: "wrong", 1.0: "right"}.get(share, "partly right")
        return Outcome(score=100 * share, summary=summary)

    def _share(self, answer: str, target: str, number: float | None) -> float:
        if self._function:
            mark = self._function(answer, target)
            if not hasattr(mark, "__float__") or not 0 <= mark <= 1:
                raise ValueError(
                    f"{self.scorer} returned {mark!r:.60}, not True, False or a number from 0 to 1"
                )
            return float(mark)
        if self.scorer == "regex":
            return float(bool(re.fullmatch(target, answer, scoring.REGEX_FLAGS)))
        same = plain(answer) == plain(target)
        return float(same or (number is not None and scoring.close(answer, number, self.tolerance)))

    def _check_patterns(self, examples: list[Example]) -> None:
        for pattern, row in {row.target: row for row in examples}.items():
            try:
                re.compile(pattern, scoring.REGEX_FLAGS)
            except re.error as error:
                problem = f"{self.target_column}: not a regular expression: {error}"
                raise InputError(f"{self.path}, {row.place}: {problem}") from None

    def _disagreements(self) -> list[str]:
        pairs = [(a, b) for a, b in self.pool.twins if plain(a.target) != plain(b.target)]
        return [
            f"{first.place} and {row.place} have the same input and different targets "
            f"({len(pairs):,} such in all); each is scored by its own"
            for first, row in pairs[:1]
        ]
