"""`ablate` and `evaluate`. Each experiment is a small run of its own, with its own cap.

So it can use any agent and task, and cannot touch the scores or the costs of the run that holds it.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from plasticity.agents.chat.inventory import PROMPT
from plasticity.diagnosis.coverage import active
from plasticity.episodes.jobs import together
from plasticity.episodes.player import Player
from plasticity.errors import InputError
from plasticity.experiments.records import FOLDER, RESULT, Experiment, Kind
from plasticity.experiments.subjects import Choice, Subject, checkpoints, subject_at, told_apart
from plasticity.experiments.trial import BEYOND_PLAY, TrialSetup
from plasticity.experiments.user_files import usual_harness
from plasticity.running import start
from plasticity.running.description import describe
from plasticity.running.runner import Observer, Runner
from plasticity.store import files
from plasticity.store.run import Run
from plasticity.study import AgentSpec, Study, TaskSpec, load_study, nearest, parse
from plasticity.study.agent import NO_LEARNING
from plasticity.tasks.registry import load_task

MOST_GAMES = 10_000
DEFAULT_OUT = Path("runs", "evaluations")


def ablate(
    run: Run | str | Path,
    choice: Choice = Choice(),  # noqa: B008
    *,
    artifacts: Sequence[str] = (),
    placebo: bool = False,
    forced: bool = False,
    games: int | None = None,
    budget_usd: float | None = None,
    settings: Mapping[str, Any] | None = None,
    observer: Observer | None = None,
) -> Experiment:
    """Replay checkpoints' games without each artifact, and without all. Call again to resume.

    `placebo` also replays them with filler of the same size, and `forced` with use ordered.
    `settings` replaces keys of the agents' tables, such as `base_url`.
    """
    run = run if isinstance(run, Run) else Run(run)
    subjects = {
        (s.origin.agent, s.origin.task, s.origin.lineage): s
        for s in checkpoints(run, choice)
        if s.origin and active(s.inventory)
    }
    if not subjects:
        raise InputError(f"{run.path}: the inventory is empty, so there is nothing to take out")
    names = list(dict.fromkeys(a.id for s in subjects.values() for a in active(s.inventory)))
    for name in artifacts:
        if name not in names:
            raise InputError(f"there is no active artifact {name!r}; {nearest(name, names)}")

    def set_up(player: Player) -> TrialSetup | None:
        lineage = player.lineage
        if not (subject := subjects.get((lineage.agent, lineage.task, lineage.number))):
            return None
        chosen = [a for a in active(subject.inventory) if a.id in (artifacts or names)]
        return (
            TrialSetup(player, subject, chosen, placebo=placebo, forced=forced) if chosen else None
        )

    agents = [a for a in run.study.agents if any(key[0] == a.name for key in subjects)]
    tasks = [t for t in run.study.tasks if any(key[1] == t.title for key in subjects)]
    study = _study(run.study, [dict(a) | dict(settings or {}) for a in agents], tasks, budget_usd)
    study = _on_games_of(run, study)
    return _carry_out("ablate", study, run.path, list(subjects.values()), set_up, games, observer)


def evaluate(
    inventory: Run | str | Path,
    choice: Choice = Choice(),  # noqa: B008
    *,
    against: Run | str | Path | None = None,
    agent: str | None = None,
    task: str | None = None,
    study: Study | str | Path | None = None,
    out: str | Path | None = None,
    games: int | None = None,
    budget_usd: float | None = None,
    settings: Mapping[str, Any] | None = None,
    observer: Observer | None = None,
) -> Experiment:
    """Score an inventory against another, or the empty one, on games that neither trained on.

    The agents and tasks of `study` play, or else those of the inventory's run. `agent` and `task`
    pick one of each, and `task` may be a new one. `settings` replaces keys of the agent's table;
    with `model`, it is a new agent's whole table.
    """
    path = inventory.path if isinstance(inventory, Run) else Path(inventory)
    host = Path(out) if out else None
    subject = subject_at(path, choice, host, "--from-")
    rival = against.path if isinstance(against, Run) else against
    other = None
    if rival:
        subject, other = told_apart(subject, subject_at(Path(rival), Choice(), host))
    folder = Path(out) if out else subject.run.path if subject.run else DEFAULT_OUT
    whole_folder = not subject.origin and not (path / ".git").exists()
    if whole_folder and folder.resolve().is_relative_to(path.resolve()):
        raise InputError(f"results would be stored inside the inventory {path}; give another --out")
    given = load_study(study) if isinstance(study, str | Path) else study
    base = given or (subject.run.study if subject.run else None)
    if subject.origin and not given:
        task = task or subject.origin.task
        agent = agent or (None if "model" in (settings or {}) else subject.origin.agent)
    tasks, settings = _tasks(base, task), settings or {}
    if "model" in settings and _is_instructions(subject):
        loaded = load_task(tasks[0], base.folder if base else Path.cwd())
        settings = usual_harness(dict(settings), loaded, path) | dict(settings)
    design = _study(base, _agents(base, agent, settings), tasks, budget_usd)
    if subject.run:
        design = _on_games_of(subject.run, design)

    def set_up(player: Player) -> TrialSetup | None:
        number = subject.origin.lineage if subject.origin else 0
        if player.lineage.number != number:
            return None
        harness = player.agent.harness
        return TrialSetup(player, subject.seen_by(harness), [], other and other.seen_by(harness))

    subjects = [subject, other] if other else [subject]
    return _carry_out("evaluate", design, folder, subjects, set_up, games, observer)


def _agents(
    base: Study | None, name: str | None, settings: Mapping[str, Any]
) -> list[dict[str, Any]]:
    if "model" in settings:
        return [{"name": name} | dict(settings)]
    if not base:
        raise InputError("say who plays: give --model, or --study, or a run folder as --out")
    names = [agent.name for agent in base.agents]
    if name and name not in names:
        raise InputError(f"there is no agent {name!r}; {nearest(name, names)}")
    players: dict[str, dict[str, Any]] = {}
    for agent in (agent for agent in base.agents if name in (None, agent.name)):
        # Agents that differ only in how they learn would play the same games twice.
        play = agent.model_dump_json(exclude={"name", "prompts", *NO_LEARNING})
        players.setdefault(f"{play} {agent.prompts.act}", dict(agent) | dict(settings))
    return list(players.values())


def _is_instructions(subject: Subject) -> bool:
    """Whether it belongs in the model's prompt, like what `improve` takes and hands over."""
    path = subject.path
    own = (path.is_file() and path.suffix != ".py") or (path / ".git").exists()
    return not subject.origin and (own or PROMPT in subject.inventory)


