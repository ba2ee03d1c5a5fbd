"""An inventory less all that only means something in our sandbox."""

import re
from pathlib import PurePosixPath

from plasticity.agents.chat.inventory import EXAMPLES
from plasticity.diagnosis.coverage import active
from plasticity.experiments.removal import without
from plasticity.store import tracking
from plasticity.store.records import Files

_LOAD = r"""load_python\(["'](?:/workspace/)?inventory/([\w/]+)\.py["']\)"""
_CODE_THAT_NEEDS_US = re.compile(
    r"^[^#\n]*(\bimport game_client|\bgame_client import|load_python\()", re.M
)
_WORDS_THAT_NEED_US = (
    r"\bgame_client\b|\bload_python\b|\bsubmit_action\b|\bgame (?:submit|state|legal)\b"
    r"|\bgame\.(?:get_state|get_legal_actions|apply_action|undo_action)\b"
    r"|\btracking/(?:artifacts|failure_modes)|\bfeedback/(?:games|README)|\b(?:FM|AR)-\d{4}\b"
)


def portable(inventory: Files, own: Files) -> Files:
    """`own` holds the user's files, whose lines are never touched."""
    kept = {path: _imports(path, data, own) for path, data in inventory.items()}
    broken = [
        path
        for path, data in kept.items()
        if path.endswith(".py") and path not in own and _CODE_THAT_NEEDS_US.search(_text(data))
    ]
    kept = {path: data for path, data in kept.items() if path not in broken}
    for artifact in active(kept):
        if not kept.keys() & set(artifact.paths):
            kept = without(kept, artifact)
    names = [re.escape(PurePosixPath(path).name) for path in broken]
    unwanted = re.compile("|".join([_WORDS_THAT_NEED_US, *names]))
    return {
        path: _without_sentences(data, unwanted, own.get(path, b"")) if _is_prose(path) else data
        for path, data in kept.items()
    }


def plain_words(text: str) -> str:
    """An index's description, less each sentence that needs our sandbox."""
    text = _imports(".md", text.encode(), {}).decode()
    return _without_sentences(text.encode(), re.compile(_WORDS_THAT_NEED_US), b"").decode()


def _is_prose(path: str) -> bool:
    return path.endswith((".md", ".txt")) and path not in (EXAMPLES, *tracking.EMPTY_INDEXES)


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _imports(path: str, data: bytes, own: Files) -> bytes:
    """Ordinary imports in place of `load_python`."""
    if own.get(path) == data or not (_is_prose(path) or path.endswith(".py")):
        return data
    text = re.sub(rf"(\w+) = {_LOAD}", lambda m: f"import {_module(m[2])} as {m[1]}", _text(data))
    text = re.sub(rf"{_LOAD}(?![.\[])", lambda m: f"from {_module(m[1])} import *", text)
    return text.encode(errors="surrogateescape")


def _module(path: str) -> str:
    return path.replace("/", ".")


def _without_sentences(data: bytes, unwanted: re.Pattern[str], own: bytes) -> bytes:
    users_lines, lines = set(_text(own).splitlines()), []
    for line in _text(data).split("\n"):
        # A skill's front matter must stay valid, and says only what the skill is about.
        if line in users_lines or not unwanted.search(line) or line.startswith("description:"):
            lines.append(line)
            continue
        marker, rest = re.findall(r"^(\s*(?:[-*] |\d+\. )?)(.*)", line)[0]
        if left := [s for s in re.split(r"(?<=[.;!?])\s+", rest) if not unwanted.search(s)]:
            lines.append(marker + " ".join(left))
    return "\n".join(lines).encode(errors="surrogateescape")
