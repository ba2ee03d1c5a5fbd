"""The task: one ticket, from lookup to close."""

import random
from collections.abc import Mapping
from typing import ClassVar

from plasticity.store.records import Case, Cues
from plasticity.tasks.contract import Game
from plasticity.tasks.generated.desk import policy, tickets
from plasticity.tasks.generated.desk.game import USAGE, Ticket, final_records
from plasticity.tasks.generated.faults import Faults, compare, rules_of
from plasticity.tasks.generated.rules import Rulebook, describe
from plasticity.tasks.generated.task import UNWRITTEN, Generated, Setup

INSTRUCTIONS = f"""\
You work at a shop's support desk. Each episode is one ticket. An action is one command, or \
several joined by `;`. `find EMAIL [PAGE]` shows a customer and a page of their orders. \
These change records: \
{", ".join(f"`{tool} {usage}`" for tool, usage in USAGE.items())}. \
`close` ends the episode; \
its code goes by the ticket's first request. In Python, the state has `ticket`, `reply`, \
and the `customer` and `orders` found so far.

The final records are judged. Do what the customer asks, in the desk's way, and change nothing \
that neither the ticket nor a rule calls for. The tools have quirks, and accept wrong values in \
silence. {UNWRITTEN}"""


class Desk(Generated):
    """It takes two to four steps, and no sandbox."""

    rules = policy.RULES
    cues = Cues(
        kinds={
            "wrong_order": r"\b(right|wrong|matching) order|\bpages?\b",
            "uncalled_for": r"\b(do not|don.t|never|only) (tag|route|confirm)",
        }
    )
    failures: ClassVar[Mapping[str, str]] = describe(rules) | {
        "wrong_order": "another order was changed than the one that the ticket is about",
        "uncalled_for": "a tool was used that nothing called for",
    }

    def is_instant(self) -> bool:
        return True

    def instructions(self) -> str:
        return INSTRUCTIONS

    def draw(self, rng: random.Random, seed: int, hard: bool) -> Setup:
        return tickets.draw(rng, hard)

    def start(self, case: Case) -> Game:
        return Ticket(case.setup, lambda actions: self.find_faults(case.setup, actions).outcome())

    def needs(self, setup: Setup) -> list[str]:
        changes = policy.changes(setup, self.book(setup["seed"]))
        return rules_of({tool: wanted for tool, (_, wanted) in changes.items()})

    def solve(self, setup: Setup, book: Rulebook) -> str:
        changes = policy.changes(setup, book).items()
        return "; ".join(f"{tool} {record} {wanted.value}" for tool, (record, wanted) in changes)

    def find_faults(self, setup: Setup, actions: list[str]) -> Faults:
        changes, records = policy.changes(setup, self.book(setup["seed"])), final_records(actions)
        given = {tool: [*values.values()][-1] for tool, values in records.items()}
        strays = {}
        for tool, (record, _) in changes.items():
            if records.get(tool, {}).keys() - {record}:
                given[tool] = records[tool].get(record, given[tool])
                strays["wrong_order"] = f"`{tool}` was for {record} alone."
        faults = compare({tool: wanted for tool, (_, wanted) in changes.items()}, given)
        faults.slips |= strays
        return faults
