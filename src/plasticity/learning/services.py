"""A learner's model calls and practice games: metered, and stored so that none is paid twice."""

import asyncio
import logging
import secrets
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from plasticity.episodes.batch import Batch
from plasticity.episodes.jobs import resumable
from plasticity.episodes.player import Player
from plasticity.errors import InputError, StoppedError
from plasticity.learning import contract
from plasticity.learning.contract import Inventory, TrainingGame
from plasticity.learning.deals import practice_deals
from plasticity.learning.games import shown, stored_game
from plasticity.learning.indexes import with_indexes
from plasticity.learning.validation import as_files
from plasticity.models.contract import Model, WholePrompt
from plasticity.models.errors import ContextFullError
from plasticity.store import files
from plasticity.store.design import game_id
from plasticity.store.records import Account, Files, LearnerCall, Transcript, Turn
from plasticity.store.run import plays_itself
from plasticity.tasks.contract import Deal

T = TypeVar("T")
log = logging.getLogger(__name__)


class RoundServices:
    """Serves one round of one lineage."""

    def __init__(self, player: Player, t: int, training: list[Deal], model: Model | None) -> None:
        self.player = player
        self.t = t
        self.model = model
        self.checkpoint = player.lineage.checkpoint(t)
        self.parent = self.checkpoint.inventory()
        self.handle = secrets.token_hex(8)
        self.calls: list[LearnerCall] = []
        """The calls whose replies the learner has been given."""
        self._stored = {call.key: call for call in self.checkpoint.learner_calls()}
        self._times_asked: Counter[str] = Counter()
        self._deals: dict[str, Deal] = {}
        self._register(training)
        self._playing: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._jobs: list[asyncio.Task[Any]] = []
        self._fault: Exception | None = None

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        """A stop is raised here even if the learner caught it, so that it never shapes a round."""
        contract.services[self.handle] = self
        try:
            try:
                yield
            except Exception as error:
                self._fault = self._fault or error
            finally:
                del contract.services[self.handle]
            await asyncio.gather(*self._jobs, return_exceptions=True)  # they are being paid for
        finally:
            for job in self._jobs:
                job.cancel()
            await asyncio.gather(*self._jobs, return_exceptions=True)
        if self._fault:
            raise self._fault

    async def ask(self, prompt: str, system: str, shorter: Sequence[str]) -> str:
        if not (isinstance(prompt, str) and prompt.strip() and isinstance(system, str)):
            raise TypeError(f"ask takes a prompt as text, and not {prompt!r:.60}")
        request = files.digest({"system": system.encode(), "prompt": prompt.encode()})
        self._times_asked[request] += 1
        key = f"{request}-{self._times_asked[request]}"
        call = self._stored.get(key) or await self._run(self._call, key, [prompt, *shorter], system)
        self.calls.append(call)
        if call.reply.stop == "length":  # half of a rule may say the opposite of the whole
            return call.reply.text.rpartition("\n")[0] or call.reply.text
        return "" if call.reply.stop == "refusal" else call.reply.text

    async def practice(self, inventory: Inventory, games: int | list[str]) -> list[TrainingGame]:
        candidate = with_indexes(as_files(inventory), self.parent)
        if self.player.agent.feedback == "none":
            return []
        if isinstance(games, int):
            games = self._register(practice_deals(self.player, self.t, games))
        for name in set(games) - self._deals.keys():
            raise ValueError(f"{name!r} is not a game of this round")
        return await self._run(self._play, candidate, [self._deals[name] for name in games])

    def _register(self, dealt: list[Deal]) -> list[str]:
        named = {game_id(self.t, deal.index): deal for deal in dealt}
        self._deals |= named
        return list(named)

    async def _run(self, work: Callable[..., Coroutine[Any, Any, T]], *args: Any) -> T:
        """In a task of its own, which goes on to store its result if the learner stops waiting."""

        async def job() -> T:
            try:
                with resumable():
                    return await work(*args)
            except Exception as error:
                self._fault = self._fault or error
                raise

        if self._fault:
            raise self._fault
        self._jobs.append(task := asyncio.create_task(job()))
        return await asyncio.shield(task)

    async def _call(self, key: str, forms: list[str], system: str) -> LearnerCall:
        agent = self.player.agent
        if self.model is None:
            raise InputError(
                f"agent {agent.name}: its learner called a model, and has none: "
                "leave calls_model true, and give a reference agent a reflection_model"
            )
        account = self.player.account(self.t, "reflection")
        async with self.player.slots.take(hurry=True):
            prompt, reply = await self._first_that_fits(self.model, account, forms, system)
        self.player.forfeits.learner_replied(reply)
        if reply.stop == "length":
            log.warning(
                "%s: a reply to its learner was cut off at the output limit; to raise that, give "
                "it a reflection_model with a higher max_output_tokens in a new run",
                agent.name,
            )
        call = LearnerCall(key=key, account=account.id, system=system, prompt=prompt, reply=reply)
        await asyncio.shield(asyncio.to_thread(self.checkpoint.save_learner_call, call))
        return call

    async def _first_that_fits(
        self, model: Model, account: Account, forms: list[str], system: str
    ) -> tuple[str, Turn]:
        agent, kind = self.player.agent, WholePrompt if forms[1:] else Transcript
        for prompt in dict.fromkeys(forms):
            chat = model.chat([], agent.learning_model.effort, account)
            try:
                reply = await chat.reply(kind(system=system, prompt=prompt))
            except ContextFullError as error:
                if not forms[1:]:
                    raise
                problem = str(error)
                continue
            if prompt != forms[0]:
                log.warning(
                    "%s: to fit the context, its learner's prompt has %s characters and not %s",
                    *(agent.name, f"{len(prompt):,}", f"{len(forms[0]):,}"),
                )
            return prompt, reply
        raise StoppedError(
            f"{problem}. This was the shortest prompt that the learner of {agent.name} can write. "
            "Give the server a larger context and go on or, in a new run, set a reflection_model "
            "that has one, or lower max_characters in learner_options"
        )

    async def _play(self, candidate: Files, dealt: list[Deal]) -> list[TrainingGame]:
        player, digest = self.player, files.digest(candidate)
        trial = self.checkpoint.practice(digest)
        comparable = not plays_itself(player.manifest.tasks[player.lineage.task])
        own = self.checkpoint.episodes("train") if comparable and candidate == self.parent else []
        found = {episode.index: (self.checkpoint, episode) for episode in own}
        if new := [deal for deal in dict.fromkeys(dealt) if deal.index not in found]:
            async with self._playing[digest]:
                if not trial.exists():
                    await asyncio.to_thread(trial.save_inventory, candidate)
                played = await Batch(player, trial, self.t, "practice").play(new)
            found |= {episode.index: (trial, episode) for episode in played}
        stored = [found[deal.index] for deal in dealt]
        games = await asyncio.to_thread(lambda: [stored_game(at, self.t, e) for at, e in stored])
        return await player.executor.compute(shown, player.task, games, player.agent.feedback)
