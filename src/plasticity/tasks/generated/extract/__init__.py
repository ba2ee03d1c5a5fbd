"""Messy documents into JSON, by a house style."""

from plasticity.tasks.generated.extract.task import Extract

__all__ = ["Extract"]
