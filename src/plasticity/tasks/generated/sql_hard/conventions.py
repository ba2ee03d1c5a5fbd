"""The company's conventions, and what each means in SQL."""

from typing import NamedTuple

from plasticity.tasks.generated.rules import MONTHS, Rule, family, rule_id

NUMBERS = range(101, 900)
_PERCENT = (range(11, 90),)
_UNITS = ((125, 160, 200, 250, 320, 400, 500, 625, 800),)


class Coded(NamedTuple):
    """A word of the questions that stands for two codes in a column."""

    column: str
    words: str
    members: tuple[str, ...]


CODED = {
    "status": Coded(
        "orders.status",
        "the order is @",
        ("completed", "open", "cancelled", "returned", "disputed"),
    ),
    "channel": Coded("orders.channel", "the channel is @", ("web", "phone", "shop", "partner")),
    "pay": Coded("orders.pay", "payment is by @", ("card", "transfer", "cash", "voucher")),
    "region": Coded(
        "customers.zone", "the customer's region is @", ("North", "South", "East", "West", "Export")
    ),
    "segment": Coded(
        "customers.tier",
        "the customer's segment is @",
        ("retail", "wholesale", "education", "government"),
    ),
}


class Term(NamedTuple):
    """One condition of a question. Its SQL takes the rule's values."""

    words: str
    column: str
    sql: str


TERMS = {
    **{
        rule_id(topic, member): Term(words.replace("@", member), column, "IN ({0}, {1})")
        for topic, (column, words, members) in CODED.items()
        for member in members
    },
    "deleted": Term("", "orders.flag", "!= {0}"),
    "test_accounts": Term("", "customers.kind", "!= {0}"),
    "fiscal_year": Term(
        "the day is in fiscal year {year}",
        "orders.day",
        ">= '{year}-{0:02}-01' AND day < date('{year}-{0:02}-01', '+1 year')",
    ),
    "peak_season": Term(
        "the day is in the peak season of {year}",
        "orders.day",
        "BETWEEN '{year}-{0:02}-01' AND '{year}-{1:02}-31'",
    ),
    "large": Term("the customer is large", "customers.staff", ">= {0}"),
    "small": Term("the customer is small", "customers.staff", "<= {0}"),
    "loyal": Term("the customer is loyal", "customers.score", ">= {0}"),
    "at_risk": Term("the customer is at risk", "customers.score", "<= {0}"),
}
TOPICS = {
    **{topic: [rule_id(topic, m) for m in coded.members] for topic, coded in CODED.items()},
    "period": ["fiscal_year", "peak_season"],
    "size": ["large", "small"],
    "standing": ["loyal", "at_risk"],
}
FAMILIES = (("status", "channel", "pay", "period"), ("region", "segment", "size", "standing"))


class Measure(NamedTuple):
    """What a question adds up. The rule `unit` divides it, and the rule `part` adjusts it."""

    sql: str
    unit: str = ""
    part: str = ""
    part_column: str = ""


MEASURES = {
    "revenue in dollars": Measure("SUM(amount)", "units"),
    "number": Measure("COUNT(*)"),
    "net revenue in dollars": Measure("SUM(amount - fee * {} / 100.0)", "units", "net", "fee"),
    "margin in dollars": Measure("SUM(amount - cost * {} / 100.0)", "units", "margin", "cost"),
    "weight in kilograms": Measure("SUM(weight)", "weight"),
    "billing in dollars": Measure("SUM(amount + tax * {} / 100.0)", "units", "billing", "tax"),
}
EXCEPTIONS = {
    ("deleted", "status_cancelled"): "deleted_cancelled",
    ("units", "status_returned"): "units_returned",
    ("channel_web", "pay_transfer"): "web_transfer",
    ("fiscal_year", "margin"): "fiscal_margin",
    ("test_accounts", "region_export"): "tests_export",
    ("large", "segment_wholesale"): "large_wholesale",
    ("region_north", "segment_education"): "north_education",
}
"""Where a question rests on both rules of a pair, the exception replaces the first."""

RULES = (
    Rule(
        "deleted",
        "delet|flag",
        "An order with flag = {} is deleted. Leave such orders out.",
        (NUMBERS,),
    ),
    Rule(
        "test_accounts",
        "test|kind",
        "Customers with kind = {} are our own tests. Leave them out when a question has a "
        "condition on the customer, and only then.",
        (NUMBERS,),
    ),
    Rule("units", "unit|dollar|money|amount", "Money is stored in units of 1/{} dollar.", _UNITS),
    Rule("weight", "weight|kilo|kg", "`weight` is stored in units of 1/{} kilogram.", _UNITS),
    Rule("net", "net|fee", "Net revenue is `amount` less {}% of `fee`.", _PERCENT),
    Rule("margin", "margin|cost", "Margin is `amount` less {}% of `cost`.", _PERCENT),
    Rule("billing", "billing|tax", "Billing is `amount` plus {}% of `tax`.", _PERCENT),
    Rule(
        "fiscal_year",
        r"fiscal|\bfy",
        "A fiscal year starts on 1 {} of the calendar year in its name.",
        (MONTHS[1:],),
    ),
    Rule(
        "peak_season",
        "peak",
        "The peak season runs from the start of {} to the end of {}.",
        (MONTHS[1:6], MONTHS[6:11]),
    ),
    Rule("large", "large", "A large customer has staff >= {}.", (range(450, 700),)),
    Rule("small", "small", "A small customer has staff <= {}.", (range(150, 400),)),
    Rule("loyal", "loyal", "A loyal customer has score >= {}.", (range(550, 800),)),
    Rule("at_risk", "risk", "A customer at risk has score <= {}.", (range(200, 450),)),
    *(
        rule
        for topic, (column, words, members) in CODED.items()
        for rule in family(
            topic, members, f'"{words}" means {column} {{}} or {{}}.', NUMBERS, NUMBERS
        )
    ),
    Rule(
        "deleted_cancelled",
        "cancel",
        "In a question on cancelled orders, the usual flag for deleted orders does not count: "
        "leave out flag = {} instead.",
        (NUMBERS,),
    ),
    Rule(
        "units_returned",
        "return",
        "In a question on returned orders, unlike others, take money as units of 1/{} dollar.",
        _UNITS,
    ),
    Rule(
        "web_transfer",
        "transfer",
        "In a question on payment by transfer, the web channel is not its usual codes but "
        "channel {} or {}.",
        (NUMBERS, NUMBERS),
    ),
    Rule(
        "fiscal_margin",
        "margin",
        "For margin, unlike other figures, a fiscal year starts on 1 {} of the year in its name.",
        (MONTHS[1:],),
    ),
    Rule(
        "tests_export",
        "export",
        "In a question on the Export region, the usual kind for test customers does not count: "
        "leave out kind = {} instead.",
        (NUMBERS,),
    ),
    Rule(
        "large_wholesale",
        "wholesale",
        "In a question on the wholesale segment, unlike others, large means staff >= {}.",
        (range(700, 850),),
    ),
    Rule(
        "north_education",
        "education",
        "In a question on the education segment, the North is not its usual codes but "
        "zone {} or {}.",
        (NUMBERS, NUMBERS),
    ),
)
