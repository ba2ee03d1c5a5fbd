"""Training by self-play: two episodes are the two sides of one game.

Each side has its own session, account and records. The loop carries their moves across, so the
sessions may be on different machines.
"""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from plasticity import clock
from plasticity.episodes.executor import Handle
from plasticity.episodes.jobs import retried, together
from plasticity.episodes.self_play_session import SelfPlaySession
from plasticity.store.records import Account, Case
from plasticity.tasks.boards import BoardTask
from plasticity.tasks.contract import Deal

if TYPE_CHECKING:
    from plasticity.episodes.batch import Batch


@dataclass(frozen=True)
class _Side:
    session: Handle[SelfPlaySession]
    playing: asyncio.Task[None]

    async def next_move(self) -> str | None:
        """None once it has ended and is stored, so that a fault never hands the other a win."""
        if (move := await self.session.call(SelfPlaySession.next_move)) is None:
            await self.playing
        return move


async def play_pairs(batch: "Batch", task: BoardTask, deals: list[Deal]) -> None:
    """Play and store the training episodes that the store lacks, two to a game."""
    store, player = batch.checkpoint, batch.player

    def lacking(wanted: list[Deal]) -> list[Deal]:
        stored = {episode.index for episode in store.episodes("train")}
        return [d for d in wanted if d.index not in stored and not store.unscored("train", d.index)]

    async def play(pair: list[Deal]) -> None:
        while left := lacking(pair):  # one that forfeits before it moves leaves the other unplayed
            async with player.forfeits.game():
                await _play_game(batch, task, left)

    async def complete(pair: list[Deal]) -> None:
        async with player.slots.take(hurry=True):  # one for both, or they could wait for ever
            await retried(lambda: play(pair))

    pairs = [list(pair) for _, pair in groupby(lacking(deals), lambda deal: deal.index // 2)]
    # The two deals of a pair have opposite colours, and take turns to give the opening.
    await together(*(complete(p[::-1] if p[0].serial // 2 % 2 else p) for p in pairs))


async def _play_game(batch: "Batch", task: BoardTask, deals: list[Deal]) -> None:
    """A deal with no partner meets an instance that is charged to it, and is not stored."""
    player = batch.player
    case = task.first_side(await player.dealer.case(deals[0]))
    account = player.account(batch.t, "train")
    try:
        async with AsyncExitStack() as sessions, asyncio.TaskGroup() as group:

            async def begin(deal: Deal | None, case: Case, account: Account) -> _Side:
                session = await sessions.enter_async_context(batch.open(SelfPlaySession, case))
                playing = _play_side(batch, session, deal, case, account)
                return _Side(session, group.create_task(playing))

            waiter = await begin(deals[0], case, account)
            if (move := await waiter.next_move()) is None:
                return
            partner = deals[1] if len(deals) > 1 else None
            account = player.account(batch.t, "train") if partner else account
            mover = await begin(partner, task.second_side(case, move), account)
            while move is not None:
                move = await mover.next_move()
                await waiter.session.call(SelfPlaySession.hear, move)
                mover, waiter = waiter, mover
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from errors.exceptions[0].__cause__


async def _play_side(
    batch: "Batch",
    session: Handle[SelfPlaySession],
    deal: Deal | None,
    case: Case,
    account: Account,
) -> None:
    began = clock.now()
    ending = await batch.act(session, case, account)
    await session.call(SelfPlaySession.leave)
    if deal is None:
        await session.call(SelfPlaySession.finish)  # it raises if the game had a fault
        return
    episode = await batch.store(session, deal, case, account, ending, began)
    if not batch.player.scoring.awaits(episode):
        batch.player.on_episode(account, episode)
