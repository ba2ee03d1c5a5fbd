"""Learning by example, with no model call."""

from plasticity.learning.examples.learner import Examples

__all__ = ["Examples"]
