"""`plasticity check`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plasticity.cli.short_form import TaskOptions

if TYPE_CHECKING:
    from plasticity.tasks.check import Check

HELP = "A task, a learner as FILE.py:CLASS, or a study file, whose tasks and learners are checked."


def check(task: Annotated[str, typer.Argument(help=HELP)], options: TaskOptions = None) -> None:
    """Test a task or a learner before paying for a run. The only model called is a judge."""
    from plasticity.cli.output import console, plain
    from plasticity.errors import InputError

    failed = []
    for title, results in _checks(task, options or []):
        console.print(plain(title), style="bold")
        for result in results():
            mark, style = ("failed", "red") if result.problem else ("ok", "green")
            console.print(f"{mark:8}", style=style, end="")
            console.print(result.name)
            if result.problem:
                console.print(plain(result.problem), soft_wrap=True)
                failed.append(title)
    if failed:
        raise InputError(f"{', '.join(failed)} failed the check")


def _checks(name: str, options: list[str]) -> Iterator[tuple[str, Callable[[], list["Check"]]]]:
    from plasticity.cli.output import console, plain
    from plasticity.learning.check import check_learner
    from plasticity.learning.registry import load_learner, names_a_learner
    from plasticity.study import AgentSpec
    from plasticity.tasks.check import check_task
    from plasticity.tasks.registry import load_task, study_of

    if names_a_learner(name, Path.cwd()):
        agent = AgentSpec(name=name, model="any", harness="chat", learner=name)
        if learner := load_learner(agent, Path.cwd()).learner:
            yield name, partial(check_learner, learner, agent)
        return
    study = study_of(name, options)

    def show(text: str) -> None:
        console.print(plain(text), soft_wrap=True)

    for spec in study.tasks:
        yield spec.title, partial(check_task, spec, study.folder, study.seed, show, study.cap_usd)
    for agent in study.agents:
        loaded = load_learner(agent, study.folder)
        if loaded.learner and loaded.source:
            task = load_task(study.tasks[0], study.folder)
            yield agent.learner, partial(check_learner, loaded.learner, agent, task)
