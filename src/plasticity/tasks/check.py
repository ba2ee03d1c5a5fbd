"""Testing a task against the contract, with no player."""

import json
import math
import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import cloudpickle  # type: ignore[import-untyped]

from plasticity.errors import InputError, PlasticityError
from plasticity.store.records import Case, Files, Json, Move, Outcome, Play
from plasticity.study import SPLITS, ModelSpec, Split, TaskSpec
from plasticity.tasks.contract import Deal, Game, IllegalActionError, Task
from plasticity.tasks.pool import Pooled
from plasticity.tasks.registry import BUILT_IN, load_task
from plasticity.tasks.user_code import their_traceback

FEWEST_DEALS, MOST_DEALS = 2, 420
"""Of each split. Past the fewest, dealing goes on for `DEALING_SECONDS`."""
DEALING_SECONDS = 2
BUILT_IN_DEALING_SECONDS = 0.2
"""Only their options are new, and an opening takes a search."""
MOST_ACTIONS = 5_000
ACTIONS_BEFORE_CUT = 50
"""For a task that scores an unfinished game."""


@dataclass(frozen=True)
class Check:
    name: str
    problem: str | None = None


class BreachError(PlasticityError):
    """A task or a learner does not keep its contract."""


def check_task(
    spec: TaskSpec,
    folder: Path,
    seed: int = 0,
    show: Callable[[str], object] = lambda text: None,
    cap_usd: float | None = None,
) -> list[Check]:
    """Run the checks in turn, and stop at the first that fails. Only a judge is ever called."""
    checker = _Checker(load_task(spec, folder), spec, folder, seed, show)
    steps: dict[str, Callable[[], object]] = {
        "it loads, and has instructions": checker.ready,
        "the same seed gives the same games": checker.repeats,
        "no training game is also held out": checker.disjoint,
        "games end, with scores in range": checker.play,
        "a learner can be given its feedback": checker.review,
    }
    if isinstance(checker.task, Pooled):
        steps["a right answer gets full marks"] = checker.self_test
    elif type(checker.task).self_test is not Task.self_test:
        steps["its own tests pass"] = checker.self_test
    steps["a copy starts the same game, as on a cluster"] = checker.copies
    checks = run_checks(steps)
    if not checks[-1].problem and (model := checker.task.make_scorer().model):
        checks += run_checks(
            {"its judge tells right from wrong": partial(checker.judge, model, cap_usd)}
        )
    return checks


def run_checks(steps: Mapping[str, Callable[[], object]]) -> list[Check]:
    checks = []
    for name, step in steps.items():
        checks.append(Check(name, _problem(step)))
        if checks[-1].problem:
            break
    return checks


def _problem(step: Callable[[], object]) -> str | None:
    try:
        step()
    except InputError:  # something to set or mend, which says nothing of the contract
        raise
    except PlasticityError as error:
        return str(error)
    except (Exception, SystemExit) as error:
        return their_traceback(error)
    return None


def _demand(holds: object, problem: str) -> None:
    if not holds:
        raise BreachError(problem)


