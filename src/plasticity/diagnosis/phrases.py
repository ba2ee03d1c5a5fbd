"""Phrases that mean the same on any task. Each task has its own cues for its own failures."""

PLAYER = (
    r"\b(alpha ?beta|minimax|negamax|mcts|monte carlo|uct|proof number|solver|engine|playouts?"
    r"|iterative deepening|(tree|game|depth limited|exhaustive) search|autoplay\w*|autopilot)\b"
    r"|\b(choos|pick|select|find|return|comput|recommend|suggest|play|search)\w* (for )?"
    r"(the |a |an )?((best|strongest|strong|good|optimal|next|every|each|all) (\w+ )?)moves?\b"
    r"|\b(choos|pick|select)\w* (an? |the |its |my )?moves?\b|\bmove (choos|pick|select)"
    r"|\bbest move$|\b(\d+|two|three|n) ply (\w+ )?search|\bsearch\w* (\d+|to depth)"
    r"|\bplay\w* (out )?(the |a |an )?(whole|entire|full|complete) (\w+ )?(game|episode)"
)
"""A tool that chooses moves in any position."""

WEAK_PLAY = (
    r"\b(weak|poor|bad|random|naive|suboptimal|arbitrary) (\w+ )?(play|moves?|strategy|tactics)\b"
    r"|\bplay\w* (badly|poorly|weakly|randomly|at random)|\boutplayed\b"
    r"|\b(no|without|lacks?|lack of|shallow|insufficient) (\w+ )?(search|look ?ahead|calculation)"
    r"|^(\w+ ){0,3}(los[est]+|losing) (\w+ ){0,3}games?( (against|to|as) [\w ]*)?\W*$"
)
"""A failure mode that is about the quality of moves at large."""

COMMON_WORDS = frozenset(
    {"the", "and", "was", "were", "not", "for", "that", "with", "its", "had", "has", "have"}
    | {"are", "but", "from", "than", "when", "did", "does", "been", "agent", "episode", "game"}
)
