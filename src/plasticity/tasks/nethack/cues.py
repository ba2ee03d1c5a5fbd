"""How models word the failures of NetHack."""

from plasticity.store.records import Cues

_HUNGER = r"\b(hunger|hungry|starv|faint|food|eat(s|ing)?\b|nutrition)"

CUES = Cues(
    kinds={
        "low_health": r"\b(hp|hit ?points?|health|heal|flee|retreat|elbereth)",
        "weak_from_hunger": _HUNGER,
        "starved": _HUNGER,
        "angered_god": r"\b(pray|gods?\b|altar|smit)",
        "stuck": r"\b(stuck|loop|no (game )?(time|progress)|stall|oscillat|more prompt|menus?\b)",
        "killed": r"\b(kill|died?\b|dies|death|dying|combat|fight|melee|monster|surviv)",
        "gave_up": r"\b(quit|g[ai]v\w+ up|(left|leav\w+|escap\w+) the dungeon)",
        "unfinished": (
            r"\b(unfinished|time ?(out|limit)|timed out|out of (time|calls)|stop\w* early)"
        ),
    }
)
