"""The paper's way of learning: the agent reads its feedback and edits the inventory."""
