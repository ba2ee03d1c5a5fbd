"""The task's deals, games and feedback."""

import hashlib
import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import Field, PrivateAttr, ValidationInfo, model_validator

from plasticity.store.records import Case, Cues, Files, Grade, Json, Outcome, Play, Review
from plasticity.study import Split
from plasticity.tasks import user_code
from plasticity.tasks.contract import Deal, Game
from plasticity.tasks.data import marking, preview, sources, targets
from plasticity.tasks.data.formats import as_text
from plasticity.tasks.data.options import DataOptions
from plasticity.tasks.data.roles import placeholders
from plasticity.tasks.data.rows import DataSet, Row, read_data_set
from plasticity.tasks.pool import ItemPool, plain
from plasticity.tasks.question import Question, answer_of, json_line
from plasticity.tasks.scoring.contract import Scorer
from plasticity.tasks.scoring.judge import Judge

INSTRUCTIONS = {
    "choice": "Answer with the letter of the right choice.",
    "label": "Answer with the one label that fits the input.",
    "numeric": "End with the answer as one number, with a point for decimals.",
    "answer": 'Give one answer. If you reason first, end with a line "Answer: ...".',
    "json": "Answer with one JSON value.",
    "list": 'List all that apply, with commas between them, or say "none". If you reason first, '
    'end with a line "Answer: ...".',
    "exact": "Give the answer alone, with nothing around it.",
    "regex": "Give the answer alone, with nothing around it.",
}


class RowPool(ItemPool[Row]):
    def __init__(self, path: Path, data: DataSet) -> None:
        def stratum(row: Row) -> str:
            # Only labels are shared evenly. Putting one row of each rare answer on either side
            # would make held-out rows more familiar than new rows are.
            return row.target if data.labels else ""

        super().__init__(path, data.rows, lambda row: (plain(row.input), row.target), stratum)
        self.data = data


class Matching(NamedTuple):
    """What marking needs to know of the whole data set. The rows themselves are never pickled."""

    scorer: str
    labels: tuple[str, ...]


def _matching_of(data: DataSet) -> Matching:
    return Matching(data.scorer, data.labels if data.scorer in ("label", "contains") else ())


