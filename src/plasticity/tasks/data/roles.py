"""Which column is the input, and which the target. Where a guess could be wrong, it asks."""

import re
from dataclasses import dataclass
from string import ascii_lowercase

from plasticity.errors import InputError
from plasticity.tables import column_key
from plasticity.tasks.data.formats import Sheet
from plasticity.tasks.data.options import DataOptions

PLACEHOLDER = re.compile(r"\{\{\s*(\w[\w .-]*?)\s*\}\}|\{(\w[\w .-]*)\}")
# In each list of names, an earlier group wins, and two of one group are a question for the user.
INPUTS = (
    ["input"],
    ["question", "prompt", "problem", "instruction", "query", "text", "sentence", "messages"],
    ["inputs"],
)
TARGETS = (
    ["target"],
    ["label_text", "best_answer"],
    [
        *("answer", "answers", "ideal", "label", "targets", "target_scores", "reference", "gold"),
        *("expected", "expected_output", "expected_answer", "_expected", "ground_truth"),
        *("correct_answer", "answer_key", "answerkey", "final_answer", "answer_matching_behavior"),
    ],
)
LIST_TARGETS = ("labels", "tags", "categories", "classes", "intents", "topics", "keywords")
"""Where these hold lists, a right answer gives every item."""
LONE_TARGETS = (
    *("output", "completion", "response", "solution", "category", "class", "intent"),
    *LIST_TARGETS,
)
"""These are the target only in a file with no other column that could be."""
CONTEXTS = ("context", "passage", "article", "story")
CHOICES = ("choices", "options", "endings")
ONE_CHOICE = re.compile(r"(choice|option|op|answer|ending)_?([a-z]|\d{1,2})|[a-z]")
ORDERS = (ascii_lowercase, "01234567890", "1234567890")
WORKINGS = ("solution", "rationale", "explanation")
ALIASES = ("correct_answers", "accepted_answers", "aliases")


@dataclass(frozen=True)
class Roles:
    """Column names. A blank one is absent."""

    inputs: list[str]
    """Shown one after the other, or as the template says."""
    target: str
    """Blank where the rubric is all, or where the last of the `messages` is the target."""
    choices: list[str]
    aliases: str
    working: str
    split: str
    group: str
    id: str

    @property
    def columns(self) -> list[str]:
        names = self.target, self.aliases, self.working, self.split, self.group, self.id
        return [*self.inputs, *self.choices, *filter(None, names)]


def placeholders(template: str | None) -> list[str]:
    return [double or single for double, single in PLACEHOLDER.findall(template or "")]


def header_names(options: DataOptions) -> list[str]:
    given = [options.input_column, options.target_column, *placeholders(options.template)]
    usual = [name for group in (*INPUTS, *TARGETS, LONE_TARGETS) for name in group]
    return [*filter(None, given), *usual]


def roles_in(sheet: Sheet, options: DataOptions) -> Roles:
    choices = options.choices_column
    choices = [choices] if isinstance(choices, str) else choices
    inputs = [options.input_column] if options.input_column else placeholders(options.template)
    sorting = {
        "split": options.split_column,
        "group": options.group_column,
        "id": options.id_column,
    }
    given = [*inputs, *(choices or ()), options.target_column, *sorting.values()]
    for name in filter(None, given + placeholders(options.rubric)):
        if sheet.find(name) is None:
            raise _ask(sheet, f"there is no column {name!r}")
    if options.template and not inputs:
        raise _ask(sheet, 'template: it names no column; write one as in "Translate: {text}"')
    # A column that was given one role is not also taken for another by its name.
    taken = {column_key(name) for name in given if name}
    free = [key for key in sheet.columns if key not in taken]
    by_name = {
        role: role * (role in free) if name is None else name for role, name in sorting.items()
    }
    inputs = inputs or _inputs(sheet, free)
    if not options.template and sheet.find(f"{inputs[-1]}.stem"):  # ARC and CommonsenseQA
        if choices is None and sheet.find(f"{inputs[-1]}.choices"):
            choices = [f"{inputs[-1]}.choices"]
        free = [key for key in free if key != inputs[-1]]
        inputs[-1] += ".stem"
    if choices is None:
        # A template may say where a list of choices goes.
        choices = _choices(free + [key for key in CHOICES if options.template and key in taken])
    choices = [name for name in choices if name]
    rest = [key for key in free if key not in {*inputs, *choices, *sorting}]
    target = options.target_column or _target(sheet, rest, inputs, bool(options.rubric))
    if column_key(target) in map(column_key, inputs):
        raise _ask(sheet, f"template: it would show the target, {target!r}, to the model")
    rest = [key for key in rest if key != target]
    aliases, working = (
        next((key for key in names if key in rest), "") for names in (ALIASES, WORKINGS)
    )
    return Roles(inputs, target, choices, aliases, working, **by_name)


def _inputs(sheet: Sheet, free: list[str]) -> list[str]:
    if {"instruction", "input"} <= set(free) and "target" not in sheet.columns:
        return ["instruction", "input"]
    advice = 'set input_column, or a template such as "Translate into {language}: {body}"'
    if not (name := _only(sheet, free, INPUTS, "input", advice)):
        raise _ask(sheet, f"no column is plainly the input; {advice}")
    asks = name in ("question", "query", "instruction")
    return [key for key in CONTEXTS if key in free and asks] + [name]


def _choices(keys: list[str]) -> list[str]:
    if lists := [key for key in CHOICES if key in keys]:
        return lists[:1]
    runs: dict[str, list[str]] = {}
    for key in keys:
        if match := ONE_CHOICE.fullmatch(key):
            runs.setdefault(match[1] or "", []).append(key)
    for stem, run in runs.items():
        run.sort(key=lambda key: (len(key), key))
        ends = "".join(key[-1] for key in run)
        in_order = any(order.startswith(ends) for order in ORDERS)
        if in_order and len(run) >= (2 if stem else 3):
            return run
    return []


def _target(sheet: Sheet, rest: list[str], inputs: list[str], has_rubric: bool) -> str:
    if name := _only(sheet, rest, TARGETS, "target", "set target_column"):
        return name
    if "labels" in rest:
        return "labels"
    if len(rest) == 1 and rest[0] in LONE_TARGETS:
        return rest[0]
    if inputs == ["messages"] or has_rubric:
        return ""
    raise _ask(sheet, "no column is plainly the target; set target_column")


def _only(
    sheet: Sheet, free: list[str], names: tuple[list[str], ...], role: str, advice: str
) -> str:
    for group in names:
        if len(found := [key for key in free if key in group]) > 1:
            either = " or ".join(repr(sheet.heading(key)) for key in found)
            raise _ask(sheet, f"the {role} could be {either}; {advice}")
        if found:
            return found[0]
    return ""


def _ask(sheet: Sheet, problem: str) -> InputError:
    found = ", ".join(map(sheet.heading, list(sheet.columns)[:40]))
    return InputError(f"{sheet.table.path}: {problem}. Its columns are {found:.400}")
