"""The part of a game that runs beside its sandbox. Its calls block, and run in threads."""

import threading
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from plasticity.agents.contract import TIMED_OUT, Install, Observation, Use, crash_in
from plasticity.episodes.referee import Referee
from plasticity.episodes.task_errors import require_valid_score, task_code
from plasticity.errors import InterruptedEpisodeError
from plasticity.sandbox import Result, Sandbox, Spec, cores, open_sandbox
from plasticity.store.records import Case, Files, Outcome, Play
from plasticity.tasks.contract import Game, Task

if TYPE_CHECKING:
    from plasticity.agents.programs.process import Process

SCRATCH_BYTES = 20_000_000
SCRATCH_FILES = 2_000


def under(folder: str, files: Files) -> Files:
    return {f"{folder}/{name}": data for name, data in files.items()}


def observe(result: Result) -> Observation:
    if result.killed:
        raise InterruptedEpisodeError("a tool call was killed from outside; is memory short?")
    failed = result.failed or result.timed_out
    return Observation(result.output, failed, result.timed_out, result.seconds)


@dataclass(frozen=True)
class Preload:
    """What the harness loads for the agent."""

    tools: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Finished:
    play: Play
    attachments: Files
    over: bool
    has_work: bool
    broken_tools: list[str]


class GameSession:
    """One game, and the sandbox from which it is played."""

    def __init__(
        self, task: Task, case: Case, spec: Spec, preload: Preload, install: Install | None = None
    ) -> None:
        self.process: Process | None = None
        self._sandbox: Sandbox | None = None
        self._starting = threading.Lock()
        self._closed = False
        self.task = task
        self.case = case
        self.preload = preload
        self.loaded = False
        self.used = dict.fromkeys(preload.notes)
        self.faults: list[str] = []
        self.broken: dict[str, str] = {}
        """The autoloaded files that did not load, with their errors."""
        with ExitStack() as stack:
            with cores.hold(), task_code():
                self.game = self._start_game()
                stack.callback(self.game.close)
                self.referee = Referee(task, self.game, self._count_used)
                self.start = deepcopy(self.referee.state)
                self.prompt = self.game.prompt()
                spec = replace(spec, files=spec.files | under("scratch", self.game.files()))
                spec = replace(spec, container=self.game.container())
            self._spec = spec
            if install:
                # It needs Linux, which a game that runs no agent code does not.
                from plasticity.agents.programs import process

                self.process = process.Process(install, spec, self._serve_program, self._stopped)
                self._sandbox = self.process.sandbox
            stack.callback(self._close_sandbox)
            self.close = stack.pop_all().close

    @property
    def sandbox(self) -> Sandbox:
        """Started at its first use: a player that only submits actions needs none."""
        with self._starting:
            if self._sandbox is None:
                if self._closed:
                    raise InterruptedEpisodeError("The sandbox was closed.")
                self._sandbox = open_sandbox(self._spec, self.referee.serve)
            return self._sandbox

    def opening(self) -> Observation:
        return Observation(self.prompt, legal=self._legal())

    def use(self, use: Use) -> Observation:
        referee = self.referee
        referee.turn = use.turn
        if not use.recovery:
            referee.recovery_from = None
        elif referee.recovery_from is None:
            referee.recovery_from = len(referee.moves)
        result = self._run(use)
        if referee.fault:
            raise referee.fault
        if result.timed_out:
            self.loaded = False
            self.faults.append(TIMED_OUT)
        elif result.failed and (crash := crash_in(result.output)):
            self.faults.append(crash)
        legal = self._legal() if use.tool == "submit_action" else []
        return replace(observe(result), over=referee.over, view=referee.view, legal=legal)

    def finish(self) -> Finished:
        scratch = self._scratch()
        self._count_used()
        self._close_sandbox()
        referee = self.referee
        with referee.lock, cores.hold(), task_code():
            if referee.fault:
                raise referee.fault
            scored = referee.over or self.task.keeps_points
            outcome = self.game.outcome(scratch) if scored else Outcome(score=0, summary="forfeit")
            recordings = self.game.recordings()
            given, has_work = self.game.files(), self.game.has_work()
        require_valid_score(self.task, outcome.score, "task")
        play = Play(
            case=self.case,
            prompt=self.prompt,
            start=self.start,
            outcome=outcome,
            moves=referee.moves,
            used=list(self.used),
            illegal=referee.illegal,
            faults=[*self.broken.values(), *self.faults],
        )
        written = {name: data for name, data in scratch.items() if given.get(name) != data}
        attachments = recordings | under("scratch", written)
        return Finished(play, attachments, referee.over, has_work, [*self.broken.values()])

    def _start_game(self) -> Game:
        return self.task.start(self.case)

    def _legal(self) -> list[str]:
        with self.referee.lock, task_code():
            return [] if self.referee.over else self.game.legal_actions()

    def _scratch(self) -> Files:
        if self._sandbox:
            return self._sandbox.collect("scratch", SCRATCH_BYTES, SCRATCH_FILES).files
        given = self._spec.files.items()
        return {n.removeprefix("scratch/"): data for n, data in given if n.startswith("scratch/")}

    def _close_sandbox(self) -> None:
        with self._starting:
            self._closed = True
        if running := self.process or self._sandbox:
            running.close()

    def _run(self, use: Use) -> Result:
        if use.tool == "submit_action":
            return self._submit(use.text)
        if use.tool == "bash":
            if use.recovery:
                return Result("There is no shell in the recovery call.", failed=True)
            return self.sandbox.bash(use.text, use.seconds)
        if not self.loaded and not use.recovery:
            self.loaded = True
            for path in self.preload.tools:
                self._load(path, use.seconds)
        return self.sandbox.python(use.text, use.seconds)

    def _load(self, path: str, seconds: float) -> None:
        seen = observe(self.sandbox.python(f"load_python({'inventory/' + path!r})", seconds))
        if seen.error:
            error = TIMED_OUT if seen.timed_out else seen.output.strip().rpartition("\n")[2]
            self.broken[path] = f"{path} does not load: {error[:300]}"

    def _submit(self, action: str) -> Result:
        with cores.hold():
            answer = self.referee.serve({"op": "submit", "action": action})
        if "error" in answer:
            return Result(answer["error"], failed=True)
        reply = self.referee.moves[-1].reply
        return Result(f"Accepted. The reply: {reply}" if reply else "Accepted.")

    def _serve_program(self, request: dict[str, Any], turn: int) -> dict[str, Any]:
        self.referee.turn = turn
        return self.referee.serve(request)

    def _stopped(self) -> bool:
        return self.referee.over or self.referee.fault is not None

    def _count_used(self) -> int:
        if running := self.process or self._sandbox:
            self.used.update(dict.fromkeys(p for p in running.used() if p not in self.broken))
        return len(self.used)
