"""One run of GEPA's search. It blocks, so it has a thread, and sends its work to the event loop."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch, ProposalFn
from gepa.core.result import GEPAResult
from gepa.utils.stop_condition import MaxCandidateProposalsStopper

from plasticity.learning.contract import Round, TrainingGame
from plasticity.learning.evidence import Quotations, describe, given_notes, halvings

if TYPE_CHECKING:
    from plasticity.learning.gepa.learner import Gepa

NOTES = "notes"
GAME_CHARACTERS = 8_000
TOO_LONG = -1e9
"""The score of notes past the size limit, which are not played."""
SYSTEM = """\
The instructions that you write are added to these, which the assistant always has:

{instructions}

Write at most {characters} characters. State rules and facts that will hold on new inputs. \
Lines that quote an example's input are removed."""

T = TypeVar("T")
Batch = EvaluationBatch[TrainingGame, None]
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Found:
    notes: str
    scores: list[float]
    """On the validation games, for each candidate that GEPA kept. The first is the parent."""
    proposals: int


class Search:
    """GEPA's adapter and logger, for one round."""

    propose_new_texts: ProposalFn | None = None

    def __init__(self, options: "Gepa", round: Round) -> None:
        self.options = options
        self.round = round
        self.loop = asyncio.get_running_loop()
        self.proposals = 0
        self.shown: list[TrainingGame] = []
        """The games that the next proposal is written from."""
        self.stopped = False
        self.waiting: asyncio.Task[Any] | None = None

    async def run(self, notes: str) -> Found:
        round = self.round
        count = self.options.validation_games or len(round.games)
        validation = await round.practice(round.inventory, count)
        # Not the loop's own threads, which the games that GEPA waits for need.
        thread = ThreadPoolExecutor(1)
        search = self.loop.run_in_executor(thread, self._optimize, notes, validation)
        try:
            return await asyncio.shield(search)
        finally:
            self.stopped = True
            if self.waiting:
                self.waiting.cancel()
            await asyncio.gather(search, return_exceptions=True)
            thread.shutdown(wait=False)

    def evaluate(
        self, batch: list[TrainingGame], candidate: dict[str, str], capture_traces: bool = False
    ) -> Batch:
        if len(candidate[NOTES]) > self.options.max_characters:
            return Batch([None] * len(batch), [TOO_LONG] * len(batch), batch)
        games = self._wait(self.round.practice, self.round.with_notes(candidate[NOTES]), batch)
        return Batch([None] * len(games), [game.score for game in games], games)

    def make_reflective_dataset(
        self, candidate: dict[str, str], eval_batch: Batch, components_to_update: list[str]
    ) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        games = self.shown = eval_batch.trajectories or []
        return {NOTES: [{"Game": describe(game, GAME_CHARACTERS)} for game in games]}

    def log(self, message: str) -> None:
        log.debug("%s", message)

    def _optimize(self, notes: str, validation: list[TrainingGame]) -> Found:
        round, options = self.round, self.options
        told = f"{round.instructions}\n\n{given_notes(round)}".strip()
        system = SYSTEM.format(instructions=told, characters=options.max_characters)
        quotations = Quotations(round.games, f"{told}\n{notes}")

        def propose(prompt: str | list[dict[str, Any]]) -> str:
            shorter = [self._shrunk(str(prompt), size) for size in halvings(GAME_CHARACTERS)[1:]]
            reply = self._wait(round.ask, str(prompt), system, shorter)
            self.proposals += 1
            return "\n".join(line for line in reply.split("\n") if not quotations.in_text(line))

        result: GEPAResult[None, int] = optimize(
            seed_candidate={NOTES: notes},
            trainset=round.games,
            valset=validation,
            adapter=self,
            reflection_lm=propose,
            reflection_minibatch_size=min(options.minibatch, len(round.games)),
            skip_perfect_score=round.full_marks is not None,
            perfect_score=round.full_marks or 0,
            stop_callbacks=MaxCandidateProposalsStopper(options.proposals),
            logger=self,
            seed=round.rng.getrandbits(32),
        )
        best = result.candidates[result.best_idx][NOTES]
        return Found(best, result.val_aggregate_scores, self.proposals)

    def _shrunk(self, prompt: str, characters: int) -> str:
        """GEPA's own prompt, with less of each game."""
        for game in self.shown:
            prompt = prompt.replace(describe(game, GAME_CHARACTERS), describe(game, characters))
        return prompt

    def _wait(self, work: Callable[..., Coroutine[Any, Any, T]], *args: Any) -> T:
        async def unless_stopped() -> T:
            if self.stopped:
                raise asyncio.CancelledError
            self.waiting = asyncio.current_task()
            return await work(*args)

        return asyncio.run_coroutine_threadsafe(unless_stopped(), self.loop).result()
