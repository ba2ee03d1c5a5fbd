"""The two ways that work ends early, and the exit code of each."""


class PlasticityError(Exception):
    """A problem that is reported to the user as a message, with no traceback."""

    exit_code = 1


class InputError(PlasticityError, ValueError):
    """Something that the user gave, or has to install, is wrong."""

    exit_code = 2


class StoppedError(PlasticityError):
    """Work stopped with nothing finished lost. The same command goes on from here."""

    exit_code = 3


class CapReachedError(StoppedError):
    """With all calls settled, the next one does not fit under the cap."""

    def __init__(self, message: str, call_usd: float = 0) -> None:
        super().__init__(message)
        self.call_usd = call_usd
        """The worst case of that call."""


class InterruptedEpisodeError(StoppedError):
    """A sandbox, engine or node failed under an episode, which is played again and not scored."""
