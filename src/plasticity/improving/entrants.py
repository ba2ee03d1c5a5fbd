"""The study that `improve` runs: who races, from which start, on which games."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from plasticity.episodes.task_errors import task_code
from plasticity.errors import InputError
from plasticity.experiments.subjects import Choice, subject_at
from plasticity.experiments.user_files import read_user_files, usual_harness
from plasticity.store import files
from plasticity.store.trained import enclosing_run
from plasticity.study import AgentSpec, Study, TaskSpec, parse
from plasticity.tasks.contract import Task
from plasticity.tasks.pool import Pooled
from plasticity.tasks.registry import load_task

ROUNDS = 8
FINAL_SHARE = 0.3
ROUND_GAMES = range(4, 33)
REFLECT_PROMPT = Path(__file__).with_name("reflect.md")


def usual_race(agent: dict[str, Any], task: dict[str, Any], start: Path | None) -> Study:
    """For one model on one task, the ways of learning that suit the two and this machine."""
    spec = parse(TaskSpec, task, "task")
    shared = usual_harness(agent, load_task(spec, Path.cwd()), start) | agent
    if shared["model"].startswith("reference/"):
        learners = ["reflect"]
    elif shared["harness"] == "chat":
        learners = ["examples", "playbook", "coached-playbook", *["gepa"] * bool(find_spec("gepa"))]
    else:
        learners = ["reflect", "playbook", "coached-playbook"]
    agents = [shared | {"name": learner, "learner": learner} for learner in learners]
    return parse(Study, {"rounds": ROUNDS, "agent": agents, "task": [spec]}, "")


def as_race(study: Study, start: Path | None, scratch: Path) -> Study:
    """`scratch` is an empty folder, for the starting inventories."""
    if len(study.tasks) > 1 or study.lineages > 1 or study.carry_rounds:
        raise InputError("improve takes one [[task]] and one lineage; run it once for each task")
    (spec,) = study.tasks
    task = load_task(spec, study.folder)
    if task.scored_split != "id":
        raise InputError(f"{spec.title} has no held-out games, so a gain could not be confirmed")
    if isinstance(task, Pooled):
        spec, task = _with_reserve(spec, task, study)
    agents = [_entrant(agent, start, scratch / str(n)) for n, agent in enumerate(study.agents)]
    spec = spec.model_copy(update={"games": spec.games.model_copy(update={"ood": 0})})
    race = {"schedule": "adaptive", "held_out": "fixed", "max_lineages": 1, "precision": None}
    return study.model_copy(update=race | {"agents": agents, "tasks": [spec]})


def _with_reserve(spec: TaskSpec, task: Pooled, study: Study) -> tuple[TaskSpec, Task]:
    """Set cases aside for the verdict, and size the rounds to use the training cases."""
    if task.final is None:
        spec = spec.model_copy(update={"final": FINAL_SHARE})
        task = load_task(spec, study.folder)  # type: ignore[assignment]
    with task_code():
        if not task.final_cases():
            raise InputError(
                f"{spec.title}: no case is set aside for the final test; raise `final`"
            )
        each = -(-len(task.pool.splits(study.seed)["train"]) // ROUNDS)
    if spec.games.train is None and not task.needs_tools:
        train = min(max(each, ROUND_GAMES[0]), ROUND_GAMES[-1])
        spec = spec.model_copy(update={"games": spec.games.model_copy(update={"train": train})})
    return spec, task


def _entrant(agent: AgentSpec, start: Path | None, scratch: Path) -> AgentSpec:
    if agent.parent:
        raise InputError(f"agent {agent.name}: give improve that checkpoint's folder as --from")
    changes: dict[str, Any] = {}
    if agent.learner == "reflect" and not agent.prompts.reflect:
        changes["prompts"] = agent.prompts.model_copy(update={"reflect": REFLECT_PROMPT})
    if start:
        changes["inventory"] = _start_folder(start, agent.harness, scratch)
    return agent.model_copy(update=changes)


def _start_folder(start: Path, harness: str, scratch: Path) -> Path:
    if enclosing_run(start) and (subject := subject_at(start, Choice(), None)).origin:
        # A checkpoint stays where it is, since its run knows the games that it has trained on.
        return (subject.path / "inventory").resolve()
    files.write_folder(scratch, read_user_files(start, harness))
    return scratch
