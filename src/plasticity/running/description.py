"""All that can be known and checked of a study before any call."""

import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from plasticity.agents import prompts, registry
from plasticity.episodes.task_errors import task_code
from plasticity.errors import InputError
from plasticity.learning.registry import Loaded, load_learner
from plasticity.learning.syntax import syntax_errors
from plasticity.learning.validation import INVENTORY_BYTES, INVENTORY_FILES
from plasticity.running.parent import Parent, find_parent, require_same_task
from plasticity.store import design, files
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.mounts import mounts_digest
from plasticity.store.records import FORMAT, Files, Limits, Manifest, TaskInfo
from plasticity.store.trained import checkpoint_at, enclosing_run
from plasticity.study import SPLITS, AgentSpec, Split, Study, TaskSpec
from plasticity.tasks.contract import Task
from plasticity.tasks.registry import BUILT_IN, load_task


@dataclass(frozen=True)
class Description:
    manifest: Manifest
    tasks: dict[str, Task]
    inventories: dict[str, Files]
    """Each agent's first own checkpoint."""
    learners: dict[str, Loaded]
    parents: dict[str, Parent]
    warnings: list[str]

    def start(self, agent: AgentSpec, task: str) -> Files:
        """An agent's first inventory: the study's, or else the task's own."""
        if agent.inventory or agent.parent:
            return self.inventories[agent.name]
        with task_code():
            return self.tasks[task].starting_inventory(agent.harness)

    @property
    def previews(self) -> dict[str, str]:
        """What each task understood of the user's files."""
        with task_code():
            return {name: t.preview(self.manifest.study.seed) for name, t in self.tasks.items()}


def describe(study: Study, *, quick: bool = False) -> Description:
    """Load the tasks, and refuse a study that could not finish. Needs no key.

    `quick` skips the search for openings of a board game that keeps its own options.
    """
    _check_imports(study)
    tasks = {spec.title: load_task(spec, study.folder) for spec in study.tasks}
    for agent in study.agents:
        for title, task in tasks.items():
            if agent.harness == "chat" and task.needs_tools:
                raise InputError(
                    f"agent {agent.name}: the work of {title} is done in files, and the chat "
                    "harness has no tools; choose another harness"
                )
    for spec in study.tasks:
        data, code = study.folder / Path(spec.name).expanduser(), tasks[spec.title]._source
        if spec.name not in BUILT_IN and data.exists():
            keep_hidden(data, study)
        for file in [*(code.files if code else ()), *tasks[spec.title].private_paths()]:
            keep_hidden(file, study)
    inventories = {a.name: read_inventory(a.inventory) if a.inventory else {} for a in study.agents}
    parents = {a.name: find_parent(a, a.parent) for a in study.agents if a.parent}
    for name, parent in parents.items():
        keep_hidden(parent.run.path, study)
        inventories[name] = parent.inventory
    learners = {agent.name: load_learner(agent, study.folder) for agent in study.agents}
    manifest = Manifest(
        format=FORMAT,
        version=version("agent-plasticity"),
        created=time.time(),
        study=study,
        scheduled_rounds=study.rounds,
        tasks={spec.title: _task_info(spec, tasks[spec.title]) for spec in study.tasks},
        agents={
            a.name: _agent_info(a, inventories[a.name]) | learners[a.name].identity()
            for a in study.agents
        },
    )
    for name, parent in parents.items():
        require_same_task(manifest, name, parent)
        manifest.agents[name] |= parent.identity()
        manifest.inherited[name] = parent.games()
    usual = [s.title for s in study.tasks if tasks[s.title].picture and not s.model_extra]
    checked = [name for name in tasks if not (quick and name in usual)]
    warnings = [line for name in checked for line in _prepare(manifest, name, tasks[name])]
    for name in tasks if study.schedule == "adaptive" else ():
        _require_games(name, manifest.tasks[name])
    for name, inventory in inventories.items():
        warnings += (f"{name}: inventory: {error}" for error in syntax_errors(inventory))
    return Description(manifest, tasks, inventories, learners, parents, warnings)


def keep_hidden(secret: Path, study: Study) -> None:
    """Refuse a study that would hand agents a place with held-out games or answers."""
    # A virtual environment may lie within a repository, whose task searches it for answers.
    envs = filter(None, (task.python_env for task in study.tasks))
    if any(secret.resolve().is_relative_to(env) for env in envs):
        raise InputError(f"python_env: it would show the agent the answers in {secret}")
    shown = [path for task in study.tasks for path in task.mounts]
    shown += [path for agent in study.agents for path in agent.mounts]
    secret = secret.resolve()
    for path in shown:
        if secret.is_relative_to(path) or path.is_relative_to(secret):
            raise InputError(
                f"mounts: {path} would show the agent the answers in {secret}; keep the two apart"
            )
    for path in filter(None, (agent.inventory for agent in study.agents)):
        if secret.is_relative_to(path):
            raise InputError(f"inventory: {path} would show the agent the answers in {secret}")


