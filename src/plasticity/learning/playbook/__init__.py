"""A list of lessons, edited a little each round."""

from plasticity.learning.playbook.learner import Playbook

__all__ = ["Playbook"]
