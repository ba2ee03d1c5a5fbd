"""The same episodes for Inspect AI. This runs in an environment of its own."""

from inspect_ai import Task, task
from inspect_ai.agent import react
from inspect_ai.dataset import Sample, csv_dataset
from inspect_ai.scorer import exact, includes
from inspect_ai.solver import generate
from inspect_ai.tool import python


@task
def trivial(episodes: int) -> Task:
    return Task(
        dataset=[Sample("What is 6 times 7?", target="42") for _ in range(episodes)],
        solver=react(prompt="Work it out in Python, and submit the answer.", tools=[python()]),
        scorer=includes(),
        sandbox="local",
    )


@task
def questions() -> Task:
    return Task(dataset=csv_dataset("questions.csv"), solver=generate(), scorer=exact())
