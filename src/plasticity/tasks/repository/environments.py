"""The system and the packages of a commit, built from nothing that came after it."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from plasticity.sandbox import images, layers
from plasticity.tasks.cases.environment import DOWNLOAD_CACHES, BrokenCaseError, Environment, Host
from plasticity.tasks.repository import paths, trees
from plasticity.tasks.repository.git import Git
from plasticity.tasks.repository.trees import APP, Trees

MEMORY_BYTES = 8 << 30


@dataclass(frozen=True)
class OwnDockerfile:
    """A Dockerfile within the repository. Each commit is built with the version that it had."""

    path: str
    latest: bytes
    """For commits that had none: the version at `revision` or, if it is not in git, on disk."""

    @classmethod
    def of(cls, git: Git, revision: str, file: Path) -> "OwnDockerfile":
        path = file.resolve().relative_to(git.folder).as_posix()
        return cls(path, git.read([f"{revision}:{path}"])[0] or file.read_bytes())

    def at(self, git: Git, commit: str) -> bytes | None:
        return git.read([f"{commit}:{self.path}"])[0]


@dataclass(frozen=True)
class Builder:
    git: Git
    host: Host
    setup: str
    image: str | Path | OwnDockerfile | None
    failed: dict[str, str] = field(default_factory=dict)
    """Why there is no environment, by the commit that it was to be built at."""

    def environment(self, commit: str) -> Environment:
        """It is built where the dependencies last changed, so that many commits share it."""
        files = [f":(glob)**/{pattern}" for pattern in paths.MANIFESTS.split()]
        if isinstance(self.image, OwnDockerfile):
            files.append(f":(literal){self.image.path}")
        earlier = self.git.text("rev-list", "-1", "--first-parent", commit, "--", *files)
        with suppress(BrokenCaseError):
            if earlier not in ("", commit):
                return self._built_at(earlier)
        return self._built_at(commit)

    def image_digest(self) -> str:
        if isinstance(self.image, OwnDockerfile):
            return layers.name_for(self.image.path, self.image.latest)
        return images.digest(self.image) if self.image else ""

    def later_dockerfile(self, commit: str) -> str:
        """The text of the Dockerfile, unless it is the one that this commit had."""
        match self.image:
            case Path() as file:
                return file.read_text(encoding="utf-8", errors="replace")
            case OwnDockerfile() as own if own.at(self.git, commit) is None:
                return own.latest.decode(errors="replace")
        return ""

    def _built_at(self, commit: str) -> Environment:
        if commit not in self.failed:
            try:
                return self._build(commit)
            except (BrokenCaseError, images.BuildError) as error:
                self.failed[commit] = str(error)
        raise BrokenCaseError(self.failed[commit])

    def _build(self, commit: str) -> Environment:
        environment = self._system(commit)
        environment.workdir, environment.memory_bytes = f"/{APP}", MEMORY_BYTES
        environment.env = environment.env | {"PLASTICITY_REPOSITORY": "1"}
        if not self.setup:
            return environment
        checkout = Trees(self.git, environment.layers).checkout(commit)
        installed = self.host.set_up(environment.plus(checkout), self.setup)
        return environment.plus(installed, trees.hiding([f"{APP}/.git"]))

    def _system(self, commit: str) -> Environment:
        if not self.image:
            return Environment(tools=self.host.tools)
        if isinstance(self.image, OwnDockerfile):
            text = self.image.at(self.git, commit) or self.image.latest
            dockerfile = layers.path(layers.one_file("Dockerfile", text)) / "Dockerfile"
            image = images.load(dockerfile, layers.path(Trees(self.git).checkout(commit)) / APP)
            stale = [f"{APP}/{path}" for path in (".git", *self.git.tree(commit))]
        else:
            image, stale = images.load(self.image), [APP]
        return Environment.of(image).plus(trees.hiding([*stale, *DOWNLOAD_CACHES]))
