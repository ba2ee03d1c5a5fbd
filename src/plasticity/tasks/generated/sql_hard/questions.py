"""Questions, each as words and as the query that answers it."""

import random
from dataclasses import dataclass

from plasticity.tasks.generated.rules import MONTHS, Rulebook, combine, skewed
from plasticity.tasks.generated.sql_hard.conventions import (
    EXCEPTIONS,
    FAMILIES,
    MEASURES,
    TERMS,
    TOPICS,
)
from plasticity.tasks.sql.company import YEARS
from plasticity.tasks.sql.probe import SCALE


@dataclass(frozen=True)
class SqlQuestion:
    measure: str
    terms: list[str]
    year: int
    stores: list[int]
    """The first and the last. No convention bears on them."""

    def text(self) -> str:
        terms = " and ".join(TERMS[term].words.format(year=self.year) for term in self.terms)
        first, last = self.stores
        return f"What is the {self.measure} of orders at stores {first} to {last} where {terms}?"

    def query(self, book: Rulebook) -> str:
        measure, in_force = MEASURES[self.measure], self._in_force()
        figure = measure.sql.format(*book.get(measure.part, ()))
        if measure.unit:
            figure += f" / {book[in_force[measure.unit]][0]}.0"
        conditions = ["store BETWEEN {} AND {}".format(*self.stores)]
        for usual, rule in in_force.items():
            if term := TERMS.get(usual):
                values = [MONTHS.index(v) + 1 if v in MONTHS else v for v in book[rule]]
                conditions.append(f"{term.column} {term.sql.format(*values, year=self.year)}")
        join = " JOIN customers ON customers.id = customer_id" * ("test_accounts" in in_force)
        return f"SELECT {figure} FROM orders{join} WHERE {' AND '.join(conditions)}"

    def columns(self) -> dict[str, str]:
        """Each rule that the answer rests on, and the one column in which it shows."""
        measure = MEASURES[self.measure]
        figures = {measure.unit: SCALE, measure.part: f"orders.{measure.part_column}"}
        return {
            rule: figures[usual] if usual in figures else TERMS[usual].column
            for usual, rule in self._in_force().items()
        }

    def _in_force(self) -> dict[str, str]:
        """Each rule that would apply, and that which does: itself, or its exception."""
        measure = MEASURES[self.measure]
        joined = any(TERMS[term].column.startswith("customers.") for term in self.terms)
        usual = [measure.unit, measure.part, "deleted", "test_accounts" * joined, *self.terms]
        return {rule: rule for rule in usual if rule} | {
            rule: exception
            for (rule, trigger), exception in EXCEPTIONS.items()
            if rule in usual and trigger in usual
        }


def draw(rng: random.Random, hard: bool) -> SqlQuestion:
    return SqlQuestion(
        measure=skewed(rng, list(MEASURES)),
        terms=[skewed(rng, TOPICS[topic]) for topic in combine(rng, FAMILIES, hard)],
        year=rng.choice(YEARS),
        stores=[rng.randint(1, 35), rng.randint(65, 99)],
    )
