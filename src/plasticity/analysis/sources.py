"""Which runs may be read together, and which of their agents are one and the same."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from plasticity.errors import InputError
from plasticity.store.records import Manifest
from plasticity.store.run import Run
from plasticity.study import AgentSpec

Runs = Run | str | Path | Iterable[Run | str | Path]


@dataclass(frozen=True)
class Source:
    """A run, with what results call each of its agents."""

    run: Run
    names: dict[str, str]


def open_sources(runs: Runs) -> list[Source]:
    """Open run folders, each once, and refuse those whose scores do not mean the same."""
    given = [runs] if isinstance(runs, Run | str | Path) else runs
    by_folder: dict[Path, Run] = {}
    for item in given:
        run = item if isinstance(item, Run) else Run(item)
        by_folder.setdefault(run.path.resolve(), run)
    opened = list(by_folder.values())
    if not opened:
        raise InputError("give at least one run folder")
    for first, second in combinations(opened, 2):
        _refuse_mismatch(first, second)
    return [Source(run, _names(run, opened)) for run in opened]


def keep_apart(sources: list[Source], bundled: bool) -> list[Source]:
    """The same runs with no agent pooled, for comparing one repeat with another."""
    labels = [source.run.path.name for source in sources]  # a bundle's whole path is temporary
    if not bundled or len(set(labels)) < len(labels):
        labels = [str(source.run.path) for source in sources]
    return [
        Source(source.run, {name: f"{name} ({label})" for name in source.names})
        for source, label in zip(sources, labels, strict=True)
    ]


def _refuse_mismatch(first: Run, second: Run) -> None:
    if first.manifest.created == second.manifest.created:
        raise InputError(
            f"{first.path} and {second.path} are copies of one run, "
            "whose games would count twice; give only one"
        )
    for title, ours in first.manifest.tasks.items():
        theirs = second.manifest.tasks.get(title, ours)
        for key in ("version", "scale", "scored_split", "engines", "options"):
            if (a := getattr(ours, key)) != (b := getattr(theirs, key)):
                raise InputError(
                    f"task {title!r} has {key} {a!r} in {first.path} and {b!r} in {second.path}, "
                    "so its scores cannot be pooled or compared; read each run on its own"
                )


def _names(run: Run, runs: list[Run]) -> dict[str, str]:
    """Namesakes that were set up differently are told apart by their folders."""
    names = {}
    for agent in run.study.agents:
        kinds = _kinds(agent.name, runs)
        folders = [kind[0].path.resolve().name for kind in kinds]
        if len(set(folders)) < len(folders):
            folders = [str(kind[0].path) for kind in kinds]
        folder = next(f for f, kind in zip(folders, kinds, strict=True) if run in kind)
        names[agent.name] = agent.name if len(kinds) == 1 else f"{agent.name} ({folder})"
    return names


def _kinds(agent: str, runs: list[Run]) -> list[list[Run]]:
    """The runs that have an agent of this name, grouped into repeats of one experiment."""
    kinds: list[list[Run]] = []
    for run in runs:
        if any(spec.name == agent for spec in run.study.agents):
            for kind in kinds:
                if all(_alike(agent, run, other) for other in kind):
                    kind.append(run)
                    break
            else:
                kinds.append([run])
    return kinds


def _alike(agent: str, first: Run, second: Run) -> bool:
    shared = first.manifest.tasks.keys() & second.manifest.tasks.keys()
    return _agent_setup(agent, first) == _agent_setup(agent, second) and all(
        _task_setup(title, first.manifest) == _task_setup(title, second.manifest)
        for title in shared
    )


def agent_spec(run: Run, name: str) -> AgentSpec:
    return next(agent for agent in run.study.agents if agent.name == name)


def _agent_setup(name: str, run: Run) -> object:
    study, agent = run.study, agent_spec(run, name)
    # Paths differ between machines. What they held is in the manifest's digests.
    paths = {"inventory", "prompts", "binary", "mounts"}
    settings = agent.model_dump(exclude={"api_key_env", "headers", "rounds", "budget_usd", *paths})
    tariff = run.ledger.tariffs().get(name, {}).get(agent.model)
    carried = study.carry_rounds and (study.carry_rounds, list(run.manifest.tasks))
    return settings, run.manifest.agents.get(name, {}), tariff, study.held_out, carried


def _task_setup(title: str, manifest: Manifest) -> object:
    """All that bears on how an agent plays and learns. More held-out games change neither."""
    limits = manifest.tasks[title].limits
    task = next(task for task in manifest.study.tasks if task.title == title)
    environment = task.python_env, task.mounts
    return limits.model_dump(exclude={"games"}), limits.games.get("train"), environment
