"""Hex against an engine, from openings of random stones."""

from plasticity.tasks.hex.hard import HexHard
from plasticity.tasks.hex.task import Hex

__all__ = ["Hex", "HexHard"]