def read_inventory(folder: Path) -> Files:
    """Read a folder that a person wrote, under the limits of any inventory."""
    if not folder.is_dir():
        raise InputError(f"inventory: {folder} is not a folder")
    run = enclosing_run(folder)
    if run and checkpoint_at(run, folder) and folder.name != "inventory":  # it holds games too
        return Checkpoint(folder).inventory()
    return files.read_users_folder(folder, INVENTORY_BYTES, INVENTORY_FILES)


def _check_imports(study: Study) -> None:
    """Only the built-in Python tool can forbid imports."""
    for agent in study.agents:
        if agent.harness != "builtin" and not all(task.imports for task in study.tasks):
            raise InputError(f"agent {agent.name}: imports = false needs the built-in harness")


def _task_info(spec: TaskSpec, task: Task) -> TaskInfo:
    for path in filter(None, [spec.python_env, *spec.mounts]):
        if not path.exists():
            raise InputError(f"task {spec.title}: {path} does not exist")
    given = spec.model_dump(include=set(Limits.model_fields), exclude_none=True)
    given["games"] = dict.fromkeys(SPLITS, 0) | task.limits.games | given["games"]
    with task_code():
        engines, judge = task.engines(), task.make_scorer().model
    return TaskInfo(
        name=TaskSpec(name=spec.name).title,
        version=task.version,
        options=task.model_dump(mode="json") | {"imports": spec.imports},
        engines=engines | mounts_digest(spec.mounts),
        limits=task.limits.model_copy(update=given),
        scale=task.scale,
        scored_split=task.scored_split,
        family=task.family,
        picture=task.picture,
        failures=dict(task.failures),
        graded_by=judge.model if judge else "",
        cues=task.cues,
        known_truth=task.known_truth,
    )


def _agent_info(agent: AgentSpec, inventory: Files) -> dict[str, str]:
    info = {"inventory": files.digest(inventory)} | registry.versions(agent)
    info |= mounts_digest(agent.mounts)
    for problem in registry.harness_kind(agent).check(inventory):
        raise InputError(f"agent {agent.name}: inventory: {problem}")
    for kind in prompts.VARIABLES:
        info[f"prompts.{kind}"] = prompts.digest(kind, agent)
    return info


def _prepare(manifest: Manifest, name: str, task: Task) -> list[str]:
    study = manifest.study
    rounds = max(map(study.rounds_of, study.agents))
    if study.schedule == "adaptive" or any(map(_plays_extra_games, study.agents)):
        with task_code():
            task.prepare_for_any_deal()
    if study.schedule == "adaptive":
        return _prepare_adaptive(manifest, name, task)
    counts = [design.planned_games(manifest, name, t) for t in range(rounds + 1)]
    needed = {split: sum(count[split] for count in counts) for split in SPLITS}
    if study.held_out == "fixed":
        needed |= {split: max(count[split] for count in counts) for split in SPLITS[1:]}
    if any(agent.gate != "valid" for agent in study.agents):
        if not needed["train"]:
            raise InputError(f"task {name}: games.train is 0, and a gate needs training games")
        needed["train"] += rounds * manifest.tasks[name].limits.games["train"]
    with task_code():
        warnings = task.prepare_lineages(study.seed, needed, study.lineages)
    return [f"{name}: {warning}" for warning in warnings]


def _plays_extra_games(agent: AgentSpec) -> bool:
    """For its gate, or for a learner that may practise."""
    return agent.gate != "valid" or agent.learner not in ("reflect", "examples", "playbook", "none")


def _prepare_adaptive(manifest: Manifest, name: str, task: Task) -> list[str]:
    """It stops where cases run out, so only the shortest curve has to fit."""
    study, info = manifest.study, manifest.tasks[name]
    needed: dict[Split, int] = {
        "train": min(3, max(map(study.rounds_of, study.agents))) * info.limits.games["train"],
        "id": (8 if study.held_out == "fresh" else 1) if info.scored_split == "id" else 0,
        "ood": min(1, info.limits.games.get("ood", 0)),
    }
    with task_code():
        warnings = task.prepare_lineages(study.seed, needed, study.lineages)
    return [f"{name}: {warning}" for warning in warnings]


def _require_games(name: str, info: TaskInfo) -> None:
    for split in SPLITS:
        if split in ("train", info.scored_split) and not info.limits.games.get(split):
            raise InputError(f'task {name}: games.{split} is 0, and schedule = "adaptive" needs it')
