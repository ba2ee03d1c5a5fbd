"""Running a study."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from threading import Event

from plasticity.episodes.interrupt import unless_interrupted, wait_for
from plasticity.running.runner import Observer, Runner, open_run
from plasticity.store.run import Run
from plasticity.study import Study, load_study

Work = Callable[[Runner], Awaitable[None]]


def run(
    study: Study | str | Path,
    out: str | Path,
    *,
    ray: str | None = None,
    observer: Observer | None = None,
    work: Work = Runner.complete,
) -> Run:
    """Run a study, or go on with it. Raises `StoppedError` if it has to stop early."""
    study = study if isinstance(study, Study) else load_study(study)

    async def job(interrupted: Event) -> Run:
        async with open_run(study, Path(out), observer or Observer(), ray) as runner:
            await unless_interrupted(work(runner), runner.meter, interrupted)
        return runner.run

    return wait_for(job)
