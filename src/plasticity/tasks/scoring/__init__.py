"""How good a finished game was."""
