"""The study that `--model`, `--task` and `--budget` stand for."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from plasticity.errors import InputError

if TYPE_CHECKING:
    from plasticity.study import Study

StudyFile = Annotated[Path | None, typer.Argument(help="A study file.")]
Model = Annotated[str | None, typer.Option(help="In place of a file: provider/name.")]
Task = Annotated[str | None, typer.Option(help="In place of a file: a task.")]
Rounds = Annotated[int | None, typer.Option(help="The rounds; if adaptive, the most.")]
Precision = Annotated[
    float | None, typer.Option(help="Stop once P_sat is known to within this share, as 0.3.")
]
Harness = Annotated[str | None, typer.Option(help="Who plays: builtin, chat, claude-code, codex.")]
Learner = Annotated[
    str | None, typer.Option(help="reflect, examples, playbook, coached-playbook, gepa or none.")
]
TaskOptions = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="An option of the task.")
]

ROUND_GAMES = 8
"""The same for every model and budget, since P_sat depends on it."""


def chosen_study(
    file: Path | None,
    agent: dict[str, Any],
    task: str | None,
    options: list[str] | None,
    out: Path | None,
    **top: object,
) -> tuple["Study", Path]:
    """The study of a file or of the short form, with its folder. `top` overrides the file."""
    from plasticity.study import Study, load_study, parse

    top = {key: value for key, value in top.items() if value is not None}
    if file and not (agent or task or options):
        return parse(Study, dict(load_study(file)) | top, ""), out or Path("runs", file.stem)
    if "model" in agent and task and not file:
        return _short_study(agent, task, options or [], top, out)
    raise InputError(
        "give either a study file, or --model, --task and --budget; "
        "with a file, the agent's and the task's settings go in the file"
    )


def _short_study(
    agent: dict[str, Any], task: str, options: list[str], top: dict[str, Any], out: Path | None
) -> tuple["Study", Path]:
    """A run that has begun in its folder keeps whatever is not given again."""
    from plasticity.store.run import Run
    from plasticity.study import Study, parse
    from plasticity.study.task import task_table
    from plasticity.tasks.registry import load_task

    tables: dict[str, Any] = {"agent": [agent], "task": [task_table(task, options)]}
    tables["schedule"] = "adaptive"
    study = parse(Study, tables | top, "")
    (spec,) = study.tasks
    require_budget(study)
    out = out or folder_for(study, agent, spec.title)
    run = Run(out)
    if run.exists() and not run.blank():
        games = run.study.tasks[0].games.model_dump()
        tables = dict(run.study) | {"agents": study.agents, "folder": study.folder}
    else:
        own = load_task(spec, study.folder)
        train = own.limits.games.get("train", 0)
        games = {"train": min(train, ROUND_GAMES) if own.scored_split == "id" else train}
        tables = dict(study)
    games |= spec.games.model_dump(exclude_none=True)
    return parse(Study, tables | top | {"tasks": [dict(spec) | {"games": games}]}, ""), out


def require_budget(study: "Study") -> None:
    from plasticity.models.prices import costs_money, tariff

    if study.budget_usd is None and costs_money(tariff(study.agents[0])):
        raise InputError("--budget: say how many dollars the run may spend")


def folder_for(study: "Study", agent: dict[str, Any], work: str) -> Path:
    from plasticity.study import slug

    ways = [agent[key] for key in ("harness", "learner") if key in agent]
    return Path("runs", slug("-".join([study.agents[0].name, work, *ways])))
