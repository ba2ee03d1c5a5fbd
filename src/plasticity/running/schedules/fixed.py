"""`even` and `front-loaded`, whose games `store.design` lays out from the study alone."""

from collections.abc import Collection

from plasticity.running.schedules.contract import Schedule
from plasticity.store.design import Decision


class Fixed(Schedule):
    def decide(self, stopped: Collection[str]) -> list[Decision]:
        return []
