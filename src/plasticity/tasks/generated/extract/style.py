"""The house style, and the record that it makes of a document."""

import re
from datetime import date
from itertools import permutations
from typing import Any

from plasticity.tasks.generated.faults import Wanted
from plasticity.tasks.generated.rules import CODES, Rule, Rulebook, family, rule_id, spelled

TYPES = ("invoice", "receipt", "quote", "credit note", "reminder")
MEMBERS = {
    "account": (
        *("hardware", "travel", "software", "catering", "furniture"),
        *("printing", "cleaning", "training", "insurance"),
    ),
    "terms": ("net 30", "prepaid", "net 60", "cash on delivery", "end of month"),
    "currency": ("EUR", "GBP", "CHF", "CAD"),
    "carrier": ("Swiftline", "Parcelo", "Norhaul", "Bluecart", "Aerobox", "Redvan"),
    "site": ("Lyon", "Osaka", "Denver", "Porto", "Leeds", "Turin", "Perth"),
}
_FORMS = tuple(mark.join(parts) for mark in "._:~" for parts in permutations(("YY", "MM", "DD")))
_RATES = tuple(f"{cents / 100}" for cents in range(61, 190) if cents % 10)


def _strftime(form: str) -> str:
    return form.replace("YY", "%y").replace("MM", "%m").replace("DD", "%d")


def _spelled_form(value: str) -> str:
    if value not in _FORMS:
        return spelled(value)
    return rf"{spelled(value)}(?!y)|{re.escape(_strftime(value))}"


RULES = (
    *family("type", TYPES, "The `type` of any @ is {}."),
    Rule("date", "date", "We write `date` as {}.", (_FORMS,), _spelled_form),
    Rule(
        "date_exception",
        "date",
        "On any {}, unlike other documents, we write `date` as {}.",
        (TYPES[2:], _FORMS),
        _spelled_form,
    ),
    *family("account", MEMBERS["account"], "The `account` for @ is {}."),
    Rule(
        "account_capital",
        "hardware|capital",
        "Hardware with a `total` over {} dollars is capital, and its `account` is {}.",
        (range(2_100, 4_000, 100), CODES),
    ),
    *family("terms", MEMBERS["terms"], "For @, `terms` is {}."),
    Rule(
        "terms_exception",
        "term|net",
        "When an expense for {} is on net 30, `terms` is not the usual code but {}.",
        (MEMBERS["account"][1:3], CODES),
    ),
    Rule("ref", "ref|order", "`ref` is {}, a slash, and the digits of the order number."),
    Rule(
        "ref_exception",
        "ref|order",
        "On any {}, unlike other documents, `ref` is {}, a slash, and the order number's digits.",
        (TYPES[1:4], CODES),
    ),
    *family(
        "currency", MEMBERS["currency"], "For `total`, our fixed rate is {} dollars to 1 @.", _RATES
    ),
    *family("carrier", MEMBERS["carrier"], "For @, `carrier` is {}."),
    *family("site", MEMBERS["site"], "For deliveries to @, `site` is {}."),
    Rule(
        "site_exception",
        "Lyon",
        "What {} delivers to Lyon goes to the annex, whose `site` is {}.",
        (MEMBERS["carrier"][:2], CODES),
    ),
)


def record(facts: dict[str, Any], book: Rulebook) -> dict[str, Wanted]:
    """`facts` has `type`, `vendor`, `day` and `amount`, and what else the document mentions."""

    def usual_or_exception(name: str) -> str:
        return f"{name}_exception" if facts["type"] == book[f"{name}_exception"][0] else name

    rule = usual_or_exception("date")
    wanted = {
        "vendor": Wanted(facts["vendor"]),
        "date": Wanted(date.fromisoformat(facts["day"]).strftime(_strftime(book[rule][-1])), rule),
        "total": Wanted(facts["amount"]),
    }
    if "currency" in facts:
        rule = rule_id("currency", facts["currency"])
        wanted["total"] = Wanted(round(facts["amount"] * float(book[rule][0]), 2), rule)
    if "ref" in facts:
        rule = usual_or_exception("ref")
        wanted["ref"] = Wanted(f"{book[rule][-1]}/{facts['ref']}", rule)
    coded = {
        key: rule_id(key, facts[key])
        for key in ("type", "account", "terms", "carrier", "site")
        if key in facts
    }
    account = facts.get("account")
    if account == "hardware" and wanted["total"].value > book["account_capital"][0]:
        coded["account"] = "account_capital"
    if (account, facts.get("terms")) == (book["terms_exception"][0], "net 30"):
        coded["terms"] = "terms_exception"
    if (facts.get("carrier"), facts.get("site")) == (book["site_exception"][0], "Lyon"):
        coded["site"] = "site_exception"
    return wanted | {key: Wanted(book[rule][-1], rule) for key, rule in coded.items()}
