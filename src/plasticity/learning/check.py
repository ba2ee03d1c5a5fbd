"""Testing a learner against the contract, with no model and no run."""

import asyncio
import json
import random
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

from plasticity.agents.registry import harness_kind
from plasticity.learning import contract
from plasticity.learning.attempt import NOTES_FILE, learner_code
from plasticity.learning.contract import Inventory, Learner, Rejection, Round, TrainingGame
from plasticity.learning.games import StoredGame, shown
from plasticity.learning.validation import as_files
from plasticity.store import files
from plasticity.store.design import game_id
from plasticity.store.records import Case, Episode, Files, Move, Outcome, Play, Transcript, Turn
from plasticity.study import AgentSpec
from plasticity.tasks.check import BreachError, Check, run_checks
from plasticity.tasks.contract import Deal, Game, IllegalActionError, Task
from plasticity.tasks.question import Question

ROUNDS, GAMES, MOST_ACTIONS = 3, 3, 20
REPLY = "This stands in for a model's reply.\nIt follows no format."


def check_learner(learner: Learner, agent: AgentSpec, task: Task | None = None) -> list[Check]:
    """Its games are those of `task`, played at random, or else some sums."""
    trial = _Trial(learner, agent, task or _Sums())
    steps: dict[str, Callable[[], object]] = {
        "it returns inventories that the harness can use, and its state is JSON": trial.run,
        "a round that is run again asks for the same things": trial.repeats,
        "it copes with an empty reply": lambda: replace(trial, reply="").run(),
        "it copes with a rejection": lambda: replace(trial, rejects=True).run(),
        'it copes with feedback = "outcomes"': lambda: replace(trial, feedback="outcomes").run(),
        'it copes with feedback = "none"': lambda: replace(trial, feedback="none").run(),
    }
    return run_checks(steps)


@dataclass
class _Trial:
    """A few rounds, in which this also stands in for the run's services."""

    learner: Learner
    agent: AgentSpec
    task: Task
    feedback: str = "full"
    reply: str = REPLY
    rejects: bool = False
    games: dict[str, StoredGame] = field(default_factory=dict)
    requests: list[str] = field(default_factory=list)
    number: int = 0

    def run(self) -> list[str]:
        """Returns all that the learner asked for."""
        self.requests = []
        inventory: Files = {}
        state: dict[str, Any] = {}
        for self.number in range(ROUNDS):
            round = self._round(inventory, state)
            contract.services[round.handle] = self
            try:
                with learner_code():
                    edited = as_files(asyncio.run(self.learner.model_copy(deep=True).learn(round)))
                    saved = json.dumps(dict(round.state))
            finally:
                del contract.services[round.handle]
            for problem in harness_kind(self.agent).check(edited):
                raise BreachError(problem)
            if not self.rejects:
                inventory, state = edited, json.loads(saved)
        return sorted(self.requests)

    def repeats(self) -> None:
        if self.run() != self.run():
            raise BreachError(
                "it asked for other things the second time, so after a kill it would pay again; "
                "draw random numbers from round.rng, and keep the time out of prompts"
            )

    async def ask(self, prompt: str, system: str, shorter: Sequence[str]) -> str:
        if not self.learner.calls_model:
            raise BreachError("it calls round.ask, though calls_model is False")
        self.requests.append(f"{system}\0{prompt}")
        return self.reply

    async def practice(self, inventory: Inventory, games: int | list[str]) -> list[TrainingGame]:
        self.requests.append(f"{files.digest(as_files(inventory))} {games}")
        if isinstance(games, int):
            played = [self._game(GAMES + n) for n in range(games)]
        else:
            played = [self.games[name] for name in games]
        return shown(self.task, played, self.feedback)

    def _round(self, inventory: Files, state: dict[str, Any]) -> Round:
        rejected = range(self.number if self.rejects else 0)
        return Round(
            number=self.number,
            instructions=self.task.instructions(),
            full_marks=100 if self.task.scale == "percent" else None,
            harness=self.agent.harness,
            inventory=dict(inventory),
            start={},
            notes_file=NOTES_FILE,
            games=shown(self.task, [self._game(n) for n in range(GAMES)], self.feedback),
            rejections=[Rejection(n, "", ["it scored lower"]) for n in rejected],
            state=deepcopy(state),
            rng=random.Random(self.number),
            handle=f"check-{id(self)}",
        )

    def _game(self, index: int) -> StoredGame:
        name = game_id(self.number, index)
        if name not in self.games:
            deal = Deal(0, 0, self.number, "train", index, self.number * GAMES + index)
            self.games[name] = _played_at_random(self.task, deal, name)
        return self.games[name]


def _played_at_random(task: Task, deal: Deal, name: str) -> StoredGame:
    case, rng, moves = task.deal(deal), deal.rng(), []
    with closing(task.start(case)) as game:
        prompt, start = game.prompt(), game.state()
        for _ in range(MOST_ACTIONS):
            if game.state()["done"]:
                break
            action = rng.choice(game.legal_actions() or [game.guess()])
            with suppress(IllegalActionError):
                moves.append(Move(action=action, reply=game.submit(action)))
        over = game.state()["done"]
        outcome = game.outcome(game.files()) if over else Outcome(score=0, summary="forfeit")
        recordings = game.recordings()
    play = Play(case=case, prompt=prompt, start=start, outcome=outcome, moves=moves)
    episode = Episode(
        split="train",
        index=deal.index,
        key=case.key,
        **outcome.model_dump(),
        forfeit=None if over else "calls",
        account="",
    )
    turns = [Turn(text=move.action, note=move.reply or "") for move in moves]
    transcript = Transcript(prompt=prompt, turns=turns)
    return StoredGame(name, episode, play, task.review(play, recordings), transcript, recordings)


class _Sums(Task):
    def instructions(self) -> str:
        return "Answer the sum."

    def deal(self, deal: Deal) -> Case:
        return Case(
            key=str(deal.serial), setup={"left": deal.serial, "right": -(deal.serial // 2 * 2)}
        )

    def start(self, case: Case) -> Game:
        right = self.right_answer(case)
        question = f"What is {case.setup['left']} + {case.setup['right']}?"
        return Question(question, lambda answer: Outcome(score=100 * (answer == right)))

    def right_answer(self, case: Case) -> str:
        return str(int(case.key) % 2)
