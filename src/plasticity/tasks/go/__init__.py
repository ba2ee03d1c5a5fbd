"""Go on a small board against an engine, from openings of random stones."""

from plasticity.tasks.go.hard import GoHard
from plasticity.tasks.go.task import Go

__all__ = ["Go", "GoHard"]
