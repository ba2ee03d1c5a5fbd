"""How models word the failures of Hex."""

from plasticity.store.records import Cues

_AT_ONCE = (
    r"((immediate|instant|one move|1 move|one ply|1 ply) (\w+ )?win|winning (move|cell|connection)"
    r"|win\w* (in (one|1)|at once|immediately|on the spot|next (move|turn)))"
)
_THEIRS = r"\b(opponent|enem|their|block|prevent|allow|defend|threat)"

CUES = Cues(
    kinds={
        # A win that is spoken of after the opponent is taken for the opponent's.
        "missed_win": (
            rf"(^|\b(and|or|own|my|our)\b)((?!{_THEIRS}).){{0,120}}?"
            rf"({_AT_ONCE}(?! (of|for|by) the opponent)|\b(miss|overlook)\w* (an? |the )?wins?\b)"
        ),
        "missed_block": (
            r"\b(block|(immediate|one move|1 move) (loss|threat)|los\w+ (in one|at once))"
            rf"|\b(opponent|enem|their)\w*.{{0,40}}({_AT_ONCE}|threat)"
        ),
        "threw_win": (
            r"\b(thr[eo]w\w* (away|a w|the w)|squander|blunder|(won|winning) (position|game)"
            r"|losing (move|position)|bridge|virtual connection|ladder|template|look ?ahead"
            r"|forced win)"
        ),
    }
)
