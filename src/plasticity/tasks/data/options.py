"""What a study may say of a data set. All of it is optional."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_serializer, model_validator

from plasticity.study import UserPath, nearest
from plasticity.tables import column_key
from plasticity.tasks.pool import Pooled
from plasticity.tasks.scoring.judge import JudgeModel

SCORERS = (
    "auto",
    "choice",
    "label",
    "numeric",
    "answer",
    "json",
    "list",
    "contains",
    "exact",
    "regex",
    "judge",
)
Name = Annotated[str, Field(min_length=1)]
ChoiceTarget = Literal["letter", "text", "from 0", "from 1"]


class DataOptions(Pooled):
    test_file: UserPath | None = Field(None, exclude=True)
    subset: Name | None = None
    revision: Name | None = Field(None, exclude=True)
    sheet: Name | None = None
    input_column: Name | None = None
    template: Name | None = None
    target_column: Name | None = None
    # For each of these four, "" means that no column has the role.
    choices_column: str | list[Name] | None = None
    split_column: str | None = None
    group_column: str | None = None
    id_column: str | None = None
    choice_target: ChoiceTarget | None = None
    scorer: str = "auto"
    """One of `SCORERS`, or a function as `file.py:name`."""
    tolerance: Annotated[float, Field(ge=0, strict=True)] = 0
    judge: JudgeModel | None = None
    rubric: str = ""
    """May name columns, as a template does."""

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        named = [column_key(name) for name in (self.input_column, self.target_column) if name]
        if len(set(named)) < len(named):
            raise ValueError("input_column and target_column must differ")
        if self.input_column and self.template:
            raise ValueError("give input_column or template, not both")
        if not self.own_function and self.scorer not in SCORERS:
            hint = nearest(self.scorer, [*SCORERS, "FILE.py:FUNCTION"])
            raise ValueError(f"scorer: {self.scorer!r} is not valid; {hint}")
        if self.tolerance and self.scorer != "numeric":
            raise ValueError('tolerance: it needs scorer = "numeric"')
        if (self.scorer == "judge") != bool(self.judge) or (self.rubric and not self.judge):
            raise ValueError(
                'scorer = "judge" and judge = "PROVIDER/MODEL" go together, and a rubric needs both'
            )
        return self

    @field_serializer("scorer")
    def _without_folder(self, scorer: str) -> str:
        return scorer.rpartition("/")[2]

    @property
    def own_function(self) -> bool:
        return ":" in self.scorer
