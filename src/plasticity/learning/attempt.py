"""One round of a `Learner`, stored as an attempt at reflection is."""

import asyncio
import json
import random
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

from plasticity.episodes.dealer import deals
from plasticity.episodes.player import Player
from plasticity.episodes.task_errors import task_code
from plasticity.errors import PlasticityError, StoppedError
from plasticity.learning.contract import Learner, Rejection, Round
from plasticity.learning.games import shown, training_games
from plasticity.learning.indexes import with_indexes, without_indexes
from plasticity.learning.services import RoundServices
from plasticity.learning.validation import as_files, find_problems
from plasticity.models.contract import Model
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.design import Design
from plasticity.store.records import Attempt, LearnerCall, Transcript
from plasticity.tasks.user_code import their_traceback

NOTES_FILE = "notes.md"


async def learner_attempt(
    learner: Learner,
    model: Model | None,
    design: Design,
    player: Player,
    parents: list[Checkpoint],
) -> Attempt:
    """`parents` has the checkpoint that each round so far learnt from, with this round's last."""
    t, checkpoint = len(parents) - 1, parents[-1]
    training = deals(design, player.lineage, t, "train")
    services = await asyncio.to_thread(RoundServices, player, t, training, model)
    round = await _round(player, parents, design.first_own(player.agent.name), services.handle)
    async with services.serving():
        with learner_code():
            edited = as_files(await learner.model_copy(deep=True).learn(round))
            state = json.dumps(dict(round.state)).encode()
    inventory = with_indexes(edited, services.parent)
    problems = await find_problems(player, t, inventory)
    attempt = Attempt(
        number=1,
        account=player.account(t, "reflection").id,
        call_accounts=[call.account for call in services.calls],
        explanation=str(round.explanation).encode(errors="replace").decode(),
        problems=problems,
        accepted=False if problems else None,
    )

    def save() -> None:
        checkpoint.save_learner_state(state)
        checkpoint.save_attempt(attempt, _transcript(services.calls), inventory)

    await asyncio.shield(asyncio.to_thread(save))
    return attempt


@contextmanager
def learner_code() -> Iterator[None]:
    """A fault in a learner's own code stops the run. It is never a round without learning."""
    try:
        yield
    except PlasticityError:
        raise
    except (Exception, SystemExit) as error:
        raise StoppedError(f"the learner raised an exception:\n{their_traceback(error)}") from error


async def _round(player: Player, parents: list[Checkpoint], first: int, handle: str) -> Round:
    """The rounds before `first` were taken over from a `parent`, and were another learner's."""
    t, agent, install = len(parents) - 1, player.agent, player.harness.install
    games = await asyncio.to_thread(training_games, parents[-1], t)
    earlier = [(n, attempt) for n in range(first, t) for attempt in parents[n].attempts()]
    kept = [n for n, attempt in earlier if attempt.accepted]
    with task_code():
        instructions = player.task.instructions()
    return Round(
        number=t,
        instructions=instructions,
        full_marks=100 if player.task.scale == "percent" else None,
        harness=agent.harness,
        inventory=without_indexes(parents[-1].inventory()),
        start=without_indexes(parents[first].inventory()),
        notes_file=(install and install.instructions) or NOTES_FILE,
        games=await player.executor.compute(shown, player.task, games, agent.feedback),
        rejections=[Rejection(n, a.explanation, a.problems) for n, a in earlier if not a.accepted],
        state=parents[kept[-1]].learner_state() if kept else {},
        rng=random.Random(f"{player.manifest.study.seed} {player.lineage.number} {t}"),
        handle=handle,
    )


def _transcript(calls: list[LearnerCall]) -> Transcript:
    """The calls in a row. Each had a fresh context, and its prompt follows the reply before."""
    if not calls:
        return Transcript()
    turns = [
        call.reply.model_copy(update={"note": f"{after.system}\n\n{after.prompt}".strip()})
        for call, after in pairwise(calls)
    ]
    return Transcript(
        system=calls[0].system, prompt=calls[0].prompt, turns=[*turns, calls[-1].reply]
    )
