"""Which choice each target names, and the rows whose target names none."""

from typing import get_args

from plasticity.tasks.data.cells import Part
from plasticity.tasks.data.inputs import choices_within, letter_for, letter_of
from plasticity.tasks.data.options import ChoiceTarget, DataOptions
from plasticity.tasks.scoring.matchers import LETTERS

MOST_UNANSWERABLE = 0.1
"""With a larger share of such rows, it is more likely that we have misread the file."""


def name_choices_by_letter(parts: list[Part], options: DataOptions, from_zero: bool) -> None:
    """Find the one way in which the targets name a choice, and apply it."""
    rows = [(part, row) for part in parts for row, choices in enumerate(part.choices) if choices]
    as_list = options.scorer == "list"

    def letters(part: Part, row: int, way: ChoiceTarget) -> list[str]:
        given = part.extras[row]["items"] if as_list else part.accepted(row)
        named = [letter_for(each, part.choices[row], way) for each in given]
        return [] if as_list and None in named else list(filter(None, named))

    ways = [options.choice_target] if options.choice_target else get_args(ChoiceTarget)
    readings = {}
    for way in ways:
        found = readings[way] = [letters(part, row, way) for part, row in rows]
        if way == "letter" and all(found) and not from_zero:
            break
    fewest = min(found.count([]) for found in readings.values())
    fitting = {way: found for way, found in readings.items() if found.count([]) == fewest}
    best = next(iter(fitting.values()))
    if fewest > MOST_UNANSWERABLE * len(rows):
        part, row = rows[best.index([])]
        problem = (
            f"the target {part.targets[row]!r:.60} names none of its choices as the other rows' do"
        )
        raise part.sheet.error(row, f'{problem}; if they are no choices, set choices_column = ""')
    if from_zero and "from 0" in fitting:
        best = fitting["from 0"]
    elif "letter" not in fitting and any(found != best for found in fitting.values()):
        either = " or ".join(f'"{way}"' for way in fitting)
        raise rows[0][0].sheet.error(
            rows[0][1],
            f"a target could name its choice in more than one way; set choice_target to {either}",
        )
    for (part, row), answers in zip(rows, best, strict=True):
        texts = list(part.choices[row].values())
        # An empty choice is not shown.
        if offered := [letter for letter in answers if texts[LETTERS.index(letter)]]:
            (part.require if as_list else part.accept)(row, offered)
            part.add(row, choices=texts)
        else:
            part.unanswerable.add(row)


def check_choices_within(part: Part) -> None:
    """For inputs that list their own choices. A target that is a choice's text becomes a letter."""
    for row, text in enumerate(part.inputs):
        listed, accepted = choices_within(text), part.accepted(row)
        if any(letter_of(target, listed or LETTERS) for target in accepted):
            continue
        choices = dict(zip(LETTERS, listed, strict=False))
        if named := [*filter(None, (letter_for(each, choices, "text") for each in accepted))]:
            part.accept(row, named)
        else:
            part.unanswerable.add(row)
    if len(part.unanswerable) > MOST_UNANSWERABLE * len(part.inputs):
        row = min(part.unanswerable)
        problem = f"the target {part.targets[row]!r:.60} is no letter of a choice in the input"
        raise part.sheet.error(row, f'{problem}; set choices_column, or scorer = "answer"')