def _tasks(base: Study | None, name: str | None) -> list[TaskSpec]:
    tasks = [task for task in base.tasks if name in (None, task.title, task.name)] if base else []
    if tasks:
        return tasks
    if not name:
        raise InputError("say what is played: give --task, or --study, or a run folder as --out")
    # A file that is named here lies relative to the caller, and not to the study.
    file, colon, member = name.partition(":")
    is_path = Path(file).exists() and (Path(file).suffix or "/" in file)
    return [TaskSpec(name=f"{Path(file).resolve()}{colon}{member}" if is_path else name)]


def _study(
    base: Study | None, agents: list[dict[str, Any]], tasks: list[TaskSpec], budget: float | None
) -> Study:
    """A study with no rounds, and so no learning."""
    kept = base.model_dump(include={"seed", "lineages", "concurrency", "folder"}) if base else {}
    unlearnt = NO_LEARNING | {"inventory": None, "parent": None, "rounds": None, "budget_usd": None}
    players = [parse(AgentSpec, agent | unlearnt, "agent") for agent in agents]
    setups = {"rounds": 0, "budget_usd": budget, "agent": players, "task": tasks}
    return parse(Study, kept | setups, "")


def _on_games_of(run: Run, study: Study) -> Study:
    """With another seed, the run's training cases could be dealt as held-out ones."""
    return study.model_copy(update={"seed": run.study.seed, "lineages": run.most_lineages})


def _carry_out(
    kind: Kind,
    study: Study,
    folder: Path,
    subjects: list[Subject],
    set_up: Callable[[Player], TrialSetup | None],
    games: int | None,
    observer: Observer | None,
) -> Experiment:
    if games is not None and not 1 <= games <= MOST_GAMES:
        raise InputError(f"games: give a number from 1 to {MOST_GAMES:,}, not {games}")
    out = folder / FOLDER / f"{kind}-{_identity(study, subjects)}"

    async def work(runner: Runner) -> None:
        setups = list(filter(None, map(set_up, runner.players)))
        for setup in setups:
            for problem in setup.player.harness.check(setup.subject.inventory):
                raise InputError(f"agent {setup.player.agent.name}: inventory: {problem}")
        all_dealt = [await setup.deal(games) for setup in setups]
        trials = await together(*map(TrialSetup.play, setups, all_dealt))
        experiment = Experiment(
            kind=kind,
            name=out.name,
            finished=time.time(),
            billed_usd=runner.meter.billed_usd,
            nominal=any(runner.meter.tariff(agent).nominal for agent in study.agents),
            trials=trials,
        )
        files.write_file(out / RESULT, files.dump(experiment, indent=1))

    start.run(study, out, observer=observer, work=work)
    return Experiment.model_validate_json((out / RESULT).read_bytes())


def _identity(study: Study, subjects: list[Subject]) -> str:
    """Equal for two commands whose games may be mixed, so that the second resumes the first."""
    manifest = describe(study).manifest
    agents = [agent.model_dump(exclude=BEYOND_PLAY - {"price"}) for agent in study.agents]
    played = [
        (files.digest(s.inventory), s.origin, s.run and s.run.manifest.created) for s in subjects
    ]
    # Without an origin, the games are those of the run's last checkpoint, which moves as it grows.
    rounds = [s.run.last_checkpoint for s in subjects if s.run and not s.origin]
    parts = [study.seed, agents, manifest.agents, manifest.tasks, played, rounds]
    return files.digest({"": to_json(parts)})[:10]
