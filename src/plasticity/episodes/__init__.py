"""Playing and scoring a batch of games, on this machine or on Ray."""
