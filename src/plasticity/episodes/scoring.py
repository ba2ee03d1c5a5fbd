"""Having a task's scorer grade the games that were stored with no score."""

import asyncio
import logging
import secrets
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from msgspec.structs import replace

from plasticity.episodes.task_errors import require_valid_score, task_code
from plasticity.errors import StoppedError
from plasticity.models.meter import Meter
from plasticity.store import files
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.records import Account, Episode, Purpose
from plasticity.tasks.contract import Task
from plasticity.tasks.scoring.contract import Ask, NoVerdictError, RefereeScorer

NOT_LEARNING: tuple[Purpose, ...] = ("id", "ood", "experiment")

log = logging.getLogger(__name__)


class Scoring:
    """One task's scorer, and its model, for all the agents of a run."""

    def __init__(self, task: Task, title: str, run: Path, meter: Meter, concurrency: int) -> None:
        self.task = task
        with task_code():
            self.scorer = task.make_scorer()
        self.grader = None
        if self.scorer.model:
            from plasticity.tasks.scoring.grader import Grader  # providers' libraries load slowly

            self.grader = Grader(self.scorer.model, title, run / "grades", meter, concurrency)

    def awaits(self, episode: Episode) -> bool:
        """Whether the scorer still has to grade this game."""
        scored = episode.forfeit is None or self.task.keeps_points
        return scored and type(self.scorer) is not RefereeScorer

    async def score(self, store: Checkpoint, episode: Episode, account: Account) -> Episode:
        """`account` is the game's own."""
        play = store.play(episode)
        if account.purpose in NOT_LEARNING:  # grading these is no part of what playing costs
            account = replace(account, id=secrets.token_hex(8), purpose="judge")
        try:
            with task_code():
                play.outcome = await self.scorer.score(play, self._ask(account))
                require_valid_score(self.task, play.outcome.score, "scorer")
        except NoVerdictError as error:
            raise _left_to_the_user(error) from None
        if self.grader and account.id in self.grader.by_user:
            play.outcome.details = play.outcome.details | {"graded_by_user": True}
            play.outcome.summary = play.outcome.summary.replace("model-graded", "user-graded", 1)
            log.warning("%s has your verdict, and not the judge's", store.folder(episode))
        episode = episode.model_copy(update=play.outcome.model_dump())
        await asyncio.shield(asyncio.to_thread(store.save_score, episode, play))
        return episode

    def _ask(self, account: Account) -> Ask:
        if not self.grader:
            return _no_model
        if account.purpose == "judge":
            return partial(self.grader.ask, account, "")
        # A reply that another lineage had paid for would make this one's learning look cheaper.
        return partial(self.grader.ask, account, f"{account.agent} {account.lineage}")

    async def close(self) -> None:
        if self.grader:
            await self.grader.close()


def _left_to_the_user(error: NoVerdictError) -> StoppedError:
    question = error.verdict.with_name(error.verdict.name.replace("verdict", "question"))
    files.write_file(question, error.question.encode(errors="replace"))
    return StoppedError(
        f"{error}.\nThe game is kept, with no score, and the judge is asked again when the run "
        f"goes on. If it keeps failing, grade this answer yourself. Read\n    {question}\n"
        f"and save the JSON object that it asks for as\n    {error.verdict}"
    )


async def _no_model(system: str, prompt: str, shape: Any) -> NoReturn:
    raise StoppedError("the scorer asked its model a question, and its `model` is not set")
