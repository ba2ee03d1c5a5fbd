"""How models word the failures of Go."""

from plasticity.store.records import Cues

CUES = Cues(
    kinds={
        "self_atari": r"\b(atari|libert|suicid)|\b(stones?|groups?) (\w+ ){0,2}captured",
        "passed_behind": r"\bpass(es|ed|ing)?\b",
        "threw_win": (
            r"\b(thr[eo]w\w* (away|a w|the w)|squander|blunder|(won|winning) (position|game)"
            r"|losing (move|position)|ladder|life and death|two eyes|look ?ahead|forced win)"
        ),
    }
)
