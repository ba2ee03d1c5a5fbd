"""Stops a run whose forfeits look like a fault, before they cost more or count as scores."""

import asyncio
import logging
import shlex
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property

from plasticity.agents.contract import Ending
from plasticity.episodes.causes import EXPLANATIONS, cause, without_tools
from plasticity.errors import InterruptedEpisodeError, StoppedError
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.forfeits import ForfeitState, Reason, Suspect, hold, withdrawn_folder
from plasticity.store.records import Attempt, Episode, Transcript, Turn
from plasticity.store.run import Run
from plasticity.tasks.boards import WALKOVER

IN_A_ROW = 4
"""So many forfeits in doubt, with no game finished since, stop the run."""
LATER_CRASHES = 8
"""It takes so many crashes of a program that has played before, and that may be merely flaky."""
TOOLLESS_REPLIES, TOOLLESS_IN_ONE_GAME = 12, 3
"""So many replies, with no tool call yet in any game, stop it without waiting for the forfeits."""
ALWAYS_IN_DOUBT: tuple[Reason, ...] = ("refusal", "blocked", "text_calls")
"""A provider or a server can start to cause these at any time."""
FAILED_REFLECTION = "the reflection did not finish"

log = logging.getLogger(__name__)


class ForfeitWatch:
    """Follows one agent's games on one task, in all its lineages.

    A forfeit is in doubt until the agent has finished a game, a crash until it finishes another,
    and a refusal until a later request is answered. While the games in flight could make a run of
    those, no other game starts.
    """

    def __init__(self, run: Run, agent: str, task: str, keeps_points: bool) -> None:
        self._keeps_points = keeps_points
        self._run, self._agent, self._task = run, agent, task
        self._folder = run.lineage(agent, task).path.parent
        self._state = ForfeitState.read(self._folder)
        self._in_flight = self._toolless_replies = self._refused_reflections = 0
        self._called_a_tool = self._shown_crash = False
        self._changed = asyncio.Event()
        self._stop: StoppedError | None = None

    @cached_property
    def proven(self) -> bool:
        """Whether the agent is known to be able to play, or the user has said that it is."""
        lineages = [k for k in self._run.lineages() if k.path.parent == self._folder]
        checkpoints = (checkpoint for lineage in lineages for checkpoint in lineage.checkpoints())
        episodes = (episode for checkpoint in checkpoints for episode in checkpoint.episodes())
        suspects = {suspect.episode.account for suspect in self._state.suspects}
        finished = (self._finished(e) and e.account not in suspects for e in episodes)
        return bool(set(self._state.accepted) - {"reflection"}) or any(finished)

    @asynccontextmanager
    async def game(self) -> AsyncIterator[None]:
        """Play a game within this, and tell `ended` of it."""
        await self.settled()
        self._in_flight += 1
        try:
            yield
        finally:
            self._in_flight -= 1
            self._decide()

    async def settled(self) -> None:
        """Wait while the games in flight may yet show a fault, and raise if they do."""
        self._decide_if_due()
        while self._in_flight and self._would_stop(more=self._in_flight):
            await self._changed.wait()
        if self._stop:
            raise self._stop

    def replied(self, transcript: Transcript) -> None:
        """Called after each reply of the built-in loop, where games with no tool call cost most."""
        self._called_a_tool |= bool(transcript.turns[-1].calls)
        if self._called_a_tool or not (found := without_tools(transcript)):
            return
        self._toolless_replies += 1
        long_enough = len(transcript.turns) >= TOOLLESS_IN_ONE_GAME
        reason, said = found
        if long_enough and self._toolless_replies >= TOOLLESS_REPLIES and self._in_doubt(reason):
            what = f"no move was made in {self._toolless_replies} replies"
            self._stop = self._stop or self._halt(what, [reason], said)
        if self._stop:
            raise self._stop

    def ended(
        self,
        checkpoint: Checkpoint,
        episode: Episode,
        transcript: Transcript,
        reason: Reason | None,
        trial: bool,
    ) -> None:
        """Called for each stored game. In a `trial`, the candidate inventory may be at fault."""
        if episode.details.get(WALKOVER):  # it shows neither a fault nor the lack of one
            return
        state = self._state
        if reason not in ("crash", *ALWAYS_IN_DOUBT) and self._finished(episode):
            reason = None
        if reason == "crash" and not self._shown_crash:
            self._shown_crash = True
            where = checkpoint.folder(episode)
            log.warning("%s crashed in %s:\n%s", self._agent, where, episode.cause)
        if reason and self._in_doubt(reason) and (reason in ALWAYS_IN_DOUBT or not trial):
            folder = checkpoint.path.relative_to(self._folder).as_posix()
            suspect = Suspect(checkpoint=folder, episode=episode, reason=reason, time=time.time())
            state.suspects.append(suspect)
            state.in_a_row += 1
            state.save(self._folder)
            return
        self.proven, state.in_a_row = self.proven or not reason, 0
        if state.suspects or (state.stopped_for and not self._stop):
            asked = max((turn.time - turn.seconds for turn in transcript.turns), default=None)
            state.suspects = [
                suspect
                for suspect in state.suspects
                if suspect.reason in ALWAYS_IN_DOUBT and asked and suspect.time > asked
            ]
            if not self._stop:
                state.held, state.stopped_for = [], []
            state.save(self._folder)

    def reflection_problems(self, ending: Ending, earlier: list[Attempt], last: bool) -> list[str]:
        """Why an attempt that crashed or was refused is rejected.

        Raises instead where that would cost the agent a round of learning with nobody told.
        """
        harness = next(
            agent.harness for agent in self._run.study.agents if agent.name == self._agent
        )
        reason, said = cause(ending.forfeit or "quit", ending, has_tools=harness != "command")
        if reason is None or reason not in ("crash", *ALWAYS_IN_DOUBT):
            self._refused_reflections = 0
            return []
        problem = f"{FAILED_REFLECTION}: {EXPLANATIONS[reason].partition('. ')[0]}:\n{said}"
        failed = [a for a in earlier if a.problems and a.problems[0].startswith(FAILED_REFLECTION)]
        tolerable = reason == "crash" and not (last and failed == earlier)
        if tolerable or "reflection" in self._state.accepted:
            return [problem]
        self._refused_reflections += 1
        if reason != "crash" and self._refused_reflections == 1:
            raise InterruptedEpisodeError(problem)
        self._stop = self._halt(EXPLANATIONS["reflection"], [reason], said, accept=["reflection"])
        self._decide()
        raise self._stop

    def learner_replied(self, reply: Turn) -> None:
        """Raises if the model refused, as for a reflection."""
        if reply.stop == "refusal":
            self.reflection_problems(Ending(Transcript(turns=[reply])), [], last=False)
        else:
            self._refused_reflections = 0

    def _finished(self, episode: Episode) -> bool:
        """Where a game keeps its points, meeting a limit is an ordinary way to end."""
        if episode.details.get(WALKOVER):
            return False
        return not episode.forfeit or (self._keeps_points and bool(episode.moves or episode.score))

    def _in_doubt(self, reason: Reason) -> bool:
        always = reason in ("crash", *ALWAYS_IN_DOUBT)
        return reason not in self._state.accepted and (always or not self.proven)

    def _would_stop(self, more: int = 0) -> bool:
        """Whether the forfeits in a row are enough, with so many more of them."""
        state = self._state
        if not state.in_a_row:
            return False
        later_crashes = self.proven and all(game.reason == "crash" for game in state.suspects)
        return state.in_a_row + more >= (LATER_CRASHES if later_crashes else IN_A_ROW)

    def _decide(self) -> None:
        try:
            self._decide_if_due()
        finally:
            self._changed.set()
            self._changed = asyncio.Event()

    def _decide_if_due(self) -> None:
        state = self._state
        due = self._would_stop() or (self._stop and state.suspects)
        if self._in_flight or not due:
            return
        held = state.suspects
        hold(self._folder, held)
        state.held, state.suspects, state.in_a_row = held, [], 0
        reasons = [reason for reason, _ in Counter(game.reason for game in held).most_common()]
        example = next(game for game in held if game.reason == reasons[0])
        records = withdrawn_folder(Checkpoint(self._folder / example.checkpoint), example.episode)
        games = f"{len(held)} games in a row" if self.proven else f"the first {len(held)} games"
        said = "\n".join(filter(None, [example.episode.cause, f"see {records}"]))
        if self._stop:
            state.stopped_for += reasons
            state.save(self._folder)
        else:
            self._stop = self._halt(f"{games} were forfeited", reasons, said)

    def _halt(
        self, what: str, reasons: list[Reason], said: str, accept: list[Reason] | None = None
    ) -> StoppedError:
        """`reasons` has the commonest first. The user can accept those, or else `accept`."""
        self._state.stopped_for = accept or reasons
        self._state.save(self._folder)
        return StoppedError(
            f"{self._agent} on {self._task}: {what}: {EXPLANATIONS[reasons[0]]}.\n"
            f"One of them: {said}\n"
            "None of this is scored, and it is tried again when the run goes on. If it is the "
            "agent's own doing, and should count, first run:\n"
            f"    plasticity forfeits {shlex.quote(str(self._run.path))} --accept"
        )
