"""Prompts that would mislead if their middle were cut out to fit a context."""

from plasticity.errors import StoppedError
from plasticity.store.records import Transcript


class WholePrompt(Transcript):
    """A question that is sent whole, or else raises `ContextFullError`."""


class ContextFullError(StoppedError):
    """The model's context cannot hold a `WholePrompt`, or its server cut a prompt unasked."""
