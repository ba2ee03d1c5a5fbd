"""A git repository's history, as a task."""

from plasticity.tasks.repository.task import Repository

__all__ = ["Repository"]
