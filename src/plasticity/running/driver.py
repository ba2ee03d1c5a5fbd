"""Following a schedule: play what is decided, and decide again, until it has had enough."""

from collections import defaultdict
from collections.abc import Callable

from plasticity.episodes.jobs import together
from plasticity.errors import CapReachedError, StoppedError
from plasticity.running.loop import Chain
from plasticity.running.schedules.contract import Schedule
from plasticity.store.design import Decision


async def follow(
    schedule: Schedule, chains: list[Chain], announce: Callable[[Decision], None]
) -> None:
    design, stops = schedule.run.design, dict[str, StoppedError]()
    by_agent: dict[str, dict[str, list[Chain]]] = defaultdict(lambda: defaultdict(list))
    for chain in chains:
        lineage = chain.players[0].lineage
        by_agent[lineage.agent][lineage.task].append(chain)

    def record(decisions: list[Decision]) -> None:
        design.record(decisions)
        for decision in decisions:
            announce(decision)

    async def play_task(agent: str, task: str) -> None:
        lineages = by_agent[agent][task][: design.lineages(agent, task)]
        try:
            await together(*(chain.catch_up() for chain in lineages))
        except CapReachedError as error:
            if not (instead := schedule.cut(agent, task, error)):
                raise
            record([instead])

    async def play_agent(agent: str) -> None:
        try:
            await together(*(play_task(agent, task) for task in by_agent[agent]))
        except StoppedError as stop:
            stops[agent] = stop  # the others go on
        schedule.meter.release(agent, stops.get(agent))

    while True:
        schedule.share()
        await together(*(play_agent(agent) for agent in by_agent if agent not in stops))
        if schedule.meter.draining or not (decisions := schedule.decide(stops)):
            break
        record(decisions)
    if stop := next(iter(stops.values()), None) or schedule.unfinished():
        raise stop
