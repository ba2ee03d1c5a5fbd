"""A file of inputs and targets, or a folder of such files, as a task."""

from plasticity.tasks.data.task import Data, HubData

__all__ = ["Data", "HubData"]
