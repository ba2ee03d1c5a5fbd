"""Dealing a repository's commits: the earlier half for training, and the later half held out."""

import os
import re
import shutil
import textwrap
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
from plasticity.tasks.repository import instructions, results
from plasticity.tasks.repository.environments import Builder, OwnDockerfile
from plasticity.tasks.repository.git import Git, GitError
from plasticity.tasks.repository.mining import Finding, Miner
from plasticity.tasks.repository.trees import APP
from plasticity.tasks.repository.verifier import CommitCase
from plasticity.wording import counted

MOST_COMMITS = 5_000
PATIENCE = 20
"""So many candidates in a row without a case end the search: older code needs other commands."""
SHOWN_CHARACTERS = 2_000
EXAMPLE_CHARACTERS = 600
_FIRST_WORDS = re.compile(r"(?:^|[;&|(\n])\s*(?:\w+=\S*\s+)*([\w+-]+)(?=\s|;|$)")
_DEVELOPMENT_TOOLS = re.compile(
    r"node|npm|npx|yarn|pnpm|bun|deno|make|cmake|ctest|ninja|g?cc|[gc]\+\+|clang(\+\+)?|go|perl"
    r"|prove|ruby|rake|bundle|php|javac?|lua|tclsh|bats|uv"
)
INSTRUCTIONS = """\
Each game asks for one change to a git repository, whose tests run with `{test}`. {where} \
The tests that judge the change, and those that passed before, must all pass. Changes to tests, to \
their configuration, to installed packages or outside the repository are undone first."""
OLD_INSTRUCTIONS = (
    "Learning starts from the instructions and skills as they were before {commit}, the first "
    "held-out commit, since later ones could give it away."
)
NEW_INSTRUCTIONS = (
    "The instructions are newer than the first held-out commit, so learning starts without their "
    "lines and skills that name or quote what those commits added."
)


@dataclass(frozen=True)
class _Item:
    key: str
    split: Split
    case: CommitCase
    group: str = ""

    @property
    def place(self) -> str:
        return f"commit {self.case.name}"


class _Pool(ItemPool[_Item]):
    def __init__(self, path: Path, head: str, image_digest: str, findings: list[Finding]) -> None:
        cases = [(f.commit, f.case) for f in reversed(findings) if f.case]
        items = [
            _Item(commit, "train" if 2 * n < len(cases) else "id", case)
            for n, (commit, case) in enumerate(cases)
        ]
        super().__init__(path, items, attrgetter("key"))
        self.head = head
        self.image_digest = image_digest
        self.findings = findings


