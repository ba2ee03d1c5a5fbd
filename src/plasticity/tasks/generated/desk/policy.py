"""The desk's rules, and the changes that they ask for on a ticket."""

from dataclasses import replace
from typing import Any

from plasticity.tasks.generated.faults import Wanted
from plasticity.tasks.generated.rules import CODES, Rule, Rulebook, family, rule_id, spelled

ISSUES = ("return", "damage", "cancellation", "delay", "overcharge", "upgrade")
CATEGORIES = ("kitchen", "audio", "garden", "toys", "sport", "lighting")
REGIONS = ("north", "south", "east", "west")
TIERS = ("basic", "silver", "gold")
PAYMENTS = ("card", "wallet", "transfer", "voucher")
MENTIONS = ("gift", "lawyer", "review", "business", "competitor")
"""What a customer may bring up in passing."""
_PERCENT = range(11, 40)
_FLAT_FEES = tuple(cents / 100 for cents in range(305, 1000, 10))
_POINTS = range(41, 90)


def _spelled_fee(percent: int) -> str:
    return rf"{spelled(percent)}|\.{100 - percent}(?!\d)"


RULES = (
    *(
        Rule(rule_id("close", issue), topic, f"Close a ticket about {words} with the code {{}}.")
        for issue, topic, words in zip(
            ISSUES,
            (
                "return|refund",
                "damage|broken|replac",
                "cancel",
                "delay|late",
                "charge",
                "upgrad|exped",
            ),
            ("a return", "damage", "a cancellation", "a delay", "an overcharge", "an upgrade"),
            strict=True,
        )
    ),
    *(
        replace(rule, spell=_spelled_fee)
        for rule in family(
            "fee",
            CATEGORIES,
            "On a return of @ goods, refund the price less a fee of {}%.",
            _PERCENT,
        )
    ),
    Rule(
        "fee_exception",
        "fee|return|refund",
        "On any return by a {} customer, the only fee is a flat {} dollars off the price.",
        (TIERS[1:], _FLAT_FEES),
    ),
    Rule(
        "confirm",
        "confirm",
        "`refund` says it is done, but pays nothing until you `confirm` the order with its check "
        "number: the digits of the order's id as a number, times {}, modulo {}.",
        (range(101, 200), range(701, 998, 2)),
    ),
    *family("depot", CATEGORIES, "Replace damaged @ goods from the depot {}."),
    Rule(
        "depot_exception",
        "depot|replac|damage",
        "For a customer in the {}, replace any damaged goods from the depot {}.",
        (REGIONS[2:], CODES),
    ),
    *family("key", PAYMENTS, "`cancel` takes any key, but frees a payment by @ only with {}."),
    *family("coupon", TIERS, "After a delay, a @ customer gets the coupon {}."),
    Rule(
        "coupon_exception",
        "coupon|delay",
        "After a delay of {} goods, a basic customer gets not the usual coupon but {}.",
        (CATEGORIES[:3], CODES),
    ),
    Rule("points", "point|credit", "`credit` counts in points, {} to the dollar.", (_POINTS,)),
    Rule(
        "points_exception",
        "point|credit",
        "For an order paid by {}, unlike others, `credit` counts {} points to the dollar.",
        (PAYMENTS[1:3], _POINTS),
    ),
    *family("service", REGIONS, "To upgrade shipping for a customer in the @, `expedite` with {}."),
    *family("tag", MENTIONS, "When a ticket mentions a @, tag it {}."),
    *family("queue", REGIONS, "When a customer in the @ wants a call, route the ticket to {}."),
)

Changes = dict[str, tuple[str, Wanted]]
"""By tool: the record that it must change, which is empty for the ticket, and the value."""


def changes(ticket: dict[str, Any], book: Rulebook) -> Changes:
    customer, wanted = ticket["customer"], Changes()
    for request in ticket["requests"]:
        wanted |= _remedy(request, customer, book)
    if ticket["mention"]:
        wanted["tag"] = "", _code(rule_id("tag", ticket["mention"]), book)
    if ticket["wants_call"]:
        wanted["route"] = "", _code(rule_id("queue", customer["region"]), book)
    wanted["close"] = "", _code(rule_id("close", ticket["requests"][0]["issue"]), book)
    return wanted


def _remedy(request: dict[str, Any], customer: dict[str, Any], book: Rulebook) -> Changes:
    order = request["order"]
    name, category, price = order["id"], order["category"], order["price"]
    match request["issue"]:
        case "return":
            rule = rule_id("fee", category)
            refund = Wanted(round(price * (1 - book[rule][0] / 100), 2), rule)
            if customer["tier"] == book["fee_exception"][0]:
                refund = Wanted(round(price - book["fee_exception"][1], 2), "fee_exception")
            factor, modulus = book["confirm"]
            check = Wanted(int(name[1:]) * factor % modulus, "confirm")
            return {"refund": (name, refund), "confirm": (name, check)}
        case "damage":
            special = customer["region"] == book["depot_exception"][0]
            rule = rule_id("depot", "exception" if special else category)
            return {"replace": (name, _code(rule, book))}
        case "cancellation":
            return {"cancel": (name, _code(rule_id("key", order["paid"]), book))}
        case "delay":
            special = (category, customer["tier"]) == (book["coupon_exception"][0], "basic")
            rule = rule_id("coupon", "exception" if special else customer["tier"])
            return {"coupon": (customer["id"], _code(rule, book))}
        case "overcharge":
            rule = "points_exception" if order["paid"] == book["points_exception"][0] else "points"
            return {"credit": (customer["id"], Wanted(request["dollars"] * book[rule][-1], rule))}
    return {"expedite": (name, _code(rule_id("service", customer["region"]), book))}


def _code(rule: str, book: Rulebook) -> Wanted:
    return Wanted(book[rule][-1], rule)
