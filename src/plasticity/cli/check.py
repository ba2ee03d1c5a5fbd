"""`plasticity check`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from plasticity.tasks.check import Check

HELP = "A task, a learner as FILE.py:CLASS, or a study file for its tasks and your own learners."


def check(task: Annotated[str, typer.Argument(help=HELP)]) -> None:
    """Test a task or a learner against its contract, with no model."""
    from plasticity.cli.output import console, plain
    from plasticity.errors import InputError

    failed = []
    for title, results in _checks(task):
        console.print(plain(title), style="bold")
        for result in results:
            mark, style = ("failed", "red") if result.problem else ("ok", "green")
            console.print(f"{mark:8}", style=style, end="")
            console.print(result.name)
            if result.problem:
                console.print(plain(result.problem), soft_wrap=True)
                failed.append(title)
    if failed:
        raise InputError(f"the contract is not kept by {', '.join(failed)}")


def _checks(name: str) -> Iterator[tuple[str, list["Check"]]]:
    from plasticity.learning.check import check_learner
    from plasticity.learning.registry import load_learner, names_a_learner
    from plasticity.study import AgentSpec
    from plasticity.tasks.check import check_task
    from plasticity.tasks.registry import load_task, study_of

    if names_a_learner(name, Path.cwd()):
        agent = AgentSpec(name=name, model="any", harness="chat", learner=name)
        if learner := load_learner(agent, Path.cwd()).learner:
            yield name, check_learner(learner, agent)
        return
    study = study_of(name)
    for spec in study.tasks:
        yield spec.title, check_task(spec, study.folder, study.seed)
    for agent in study.agents:
        loaded = load_learner(agent, study.folder)
        if loaded.learner and loaded.source:
            task = load_task(study.tasks[0], study.folder)
            yield agent.learner, check_learner(loaded.learner, agent, task)