@dataclass
class _Checker:
    task: Task
    spec: TaskSpec
    folder: Path
    seed: int
    show: Callable[[str], object]
    counts: dict[Split, int] = field(default_factory=dict)
    cases: dict[Deal, Case] = field(default_factory=dict)
    plays: list[tuple[Play, Files]] = field(default_factory=list)

    def ready(self) -> None:
        games = self.task.limits.games | self.spec.games.model_dump(exclude_none=True)
        self.counts = {split: games[split] for split in SPLITS if games.get(split)}
        _demand(self.counts, "every split has 0 games")
        warnings = [f"warning: {warning}" for warning in self._prepare(self.task)]
        for remark in filter(None, [self.task.preview(self.seed), *warnings]):
            self.show(remark)
        text = self.task.instructions()
        _demand(isinstance(text, str) and text.strip(), "`instructions` must return some text")
        versions = self.task.engines().values()
        _demand(all(isinstance(v, str) for v in versions), "`engines` must give text values")

    def repeats(self) -> None:
        seconds = BUILT_IN_DEALING_SECONDS if self.spec.name in BUILT_IN else DEALING_SECONDS
        deadline = time.monotonic() + seconds
        for serial in range(MOST_DEALS):
            if serial < FEWEST_DEALS or time.monotonic() < deadline:
                self.cases |= {deal: self.task.deal(deal) for deal in self._deals(serial)}
        again = self._afresh()
        for deal, case in reversed(list(self.cases.items())[:40]):
            _demand(isinstance(case, Case), f"`deal` must return a Case, not {case!r:.80}")
            if abs(deal.serial) <= FEWEST_DEALS or time.monotonic() < deadline + seconds:
                same = again.deal(deal) == case
                _demand(same, f"{deal} gave two different cases; take chance from `deal.rng()`")

    def disjoint(self) -> None:
        keys: dict[str, Split] = {}
        setups: dict[int, Split] = {}
        for deal, case in self.cases.items():
            setup = hash(json.dumps(case.setup, sort_keys=True))
            others = {keys.setdefault(case.key, deal.split)}
            if case.setup and self.task.repeatable:
                others.add(setups.setdefault(setup, deal.split))
            for other in others - {deal.split}:
                raise BreachError(f"the case {case.key!r:.80} is in both {other} and {deal.split}")

    def play(self) -> None:
        for deal, case in self.cases.items():
            if deal.serial == 0:
                with closing(self.task.start(case)) as game:
                    self.plays.append(self._finish(case, game, deal.rng()))

    def copies(self) -> None:
        """Last, since unpickled code has lost the file names that tracebacks show."""
        copy, (play, _) = cloudpickle.loads(cloudpickle.dumps(self.task)), self.plays[0]
        with closing(copy.start(Case.model_validate_json(play.case.model_dump_json()))) as game:
            same = (game.prompt(), _state(game)) == (play.prompt, play.start)
        problem = "one case began in two ways; take chance from `Case.setup`"
        _demand(same or not self.task.repeatable, problem)

    def review(self) -> None:
        for play, recordings in self.plays:
            review = self.task.review(play, recordings)
            for grade in review.grades:
                _demand(
                    0 <= grade.move < len(play.moves), f"there is no move {grade.move} to grade"
                )
                unknown = sorted(set(grade.failures) - set(self.task.failures))
                _demand(not unknown, f"`review` names {unknown}, which `failures` does not list")
            _check_files("feedback", self.task.feedback(play, review, recordings))
        # The agent may forfeit before its first action.
        play = self.plays[0][0]
        lost = Play(case=play.case, prompt=play.prompt, start=play.start, outcome=Outcome(score=0))
        with closing(self.task.start(play.case)) as game:
            if self.task.keeps_points:
                lost.outcome = game.outcome(game.files())
            recordings = game.recordings()
        self.task.feedback(lost, self.task.review(lost, recordings), recordings)

    def self_test(self) -> None:
        problems = self.task.self_test()
        _demand(not problems, "\n".join(problems))

    def judge(self, model: ModelSpec, cap_usd: float | None) -> None:
        from plasticity.tasks.scoring.trial import try_judge  # providers' libraries load slowly

        cases = {case.key: case for case in self.cases.values()}
        summary, problems = try_judge(self.task, model, list(cases.values()), cap_usd)
        self.show(summary)
        _demand(not problems, "\n".join(problems))

    def _afresh(self) -> Task:
        if isinstance(self.task, Pooled):  # none of the user's code deals, and reading can be slow
            return self.task
        self._prepare(task := load_task(self.spec, self.folder))
        return task

    def _prepare(self, task: Task) -> list[str]:
        return task.prepare(self.seed, dict.fromkeys(SPLITS, 0) | self.counts)

    def _deals(self, serial: int) -> Iterator[Deal]:
        for split, count in self.counts.items():
            checkpoint, index = divmod(serial, count)
            yield Deal(self.seed, 0, checkpoint, split, index, serial)
            if split == "train" and checkpoint == 0:  # as a gate deals
                yield Deal(self.seed, 0, 0, split, -1 - index, -1 - serial)

    def _finish(self, case: Case, game: Game, rng: random.Random) -> tuple[Play, Files]:
        prompt, start, cut = game.prompt(), _state(game), self.task.keeps_points
        _demand(isinstance(prompt, str), "`prompt` must return text")
        _demand(not start["done"], "a game was over before the agent could act")
        _check_files("files", game.files())
        moves: list[Move] = []
        while not _state(game)["done"] and not (cut and len(moves) == ACTIONS_BEFORE_CUT):
            _demand(len(moves) < MOST_ACTIONS, f"a game did not end in {MOST_ACTIONS:,} actions")
            moves.append(_act(game, rng))
        outcome = game.outcome(game.files())
        _demand(isinstance(outcome, Outcome), "`outcome` must return an Outcome")
        score, free = outcome.score, self.task.scale != "percent"
        fits = math.isfinite(score) and (free or 0 <= score <= 100)
        _demand(fits, f"a game scored {score}; scores lie from 0 to 100")
        _check_files("recordings", recordings := game.recordings())
        return Play(case=case, prompt=prompt, start=start, outcome=outcome, moves=moves), recordings


def _state(game: Game) -> Json:
    try:
        state: Json = json.loads(json.dumps(game.state(), allow_nan=False))
        json.dumps(game.position())
    except (TypeError, ValueError) as error:
        problem = f"`state` and `position` must give JSON values:\n{their_traceback(error)}"
        raise BreachError(problem) from error
    _demand(isinstance(state, dict) and "done" in state, "`state` must be a dict with `done`")
    _demand(isinstance(game.view(), str), "`view` must return text")
    return state


def _act(game: Game, rng: random.Random) -> Move:
    legal = game.legal_actions()
    action = rng.choice(legal) if legal else game.guess()
    _demand(isinstance(action, str), f"actions are strings, and {action!r:.80} is not")
    try:
        return Move(action=action, reply=game.submit(action))
    except IllegalActionError as error:
        advice = "`legal_actions` lists it" if legal else "let `guess` return one that is allowed"
        raise BreachError(f"the action {action!r} was refused ({error}); {advice}") from error


def _check_files(method: str, files: Files) -> None:
    for name, data in files.items():
        _demand(isinstance(data, bytes), f"`{method}` must give bytes, and {name!r} is not")
        inside = not {"", ".", ".."} & set(name.split("/"))
        _demand(inside, f"`{method}` must give relative paths, and {name!r} is not one")
