"""Reflection: attempts at an edit, until one is accepted or all are used up."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import Any

from plasticity.agents.contract import Install, Job, Observation, Use
from plasticity.episodes.jobs import retried
from plasticity.episodes.player import Player
from plasticity.episodes.session import observe, under
from plasticity.learning import gate
from plasticity.learning.contract import Learner, Round
from plasticity.learning.reflect.feedback import feedback, training_games
from plasticity.learning.validation import INVENTORY_BYTES, INVENTORY_FILES, Validator
from plasticity.sandbox import Collected, Spec, open_sandbox
from plasticity.store.design import game_id
from plasticity.store.records import Attempt, Files
from plasticity.store.tracking import EMPTY_INDEXES

PROMPT = "Read the feedback, and improve the inventory."
RETRY = "Earlier attempts were rejected, and the inventory is back as it was before them."


class ReflectionSession:
    """The sandbox of one attempt. Its calls block, and run in threads."""

    def __init__(self, spec: Spec, validator: Validator, install: Install | None) -> None:
        self.validator = validator
        parent = validator.parent
        self.start = parent if parent.keys() & EMPTY_INDEXES.keys() else parent | EMPTY_INDEXES
        files = spec.files | under("inventory", self.start)
        spec = replace(spec, files=files, read_only=("feedback",))
        from plasticity.agents.programs.process import Process  # it needs Linux

        self.process = install and Process(
            replace(install, skills=False),  # they are for players, and are being edited
            spec,
            lambda request, _: self._serve(request),
            over=lambda: False,
        )
        self.sandbox = self.process.sandbox if self.process else open_sandbox(spec, self._serve)
        self.close = (self.process or self.sandbox).close

    def use(self, use: Use) -> Observation:
        return observe(self.sandbox.bash(use.text, use.seconds))

    def finish(self) -> Collected:
        found = self._collect()
        self.close()  # a program that is still running holds a core, which validation needs
        return self._validate(found)

    def _collect(self) -> Collected:
        return self.sandbox.collect("inventory", INVENTORY_BYTES, INVENTORY_FILES)

    def _validate(self, found: Collected) -> Collected:
        inventory = self.validator.parent if found.files == self.start else found.files
        return Collected(inventory, found.problems or self.validator.problems(inventory))

    def _serve(self, request: dict[str, Any]) -> dict[str, Any]:
        if request.get("op") != "validate":
            return {"error": "No game runs during reflection."}
        problems = self._validate(self._collect()).problems
        return {"ok": not problems, "text": _listed(problems) or "The inventory is valid."}


class Reflect(Learner):
    async def learn(self, round: Round) -> Files:
        player, t = round.player, round.number
        checkpoint = player.lineage.checkpoint(t)
        attempts = checkpoint.attempts()
        for n in range(player.limits.reflection_attempts):
            if n == len(attempts):
                async with player.slots.take(hurry=True):
                    attempts.append(await retried(partial(_attempt, player, t, attempts)))
            attempt = attempts[n]
            if attempt.accepted is None:
                attempt.problems = await gate.objections(player, t, checkpoint.proposal(attempt))
                attempt.accepted = not attempt.problems
                checkpoint.save_verdict(attempt)
            if attempt.accepted:
                return checkpoint.proposal(attempt).inventory()
        return checkpoint.inventory()


async def _attempt(player: Player, t: int, earlier: list[Attempt]) -> Attempt:
    checkpoint, limits = player.lineage.checkpoint(t), player.limits
    games = await asyncio.to_thread(training_games, checkpoint, t)
    evidence = await player.executor.compute(feedback, player.task, games, player.agent.feedback)
    spec = replace(player.sandbox, files=under("feedback", evidence))
    most = max(info.limits.games["train"] for info in player.manifest.tasks.values())
    validator = Validator(
        parent=checkpoint.inventory(),
        game_ids=frozenset(game_id(past, i) for past in range(t + 1) for i in range(most)),
        spec=player.sandbox,
        load_seconds=limits.tool_seconds,
        harness_check=player.harness.check,
    )
    rejections = [f"Attempt {a.number}:\n{_listed(a.problems)}" for a in earlier]
    job = Job(
        system=player.system_prompt("reflect"),
        prompt="\n\n".join([PROMPT, RETRY, *rejections] if earlier else [PROMPT]),
        account=player.account(t, "reflection"),
        max_calls=limits.reflection_calls,
        tool_seconds=limits.reflection_tool_seconds,
        seconds=limits.reflection_seconds,
    )
    async with player.executor.open(
        ReflectionSession, spec, validator, player.harness.install
    ) as session:
        transcript = (await player.harness.reflect(job, session)).transcript
        edit = await session.call(ReflectionSession.finish)
        attempt = Attempt(
            number=len(earlier) + 1,
            account=job.account.id,
            explanation=next((turn.text for turn in transcript.turns[::-1] if turn.text), ""),
            problems=edit.problems,
            accepted=False if edit.problems else None,
        )
        saving = asyncio.to_thread(checkpoint.save_attempt, attempt, transcript, edit.files)
        await asyncio.shield(saving)
    return attempt


def _listed(problems: list[str]) -> str:
    return "\n".join(f"- {problem}" for problem in problems)
