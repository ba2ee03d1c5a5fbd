"""A fault in a task's own code stops the run. It is never a score."""

import math
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from plasticity.errors import PlasticityError, StoppedError
from plasticity.tasks.contract import IllegalActionError, Task


@contextmanager
def task_code() -> Iterator[None]:
    try:
        yield
    except (PlasticityError, IllegalActionError):
        raise
    except (Exception, SystemExit) as error:
        trace = "".join(traceback.format_exception(error))
        raise StoppedError(f"the task's code raised an exception:\n{trace}") from error


def require_valid_score(task: Task, score: float, giver: str) -> None:
    if not math.isfinite(score) or (task.scale == "percent" and not 0 <= score <= 100):
        raise StoppedError(f"the {giver} gave a score of {score}; scores lie from 0 to 100")
