"""How agents share one cap."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

K = TypeVar("K", bound=Hashable)


def divide(total: float, spent: Mapping[K, float], most: Mapping[K, float]) -> dict[K, float]:
    """Equal shares of a total among the keys of `spent`.

    No share is less than what is spent already, or more than its `most`. What one cannot use goes
    to the others.
    """
    highest = {key: max(usd, most.get(key, math.inf)) for key, usd in spent.items()}

    def shares(level: float) -> dict[K, float]:
        return {key: min(max(level, usd), highest[key]) for key, usd in spent.items()}

    if math.isinf(total):
        return highest
    # The sum of the shares is a straight line between these levels.
    levels = {0.0, *spent.values(), *filter(math.isfinite, highest.values())}
    level = max((one for one in levels if sum(shares(one).values()) <= total), default=0.0)
    rising = sum(spent[key] <= level < highest[key] for key in spent)
    return shares(level + max(0.0, total - sum(shares(level).values())) / max(1, rising))


@dataclass
class Shares:
    """What the meter lets each agent spend. With nothing set, it is first come, first served."""

    caps: dict[str, float] = field(default_factory=dict)
    """An agent's own. A call that does not fit under it is refused."""
    working: set[str] = field(default_factory=set)
    """Those who share the cap equally. One that has used its share waits for the others to end."""
    waiting: set[str] = field(default_factory=set)
    stopped: set[str] = field(default_factory=set)
    """Those that a fault has stopped. Their shares are kept for when the run is resumed."""

    def limit(self, agent: str, cap: float, spent: Mapping[str, float]) -> float:
        if agent not in self.working or len(self.working) == 1:
            return self.own_cap(agent)
        gone = sum(usd for name, usd in spent.items() if name not in self.working)
        sharing = {name: spent.get(name, 0.0) for name in self.working}
        return divide(cap - gone, sharing, self.caps)[agent]

    def own_cap(self, agent: str) -> float:
        return self.caps.get(agent, math.inf)

    def may_grow(self, agent: str, wanted: float) -> bool:
        """Whether another agent may yet end, and leave this one enough."""
        others = self.working - self.waiting - self.stopped - {agent}
        return agent in self.working and bool(others) and wanted <= self.own_cap(agent)
