"""The task: one document, one JSON object."""

import json
import random
from collections.abc import Mapping
from typing import ClassVar

from plasticity.store.records import Cues
from plasticity.tasks.generated.extract import documents, style
from plasticity.tasks.generated.faults import Faults, Wanted, compare, rules_of
from plasticity.tasks.generated.rules import Rulebook, describe
from plasticity.tasks.generated.task import UNWRITTEN, Generated, Setup

INSTRUCTIONS = f"""\
You enter a company's incoming documents into its books. Each episode gives one document. Submit \
one JSON object as your one action. That ends the episode.

It always has `type` (what kind of document it is), `vendor` (the sender's name), `date` (of \
issue) and `total` (a number, in US dollars, to the cent). Only where the document mentions them, \
it also has `account` (the kind of expense), `terms` (of payment), `ref` (the order number), \
`carrier` and `site` (where it is delivered).

The company has a house style, with its own codes, forms and rates. {UNWRITTEN}"""


class Extract(Generated):
    """It takes one call and no sandbox."""

    rules = style.RULES
    takes_prose = True
    cues = Cues(
        kinds={
            "not_json": r"\b(valid|flat|only|bare|plain) json",
            "uncalled_for": r"\b(omit|(extra|other) keys)",
            "misread": r"\b(vendor|grand total|before tax)",
        }
    )
    failures: ClassVar[Mapping[str, str]] = describe(rules) | {
        "not_json": "the answer held no JSON object",
        "misread": "the vendor or a total in dollars was copied wrongly",
        "uncalled_for": "the object had an extra key",
    }

    def is_instant(self) -> bool:
        return True

    def instructions(self) -> str:
        return INSTRUCTIONS

    def draw(self, rng: random.Random, seed: int, hard: bool) -> Setup:
        facts = documents.draw_facts(rng, hard)
        return {"text": documents.write(rng, facts), "facts": facts}

    def needs(self, setup: Setup) -> list[str]:
        return rules_of(self._wanted(setup))

    def solve(self, setup: Setup, book: Rulebook) -> str:
        return json.dumps({k: part.value for k, part in style.record(setup["facts"], book).items()})

    def find_faults(self, setup: Setup, actions: list[str]) -> Faults:
        answer = actions[-1]
        try:  # a record is flat, so the last braces hold it, whatever is said around them
            given = json.loads(answer[answer.rindex("{") : answer.rindex("}") + 1])
        except (ValueError, RecursionError):
            return Faults(slips={"not_json": "That is not one flat JSON object."})
        return compare(self._wanted(setup), {k: v for k, v in given.items() if v not in (None, "")})

    def _wanted(self, setup: Setup) -> dict[str, Wanted]:
        return style.record(setup["facts"], self.book(setup["seed"]))