class Data(DataOptions):
    """Each game is one row: the agent sees the input, and should answer with the target."""

    version: ClassVar[str] = "2"
    takes_prose: ClassVar[bool] = True
    cues = Cues(
        kinds={"wrong_form": r"\b(format|extra (word|text)|punctuat|(only|just) the (answer|num))"}
    )
    failures: ClassVar[Mapping[str, str]] = {
        "wrong_answer": "the answer was not the expected one",
        "wrong_form": "the reply gave no one answer of the kind that was asked for",
        "partly_right": "the scorer gave part of the marks",
    }

    _function: Callable[..., Any] | None = PrivateAttr(None)
    _matching: Matching | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _load_function(self, info: ValidationInfo) -> Self:
        if self.own_function:
            source, _, function = self.scorer.rpartition(":")
            code = user_code.load(source, (info.context or {}).get("folder") or Path.cwd())
            self._function, self._source = code.get(function), code.source
            if not callable(self._function):
                raise ValueError(f"scorer: {self.scorer} is not a function")
        return self

    def location(self) -> Path:
        return self.path

    def read(self) -> RowPool:
        data = read_data_set(self.location(), self)
        self._matching = _matching_of(data)
        return RowPool(self.path, data)

    @property
    def data(self) -> DataSet:
        assert isinstance(self.pool, RowPool)
        return self.pool.data

    @property
    def matching(self) -> Matching:
        return self._matching or _matching_of(self.data)

    def private_paths(self) -> list[Path]:
        return [part.sheet.table.path for part in self.data.parts]

    def is_instant(self) -> bool:
        return not self._function and self.scorer != "regex"

    def instructions(self) -> str:
        rule = INSTRUCTIONS.get(self.matching.scorer, "Give your answer to the input.")
        return f"{self.description}\n\n{rule}".strip()

    def engines(self) -> dict[str, str]:
        """A digest of the rows and not of the bytes, so a file may be saved in another style."""
        total, numbers = hashlib.sha256(), self.data.numbers
        whole = self._function and marking.takes_row(self._function)
        for row in self.data.rows:
            target = numbers[row.target].normalize() if numbers else row.target
            rest = _whole(row) if whole else row.extras or ""
            total.update(f"{row.input}\0{target}\0{row.group}\0{row.split}\0{rest}\0".encode())
        return {"data": total.hexdigest()[:16]}

    def prepare(self, seed: int, needed: Mapping[Split, int]) -> list[str]:
        shortages = self.shortages("rows", seed, needed)
        return [*shortages, *preview.warnings(self.data, self.pool, seed)]

    def preview(self, seed: int) -> str:
        return preview.understood(self, seed)

    def self_test(self) -> list[str]:
        """Rows whose own target would not get full marks."""
        if self.judge or self._function:
            return []
        cases = map(self.case_of, targets.sample(self.data.rows))
        return [
            f"{case.label}: the right answer, {answer!r:.80}, would not get full marks"
            for case in cases
            if (answer := self.right_answer(case)) and self.mark(case.setup, answer).score < 100
        ][:5]

    def deal(self, deal: Deal) -> Case:
        return self.case_of(self.pool.draw(deal), self.like_id(deal))

    def case_of(self, row: Row, like_id: bool = True) -> Case:
        data, sheet = self.data, row.part.sheet
        accepted = list(filter(None, row.part.accepted(row.number)))
        setup: dict[str, Any] = {"input": row.input, "target": row.target, "scorer": data.scorer}
        setup |= row.extras | {"references": accepted}
        if numbers := self._numbers(row, accepted):
            setup["numbers"] = numbers
        if self._function and marking.takes_row(self._function):
            setup["row"] = _whole(row)
        names = sheet.find(data.roles.id) if data.roles.id else None
        return Case(
            key=hashlib.sha256(plain(data.inputs[row.key]).encode()).hexdigest()[:16],
            setup=setup,
            label=(names and as_text(names[row.number])) or row.place,
            like_id=like_id,
        )

    def _numbers(self, row: Row, accepted: list[str]) -> list[str]:
        """The accepted answers that are compared by value, as decimal numbers."""
        data, sheet = self.data, row.part.sheet
        if data.numbers:
            return [str(data.numbers[target]) for target in accepted]
        if data.scorer not in ("answer", "exact") or len(accepted) != 1:
            return []
        if sheet.table.delimiter == ";" and targets.DECIMAL_COMMA.fullmatch(row.target):
            return [row.target.replace(",", ".")]
        cells = sheet.find(data.roles.target)
        typed = cells and isinstance(cells[row.number], float)
        # A decimal that ends in 0 may be a version.
        plainly = data.scorer == "answer" and not ("." in row.target and row.target.endswith("0"))
        return accepted if (plainly or typed) and targets.NUMBER.fullmatch(row.target) else []

    def start(self, case: Case) -> Game:
        return Question(str(case.setup["input"]), partial(self.mark, case.setup))

    def mark(self, setup: marking.Setup, reply: str) -> Outcome:
        if self.judge:
            return Outcome(score=0, summary="not yet graded")
        if self._function:
            return marking.by_function(self._function, self.scorer, reply.strip(), setup)
        return marking.outcome(
            marking.match(reply.strip(), setup, self.matching.labels, self.tolerance)
        )

    def make_scorer(self) -> Scorer:
        if not self.judge:
            return super().make_scorer()
        return Judge(self.judge, "" if placeholders(self.rubric) else self.rubric, self.description)

    def right_answer(self, case: Case) -> str | None:
        """With its working, if it has one: an example should show how, and not only what."""
        target, working = str(case.setup["target"]), case.setup.get("working")
        if self.scorer == "regex" or not target:
            return None
        if case.setup.get("numbers") and targets.DECIMAL_COMMA.fullmatch(target):
            target = target.replace(",", ".")
        worked = [str(working), f"{working}\n\nAnswer: {target}"] if working else []
        return next((text for text in worked if self.mark(case.setup, text).score == 100), target)

    def review(self, play: Play, recordings: Files) -> Review:
        if answer_of(play) is None:
            return Review()
        outcome, target = play.outcome, str(play.case.setup["target"])
        if outcome.score == 100:
            return Review(grades=[Grade(move=0, note="right", expected=target)])
        kind = "wrong_answer" if outcome.details.get("clear", True) else "wrong_form"
        reason = outcome.summary.partition(": ")[2]
        note = "; ".join(filter(None, [f"expected: {target}" if target else "", reason]))
        failures = ["partly_right" if outcome.score else kind]
        return Review(grades=[Grade(move=0, note=note, failures=failures, expected=target)])

    def feedback(self, play: Play, review: Review, recordings: Files) -> Files:
        setup = play.case.setup
        record = {
            "input": setup["input"],
            "answer": answer_of(play),
            "target": setup["target"],
            "score": play.outcome.score,
        }
        more = {"working": setup.get("working"), "reason": play.outcome.summary.partition(": ")[2]}
        record |= {name: value for name, value in more.items() if value}
        return {"answer.json": json_line(record)}


class HubData(Data):
    """A Hugging Face data set. Its `path` is its name, as in `hf:openai/gsm8k`."""

    path: Path = Field(exclude=True)

    def location(self) -> Path:
        return sources.download(
            self.path.as_posix().removeprefix("hf:"), self.subset, self.revision
        )


def _whole(row: Row) -> Json:
    """A row's cells under the file's own headings."""
    sheet = row.part.sheet
    named = zip(sheet.table.headings, sheet.table.columns, strict=True)
    cells = {
        heading.strip(): sheet.columns[key][row.number]
        for heading, key in named
        if key in sheet.columns
    }
    whole: Json = json.loads(json.dumps(cells, default=str))
    return whole
