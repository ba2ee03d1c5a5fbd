"""A fault in a task's own code stops the run. It is never a score."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from plasticity.errors import PlasticityError, StoppedError
from plasticity.tasks.contract import IllegalActionError


@contextmanager
def task_code() -> Iterator[None]:
    try:
        yield
    except (PlasticityError, IllegalActionError):
        raise
    except (Exception, SystemExit) as error:
        trace = "".join(traceback.format_exception(error))
        raise StoppedError(f"the task's code raised an exception:\n{trace}") from error
