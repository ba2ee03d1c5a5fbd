"""The action within a reply, less the wrapping that models put around an answer."""

import re
from collections.abc import Sequence

_THINKING_END = re.compile(r"</(?:think|thinking|reasoning)>", re.IGNORECASE)
_THINKING_START = re.compile(r"\s*<(?:think|thinking|reasoning)>", re.IGNORECASE)
_TAGGED = re.compile(r"<(answer|action|move)>((?:(?!<\1>).)*?)</\1>", re.IGNORECASE | re.DOTALL)
_FENCED = re.compile(r"^[ \t]*```[\w+-]*[ \t]*\n(.*?)\n?[ \t]*```[ \t]*$", re.MULTILINE | re.DOTALL)
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}")
_LABEL = re.compile(
    r"(?:^[ \t#*_>-]*|(?<=[.!,] ))(?:so )?(?:the |my )?(?:final |next |best )?"
    r"(?:answer|action|move)(?:\*\*)?(?::| is:?(?=\s))(?:\*\*(?=\s))?",
    re.IGNORECASE | re.MULTILINE,
)
_WRAPPERS = ("```", "**", "`", '"', "'", "$")


def whole_reply(text: str) -> str:
    """All that the model says to the user: no thinking, and no fence around the whole."""
    text = _THINKING_END.split(text)[-1].replace("\r\n", "\n").strip()
    if _THINKING_START.match(text):  # it was cut off while thinking
        return ""
    fenced = _FENCED.match(text)
    return fenced[1].strip() if fenced and fenced.end() == len(text) else text


def action_in(text: str, legal: Sequence[str] = ()) -> str:
    """The one action that a reply settles on. One that hedges is left as it is."""
    text = whole_reply(text)
    if text in legal:
        return text
    marked = _marked(text)
    action = _unwrap(marked or text)
    if not legal or action in legal:
        return action
    for part in [marked, marked.partition("\n")[0]] if marked else [text, text.rpartition("\n")[2]]:
        if len(named := _named(part, legal)) == 1:
            return named[0]
    return action


def _marked(text: str) -> str:
    """What the model itself marked as its answer: the last such part, as it may think aloud."""
    if tagged := _TAGGED.findall(text):
        return whole_reply(tagged[-1][1])
    labels, fences = list(_LABEL.finditer(text)), list(_FENCED.finditer(text))
    if fences and not (labels and labels[-1].start() >= fences[-1].end()):
        return fences[-1][1].strip()
    if boxed := _BOXED.findall(text):
        return str(boxed[-1]).strip()
    if not labels or text.startswith(("{", "[")):
        return ""
    answer = text[labels[-1].end() :].strip().partition("\n\n")[0]
    if labels[-1][0].lstrip().count("**") == 1:  # the bold began before the label
        answer = answer.replace("**", "", 1)
    return re.sub(r"(?<=[\w*`\"'$)])\.$", "", answer)


def _unwrap(text: str) -> str:
    for mark in _WRAPPERS:
        if found := re.fullmatch(rf"{re.escape(mark)}(.+){re.escape(mark)}\.?", text, re.DOTALL):
            return text if mark in found[1] else _unwrap(found[1].strip())
    return text


def _named(text: str, legal: Sequence[str]) -> list[str]:
    """Case counts first: in chess, b and B are a file and a piece."""
    for flags in (re.NOFLAG, re.IGNORECASE):
        if named := [a for a in legal if re.search(rf"(?<!\w){re.escape(a)}(?!\w)", text, flags)]:
            return named
    return []
