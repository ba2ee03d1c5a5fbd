"""Rules with blanks, and the values with which a seed fills them."""

import calendar
import random
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any

from plasticity.store.records import Fact

Rulebook = Mapping[str, tuple[Any, ...]]
"""By each rule's id, the values of its blanks."""

CODES = tuple(map("".join, product("BCDFGHJKLMNPSTVWXZ", "BCDFGHJKLMNPSTVWXZ", "23456789")))
MONTHS = tuple(calendar.month_name)[1:]


def spelled(value: Any) -> str:
    """A regular expression for a value as notes and code write it."""
    if value in MONTHS:
        number = MONTHS.index(value) + 1
        name = "(?-i:May)|1 may|may 1" if value == "May" else f"{value}|{value[:3]}"
        return rf"\b({name}|{number:02}|months?\W{{0,4}}{number})\b"
    if isinstance(value, int):
        return rf"(?<![a-z\d]){f'{value:,}'.replace(',', '[,_]?')}(?!\d)"
    return rf"(?<![a-z\d]){'[ _-]?'.join(map(re.escape, str(value).split()))}"


@dataclass(frozen=True)
class Rule:
    id: str
    """Also the kind of failure that breaking it is."""
    topic: str
    """A regular expression for what it is about."""
    text: str
    """A colleague's remark, which states all of it. Conditions come before what follows."""
    blanks: tuple[Sequence[Any], ...] = (CODES,)
    """For each `{}` of the text, the values that it may take."""
    spell: Callable[[Any], str] = spelled

    def remark(self, book: Rulebook) -> str:
        return self.text.format(*book[self.id])

    def fact(self, book: Rulebook) -> Fact:
        values = [self.spell(value) for value in reversed(book[self.id])]
        return Fact(id=self.id, kind=self.id, values=values, topic=self.topic)


def rule_id(family: str, member: str) -> str:
    return re.sub(r"\W+", "_", f"{family} {member}".lower())


def family(name: str, members: Iterable[str], text: str, *blanks: Sequence[Any]) -> list[Rule]:
    """A rule for each member, which stands for `@` in the text."""
    return [
        Rule(
            rule_id(name, member),
            re.sub(r"\W+", r"[\\W_]*", member),
            text.replace("@", member),
            blanks or (CODES,),
        )
        for member in members
    ]


def describe(rules: Iterable[Rule]) -> dict[str, str]:
    """Kinds of failure, which are the same for every seed."""
    return {rule.id: f"this rule was broken: {rule.text.replace('{}', '_')}" for rule in rules}


@lru_cache(64)
def rulebook(rules: tuple[Rule, ...], seed: int) -> Rulebook:
    """Fill in the blanks. Values are distinct where possible, so a value identifies its rule."""
    rng, taken = random.Random(f"{rules[0].id} {seed}"), set[Any]()

    def fill(blank: Sequence[Any]) -> Any:
        taken.add(value := rng.choice([v for v in blank if v not in taken] or blank))
        return value

    return {rule.id: tuple(map(fill, rule.blanks)) for rule in rules}


def skewed(rng: random.Random, members: Sequence[str]) -> str:
    """By Zipf's law, so that the first are common and the last rare."""
    return rng.choices(members, [1 / rank for rank in range(1, len(members) + 1)])[0]


def combine(rng: random.Random, families: Sequence[Sequence[str]], hard: bool) -> list[str]:
    """Two topics of one family. A hard case has two of each, which training never mixes."""
    chosen = families if hard else [rng.choice(families)]
    return [topic for topics in chosen for topic in rng.sample(topics, 2)]
