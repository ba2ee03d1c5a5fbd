"""From a commit to a case, if its tests fail before it and pass after. Each verdict is kept."""

import json
import math
from dataclasses import dataclass

from plasticity.sandbox import layers
from plasticity.tasks.cases.environment import BrokenCaseError, Environment, Host
from plasticity.tasks.repository import future, paths, results
from plasticity.tasks.repository.environments import Builder
from plasticity.tasks.repository.git import Commit, Git, GitError
from plasticity.tasks.repository.statement import statement
from plasticity.tasks.repository.trees import Trees
from plasticity.tasks.repository.verifier import EXPECTED, CommitCase

MOST_FILES = 50
"""A larger commit is too much for one game."""
FEWEST_SECONDS, SLOWEST = 60, 10
"""Tests get a minute, or ten times as long as they take after the true fix."""
LOG_OPTIONS = "--encoding=UTF-8", "--no-show-signature"
NO_ENVIRONMENT = "its environment could not be built"


@dataclass(frozen=True)
class Finding:
    """What came of trying one commit."""

    commit: str
    case: CommitCase | None = None
    reason: str = ""
    """Why there is no case, in words that all such commits share."""
    detail: str = ""


@dataclass(frozen=True)
class Miner:
    git: Git
    host: Host
    test: str
    builder: Builder
    network: str
    test_seconds: float
    version: str
    """A digest of all of these."""

    def is_candidate(self, commit: Commit) -> bool:
        tested = any(blob and paths.is_test(path) for path, blob in commit.changes.items())
        return tested and 0 < len(self._code(commit)) <= MOST_FILES

    def examine(self, commit: Commit) -> Finding:
        name = layers.name_for("commit", commit.id, self.version)
        match layers.recall(name):
            case {"reason": reason, "detail": detail}:
                return Finding(commit.id, None, reason, detail)
            case {"case": known}:
                if (case := CommitCase.model_validate(known)).is_cached():
                    return Finding(commit.id, case)
        try:
            found = self._try(commit, self.builder.environment(commit.parent))
        except (BrokenCaseError, GitError) as error:
            # Not kept: the network may be back next time.
            return Finding(commit.id, None, NO_ENVIRONMENT, str(error))
        why = {"reason": found.reason, "detail": found.detail}
        layers.remember(name, {"case": found.case.model_dump()} if found.case else why)
        return found

    def _code(self, commit: Commit) -> list[str]:
        fix = (path for path in commit.changes if not paths.is_protected(path, self.test))
        return [p for p in fix if not paths.is_prose(p) and not paths.is_instructions(p)]

    def _try(self, commit: Commit, environment: Environment) -> Finding:
        code = self._code(commit)
        fix = self.git.added_lines(commit, code)
        place = future.find_answer(self.git, commit, code, environment, self.host)
        if future.has_line(self.builder.later_dockerfile(commit.parent), fix):
            place = "The Dockerfile has a line of its fix."
        if place:
            return Finding(commit.id, None, "the environment holds a copy of its answer", place)
        case = self._case(commit, environment)
        first = case.run(self.host, case.fix)
        after, output = first.passed, first.output
        if not after:
            return Finding(commit.id, None, "no test passes after it", output)
        # Before a commit that mends a hang, its tests would use up the whole time limit.
        enough = max(FEWEST_SECONDS, math.ceil(SLOWEST * first.seconds))
        case.test_seconds = min(self.test_seconds, enough)
        before = case.run(self.host).passed
        if not after - before:
            return Finding(commit.id, None, "no test fails before it and passes after", output)
        second = case.run(self.host, case.fix)
        again = second.passed
        # What varies is not asked for. A name may vary too, with a time or an address in it.
        expected = after & again
        failing = expected - (before | case.run(self.host).passed)
        if not failing or (results.SUCCESS in after) != (results.SUCCESS in again):
            return Finding(commit.id, None, "its tests are flaky", output)
        case.expected = layers.one_file(EXPECTED, json.dumps(expected, sort_keys=True).encode())
        case.usual_signs = sorted(first.signs | second.signs)
        case.instruction = self._statement(commit, fix, list(failing))
        return Finding(commit.id, case)

    def _case(self, commit: Commit, environment: Environment) -> CommitCase:
        made = Trees(self.git, environment.layers)
        changed = {p: blob for p, blob in commit.changes.items() if not paths.is_instructions(p)}
        files = {p: b for p, b in self.git.tree(commit.id).items() if not paths.is_instructions(p)}
        tests = {p: b for p, b in (files | changed).items() if paths.is_protected(p, self.test)}
        return CommitCase(
            name=commit.id[:10],
            subject=self.git.text("log", *LOG_OPTIONS, "--format=%s", "-1", commit.id),
            instruction="",
            environment=environment.plus(made.checkout(commit.parent)),
            tests=made.files(tests),
            fix=made.files({path: blob for path, blob in changed.items() if path not in tests}),
            command=self.test,
            test_seconds=self.test_seconds,
            agent_network=self.network == "agent",
            tests_network=self.network != "off",
        )

    def _statement(self, commit: Commit, fix: list[str], failing: list[str]) -> str:
        options = *LOG_OPTIONS, "--format=%B%n%n", "--max-count=10"
        message = self.git.text("log", *options, f"{commit.parent}..{commit.id}")
        tests = list(filter(paths.is_test, commit.changes))[: 10 * MOST_FILES]
        return statement(message, fix, self.git.added_lines(commit, tests), failing)
