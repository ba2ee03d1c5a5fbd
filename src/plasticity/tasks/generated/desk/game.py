"""The desk's tools. They accept any code or amount, so trying them reveals no rule."""

import re
from collections.abc import Callable
from typing import Any

from plasticity.store.records import Files, Outcome
from plasticity.tasks.contract import Game, IllegalActionError

PAGE = 3
USAGE = {
    "replace": "ORDER DEPOT",
    "refund": "ORDER DOLLARS",
    "confirm": "ORDER NUMBER",
    "cancel": "ORDER KEY",
    "expedite": "ORDER SERVICE",
    "coupon": "CUSTOMER CODE",
    "credit": "CUSTOMER AMOUNT",
    "tag": "CODE",
    "route": "QUEUE",
    "close": "CODE",
}

Records = dict[str, dict[str, str]]
"""By tool and then by the record that it changed, the last value."""


def commands(action: str) -> list[list[str]]:
    lines = (line.split() for line in re.split(r"[;\n]", action))
    return [[words[0].lower(), *words[1:]] for words in lines if words]


def final_records(actions: list[str]) -> Records:
    records: Records = {}
    for tool, *words in (command for action in actions for command in commands(action)):
        if tool in USAGE:
            records.setdefault(tool, {})["".join(words[:-1]).upper()] = words[-1]
    return records


class Ticket(Game):
    def __init__(self, ticket: dict[str, Any], mark: Callable[[list[str]], Outcome]) -> None:
        self.ticket = ticket
        self.mark = mark
        self.actions: list[str] = []
        self.reply = ""
        self.customer: dict[str, Any] | None = None
        self.orders: dict[str, dict[str, Any]] = {}
        self.closed = False

    def prompt(self) -> str:
        return str(self.ticket["text"])

    def state(self) -> dict[str, Any]:
        return {
            "ticket": self.prompt(),
            "reply": self.reply,
            "customer": self.customer,
            "orders": list(self.orders.values()),
            "done": self.closed,
        }

    def view(self) -> str:
        if self.closed or not self.customer:
            return self.reply or "The ticket is open."
        lines = ["{id} {tier} customer in the {region}".format(**self.customer)]
        lines += [
            "{id} {item} ({category}) ${price:.2f} by {paid}".format(**order)
            for order in self.orders.values()
        ]
        unseen = len(self.ticket["orders"]) - len(self.orders)
        return "\n".join(lines + [f"Orders on other pages: {unseen}"] * bool(unseen))

    def guess(self) -> str:
        return "close DONE"

    def submit(self, action: str) -> str:
        given = commands(action)
        if not given or any(tool == "close" for tool, *_ in given[:-1]):
            raise IllegalActionError("give one command or more, and none after `close`")
        for tool, *words in given:
            self._check(tool, words)
        self.reply = " ".join(self._run(tool, words) for tool, *words in given)
        self.actions.append(action)
        return self.reply

    def outcome(self, scratch: Files) -> Outcome:
        return self.mark(self.actions)

    def _check(self, tool: str, words: list[str]) -> None:
        if tool == "find":
            if not re.fullmatch(r"\S+( [1-9])?", " ".join(words)):
                raise IllegalActionError("write `find EMAIL`, or `find EMAIL 2` for page 2")
            return
        if tool not in USAGE:
            raise IllegalActionError(f"{tool!r:.40} is not one of find, {', '.join(USAGE)}")
        names = USAGE[tool].split()
        if len(words) != len(names):
            raise IllegalActionError(f"write `{tool} {USAGE[tool]}`")
        records = {"ORDER": self.ticket["orders"], "CUSTOMER": [self.ticket["customer"]]}
        if len(names) > 1 and words[0].upper() not in [r["id"] for r in records[names[0]]]:
            raise IllegalActionError(f"there is no {names[0].lower()} {words[0]!r:.40}")

    def _run(self, tool: str, words: list[str]) -> str:
        if tool == "find":
            return self._find(words[0].lower(), int(words[1]) if words[1:] else 1)
        self.closed = tool == "close"
        return "Closed." if self.closed else "Done."

    def _find(self, email: str, page: int) -> str:
        customer, orders = self.ticket["customer"], self.ticket["orders"]
        if email != customer["email"]:
            merged = email == self.ticket["email"]
            return f"Merged into {customer['email']}" if merged else "No such customer."
        self.customer = customer
        self.orders |= {order["id"]: order for order in orders[PAGE * (page - 1) : PAGE * page]}
        return f"Page {page} of {-(-len(orders) // PAGE)}."