class Repository(WorkTask):
    """One commit a game: the agent makes it again from its parent, and its tests judge."""

    assignment: ClassVar[type[Assignment]] = CommitCase

    test: str = ""
    """The shell command that runs the tests."""
    revision: str = Field("HEAD", exclude=True)
    """The newest commit to use."""
    cases: Positive = 60
    """The most cases to find."""
    test_seconds: Seconds = 600

    @property
    def host(self) -> Host:
        """A common tool that `test` or `setup` calls is given without being listed in `tools`."""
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
        head = self._head()
        builder = Builder(Git(self.path), self.host, self.setup, self._image(head))
        digest = builder.image_digest()
        pool = _Pool(self.path, head, digest, self._search(head, builder, digest))
        if len(pool.items) < 2:
            raise InputError(
                f"{self.path}: {_summary(pool)} At least 2 are needed. Tests get their packages "
                f"from `setup`, `python_env` or `image`.{_details(pool)}"
                + "".join(f"\n{warning}" for warning in self._unused_edits(head))
            )
        return pool

    @property
    def _commits(self) -> _Pool:
        assert isinstance(self.pool, _Pool)
        return self.pool

    def _head(self) -> str:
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
            "cases": layers.name_for(cases, self._commits.image_digest),
        }

    def preview(self, seed: int) -> str:
        git, pool = Git(self.path), self._commits
        first = next(item.key for item in pool.items if item.split == "id")
        then, now = (instructions.read(git, at, "") for at in (f"{first}^", pool.head))
        note = OLD_INSTRUCTIONS.format(commit=first[:10]) if then else NEW_INSTRUCTIONS
        example = textwrap.indent(pool.items[0].case.instruction[:EXAMPLE_CHARACTERS], "    ")
        lines = [_summary(pool), f"Of the cases: {self.describe_splits(seed)}."]
        lines += [note] * (then != now)
        return "\n".join([*lines, "The oldest case tells the agent:", example])

    def prepare(self, seed: int, needed: Mapping[Split, int]) -> list[str]:
        pool, warnings = self._commits, self.shortages("commits", seed, needed)
        warnings += self._unused_edits(pool.head)
        if self.network == "agent":
            warnings.append("with the network, an agent may find later versions of this repository")
        if not any(map(results.is_named, pool.items[-1].case.must_pass())):
            warnings.append(
                "the output of `test` names no test, so only its exit code and last line judge the "
                "work; make it verbose, or have it write JUnit XML into /logs/verifier"
            )
        return warnings

    def deal(self, deal: Deal) -> Case:
        item: _Item = self.pool.draw(deal)
        setup = item.case.model_dump(mode="json")
        label = f"{item.case.name} {textwrap.shorten(item.case.subject, 60, placeholder='...')}"
        return Case(key=item.key, setup=setup, label=label, like_id=self.like_id(deal))

    def starting_inventory(self, harness: str) -> Files:
        git, pool = Git(self.path), self._commits
        held_out = [git.commit(item.key) for item in pool.items if item.split == "id"]
        return instructions.starting(git, held_out, pool.head, harness)

    def checked_out(self, name: str) -> tuple[str, bytes | None]:
        """Where a file lies in the user's checkout, past any links, and what it holds now."""
        git, file = Git(self.path), (self.path / name).resolve()
        if git.text("rev-parse", "--is-bare-repository") == "true":
            return name, git.read([f"HEAD:{name}"])[0]
        path = file.relative_to(self.path).as_posix() if file.is_relative_to(self.path) else name
        return path, file.read_bytes() if file.is_file() else None

    def source_tree(self, case: Case) -> str:
        return f"{CommitCase.model_validate(case.setup).environment.layers[-1]}/{APP}"

    def _image(self, head: str) -> str | Path | OwnDockerfile | None:
        """A Dockerfile's path may also be relative to the repository."""
        image = self.image
        if isinstance(image, str) and (self.path / image).is_file():
            image = self.path / image
        if isinstance(image, Path) and image.resolve().is_relative_to(self.path):
            return OwnDockerfile.of(Git(self.path), head, image)
        self.require_own_folder(image)
        return image

    def _unused_edits(self, head: str) -> list[str]:
        own = self._image(head)
        if isinstance(own, OwnDockerfile) and own.latest != (self.path / own.path).read_bytes():
            return [
                f"image: each commit is built with the {own.path} that it had; to use the one in "
                "your checkout, copy it to a file that is not in git"
            ]
        return []

    def _search(self, head: str, builder: Builder, image_digest: str) -> list[Finding]:
        """Newest first. Threads work ahead, and what they find beyond the last case is ignored."""
        git, host, progress = builder.git, builder.host, Progress(self.path.name)
        options = self.model_dump(include={"test", "setup", "network", "test_seconds"})
        version = layers.name_for(self.version, options, image_digest, host.version)
        miner = Miner(git, host, self.test, builder, self.network, self.test_seconds, version)
        candidates = filter(miner.is_candidate, git.history(head, MOST_COMMITS))
        findings: list[Finding] = []
        found, workers = 0, os.cpu_count() or 1
        with ThreadPoolExecutor(workers) as threads:
            while batch := list(islice(candidates, 2 * workers)):
                for finding in threads.map(miner.examine, batch):
                    findings.append(finding)
                    found += bool(finding.case)
                    progress.say(
                        f"tried {counted(len(findings), 'commit')} and found "
                        f"{counted(found, 'case')}; the search stops at {self.cases:,}"
                    )
                    recent = [f.case for f in findings[-PATIENCE:]]
                    if found == self.cases or (len(recent) == PATIENCE and not any(recent)):
                        return findings
        return findings


def _summary(pool: _Pool) -> str:
    reasons = Counter(finding.reason for finding in pool.findings if finding.reason)
    left_out = "; ".join(f"{count} where {reason}" for reason, count in reasons.most_common())
    tried = counted(len(pool.findings), "commit that changes", "commits that change")
    found = f"{counted(len(pool.items), 'case')}, from {tried} code and tests."
    return f"{found} Left out: {left_out}." if left_out else found


def _details(pool: _Pool) -> str:
    newest = {finding.reason: finding for finding in reversed(pool.findings) if finding.reason}
    return "".join(
        f"\n--- commit {one.commit[:10]}: {reason}\n{one.detail[-SHOWN_CHARACTERS:].strip()}"
        for reason, one in newest.items()
    )
