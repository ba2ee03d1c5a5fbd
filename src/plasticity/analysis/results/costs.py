"""Where the money went."""

from plasticity.analysis.history import LineageHistory
from plasticity.analysis.pricing import AccountCost
from plasticity.store.records import Purpose, Record

NEVER_STORED_AS_WORK: tuple[Purpose, ...] = ("judge", "experiment")


class Dollars(Record):
    list_usd: float = 0
    """Replies that were used, with no cache discount."""
    billed_usd: float = 0
    """All calls, at the run's own prices. Nothing, for a reference agent."""


class Restarts(Dollars):
    """Games and reflections that were begun and not stored. In a live run, also those in flight."""

    count: int = 0
    replays_usd: float = 0
    """The part of the bill for the extra tries of forfeited games, which `count` leaves out."""


class Costs(Record):
    """The money of one agent on one task. The purposes and the restarts add up to the bill."""

    agent: str
    task: str
    nominal: bool
    billed_usd: float = 0
    unsettled_usd: float = 0
    """The most that calls which never reported their tokens can have cost, beyond the bill."""
    retried_usd: float = 0
    """The part of the bill for replies that were empty, garbled or broken off."""
    discount_usd: float = 0
    """What all `list_usd` and `retried_usd` come to above the bill: mostly the cache's saving."""
    purposes: dict[Purpose, Dollars] = {}
    restarts: Restarts = Restarts()

    def add(self, cost: AccountCost, stored: bool, replayed: bool = False) -> None:
        if stored or cost.purpose in NEVER_STORED_AS_WORK:
            dollars = self.purposes.setdefault(cost.purpose, Dollars())
        else:
            dollars = self.restarts
            self.restarts.count += not replayed
            self.restarts.replays_usd += cost.billed_usd * replayed
        dollars.list_usd += cost.used.list_usd
        dollars.billed_usd += cost.billed_usd
        self.billed_usd += cost.billed_usd
        self.unsettled_usd += cost.unsettled_usd
        self.retried_usd += cost.unused_usd
        if not self.nominal:
            self.discount_usd += round(cost.used.list_usd + cost.unused_usd - cost.billed_usd, 12)


def costs(histories: list[LineageHistory]) -> list[Costs]:
    found: dict[tuple[str, str], Costs] = {}

    def of(agent: str, task: str, nominal: bool = False) -> Costs:
        return found.setdefault((agent, task), Costs(agent=agent, task=task, nominal=nominal))

    for history in histories:
        own = of(history.agent, history.task, history.nominal)
        paid_here = history.summaries[history.run.design.first_own(history.lineage.agent) :]
        for cost in (cost for summary in paid_here for cost in summary.account_costs.values()):
            own.add(cost, stored=True)
    names = {(history.run, history.lineage.agent): history.agent for history in histories}
    replayed = {account for history in histories for account in history.replayed}
    uncounted = {account for history in histories for account in history.uncounted}
    for run, others in {history.run: history.others for history in histories}.items():
        for account, cost in others.items():
            own = of(names.get((run, cost.agent), cost.agent), cost.task)
            own.add(cost, stored=account in uncounted, replayed=account in replayed)
    return list(found.values())
