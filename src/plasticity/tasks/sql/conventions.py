"""What everyone at the company knows. Each seed has its own, so no model knows them already."""

import calendar
import random
from dataclasses import dataclass
from typing import Self

from plasticity.store.records import Cues, Fact
from plasticity.tasks.generated.rules import spelled
from plasticity.tasks.sql.company import FLAGS, KINDS, STATUSES, ZONES

REGIONS = ("North", "South", "East", "West")
STATES = ("open", "completed", "cancelled")
FAILURES = {
    "soft_deletes": "deleted rows were counted, or others left out",
    "test_accounts": "the company's own test accounts were counted",
    "units": "stored amounts were taken in the wrong unit",
    "fiscal_year": "the fiscal year was taken to have other days",
    "status_codes": "the wrong status codes were used",
    "region_codes": "the wrong zone code was used",
}
CUES = Cues(
    kinds={
        "soft_deletes": r"\b(delet|archived|voided|removed rows|tombstone)",
        "test_accounts": r"\b(test|internal|demo|qa|staff) (account|customer|user)|\bis test\b",
        "units": r"\b(units?|cents?|mills|dollars?|thousandths|divid\w+ (\w+ )?by 10+)\b",
        "fiscal_year": r"\b(fiscal|fy\d*|financial year)\b",
        "status_codes": r"\bstatus",
        "region_codes": r"\b(region|zone)",
        "query_failed": r"\b(syntax|invalid (sql|quer)|(sql|query) (error|fail)|no such (col|tab))",
        "wrong_shape": r"\b(shape|(extra|wrong|missing|requested|output|result) col|column order)",
    }
)


@dataclass(frozen=True)
class Conventions:
    """Each field is named for its kind of failure. The defaults are a newcomer's guesses."""

    soft_deletes: int = 0
    """The `flag` of a deleted row."""
    test_accounts: str = ""
    """The `kind` of a test account."""
    units: int = 1
    """Stored units to the dollar."""
    fiscal_year: tuple[int, int] = (1, 0)
    """Its first month, and by how many years that comes before the year in its name."""
    status_codes: tuple[int, ...] = STATUSES
    """Two for each of `STATES`."""
    region_codes: tuple[int, ...] = ZONES

    @classmethod
    def of(cls, seed: int) -> Self:
        rng = random.Random(f"conventions {seed}")
        return cls(
            rng.choice(FLAGS),
            rng.choice(KINDS),
            rng.choice((10, 100, 1000, 10_000)),
            (rng.randint(2, 12), rng.randint(0, 1)),
            tuple(rng.sample(STATUSES, len(STATUSES))),
            tuple(rng.sample(ZONES, len(ZONES))),
        )

    def codes(self, state: str) -> tuple[int, ...]:
        first = 2 * STATES.index(state)
        return self.status_codes[first : first + 2]

    def zone(self, region: str) -> int:
        return self.region_codes[REGIONS.index(region)]

    def day(self, year: int, quarters: int) -> str:
        """The date that lies so many quarters after the start of a fiscal year."""
        month, earlier = self.fiscal_year
        year, month = divmod(12 * (year - earlier) + month - 1 + 3 * quarters, 12)
        return f"{year}-{month + 1:02}-01"

    def remark(self, name: str, state: str, region: str) -> str:
        """A colleague's word on one convention. Of codes, it gives just those that were needed."""
        month, earlier = self.fiscal_year
        match name:
            case "soft_deletes":
                return (
                    f"A row with flag = {self.soft_deletes} is deleted. Leave such rows out of "
                    "each table that a question needs."
                )
            case "test_accounts":
                return (
                    f"Accounts with kind = '{self.test_accounts}' are our own tests. Leave them "
                    "out whenever a question needs a table that has `kind`."
                )
            case "units":
                return f"All money is stored in units of 1/{self.units} of a dollar."
            case "fiscal_year":
                return (
                    f"A fiscal year starts on 1 {calendar.month_name[month]}, and is named for "
                    f"the calendar year in which it {'ends' if earlier else 'starts'}."
                )
            case "status_codes":
                return "Status codes {} and {} both mean {}.".format(*self.codes(state), state)
        return f"The {region} region is zone {self.zone(region)}."

    def fact(self, name: str, state: str, region: str) -> Fact:
        """What `remark` states, as a note may put it."""
        part, topic = "", ""
        match name:
            case "soft_deletes":
                value = rf"(flag|delet)\D{{0,25}}{self.soft_deletes}(?!\d)"
            case "test_accounts":
                value, topic = rf"(?-i:\b{self.test_accounts}\b)", "test|kind"
            case "units":
                value = rf"{spelled(self.units)}(?!,\d)" + r"|\bcents\b" * (self.units == 100)
                topic = "unit|dollar|money|amount|price"
            case "fiscal_year":
                value, topic = spelled(calendar.month_name[self.fiscal_year[0]]), r"fiscal|\bfy"
            case "status_codes":
                codes = r"({0}\D{{1,8}}{1}|{1}\D{{1,8}}{0})".format(*self.codes(state))
                part, value = state, _beside(state[:6], codes)
            case _:
                part, value = region, _beside(region, rf"\b{self.zone(region)}\b")
        return Fact(id=f"{name} {part}".strip(), kind=name, values=[value], topic=topic)


def _beside(word: str, codes: str) -> str:
    return rf"{word}\D{{0,25}}{codes}|{codes}[^\d,;\n]{{0,25}}{word}"
