"""Documents as they reach an office: letters, scans and chat, with noise around the facts."""

import random
from datetime import date, timedelta
from typing import Any

from plasticity.tasks.generated.extract.style import MEMBERS, TYPES
from plasticity.tasks.generated.rules import MONTHS, combine, skewed

FAMILIES = (("account", "terms", "ref"), ("currency", "carrier", "site"))
_NAMES = ("Alder", "Brandt", "Corvo", "Dunmore", "Eskel", "Farrow", "Galen", "Holt", "Ivers")
_TRADES = ("Supply", "Trading", "Partners", "Services", "Works", "Group")
_WORDINGS = {
    "account": ("expense type: {}", "this is for {}", "file it under {}"),
    "terms": ("terms: {}", "payment is {}", "as agreed, {}"),
    "ref": ("your order no. {}", "PO#{}", "re order {}"),
    "carrier": ("ship via: {}", "{} is the carrier", "freight by {}"),
    "site": ("deliver to: {}", "it goes to the {} office", "destination {}"),
}
_NOISE = ("tel. 555-0{}", "customer no. 88{}", "queries to ext. {}", "printed on form F-{}")
_LAYOUTS = (
    ("From: {vendor}\nSubject: Fwd: your {type}\n\nHello,\n{body}.\n\nSent from my phone", "; "),
    ("** {vendor} **\n~~ {TYPE} ~~   p. 1/1\n| {body}\n.. scanned copy ..", "\n| "),
    ("[chat] hey, got this {type} from {vendor} -- {body}. can you log it? thx", ", "),
)


def draw_facts(rng: random.Random, hard: bool) -> dict[str, Any]:
    facts = {
        "type": skewed(rng, TYPES),
        "vendor": f"{rng.choice(_NAMES)} {rng.choice(_TRADES)}",
        "day": str(date(2021, 1, 1) + timedelta(rng.randrange(1800))),
        "amount": rng.randrange(5_000, 550_000) / 100,
    }
    for topic in combine(rng, FAMILIES, hard):
        facts[topic] = skewed(rng, MEMBERS[topic]) if topic != "ref" else rng.randrange(1000, 99999)
    return facts


def write(rng: random.Random, facts: dict[str, Any]) -> str:
    day, amount = date.fromisoformat(facts["day"]), facts["amount"]
    currency = facts.get("currency", "USD")
    parts = [rng.choice(_WORDINGS[key]).format(facts[key]) for key in _WORDINGS if key in facts]
    parts += [
        f"{rng.choice(('dated', 'issued'))} {_written(rng, day)}",
        rng.choice((f"total {amount:,.2f} {currency}", f"grand total {currency} {amount:.2f}")),
        rng.choice(_NOISE).format(rng.randrange(100, 200)),
        rng.choice(
            (
                f"before tax {amount / 1.2:,.2f}",
                f"our last letter was of {_written(rng, day - timedelta(rng.randint(9, 90)))}",
            )
        ),
    ]
    rng.shuffle(parts)
    layout, separator = rng.choice(_LAYOUTS)
    return layout.format(**facts, TYPE=facts["type"].upper(), body=separator.join(parts))


def _written(rng: random.Random, day: date) -> str:
    month = MONTHS[day.month - 1]
    forms = (str(day), f"{day.day} {month} {day.year}", f"{month[:3]} {day.day}, {day.year}")
    return rng.choice(forms)
