"""The built-in tool loop."""

import math
from collections.abc import Sequence

from plasticity.agents.contract import Ending, Harness, Job, Observation, Use, Workspace
from plasticity.models.contract import Model, Tool
from plasticity.store.records import ToolCall, Transcript, Turn
from plasticity.study import AgentSpec, Effort

PYTHON = Tool("python", "code", "Run Python code. Variables, and `game`, last between calls.")
BASH = Tool("bash", "command", "Run a shell command in the working folder.")
SUBMIT = Tool("submit_action", "action", "Take one real action. It cannot be undone.")

RECOVERY_SECONDS = 10
IDLE_TURNS = 10  # ends a game that has no call limit and a model that only talks

TIMED_OUT = "\n[Stopped at the time limit.]"
REMINDER = "That reply called no tool, so nothing happened. Act by calling a tool."
CUT_OFF = "That reply was cut off at the output limit. Work in smaller steps."
RECOVERY = (
    "The call timed out, and Python's variables are gone. Your next call is a recovery call: "
    "look at the state and submit one action, with submit_action or a few seconds of Python. "
    "Play then goes on as usual, but another timeout forfeits."
)
LAST_REFLECTION_CALL = (
    "This is your last call. A command in it still runs, but you will not see its output. "
    "Leave the inventory valid, and say what you changed and why."
)


class Context:
    """One fresh context: its transcript, and what is left of its budgets."""

    def __init__(
        self,
        model: Model,
        tools: Sequence[Tool],
        effort: Effort | None,
        job: Job,
        workspace: Workspace,
    ) -> None:
        self.chat = model.chat(tools, effort, job.account)
        self.tools = {tool.name: tool for tool in tools}
        self.job = job
        self.workspace = workspace
        self.transcript = Transcript(system=job.system, prompt=job.prompt)
        self.calls_left = job.max_calls or math.inf
        self.seconds_left = job.seconds or math.inf

    async def ask(self) -> Turn:
        turn = await self.chat.reply(self.transcript)
        self.transcript.turns.append(turn)
        self.job.on_reply(self.transcript)
        self.calls_left -= 1
        self.seconds_left -= turn.seconds
        return turn

    async def answer(self, turn: Turn, recovery: bool = False) -> Observation:
        """Run a turn's tool calls in order, until the game ends or one times out."""
        last = Observation("")
        for call in turn.calls:
            if last.over or last.timed_out or self.seconds_left <= 0:
                call.result, call.error = "Not run: the turn had already ended.", True
            elif problem := self._malformed(call):
                call.result, call.error = problem, True
            else:
                last = await self._run(call, recovery)
                output = last.output + (TIMED_OUT if last.timed_out else "")
                call.result = output if output.strip() else "(no output)"
                call.error = last.error
                self.seconds_left -= last.seconds
        return last

    def tell(self, turn: Turn, *notes: str) -> None:
        left = []
        if self.job.max_calls:
            left.append(f"Calls left: {self.calls_left}.")
        if self.job.seconds:
            left.append(f"Seconds left: {max(self.seconds_left, 0):.0f}.")
        cut = CUT_OFF if turn.stop == "length" else ""
        turn.note = "\n".join(filter(None, [cut, *notes, " ".join(left)]))

    def _malformed(self, call: ToolCall) -> str | None:
        if call.name not in self.tools:
            return f"There is no tool {call.name!r}. The tools are: {', '.join(self.tools)}."
        key = self.tools[call.name].parameter
        if isinstance(call.arguments, str):
            return f'The arguments were not a valid JSON object. Send {{"{key}": "..."}}.'
        if not isinstance(call.arguments.get(key), str | int | float):
            return f'{call.name} needs a string: {{"{key}": "..."}}.'
        return None

    async def _run(self, call: ToolCall, recovery: bool) -> Observation:
        assert isinstance(call.arguments, dict)
        text = str(call.arguments[self.tools[call.name].parameter])
        limits = (self.job.tool_seconds, self.seconds_left)
        seconds = min(*limits, RECOVERY_SECONDS if recovery else math.inf)
        turn = len(self.transcript.turns) - 1
        return await self.workspace.use(Use(call.name, text, seconds, turn, recovery))


class Builtin(Harness):
    def __init__(self, agent: AgentSpec, model: Model) -> None:
        self.agent = agent
        self.model = model

    async def act(self, job: Job, workspace: Workspace) -> Ending:
        context = Context(self.model, [PYTHON, BASH, SUBMIT], self.agent.effort, job, workspace)
        warned = recovery = False
        idle = 0
        while context.calls_left > 0:
            turn = await context.ask()
            seen = await context.answer(turn, recovery)
            idle = 0 if turn.calls else idle + 1
            if seen.over:
                return Ending(context.transcript)
            if turn.stop == "refusal" or (job.max_calls is None and idle >= IDLE_TURNS):
                return Ending(context.transcript, "refusal")
            if context.seconds_left <= 0:
                return Ending(context.transcript, "time")
            if seen.timed_out and warned:
                return Ending(context.transcript, "timeout")
            recovery = seen.timed_out
            if recovery:
                warned = True
                context.calls_left += 1  # the recovery call is granted even after the last one
            context.tell(turn, seen.view, REMINDER if idle else "", RECOVERY if recovery else "")
        return Ending(context.transcript, "calls")

    async def reflect(self, job: Job, workspace: Workspace) -> Ending:
        effort = self.agent.reflection_effort or self.agent.effort
        context = Context(self.model, [BASH], effort, job, workspace)
        while context.calls_left > 0 and context.seconds_left > 0:
            turn = await context.ask()
            if not turn.calls and turn.stop != "length":
                break
            await context.answer(turn)
            context.tell(turn, LAST_REFLECTION_CALL if context.calls_left == 1 else "")
        return Ending(context.transcript)

    async def close(self) -> None:
        await self.model.close()
