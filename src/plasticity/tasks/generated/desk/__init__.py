"""A shop's support desk, judged by the state in which its records are left."""

from plasticity.tasks.generated.desk.task import Desk

__all__ = ["Desk"]
