"""An analyst's questions, under dozens of conventions."""

from plasticity.tasks.generated.sql_hard.task import SqlHard

__all__ = ["SqlHard"]
