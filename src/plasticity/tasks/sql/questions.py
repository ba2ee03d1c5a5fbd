"""Questions, each as words and as the query that answers it under given conventions."""

import random
from dataclasses import dataclass
from typing import NamedTuple

from plasticity.tasks.sql.company import WORDS, YEARS
from plasticity.tasks.sql.conventions import REGIONS, STATES, Conventions


class Subject(NamedTuple):
    """What a question counts or adds up. Its own table is `t`, and its account's is `a`."""

    tables: str
    measures: dict[str, str]
    """Words to SQL, in which {units} converts to dollars."""
    columns: dict[str, str]
    """Words to the text columns that it can be filtered and grouped by."""
    account: str = ""
    """The word for who is on the other side. Such a subject also has `status` and `flag`."""
    join: str = ""


_MONEY = {
    "the number of {}": "COUNT(*)",
    "the total amount in dollars of {}": "SUM(t.amount) / {units}",
    "the average amount in dollars of {}": "AVG(t.amount) / {units}",
}
SUBJECTS = {
    "orders": Subject(
        "orders t",
        _MONEY,
        {"channel": "t.channel", "customer's segment": "a.segment"},
        "customer",
        "JOIN customers a ON a.id = t.customer_id",
    ),
    "expenses": Subject("expenses t", _MONEY, {"department": "t.department", "method": "t.method"}),
    "purchase lines": Subject(
        "purchase_lines l JOIN purchases t ON t.id = l.purchase_id "
        "JOIN parts p ON p.id = l.part_id JOIN warehouses w ON w.id = t.warehouse_id",
        {
            "the total cost in dollars of {}": "SUM(l.quantity * l.unit_price) / {units}",
            "the number of different suppliers behind {}": "COUNT(DISTINCT t.supplier_id)",
            "the number of different purchases among {}": "COUNT(DISTINCT t.id)",
            "the cost in dollars per unit bought, over all {}": (
                "SUM(l.quantity * l.unit_price) / {units} / SUM(l.quantity)"
            ),
        },
        {
            "supplier's trade": "a.trade",
            "part's material": "p.material",
            "warehouse's city": "w.city",
        },
        "supplier",
        "JOIN suppliers a ON a.id = t.supplier_id",
    ),
}


@dataclass(frozen=True)
class SqlQuestion:
    """A question. A part that is empty or 0 is left out."""

    subject: str
    measure: str
    state: str
    region: str
    year: int
    quarter: int
    filters: dict[str, str]
    by: str

    def text(self) -> str:
        subject = SUBJECTS[self.subject]
        terms = [f"the {words} is '{value}'" for words, value in self.filters.items()]
        owner = "purchase's " if self.subject == "purchase lines" else ""
        if self.state:
            terms.append(f"the {owner}status is {self.state}")
        if self.region:
            terms.append(f"the {subject.account} is in the {self.region} region")
        if self.year:
            quarter = f"quarter {self.quarter} of " if self.quarter else ""
            terms.append(f"the {owner}day is in {quarter}fiscal year {self.year}")
        asked = f"What is {self.measure.format(self.subject)} where {' and '.join(terms)}?"
        if self.by:
            return (
                f"{asked} Give one row for each {self.by} that has any: its name, then the figure."
            )
        return f"{asked} Give one row with one column."

    def query(self, known: Conventions) -> str:
        subject = SUBJECTS[self.subject]
        terms = [f"{subject.columns[words]} = '{value}'" for words, value in self.filters.items()]
        if subject.account:
            terms.append(f"t.flag != {known.soft_deletes}")
        if self._joined():
            terms += [f"a.flag != {known.soft_deletes}", f"a.kind != '{known.test_accounts}'"]
        if self.state:
            terms.append(f"t.status IN {known.codes(self.state)}")
        if self.region:
            terms.append(f"a.zone = {known.zone(self.region)}")
        if self.year:
            first = known.day(self.year, max(self.quarter - 1, 0))
            terms.append(
                f"t.day >= '{first}' AND t.day < '{known.day(self.year, self.quarter or 4)}'"
            )
        figure = subject.measures[self.measure].format(units=float(known.units))
        source = f"{subject.tables} {subject.join}" if self._joined() else subject.tables
        rest = f"{figure} FROM {source} WHERE {' AND '.join(terms)}"
        return (
            f"SELECT {subject.columns[self.by]}, {rest} GROUP BY 1" if self.by else f"SELECT {rest}"
        )

    def needs(self) -> list[str]:
        """The conventions that the answer rests on."""
        subject = SUBJECTS[self.subject]
        needed = {
            "soft_deletes": subject.account,
            "test_accounts": self._joined(),
            "units": "{units}" in subject.measures[self.measure],
            "fiscal_year": self.year,
            "status_codes": self.state,
            "region_codes": self.region,
        }
        return [name for name, applies in needed.items() if applies]

    def _joined(self) -> bool:
        columns = SUBJECTS[self.subject].columns
        used = [columns[words] for words in [*self.filters, self.by] if words]
        return bool(self.region) or any(column.startswith("a.") for column in used)


def draw(rng: random.Random, hard: bool) -> SqlQuestion:
    """A hard question joins five tables, none of which the others touch."""
    name = "purchase lines" if hard else rng.choices(["orders", "expenses"], [3, 1])[0]
    subject = SUBJECTS[name]
    columns = rng.sample(list(subject.columns), len(subject.columns))
    by = columns.pop() if hard or rng.random() < 0.3 else ""
    filtered = columns if hard else [words for words in columns if rng.random() < 0.6]
    year = rng.choice(YEARS) if rng.random() < 0.75 or not filtered else 0
    return SqlQuestion(
        subject=name,
        measure=rng.choice(list(subject.measures)),
        state=rng.choice(STATES) if subject.account and rng.random() < 0.65 else "",
        region=rng.choice(REGIONS) if subject.account and rng.random() < 0.4 else "",
        year=year,
        quarter=rng.randint(1, 4) if year and rng.random() < 0.5 else 0,
        filters={w: rng.choice(WORDS[subject.columns[w][2:]]) for w in sorted(filtered)},
        by=by,
    )
