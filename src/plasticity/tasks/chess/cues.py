"""How models word the failures of chess."""

from plasticity.store.records import Cues

_TACTICS = (
    r"\b(blunder|hang|hung|en prise|undefended|unprotected|tactic|fork|pin(s|ned)?\b|skewer"
    r"|(los|drop|gave away|giv)\w* (\w+ ){0,2}(material|piece|queen|rook|bishop|knight))"
)
_POSITION = r"\b(positional|opening|endgame|develop|pawn structure|king safety|centipawn|passive)"

# Grades give only the size of a loss, so a cause stands for the sizes that it tends to have.
CUES = Cues(
    kinds={
        "blunder": rf"{_TACTICS}|\b(check)?mat(e|ed|es|ing)\b|\bback rank",
        "mistake": rf"{_TACTICS}|{_POSITION}|\bmistake",
        "inaccuracy": rf"{_POSITION}|\binaccura",
    }
)
