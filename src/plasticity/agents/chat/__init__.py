"""The chat harness: the inventory is the prompt, and the reply is the action."""
