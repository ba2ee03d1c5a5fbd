"""Playing and grading the games that a checkpoint lacks."""

import asyncio
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from msgspec.structs import replace

from plasticity import clock
from plasticity.agents.contract import Ending, Job
from plasticity.episodes import self_play
from plasticity.episodes.causes import cause
from plasticity.episodes.executor import Handle
from plasticity.episodes.game_setup import GameSetup, game_setup
from plasticity.episodes.jobs import retried, together
from plasticity.episodes.player import Player
from plasticity.episodes.session import GameSession
from plasticity.episodes.task_errors import task_code
from plasticity.errors import StoppedError
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.records import Account, Case, Episode, Files, Play, Purpose, Review
from plasticity.study import SPLITS
from plasticity.tasks.boards import BoardTask
from plasticity.tasks.contract import Deal, Task

PROGRAM_OUTPUT = "program-output.txt"

G = TypeVar("G", bound=GameSession)


@dataclass
class Batch:
    """Games with one inventory, charged to checkpoint `t`."""

    player: Player
    checkpoint: Checkpoint
    t: int
    purpose: Purpose

    @cached_property
    def setup(self) -> GameSetup:
        return game_setup(self.player, self.checkpoint.inventory())

    async def play(self, deals: list[Deal]) -> list[Episode]:
        """Play and grade what the store lacks, and return the record of each deal."""
        task = self.player.task
        if self.purpose == "train" and isinstance(task, BoardTask) and task.self_play:
            await self_play.play_pairs(self, task, deals)
        splits = {deal.split for deal in deals}
        done = {(e.split, e.index): e for s in splits for e in self.checkpoint.episodes(s)}

        async def complete(deal: Deal) -> None:
            if (deal.split, deal.index) not in done:
                async with self.player.slots.take(hurry=deal.split == "train"):
                    done[deal.split, deal.index] = await retried(lambda: self._scored(deal))
            if lacking(deal):
                await retried(lambda: self._grade(done[deal.split, deal.index]))

        def lacking(deal: Deal) -> bool:
            episode = done.get((deal.split, deal.index))
            return episode is None or not self.checkpoint.reviewed(episode)

        await together(*map(complete, filter(lacking, deals)))
        await self.player.forfeits.settled()
        return [done[deal.split, deal.index] for deal in deals]

    async def _scored(self, deal: Deal) -> Episode:
        player = self.player
        # Scoring is inside too: the watch rewrites journals whenever no game is in flight.
        async with player.forfeits.game():
            episode = self.checkpoint.unscored(deal.split, deal.index) or await self._play(deal)
            account = replace(player.account(self.t, self.purpose), id=episode.account)
            if player.scoring.awaits(episode):
                episode = await player.scoring.score(self.checkpoint, episode, account)
        player.on_episode(account, episode)
        return episode

    async def _play(self, deal: Deal) -> Episode:
        case = await self.player.dealer.case(deal)
        account, began = self.player.account(self.t, self.purpose), clock.now()
        async with self.open(GameSession, case) as session:
            ending = await self.act(session, case, account)
            return await self.store(session, deal, case, account, ending, began)

    def open(self, kind: type[G], case: Case) -> AbstractAsyncContextManager[Handle[G]]:
        player, setup = self.player, self.setup
        setting = setup.sandbox, setup.preload, player.harness.install
        return player.game_executor.open(kind, player.task, case, *setting)

    async def act(self, session: Handle[G], case: Case, account: Account) -> Ending:
        player, setup, limits = self.player, self.setup, self.player.limits
        opening = await session.call(GameSession.opening)
        seconds = filter(None, [limits.episode_seconds, player.task.time_limit(case)])
        job = Job(
            system=setup.system,
            prompt=opening.output,
            account=account,
            max_calls=limits.max_calls,
            tool_seconds=limits.tool_seconds,
            seconds=min(seconds, default=None),
            legal=opening.legal,
            examples=setup.examples,
            prose=player.task.takes_prose,
            has_played=player.forfeits.proven,
            on_reply=player.forfeits.replied,
        )
        return await player.harness.act(job, session)

    async def store(
        self,
        session: Handle[G],
        deal: Deal,
        case: Case,
        account: Account,
        ending: Ending,
        began: float,
    ) -> Episode:
        player = self.player
        finished = await session.call(GameSession.finish)
        play = finished.play
        play.faults += ending.faults
        # A coding CLI is used to ending its turn when the work is done.
        handed_in = finished.has_work and ending.forfeit == "quit" and not ending.crashed
        forfeit = None if finished.over or handed_in else ending.forfeit
        has_tools = player.agent.harness not in ("chat", "command")
        reason, words = cause(forfeit, ending, has_tools)
        if ending.output:
            finished.attachments[PROGRAM_OUTPUT] = ending.output.encode(errors="replace")
        episode = Episode(
            split=deal.split,
            index=deal.index,
            **case.model_dump(exclude={"setup"}),
            **play.outcome.model_dump(),
            forfeit=forfeit,
            cause=words,
            crashed=reason == "crash",
            broken_tools=finished.broken_tools,
            moves=len(play.moves),
            illegal=play.illegal,
            calls=len(ending.transcript.turns),
            seconds=round(clock.now() - began, 3),
            account=account.id,
        )
        records = episode, play, ending.transcript, finished.attachments
        scored = not player.scoring.awaits(episode)
        review = None
        if scored and player.task.is_instant():  # one write then stores it all
            with suppress(StoppedError):  # the game is kept, and grading it again says why
                review = _review(player.task, play, finished.attachments)
        saving = asyncio.to_thread(self.checkpoint.save_episode, *records, scored, review)
        await asyncio.shield(saving)
        trial = self.purpose not in SPLITS
        player.forfeits.ended(self.checkpoint, episode, ending.transcript, reason, trial)
        return episode

    async def _grade(self, episode: Episode) -> None:
        store = self.checkpoint
        records = self.player.task, store.play(episode), store.attachments(episode)
        review = await self.player.executor.compute(_review, *records)
        await asyncio.to_thread(store.save_review, episode, review)


def _review(task: Task, play: Play, recordings: Files) -> Review:
    with task_code():
        return task.review(play, recordings)
