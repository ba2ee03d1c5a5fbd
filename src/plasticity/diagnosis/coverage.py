"""Which kinds of failure an artifact speaks of: a note by its text, a tool by its description."""

import re
from collections.abc import Mapping
from functools import lru_cache
from pkgutil import resolve_name

from plasticity.diagnosis import phrases
from plasticity.store import tracking
from plasticity.store.records import Cues, Files, TaskInfo
from plasticity.store.tracking import Artifact, FailureMode
from plasticity.tasks.registry import BUILT_IN

NOTE_CHARACTERS = 100_000
_CODE_WORDS = re.compile(r'"""(.*?)"""|#([^\n]*)|\bdef (\w+)', re.DOTALL)


def active(inventory: Files) -> list[Artifact]:
    return [artifact for artifact in tracking.artifacts(inventory) if artifact.status == "active"]


def addressed(artifact: Artifact, inventory: Files) -> list[FailureMode]:
    """The failure modes that it names, and those into which they were merged."""
    modes = {mode.id: mode for mode in tracking.failure_modes(inventory)}
    names = list(dict.fromkeys(artifact.failure_mode_ids))
    for name in names:
        if name in modes and (merged := modes[name].merged_into) and merged not in names:
            names.append(merged)
    return [modes[name] for name in names if name in modes]


def cues_of(info: TaskInfo) -> Cues:
    """A run of format 1 recorded none, so a built-in task's own stand in."""
    if info.cues is None and info.name in BUILT_IN:
        cues: Cues = resolve_name(BUILT_IN[info.name]).cues
        return cues
    return info.cues or Cues()


def text_of(inventory: Files, path: str) -> str:
    return inventory.get(path, b"").decode(errors="replace")


def covered(artifact: Artifact, inventory: Files, info: TaskInfo) -> list[str]:
    """The kinds that it speaks of, in the task's order. A bare outcome is never one of them."""
    cues = cues_of(info)
    # Where the task knows the truth, its rules are found by their values, and not by their words.
    kinds = {
        kind: description
        for kind, description in info.failures.items()
        if kind not in cues.outcomes and (kind in cues.kinds or not info.known_truth)
    }
    if artifact.kind == "tool":
        found = _covered_by_tool(artifact, inventory, kinds, cues, plays=bool(info.picture))
    else:
        texts = (text_of(inventory, path)[:NOTE_CHARACTERS] for path in artifact.paths)
        found = {kind for text in texts for kind in _named(text, kinds, cues)}
    return [kind for kind in kinds if kind in found]


def _covered_by_tool(
    tool: Artifact, inventory: Files, kinds: Mapping[str, str], cues: Cues, plays: bool
) -> set[str]:
    """Code does not say what it achieves, so a tool goes by its entry in the index."""
    modes = addressed(tool, inventory)
    declared = [kinds.keys() & mode.kinds for mode in modes]
    found: set[str] = set().union(*declared)
    if not (modes and all(declared)):
        own = tool.description if modes else _own_words(tool, inventory)
        aims = [m.description for m, stated in zip(modes, declared, strict=True) if not stated]
        found |= {kind for text in (own, *aims) for kind in _named(text, kinds, cues)}
        in_general = _says(phrases.PLAYER, own) or any(_says(phrases.WEAK_PLAY, a) for a in aims)
        if plays and in_general:
            found |= kinds.keys()
    return found


def _own_words(tool: Artifact, inventory: Files) -> str:
    """With no failure mode to go by: its comments, docstrings and function names."""
    sources = (text_of(inventory, path)[:NOTE_CHARACTERS] for path in tool.paths)
    words = ("".join(found) for source in sources for found in _CODE_WORDS.findall(source))
    return "\n".join([tool.description, *words])


def _named(text: str, kinds: Mapping[str, str], cues: Cues) -> set[str]:
    found = set()
    for kind, description in kinds.items():
        if kind in text and "_" in kind:
            found.add(kind)
        elif kind in cues.kinds:
            found.update([kind] * _says(cues.kinds[kind], text))
        else:
            others = (_stems(f"{k} {d}") for k, d in kinds.items() if k != kind)
            name, telling = _stems(kind), _stems(f"{kind} {description}").difference(*others)
            for words in map(_stems, text.splitlines()):
                if (name and name <= words) or len(telling & words) >= 2:
                    found.add(kind)
    return found


@lru_cache(4096)
def _says(cue: str, text: str) -> bool:
    """Whether some sentence holds the cue."""
    sentences = re.split(r"[.;!?]\s|\n", re.sub(r"[-_ \t]+", " ", text.lower()))
    return any(re.search(cue, sentence) for sentence in sentences)


@lru_cache(4096)
def _stems(text: str) -> frozenset[str]:
    words = set(re.findall(r"[^\W_]{3,}", text.lower())) - phrases.COMMON_WORDS
    return frozenset(re.sub(r"(?<=...)(ing|ed|es|e|(?<!s)s)$", "", word)[:6] for word in words)
