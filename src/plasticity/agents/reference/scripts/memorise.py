"""The memoriser's reflection: store each winner's moves under their exact positions."""

import json

from .games import read_games, winners_decisions
from .inventory import read_tool, save_tool

DESCRIPTION = "Looks up each Hex position in the training games, and gives the winner's move."
SOURCE = '''"""Hex positions of the training games, each with the move that the winner played."""

BOOK = {book}


def choose_move(board, colour):
    """The stored move, or None for a position that was never seen."""
    return BOOK.get("/".join(board))
'''


def main() -> str:
    games = read_games()
    if not games:
        return "No records of Hex moves to store, so the inventory is unchanged."
    book = read_tool("BOOK")
    book |= {"/".join(decision.board): decision.move for decision in winners_decisions(games)}
    save_tool(SOURCE.format(book=json.dumps(book, indent=4)), DESCRIPTION, games)
    return f"Stored {len(games)} more games. The book holds {len(book)} positions."


if __name__ == "__main__":
    print(main())
