"""Dealing a repository's commits: the earlier half for training, and the later half held out."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from plasticity.errors import InputError
from plasticity.sandbox import layers
from plasticity.store.records import Case, Files
from plasticity.study import Positive, Seconds, Split
from plasticity.tasks.cases.environment import Host, require_containers
from plasticity.tasks.cases.progress import Progress
from plasticity.tasks.cases.work import Assignment, WorkTask
from plasticity.tasks.contract import Deal
from plasticity.tasks.pool import ItemPool
from plasticity.tasks.repository import instructions, paths, results
from plasticity.tasks.repository.git import Git, GitError
from plasticity.tasks.repository.mining import Finding, Miner
from plasticity.tasks.repository.trees import APP
from plasticity.tasks.repository.verifier import Change

MOST_COMMITS = 5_000
PATIENCE = 20
"""So many candidates in a row without a case end the search: history has outrun the commands."""
SHOWN_CHARACTERS = 2_000
_FIRST_WORDS = re.compile(r"(?:^|[;&|(\n])\s*(?:\w+=\S*\s+)*([\w+-]+)(?=\s|;|$)")
_DEVELOPMENT_TOOLS = re.compile(
    r"node|npm|npx|yarn|pnpm|bun|deno|make|cmake|ctest|ninja|g?cc|[gc]\+\+|clang(\+\+)?|go|perl"
    r"|prove|ruby|rake|bundle|php|javac?|lua|tclsh|bats|uv"
)
INSTRUCTIONS = """\
Each episode asks for one change to a git repository, whose tests run with `{test}`. {where} \
The tests that judge the change, and those that passed before, must all pass. Changes to tests, to \
their configuration, to installed packages or outside the repository are undone first."""


@dataclass(frozen=True)
class Item:
    key: str
    split: Split
    case: Change
    group: str = ""

    @property
    def place(self) -> str:
        return f"commit {self.case.name}"


class _Pool(ItemPool[Item]):
    def __init__(self, path: Path, head: str, findings: list[Finding]) -> None:
        cases = [(f.commit, f.case) for f in reversed(findings) if f.case]
        items = [
            Item(commit, "train" if 2 * n < len(cases) else "id", case)
            for n, (commit, case) in enumerate(cases)
        ]
        super().__init__(path, items, attrgetter("key"))
        self.head = head
        self.findings = findings


class Repository(WorkTask):
    """One commit an episode: the agent makes it again from its parent, and its tests judge."""

    assignment: ClassVar[type[Assignment]] = Change

    test: str = ""
    """The shell command that runs the tests."""
    revision: str = Field("HEAD", exclude=True)
    """The newest commit to use."""
    cases: Positive = 60
    """The most cases to find."""
    test_seconds: Seconds = 600

    @property
    def host(self) -> Host:
        """A tool that a command begins with is named by the study too."""
        begun = filter(
            _DEVELOPMENT_TOOLS.fullmatch, _FIRST_WORDS.findall(f"{self.setup}\n{self.test}")
        )
        tools = ("git", *self.tools, *filter(shutil.which, begun))
        return Host(self.python_env, self.mounts, tuple(dict.fromkeys(tools)))

    def read(self) -> _Pool:
        if not self.test.strip():
            raise InputError(
                f"{self.path} is a git repository, and needs the command that runs its tests: "
                "--set test=pytest, or `test` in the study"
            )
        require_containers(self.host, self.path)
        head = self.head()
        pool = _Pool(self.path, head, self._search(head))
        if len(pool.items) < 2:
            raise InputError(
                f"{self.path}: {_summary(pool)} At least 2 are needed. Tests get their packages "
                f"from `setup`, `python_env` or `image`.{_details(pool)}"
            )
        return pool

    @property
    def _commits(self) -> _Pool:
        assert isinstance(self.pool, _Pool)
        return self.pool

    def head(self) -> str:
        """The commit that `revision` names."""
        git = Git(self.path)
        if git.text("rev-parse", "--show-prefix"):
            raise InputError(
                f"{self.path} lies within a repository; give its top, and `cd` in `test`"
            )
        try:
            return git.text(
                "rev-parse", "--verify", "--end-of-options", f"{self.revision}^{{commit}}"
            )
        except GitError:
            raise InputError(
                f"{self.path}: revision: there is no commit {self.revision!r}"
            ) from None

    def instructions(self) -> str:
        text = INSTRUCTIONS.format(test=self.test, where=self.explain(f"`/{APP}`"))
        return f"{self.description}\n\n{text}".strip()

    def engines(self) -> dict[str, str]:
        cases = [(item.key, item.case.instruction) for item in self.pool.items]
        return {
            "revision": self._commits.head,
            "cases": layers.name_for(cases, self._image_version()),
        }

    def preview(self, seed: int) -> str:
        return _summary(self._commits)

    def prepare(self, seed: int, needed: Mapping[Split, int]) -> list[str]:
        pool, warnings = self._commits, self.shortages("commits", seed, needed)
        first = next(item.key for item in pool.items if item.split == "id")
        changed = Git(self.path).changes(f"{first}^", pool.head)
        if later := list(filter(paths.is_instructions, changed)):
            warnings.append(
                f"{later[0]} was changed after the held-out commits began, and may tell of them; "
                "that would raise the starting score"
            )
        if self.network == "agent":
            warnings.append("with the network, an agent may find later versions of this repository")
        if not any(map(results.is_named, pool.items[-1].case.must_pass())):
            warnings.append(
                "the output of `test` names no test, so only its exit code and last line judge the "
                "work; make it verbose, or have it write JUnit XML into /logs/verifier"
            )
        return warnings

    def deal(self, deal: Deal) -> Case:
        item: Item = self.pool.draw(deal)
        setup = item.case.model_dump(mode="json")
        return Case(key=item.key, setup=setup, label=item.case.name, like_id=self.like_id(deal))

    def starting_inventory(self, harness: str) -> Files:
        return instructions.read(Git(self.path), self._commits.head, harness)

    def instruction_paths(self, harness: str) -> dict[str, str]:
        """Where each file of the starting inventory lies in the repository."""
        return instructions.sources(Git(self.path), self.head(), harness)

    def source_tree(self, case: Case) -> str:
        return f"{Change.model_validate(case.setup).environment.layers[-1]}/{APP}"

    def _dockerfile(self) -> str | Path | None:
        """A path may also be relative to the repository."""
        own = self.path / self.image if isinstance(self.image, str) else None
        return own if own and own.is_file() else self.image

    def _image_version(self) -> str | None:
        if not isinstance(image := self._dockerfile(), Path):
            return image
        inside = image.resolve().is_relative_to(self.path)
        return layers.name_for(image.read_bytes(), inside or layers.digest_of(image.parent, True))

    def _search(self, head: str) -> list[Finding]:
        """Newest first. Threads work ahead, and what they find beyond the last case is ignored."""
        git, host, progress = Git(self.path), self.host, Progress(self.path.name)
        options = self.test, self.setup, self._dockerfile(), self.network, self.test_seconds
        given = self.model_dump(include={"test", "setup", "network", "test_seconds"})
        miner = Miner(
            git,
            host,
            *options,
            layers.name_for(self.version, given, self._image_version(), host.version),
        )
        candidates = filter(miner.is_candidate, git.history(head, MOST_COMMITS))
        findings: list[Finding] = []
        found, workers = 0, os.cpu_count() or 1
        with ThreadPoolExecutor(workers) as threads:
            while batch := list(islice(candidates, 2 * workers)):
                for finding in threads.map(miner.examine, batch):
                    findings.append(finding)
                    found += bool(finding.case)
                    progress.say(
                        f"{found} of {self.cases} cases, from {len(findings)} commits tried"
                    )
                    recent = [f.case for f in findings[-PATIENCE:]]
                    if found == self.cases or (len(recent) == PATIENCE and not any(recent)):
                        return findings
        return findings


def _summary(pool: _Pool) -> str:
    reasons = Counter(finding.reason for finding in pool.findings if finding.reason)
    left_out = "; ".join(f"{count} where {reason}" for reason, count in reasons.most_common())
    found = (
        f"{len(pool.items)} cases, from {len(pool.findings)} commits that change code and tests."
    )
    return f"{found} Left out: {left_out}." if left_out else found


def _details(pool: _Pool) -> str:
    newest = {finding.reason: finding for finding in reversed(pool.findings) if finding.reason}
    return "".join(
        f"\n--- commit {one.commit[:10]}: {reason}\n{one.detail[-SHOWN_CHARACTERS:].strip()}"
        for reason, one in newest.items()
    )
