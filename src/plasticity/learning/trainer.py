"""A round of learning: attempts at an edit, until one is accepted or all are used up."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from plasticity.agents.contract import Harness
from plasticity.agents.registry import load_harness, load_model
from plasticity.episodes.jobs import retried
from plasticity.episodes.player import Player
from plasticity.learning import gate
from plasticity.learning.attempt import learner_attempt
from plasticity.learning.contract import Learner
from plasticity.learning.reflect.attempt import reflection_attempt, reflector
from plasticity.models.contract import Model
from plasticity.models.meter import Meter
from plasticity.store.design import Design, trains
from plasticity.store.records import Attempt, Files
from plasticity.study import AgentSpec


@dataclass(frozen=True)
class Trainer:
    """How one agent learns."""

    learner: Learner | None
    """None for `reflect`, which is a harness at work in a sandbox."""
    model: Model | None = None
    """What the learner's calls go to."""
    harness: Harness | None = None
    """What reflects, if not the player's own harness."""

    async def next_inventory(self, design: Design, players: list[Player], t: int) -> Files:
        """What follows checkpoint `t`, whose training games are played and graded."""
        player = _trainee(players, t)
        checkpoint = player.lineage.checkpoint(t)
        attempts = checkpoint.attempts()
        for n in range(1 if self.learner else player.limits.reflection_attempts):
            if n == len(attempts):
                attempts.append(await self._attempt(design, players, t, attempts))
            attempt = attempts[n]
            if attempt.accepted is None:
                attempt.problems = await gate.objections(player, t, checkpoint.proposal(attempt))
                attempt.accepted = not attempt.problems
                checkpoint.update_attempt(attempt)
            if attempt.accepted:
                return checkpoint.proposal(attempt).inventory()
        return checkpoint.inventory()

    async def _attempt(
        self, design: Design, players: list[Player], t: int, earlier: list[Attempt]
    ) -> Attempt:
        player = _trainee(players, t)
        if self.learner:
            parents = [_trainee(players, n).lineage.checkpoint(n) for n in range(t + 1)]
            given = self.learner, self.model, design, player, parents
            return await retried(partial(learner_attempt, *given))
        async with player.slots.take(hurry=True):  # an error that leaves this stops the agent
            harness = self.harness or player.harness
            return await retried(partial(reflection_attempt, harness, player, t, earlier))


@asynccontextmanager
async def open_trainer(
    agent: AgentSpec, learner: Learner | None, meter: Meter, concurrency: int
) -> AsyncIterator[Trainer]:
    """Refuses a `reflection_model` that cannot be called, and makes no call."""
    model = harness = None
    async with AsyncExitStack() as stack:
        spec = agent.learning_model
        if learner and learner.calls_model and not spec.model.startswith("reference/"):
            model = load_model(spec, meter, concurrency)
            stack.push_async_callback(model.close)
        elif learner is None and agent.reflection_model:
            harness = load_harness(reflector(agent), meter, concurrency)
            stack.push_async_callback(harness.close)
        yield Trainer(learner, model, harness)


def _trainee(players: list[Player], t: int) -> Player:
    study = players[0].manifest.study
    return next(player for player in players if trains(study, player.lineage.task, t))
