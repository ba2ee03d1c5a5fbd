"""From a commit to a case, if its tests fail before it and pass after. Each verdict is kept."""

import json
import math
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from plasticity.sandbox import images, layers
from plasticity.tasks.cases.environment import DOWNLOAD_CACHES, BrokenCaseError, Environment, Host
from plasticity.tasks.repository import future, paths, results, trees
from plasticity.tasks.repository.git import Commit, Git, GitError
from plasticity.tasks.repository.statement import statement
from plasticity.tasks.repository.trees import APP, Trees
from plasticity.tasks.repository.verifier import EXPECTED, Change

MOST_FILES = 50
"""A larger commit is no task for one episode."""
FEWEST_SECONDS, SLOWEST = 60, 10
"""Tests get a minute, or ten times as long as they take after the true fix."""
NO_ENVIRONMENT = "its environment could not be built"


@dataclass(frozen=True)
class Finding:
    commit: str
    case: Change | None = None
    reason: str = ""
    """Why there is no case, in words that all such commits share."""
    detail: str = ""


@dataclass(frozen=True)
class Miner:
    git: Git
    host: Host
    test: str
    setup: str
    image: str | Path | None
    network: str
    test_seconds: float
    version: str
    """A digest of all of these."""
    failed: dict[str, str] = field(default_factory=dict)
    """Why there is no environment, by the commit that it was to be built at."""

    def is_candidate(self, commit: Commit) -> bool:
        tested = any(blob and paths.is_test(path) for path, blob in commit.changes.items())
        return tested and 0 < len(self._code(commit)) <= MOST_FILES

    def examine(self, commit: Commit) -> Finding:
        name = layers.name_for("commit", commit.id, self.version)
        match layers.recall(name):
            case {"reason": reason, "detail": detail}:
                return Finding(commit.id, None, reason, detail)
            case {"case": known}:
                if (case := Change.model_validate(known)).is_cached():
                    return Finding(commit.id, case)
        try:
            found = self._try(commit, self._environment(commit))
        except (BrokenCaseError, images.BuildError, GitError) as error:
            # Not kept: the network may be back next time.
            return Finding(commit.id, None, NO_ENVIRONMENT, str(error))
        why = {"reason": found.reason, "detail": found.detail}
        layers.remember(name, {"case": found.case.model_dump()} if found.case else why)
        return found

    def _code(self, commit: Commit) -> list[str]:
        fix = (path for path in commit.changes if not paths.is_protected(path, self.test))
        return [p for p in fix if not paths.is_prose(p) and not paths.is_instructions(p)]

    def _environment(self, commit: Commit) -> Environment:
        """Built where the dependencies last changed, so that it is shared and from the past."""
        manifests = [f":(glob)**/{pattern}" for pattern in paths.MANIFESTS.split()]
        earlier = self.git.text("rev-list", "-1", "--first-parent", commit.parent, "--", *manifests)
        with suppress(BrokenCaseError, images.BuildError):
            if earlier not in ("", commit.parent):
                return self._built_at(earlier)
        return self._built_at(commit.parent)

    def _built_at(self, commit: str) -> Environment:
        if commit not in self.failed:
            try:
                return self._build(commit)
            except (BrokenCaseError, images.BuildError) as error:
                self.failed[commit] = str(error)
        raise BrokenCaseError(self.failed[commit])

    def _build(self, commit: str) -> Environment:
        environment = self._system(commit)
        environment.workdir, environment.memory_bytes = f"/{APP}", 8 << 30
        environment.env = environment.env | {"PLASTICITY_REPOSITORY": "1"}
        if not self.setup:
            return environment
        checkout = Trees(self.git, environment.layers).checkout(commit)
        installed = self.host.set_up(environment.plus(checkout), self.setup)
        return environment.plus(installed, trees.hiding([f"{APP}/.git"]))

    def _system(self, commit: str) -> Environment:
        if not self.image:
            return Environment(tools=self.host.tools)
        if isinstance(self.image, Path) and self.image.resolve().is_relative_to(self.git.folder):
            # The repository's own Dockerfile may copy the repository, so it gets that of the time.
            context = layers.path(Trees(self.git).checkout(commit)) / APP
            image = images.load(self.image, context)
            stale = [f"{APP}/{path}" for path in (".git", *self.git.tree(commit))]
        else:
            image, stale = images.load(self.image), [APP]
        return Environment.of(image).plus(trees.hiding([*stale, *DOWNLOAD_CACHES]))

    def _try(self, commit: Commit, environment: Environment) -> Finding:
        code = self._code(commit)
        if place := future.find_answer(self.git, commit, code, environment, self.host):
            return Finding(commit.id, None, "the environment holds a copy of its answer", place)
        case = self._case(commit, environment)
        first = case.run(self.host, case.fix)
        after, output = first.passed, first.output
        if not after:
            return Finding(commit.id, None, "no test passes after it", output)
        # Many a commit mends a hang.
        enough = max(FEWEST_SECONDS, math.ceil(SLOWEST * first.seconds))
        case.test_seconds = min(self.test_seconds, enough)
        before = case.run(self.host).passed
        if not after - before:
            return Finding(commit.id, None, "no test fails before it and passes after", output)
        again = case.run(self.host, case.fix).passed
        # What varies is not asked for. A name may vary too, with a time or an address in it.
        expected = after & again
        failing = expected - (before | case.run(self.host).passed)
        if not failing or (results.SUCCESS in after) != (results.SUCCESS in again):
            return Finding(commit.id, None, "its tests are flaky", output)
        case.expected = _expected_layer(expected)
        case.instruction = self._statement(commit, code, list(failing))
        return Finding(commit.id, case)

    def _case(self, commit: Commit, environment: Environment) -> Change:
        made = Trees(self.git, environment.layers)
        changed = {p: blob for p, blob in commit.changes.items() if not paths.is_instructions(p)}
        files = {p: b for p, b in self.git.tree(commit.id).items() if not paths.is_instructions(p)}
        tests = {p: b for p, b in (files | changed).items() if paths.is_protected(p, self.test)}
        return Change(
            name=commit.id[:10],
            instruction="",
            environment=environment.plus(made.checkout(commit.parent)),
            tests=made.files(tests),
            fix=made.files({path: blob for path, blob in changed.items() if path not in tests}),
            command=self.test,
            test_seconds=self.test_seconds,
            agent_network=self.network == "agent",
            tests_network=self.network != "off",
        )

    def _statement(self, commit: Commit, code: list[str], failing: list[str]) -> str:
        options = "--format=%B%n%n", "--encoding=UTF-8", "--no-show-signature", "--max-count=10"
        message = self.git.text("log", *options, f"{commit.parent}..{commit.id}")
        tests = list(filter(paths.is_test, commit.changes))[: 10 * MOST_FILES]
        added = (self.git.added_lines(commit, some) for some in (code, tests))
        return statement(message, next(added), next(added), failing)


def _expected_layer(expected: Counter[str]) -> str:
    text = json.dumps(expected, sort_keys=True).encode()
    return layers.make(layers.name_for(text), lambda root: (root / EXPECTED).write_bytes(text))
