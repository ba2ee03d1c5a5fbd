"""Why a game was forfeited, in the words of whoever ended it, and the likely fix."""

import re

from plasticity.agents.contract import Ending
from plasticity.store.forfeits import Reason
from plasticity.store.records import Forfeit, Transcript

QUOTED_CHARACTERS = 600
_CALL_AS_TEXT = re.compile(
    r"<tool_call|<function[=_]|<invoke |\[TOOL_CALLS\]|<\|python_tag\|>|<.tool.calls?.begin"
    r"""|["'](name|tool)["']\s*:.{0,200}["'](arguments|parameters|input)["']\s*:""",
    re.DOTALL,
)
_CHAT = 'or set harness = "chat", which needs no tools'

EXPLANATIONS: dict[Reason, str] = {
    "calls": "the calls ran out. If the games need more, raise the task's max_calls",
    "timeout": "tools timed out. If they need longer, raise the task's tool_seconds",
    "time": "the time ran out. If the model needs longer, raise the task's episode_seconds",
    "refusal": "the model refused. Check the task's wording, and the provider's content filter",
    "blocked": "the provider refused the request. Check the account, and its content filter",
    "quit": "the program ended before the game did. It has to play until the state is `done`",
    "crash": "the program crashed",
    "no_tools": f"the model called no tool. Use a model and a server that can call tools, {_CHAT}",
    "text_calls": (
        "the model's tool calls arrive as text, in `content`. Turn on the server's tool-call "
        f"parser or the model's chat template, {_CHAT}"
    ),
    "reflection": "reflection failed again and again",
}


def cause(forfeit: Forfeit | None, ending: Ending, has_tools: bool) -> tuple[Reason | None, str]:
    """The reason for a forfeit, if there is one, and the words that show it."""
    turns = ending.transcript.turns
    if forfeit is None:
        return None, ""
    if ending.blocked:
        return "blocked", quoted(ending.blocked)
    if turns and turns[-1].stop == "refusal":
        return "refusal" if turns[-1].usage.input else "blocked", quoted(turns[-1].text)
    if ending.crashed:
        return "crash", ending.output.strip()[-QUOTED_CHARACTERS:]
    if has_tools and forfeit != "time" and (found := without_tools(ending.transcript)):
        return found
    return forfeit, ending.output.strip()[-QUOTED_CHARACTERS:]


def without_tools(transcript: Transcript) -> tuple[Reason, str] | None:
    """The reason and a reply, if the model has replied and has never called a tool."""
    turns = transcript.turns
    if not turns or any(turn.calls for turn in turns):
        return None
    if text := next((turn.text for turn in turns if _CALL_AS_TEXT.search(turn.text)), None):
        return "text_calls", quoted(text)
    return "no_tools", quoted(turns[-1].text)


def quoted(text: str) -> str:
    return " ".join(text.split())[:QUOTED_CHARACTERS]
