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


class Costs(Record):
    """The money of one agent on one task. The purposes and the restarts add up to the bill."""

    agent: str
    task: str
    nominal: bool
    billed_usd: float = 0
    unsettled_usd: float = 0
    """The most that calls which never reported their tokens can have cost, beyond the bill."""
    purposes: dict[Purpose, Dollars] = {}
    restarts: Restarts = Restarts()

    def add(self, cost: AccountCost, stored: bool) -> None:
        if stored or cost.purpose in NEVER_STORED_AS_WORK:
            dollars = self.purposes.setdefault(cost.purpose, Dollars())
        else:
            dollars = self.restarts
            self.restarts.count += 1
        dollars.list_usd += cost.used.list_usd
        dollars.billed_usd += cost.billed_usd
        self.billed_usd += cost.billed_usd
        self.unsettled_usd += cost.unsettled_usd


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
    for run, others in {history.run: history.others for history in histories}.items():
        for cost in others:
            of(names.get((run, cost.agent), cost.agent), cost.task).add(cost, stored=False)
    return list(found.values())
