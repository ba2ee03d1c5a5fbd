"""The prompt optimiser GEPA, which is the extra `gepa`."""

from plasticity.learning.gepa.learner import Gepa

__all__ = ["Gepa"]
