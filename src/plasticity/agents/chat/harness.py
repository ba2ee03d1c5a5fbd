"""A model with no tools: each reply is one action."""

import math
from collections.abc import Sequence

from plasticity.agents.builtin import Builtin
from plasticity.agents.chat import inventory as prompt_files
from plasticity.agents.chat.replies import action_in, whole_reply
from plasticity.agents.contract import Ending, Job, Use, Workspace
from plasticity.store.records import Files, Transcript

MOST_LISTED = 2_000
"""Characters of legal actions that a message lists. A model with no tools cannot ask for them."""
MOST_WASTED = 10
"""Replies in a row that make no move, which end a game that has no call limit."""

NO_ACTION = "That reply held no action. Reply with the action alone."


class ChatHarness(Builtin):
    """It reflects as the built-in loop does, since editing files takes tools."""

    async def act(self, job: Job, workspace: Workspace) -> Ending:
        chat = self.model.chat([], self.agent.effort, job.account)
        legal, wasted, seconds_left = job.legal, 0, job.seconds or math.inf
        transcript = Transcript(
            system=job.system, examples=list(job.examples), prompt=_message(job.prompt, legal)
        )
        while len(transcript.turns) < (job.max_calls or math.inf):
            turn = await chat.reply(transcript)
            transcript.turns.append(turn)
            if turn.stop == "refusal":
                return Ending(transcript, "refusal")
            if (seconds_left := seconds_left - turn.seconds) <= 0:
                return Ending(transcript, "time")
            turn.note, wasted = NO_ACTION, wasted + 1
            if action := whole_reply(turn.text) if job.prose else action_in(turn.text, legal):
                use = Use("submit_action", action, job.tool_seconds, len(transcript.turns) - 1)
                seen = await workspace.use(use)
                if seen.over:
                    turn.note = ""
                    return Ending(transcript)
                legal, wasted = seen.legal, wasted if seen.error else 0
                turn.note = _message(f"{seen.output}\n{seen.view}", legal)
            if job.max_calls is None and wasted >= MOST_WASTED:
                break
        return Ending(transcript, "calls")

    @staticmethod
    def check(inventory: Files) -> list[str]:
        return list(prompt_files.problems(inventory))


def _message(text: str, legal: Sequence[str]) -> str:
    listed = ", ".join(legal)
    return f"{text}\n\nLegal actions: {listed}" if 0 < len(listed) <= MOST_LISTED else text
