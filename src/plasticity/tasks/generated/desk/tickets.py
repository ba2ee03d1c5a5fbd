"""Customers, their orders, and what they write."""

import random
from typing import Any

from plasticity.tasks.generated.desk import policy
from plasticity.tasks.generated.rules import skewed

_GOODS = {
    "kitchen": ("kettle", "blender", "toaster", "wok", "grater"),
    "audio": ("speaker", "headset", "turntable", "radio", "microphone"),
    "garden": ("hose", "rake", "planter", "spade", "sprinkler"),
    "toys": ("puzzle", "kite", "doll", "train set", "yo-yo"),
    "sport": ("racket", "helmet", "yoga mat", "dumbbell", "skateboard"),
    "lighting": ("desk lamp", "lantern", "torch", "chandelier", "night light"),
}
_PEOPLE = ("ana", "bo", "chidi", "dara", "emil", "farah", "goran", "hana", "ivo", "jun")
_REQUESTS = {
    "return": (
        "I am returning the {item}, so please refund me.",
        "I sent the {item} back. Refund?",
    ),
    "damage": ("The {item} came damaged. Send another.", "My {item} is broken; please replace it."),
    "cancellation": ("Please cancel the {item}.", "I ordered the {item} by mistake. Cancel it."),
    "delay": (
        "The {item} came two weeks late. I expect a coupon.",
        "Is there a coupon for the delay with my {item}?",
    ),
    "overcharge": (
        "You overcharged me ${dollars} on the {item}. Store credit is fine.",
        "The {item} cost ${dollars} more than listed; please credit my account.",
    ),
    "upgrade": ("Can you upgrade the shipping on my {item}?", "Please ship the {item} faster."),
}
_MENTIONS = {
    "gift": "It was meant as a gift.",
    "lawyer": "My lawyer will hear of this.",
    "review": "I plan to write a review.",
    "business": "I buy these for my business.",
    "competitor": "Your competitor does this better.",
}


def draw(rng: random.Random, hard: bool) -> dict[str, Any]:
    """A hard ticket has two requests, a mention and a call. Others have one of the last at most."""
    person = rng.choice(_PEOPLE)
    email = f"{person}{rng.randrange(10, 10_000)}@example.com"
    customer = {
        "id": f"C{rng.randrange(1000, 10_000)}",
        "email": f"{person}.home@example.org" if rng.random() < 0.15 else email,
        "tier": skewed(rng, policy.TIERS),
        "region": skewed(rng, policy.REGIONS),
    }
    orders = _orders(rng)
    issues = [skewed(rng, policy.ISSUES)]
    if hard:
        issues.append(rng.choice([issue for issue in policy.ISSUES if issue not in issues]))
    requests: list[dict[str, Any]] = [
        {"issue": issue, "order": order, "dollars": rng.randint(3, 19)}
        for issue, order in zip(issues, rng.sample(orders, len(issues)), strict=True)
    ]
    extra = rng.choices(["mention", "call", ""], [2, 2, 1])[0]
    mention = skewed(rng, policy.MENTIONS) if hard or extra == "mention" else ""
    wants_call = hard or extra == "call"
    sentences = [
        rng.choice(_REQUESTS[r["issue"]]).format(item=r["order"]["item"], dollars=r["dollars"])
        for r in requests
    ]
    sentences += [_MENTIONS.get(mention, ""), "Please call me." * wants_call]
    return {
        "text": f"From: {email}\n{' '.join(filter(None, sentences))}",
        "email": email,
        "customer": customer,
        "orders": orders,
        "requests": requests,
        "mention": mention,
        "wants_call": wants_call,
    }


def _orders(rng: random.Random) -> list[dict[str, Any]]:
    orders: list[dict[str, Any]] = []
    for number in rng.sample(range(10_000, 100_000), rng.randint(2, 5)):
        category, bought = skewed(rng, policy.CATEGORIES), [order["item"] for order in orders]
        orders.append(
            {
                "id": f"O{number}",
                "item": rng.choice([item for item in _GOODS[category] if item not in bought]),
                "category": category,
                "price": rng.randrange(2_000, 30_000) / 100,
                "paid": skewed(rng, policy.PAYMENTS),
            }
        )
    return orders
