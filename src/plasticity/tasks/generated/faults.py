"""What was wrong with a piece of work."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from plasticity.store.records import Outcome

A_CENT = 0.0101


@dataclass
class Faults:
    broken: list[str] = field(default_factory=list)
    """The ids of rules."""
    slips: dict[str, str] = field(default_factory=dict)
    """Mistakes that no unwritten rule explains: by kind of failure, what a colleague says."""
    result: str = field(default="", compare=False)
    """What the work gave when it was run, for the report."""

    def outcome(self) -> Outcome:
        """It names no rule, since learners see outcomes."""
        right = not (self.broken or self.slips)
        return Outcome(score=100 * right, summary="right" if right else "wrong")


class Wanted(NamedTuple):
    """One part of the right work. At most one rule decides it, so its fault is that rule's."""

    value: Any
    rule: str = ""


def rules_of(wanted: Mapping[str, Wanted]) -> list[str]:
    return [part.rule for part in wanted.values() if part.rule]


def compare(wanted: Mapping[str, Wanted], given: Mapping[str, Any]) -> Faults:
    faults = Faults()
    for name, (value, rule) in wanted.items():
        if not _same(given.get(name), value):
            if rule:
                faults.broken.append(rule)
            else:
                faults.slips["misread"] = f"`{name}` should be {value}."
    for name in sorted(given.keys() - wanted.keys()):
        faults.slips["uncalled_for"] = f"Nothing here called for `{name:.40}`."
    return faults


def _same(given: Any, value: Any) -> bool:
    if isinstance(value, str):
        return str(given).strip().casefold() == value.casefold()
    try:
        return bool(abs(float(str(given).removeprefix("$").replace(",", "")) - value) <= A_CENT)
    except ValueError:
        return False
