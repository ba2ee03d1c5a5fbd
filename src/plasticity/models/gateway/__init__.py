"""Passes a program's model calls to its provider: checked, metered, and given the key."""
