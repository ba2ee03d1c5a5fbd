"""Making a case ready, and proving that it can be scored."""

import re
from dataclasses import dataclass
from pathlib import Path

from plasticity.sandbox import changes, images, layers
from plasticity.tasks.cases import faults, folder
from plasticity.tasks.cases.config import Config, variables
from plasticity.tasks.cases.environment import BrokenCaseError, Environment, Host
from plasticity.tasks.cases.testing import EARLY_EXIT, Report
from plasticity.tasks.cases.verifier import FolderCase
from plasticity.tasks.cases.work import WorkTask

SOLUTION_SECONDS = 3600
COMPOSE_FILES = ("docker-compose.yaml", "docker-compose.yml")


class FlakyCaseError(BrokenCaseError):
    def __init__(self, work: str) -> None:
        super().__init__(f"it is flaky: {work} got two different rewards")


@dataclass(frozen=True)
class Trial:
    assignment: FolderCase | None = None
    problem: str = ""
    """Why there is no assignment."""
    untouched: float = 0
    """The reward for no work."""


def try_case(task: WorkTask, entry: folder.Entry, common: str, again: bool) -> Trial:
    """`common` is a digest of what all of the task's cases depend on.

    A verdict is kept, so that a resumed run deals the same cases. `again` retries a broken case,
    whose cause may have been mended. It does not retry a flaky one, which could pass by luck.
    """
    try:
        image = entry.image and images.digest(entry.image)
    except images.BuildError as error:
        return Trial(problem=str(error))
    name = layers.name_for("trial", common, entry.folder.name, entry.key, entry.mark, image)
    match layers.recall(name):
        case {"problem": problem, "flaky": flaky} if flaky or not again:
            return Trial(problem=problem)
        case {"assignment": known, "untouched": untouched}:
            if (assignment := FolderCase.model_validate(known)).is_cached():
                return Trial(assignment, untouched=untouched)
    entry.require_unchanged()
    config = folder.read_config(entry.folder)
    try:
        assignment = _assignment(task, entry.folder, config)
    except (BrokenCaseError, images.BuildError) as error:
        return Trial(problem=str(error))  # Not kept: the network may be back next time.
    try:
        assignment, untouched = _prove(task.host, assignment, entry.folder / "solution", config)
    except BrokenCaseError as error:
        if not (assignment.tests_network and faults.OUTAGE.search(str(error))):
            flaky = isinstance(error, FlakyCaseError)
            layers.remember(name, {"problem": str(error), "flaky": flaky})
        return Trial(problem=str(error))
    entry.require_unchanged()
    layers.remember(name, {"assignment": assignment.model_dump(), "untouched": untouched})
    return Trial(assignment, untouched=untouched)


def _assignment(task: WorkTask, case: Path, config: Config) -> FolderCase:
    config.refuse_what_we_lack()
    agent, verifier = config.agent, config.verifier
    instruction = folder.read_instruction(case)
    return FolderCase(
        name=case.name,
        instruction=instruction,
        test_env=variables(verifier.env),
        test_seconds=config.allowing_for_cpus(verifier.timeout_sec),
        agent_seconds=agent.timeout_sec and config.allowing_for_cpus(agent.timeout_sec),
        agent_network=config.has_network(agent, task.network == "agent"),
        tests_network=config.has_network(verifier, task.network != "off"),
        tests=folder.scripts_layer(case / "tests"),
        environment=_environment(task, case / "environment", config, instruction),
    )


def _environment(task: WorkTask, source: Path, config: Config, instruction: str) -> Environment:
    asked, dockerfile = config.environment, source / "Dockerfile"
    env = variables(asked.env)
    for name in COMPOSE_FILES:
        if (source / name).exists():
            raise BrokenCaseError(f"it has a {name}, and the sandbox runs no services")
    if dockerfile.exists() and re.search(
        rb"(?im)^\s*ENTRYPOINT\s+(?!\[\s*\])", dockerfile.read_bytes()
    ):
        raise BrokenCaseError("its Dockerfile has an ENTRYPOINT, which the sandbox does not run")
    own = asked.docker_image or (dockerfile if dockerfile.exists() else None)
    if image := own or task.image:
        environment = Environment.of(images.load(image))
    else:
        environment = Environment(tools=task.tools)
    environment.workdir = asked.workdir or (environment.workdir if own else "/app")
    if environment.workdir.startswith("/workspace") or (own and "/workspace" in instruction):
        environment.workspace = "/plasticity"
    if asked.skills_dir:
        env["PLASTICITY_SKILLS"] = asked.skills_dir
    environment.env = environment.env | env
    if "root" in (config.agent.user, config.verifier.user):
        environment.ids = 0, 0
    if asked.memory_mb:
        environment.memory_bytes = asked.memory_mb << 20
    if asked.storage_mb:
        environment.disk_bytes = asked.storage_mb << 20
    if source.is_dir() and not dockerfile.exists():
        environment = environment.plus(folder.files_layer(source, environment.workdir))
    return (
        environment.plus(task.host.set_up(environment, task.setup)) if task.setup else environment
    )


def _prove(
    host: Host, case: FolderCase, solution: Path, config: Config
) -> tuple[FolderCase, float]:
    report = case.run(host)
    _allow_signs(case, report)
    untouched = case.reward(report) or 0
    if untouched == 1:
        raise BrokenCaseError("the tests pass on the untouched files")
    if (solution / "solve.sh").is_file():
        _try_solution(host, case, solution, variables(config.solution.env))
        case.proven = True
    elif fault := case.fault(host, report, worked=False):
        raise BrokenCaseError(fault)
    if not report.result.timed_out and (case.reward(case.run(host)) or 0) != untouched:
        raise FlakyCaseError("the untouched files")
    return case, untouched


def _allow_signs(case: FolderCase, honest: Report) -> None:
    """An early exit is never allowed: a case may start from a program that makes one."""
    case.usual_signs = sorted(honest.signs.union(case.usual_signs) - {EARLY_EXIT})


def _try_solution(host: Host, case: FolderCase, source: Path, env: dict[str, str]) -> None:
    """The solution gets what an agent would, and is judged as an agent is."""
    layer = folder.scripts_layer(source)
    with changes.Changes() as work:
        container = case.environment.container(work, layer, network=case.agent_network)
        script, seconds = case.command("/solution/solve.sh"), case.agent_seconds or SOLUTION_SECONDS
        solved = host.run(container, script, seconds, {"DEBIAN_FRONTEND": "noninteractive"} | env)
        reports = [case.run(host, work), case.run(host, work)]
    _allow_signs(case, reports[0])
    rewards = {case.reward(report) for report in reports}
    if rewards == {1}:
        return
    if 1 in rewards:
        raise FlakyCaseError("its own solution")
    lines = ["its own solution fails the tests"]
    if not case.agent_network and faults.fetches(faults.read_scripts(source)):
        lines.append('solve.sh fetches something, and so needs `network = "agent"`.')
    lines += ["--- solve.sh", solved.output.strip(), "--- the tests", case.explain(reports[0])]
    raise BrokenCaseError("\n".join(filter(None, lines)))
