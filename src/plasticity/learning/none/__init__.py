"""The control: nothing is learnt."""

from typing import ClassVar

from plasticity.learning.contract import Inventory, Learner, Round


class NoLearning(Learner):
    calls_model: ClassVar[bool] = False

    async def learn(self, round: Round) -> Inventory:
        round.explanation = "This agent is a control, and does not learn."
        return round.inventory
