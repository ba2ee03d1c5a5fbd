"""One attempt at reflection: a harness reads the feedback in a sandbox, and edits."""

import asyncio
from dataclasses import replace
from typing import Any

from plasticity.agents.contract import Harness, Install, Job, Observation, Use
from plasticity.agents.programs.binaries import CLIS
from plasticity.episodes.player import Player
from plasticity.episodes.session import observe, under
from plasticity.learning.games import training_games
from plasticity.learning.indexes import with_indexes
from plasticity.learning.reflect.feedback import feedback
from plasticity.learning.validation import (
    INVENTORY_BYTES,
    INVENTORY_FILES,
    Validator,
    validator_for,
)
from plasticity.sandbox import Collected, Spec, open_sandbox
from plasticity.store.records import Attempt
from plasticity.store.tracking import EMPTY_INDEXES
from plasticity.study import AgentSpec

PROMPT = "Read the feedback, and improve the inventory."
RETRY = "Earlier attempts were rejected, and the inventory is back as it was before them."


class ReflectionSession:
    """The sandbox of one attempt. Its calls block, and run in threads."""

    def __init__(
        self, spec: Spec, validator: Validator, install: Install | None, keep_indexes: bool
    ) -> None:
        """With `keep_indexes`, we keep them if the agent leaves them alone or deletes them."""
        self.validator = validator
        self.keep_indexes = keep_indexes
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
        untouched = all(found.files.get(p) in (None, self.start.get(p)) for p in EMPTY_INDEXES)
        if self.keep_indexes and untouched:
            inventory = with_indexes(inventory, self.validator.parent)
        return Collected(inventory, found.problems or self.validator.problems(inventory))

    def _serve(self, request: dict[str, Any]) -> dict[str, Any]:
        if request.get("op") != "validate":
            return {"error": "No game runs during reflection."}
        problems = self._validate(self._collect()).problems
        return {"ok": not problems, "text": _listed(problems) or "The inventory is valid."}


def reflector(agent: AgentSpec) -> AgentSpec:
    """The agent with its `reflection_model` in place of its own."""
    model = agent.learning_model
    changes = dict(model) | {"reflection_effort": model.effort}
    cli = CLIS.get(agent.harness)
    if cli and model.model.partition("/")[0] != cli.provider:  # the CLI cannot call that model
        changes |= {"harness": "builtin", "binary": None, "mounts": []}
    return agent.model_copy(update=changes)


async def reflection_attempt(
    harness: Harness, player: Player, t: int, earlier: list[Attempt]
) -> Attempt:
    checkpoint, limits = player.lineage.checkpoint(t), player.limits
    games = await asyncio.to_thread(training_games, checkpoint, t)
    evidence = await player.executor.compute(feedback, player.task, games, player.agent.feedback)
    spec = replace(player.sandbox, files=under("feedback", evidence))
    if player.agent.feedback == "full":
        trees = {game.id: player.task.source_tree(game.play.case) for game in games}
        spec = replace(spec, trees={name: tree for name, tree in trees.items() if tree})
    validator = validator_for(player, t)
    rejections = [f"Attempt {a.number}:\n{_listed(a.problems)}" for a in earlier]
    job = Job(
        system=player.system_prompt("reflect"),
        prompt="\n\n".join([PROMPT, RETRY, *rejections] if earlier else [PROMPT]),
        account=player.account(t, "reflection"),
        max_calls=limits.reflection_calls,
        tool_seconds=limits.reflection_tool_seconds,
        seconds=limits.reflection_seconds,
        has_played=player.forfeits.proven,
    )
    async with player.executor.open(
        ReflectionSession, spec, validator, harness.install, player.agent.harness == "command"
    ) as session:
        ending = await harness.reflect(job, session)
        transcript, last = ending.transcript, len(earlier) + 1 == limits.reflection_attempts
        unfinished = player.forfeits.reflection_problems(ending, earlier, last)
        edit = await session.call(ReflectionSession.finish)
        attempt = Attempt(
            number=len(earlier) + 1,
            account=job.account.id,
            explanation=next((turn.text for turn in transcript.turns[::-1] if turn.text), ""),
            problems=unfinished + edit.problems,
            accepted=False if unfinished or edit.problems else None,
        )
        saving = asyncio.to_thread(checkpoint.save_attempt, attempt, transcript, edit.files)
        await asyncio.shield(saving)
    return attempt


def _listed(problems: list[str]) -> str:
    return "\n".join(f"- {problem}" for problem in problems)
