"""From one sheet's columns to each row's input and accepted answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from plasticity.tables import column_key
from plasticity.tasks.data import inputs, lists, targets
from plasticity.tasks.data.formats import Sheet, as_text
from plasticity.tasks.data.inputs import cells_of, shown
from plasticity.tasks.data.options import DataOptions
from plasticity.tasks.data.roles import Roles, placeholders
from plasticity.tasks.scoring.items import NO_ITEMS
from plasticity.tasks.scoring.matchers import LETTERS


@dataclass
class Part:
    """One file of a data set, with each row's input and target worked out."""

    sheet: Sheet
    inputs: list[str]
    targets: list[str]
    extras: dict[int, dict[str, Any]]
    """By row: whatever else goes into its case's setup."""
    choices: list[dict[str, str]]
    unanswerable: set[int] = field(default_factory=set)
    """The rows whose target is none of their choices."""

    def add(self, row: int, **values: Any) -> None:
        self.extras.setdefault(row, {}).update(values)

    def accepted(self, row: int) -> list[str]:
        return list(self.extras.get(row, {}).get("references") or [self.targets[row]])

    def accept(self, row: int, answers: Sequence[str]) -> None:
        self.targets[row] = answers[0] if answers else ""
        if len(answers) > 1 or "references" in self.extras.get(row, ()):
            self.add(row, references=list(answers))

    def require(self, row: int, items: Sequence[str]) -> None:
        """For a row whose one right answer has all these items."""
        self.targets[row] = ", ".join(items) or NO_ITEMS
        self.add(row, items=list(items))


def is_unlabelled(sheet: Sheet, roles: Roles) -> bool:
    """Whether it has no answers, as is common in a published test split."""
    cells = sheet.find(roles.target) or () if roles.target else [True]
    return all(as_text(cell) in ("", "-1") for cell in cells)


def read_part(sheet: Sheet, roles: Roles, options: DataOptions) -> Part:
    part = Part(sheet, [], [], {}, [])
    if roles.target:
        _read_targets(part, roles, options)
    if roles.choices:
        part.choices = inputs.choices_of(sheet, roles.choices)
    if roles.inputs == ["messages"] and not (roles.target or options.rubric):
        _read_conversations(part)
    else:
        _read_inputs(part, roles, options.template)
    part.targets = part.targets or [""] * len(part.inputs)
    if roles.target and options.scorer == "auto":
        _refuse_doubtful_lists(part, roles)
    required = {" and ".join(map(sheet.heading, roles.inputs)): part.inputs}
    if roles.target:
        required[sheet.heading(roles.target)] = part.targets
    for name, texts in required.items():
        if "" in texts:
            raise sheet.error(texts.index(""), f"{name} is empty")
    if roles.target and sheet.table.delimiter:
        _refuse_swallowed_rows(part, roles)
    if placeholders(options.rubric):
        for row, rubric in enumerate(inputs.filled(options.rubric, partial(shown, sheet))):
            part.add(row, rubric=rubric)
    return part


def _refuse_doubtful_lists(part: Part, roles: Roles) -> None:
    """To accept any one of a row's labels would score half an answer as right."""
    cells = cells_of(part.sheet, roles.target)
    row = lists.doubtful_row(roles.target, cells, part.inputs, bool(roles.choices))
    if row is None:
        return
    other = "take the cell as one label" if isinstance(cells[row], str) else "accept any one"
    scorer = "choice" if roles.choices else "label" if isinstance(cells[row], str) else "answer"
    raise part.sheet.error(
        row,
        f"the target {as_text(cells[row]):.60} may be one answer or several; "
        f'set scorer = "list" to ask for all of its items in any order, or "{scorer}" to {other}'
        + ', or set scorer = "json" to ask for that very list'
        * (scorer == "answer"),
    )


