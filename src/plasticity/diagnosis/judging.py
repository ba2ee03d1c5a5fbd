"""A model labels games: capped, cached and resumable."""

import math
import random
import secrets
from functools import partial
from itertools import chain, zip_longest
from threading import Event

from plasticity.analysis.history import read_unpriced
from plasticity.analysis.pricing import read_account_costs
from plasticity.analysis.results.series import by_agent
from plasticity.analysis.sources import Runs, Source, open_sources
from plasticity.diagnosis import labels
from plasticity.diagnosis.artifact_timeline import checkpoint_views
from plasticity.diagnosis.decisions import GradedGame, graded_games
from plasticity.diagnosis.judge_prompt import judge_prompt
from plasticity.episodes.interrupt import unless_interrupted, wait_for
from plasticity.episodes.jobs import Slots, together
from plasticity.errors import CapReachedError, InputError, StoppedError
from plasticity.models.clients.hosted import HostedModel
from plasticity.models.judges import as_judge, consult
from plasticity.models.meter import Meter
from plasticity.store.records import Account
from plasticity.store.run import Run
from plasticity.study import AgentSpec

NAME = "judge"
CONCURRENCY = 8
NOTHING_APPLIES = '{"relevant": {}, "covering": {}}'


def label(
    runs: Runs, judge: AgentSpec, *, budget_usd: float | None = None, sample: int | None = None
) -> None:
    """Label the games that this model has not. The cap is on all judging of these runs, ever.

    Read the labels with `diagnose(runs, judge=judge.model)`.
    """
    judge = as_judge(judge, NAME)
    if sample is not None and sample < 1:
        raise InputError(f"sample: give at least 1 game, not {sample}")
    if budget_usd is not None and not 0 <= budget_usd < math.inf:
        raise InputError(f"budget: give a number of dollars, not {budget_usd}")
    sources = open_sources(runs)
    games = _shuffled(sources)[:sample]
    for source in sources:
        with source.run.locked():
            ours = (game for game in games if game.view.history.run is source.run)
            if wanted := [g for g in ours if not _done(g, judge.model)]:
                spent = sum(_spent(each.run) for each in sources)
                room = None if budget_usd is None else budget_usd - spent
                wait_for(partial(_label_run, source.run, wanted, judge, room))


def _shuffled(sources: list[Source]) -> list[GradedGame]:
    """Agents and tasks take turns, in a fixed random order, so the first N are a fair sample."""

    def place(game: GradedGame) -> float:
        view = game.view
        return random.Random(
            f"{view.history.lineage.number} {view.t} {game.episode.index}"
        ).random()

    groups = [
        sorted(
            (g for h in histories for s in checkpoint_views(h) if s.t for g in graded_games(s)),
            key=place,
        )
        for tasks in by_agent(read_unpriced(sources)).values()
        for histories in tasks.values()
    ]
    return list(filter(None, chain.from_iterable(zip_longest(*groups))))


def _done(game: GradedGame, model: str) -> bool:
    judgement = labels.load(game, model)
    return judgement is not None and judgement.final


def _spent(run: Run) -> float:
    account_costs = (
        cost
        for cost in read_account_costs(run, {}).values()
        if (cost.agent, cost.purpose) == (NAME, "judge")
    )
    return sum(cost.billed_usd + cost.unsettled_usd for cost in account_costs)


async def _label_run(
    run: Run, games: list[GradedGame], judge: AgentSpec, room: float | None, interrupted: Event
) -> None:
    meter = Meter(run.ledger, None)
    if room is not None:
        meter.cap_usd = meter.billed_usd + meter.unsettled_usd + room
    model, slots = HostedModel(judge, meter, CONCURRENCY), Slots(CONCURRENCY, meter)

    async def one(game: GradedGame) -> None:
        async with slots.take(hurry=True):
            try:
                # A copy, so that the game's records are let go afterwards.
                game = GradedGame(game.view, game.episode)
                while not _done(game, judge.model):
                    labels.save(game, await _judge(game, model))
            except CapReachedError:
                # This stops all the rest: going on with the cheaper games would skew the sample.
                raise StoppedError("the judge's cap is reached; raise --budget to go on") from None

    try:
        await unless_interrupted(together(*map(one, games)), meter, interrupted)
    finally:
        await model.close()


async def _judge(game: GradedGame, model: HostedModel) -> labels.Judgement:
    judge, lineage = model.agent, game.view.history.lineage
    if not (game.view.artifacts and game.play.moves):
        return labels.Judgement(model=judge.model, account="", reply=NOTHING_APPLIES)
    account = Account(
        id=secrets.token_hex(8),
        agent=NAME,
        task=lineage.task,
        lineage=lineage.number,
        checkpoint=game.view.t,
        purpose="judge",
    )
    unreadable = labels.load(game, judge.model)
    tries = 1 + (unreadable.tries if unreadable else 0)
    turn = await consult(model, judge.effort, account, judge_prompt(game), labels.Claims, tries > 1)
    return labels.Judgement(model=judge.model, account=account.id, reply=turn.text, tries=tries)