def _refuse_swallowed_rows(part: Part, roles: Roles) -> None:
    """Two stray quotes make valid CSV, in which all the rows between them are one cell."""
    table, known = part.sheet.table, set(part.targets)
    if column_key(roles.target) not in table.columns:
        return
    # Counted from the end, since the cells before the opening quote are not in the swallowed text.
    back = table.columns.index(column_key(roles.target)) - len(table.columns)

    def holds_rows(text: str) -> bool:
        first, *others = (line.split(table.delimiter) for line in text.splitlines() if line)
        whole = all(len(cells) == len(table.columns) for cells in others[:-1])
        return whole and len(first) > -back and first[back] in known

    for name in roles.inputs:
        cells = enumerate(part.sheet.find(name) or ())
        long = [(row, text) for row, text in cells if "\n" in text.strip()]
        if long and all(holds_rows(text) for _, text in long):
            problem = (
                "its quotes take in whole rows below it; double a quote that is part of the text"
            )
            raise part.sheet.error(long[0][0], f"{problem}, and put that cell in quotes")


def _read_inputs(part: Part, roles: Roles, template: str | None) -> None:
    listings = list(map(inputs.listed, part.choices))
    placed = (
        roles.choices[0] if len(roles.choices) == 1 and roles.choices[0] in roles.inputs else ""
    )

    def column(name: str) -> list[str]:
        return listings if name == placed else shown(part.sheet, name)

    if template:
        part.inputs = inputs.filled(template, column)
    else:
        columns = list(map(column, roles.inputs))
        joined = ("\n\n".join(filter(None, texts)) for texts in zip(*columns, strict=True))
        part.inputs = list(joined) if len(columns) > 1 else columns[0]
    if listings and not placed:
        pairs = zip(part.inputs, listings, strict=True)
        part.inputs = [
            f"{text}\n\n{choices}" if text and choices else text for text, choices in pairs
        ]


def _read_conversations(part: Part) -> None:
    """In a file for fine-tuning, the last message is the target."""
    chats = cells_of(part.sheet, "messages")
    for row, chat in enumerate(chats):
        if not (inputs.is_chat(chat) and len(chat) > 1 and chat[-1]["role"] == "assistant"):
            raise part.sheet.error(
                row, "its last message is not the assistant's; set target_column"
            )
    part.inputs = shown(part.sheet, "messages", [chat[:-1] for chat in chats])
    part.targets = shown(part.sheet, "messages", [[chat[-1] | {"role": ""}] for chat in chats])


def _read_targets(part: Part, roles: Roles, options: DataOptions) -> None:
    sheet = part.sheet
    cells = cells_of(sheet, roles.target)
    part.targets = list(map(as_text, cells))
    if options.own_function or options.scorer == "json":
        return
    if options.scorer == "list":
        for row, cell in enumerate(cells):
            if as_text(cell):  # [] says that no item applies, and a blank cell says nothing
                part.require(row, lists.items_in(cell))
        return
    asserts = column_key(roles.target) == column_key("__expected")
    for row, cell in enumerate(cells):
        if roles.target == "target_scores" and isinstance(cell, dict):  # BIG-bench's choices
            part.choices.append(dict(zip(LETTERS, cell, strict=False)))
            part.accept(
                row, [letter for letter, text in part.choices[-1].items() if cell[text] == 1]
            )
        elif isinstance(cell, float) and not math.isfinite(cell):
            raise sheet.error(row, f"{sheet.heading(roles.target)} is {cell}")
        elif options.scorer == "exact" and isinstance(cell, list):
            continue  # the whole list is the target
        elif not isinstance(cell, str):
            part.accept(row, targets.accepted_in(cell))
        elif asserts:
            try:
                scorer, part.targets[row] = targets.assertion(part.targets[row])
            except ValueError as error:
                raise sheet.error(row, str(error)) from None
            part.add(row, scorer=scorer)
    for row, cell in enumerate(cells_of(sheet, roles.aliases) if roles.aliases else ()):
        others = targets.accepted_in(cell.split(";") if isinstance(cell, str) else cell)
        part.accept(row, list(dict.fromkeys(part.accepted(row) + others)))
    for row, working in enumerate(shown(sheet, roles.working) if roles.working else ()):
        part.add(row, working=working)


def take_final_answers(part: Part) -> None:
    """The target of a worked solution is its final answer. The working is for a learner."""
    for row, solution in enumerate(part.targets):
        if final := targets.final_answer(solution):
            part.accept(row, [final, *part.accepted(row)[1:]])
            part.add(row, working=solution)
