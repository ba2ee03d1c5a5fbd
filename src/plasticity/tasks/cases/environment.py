"""Where a case's work is done: its layers and settings, and how they are made."""

import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from plasticity import sandbox
from plasticity.errors import InputError, InterruptedEpisodeError
from plasticity.sandbox import Container, Result, Spec, changes, host_tools, layers, open_sandbox
from plasticity.sandbox.images import Image
from plasticity.sandbox.once import once
from plasticity.store.records import Record

SETUP_SECONDS = 3600
DOWNLOAD_CACHES = ("root/.cache/pip", "root/.cache/uv", "root/.npm/_cacache")
"""They are of no use without the network, and may hold any release of a package."""


class BrokenCaseError(InputError):
    """A case cannot be scored. It is named and left out."""


class Environment(Record):
    """The layers and settings from which each game's `Container` is made. A case stores it."""

    layers: tuple[str, ...] = ()
    image: bool = False
    tools: tuple[str, ...] = ()
    workdir: str = "/app"
    workspace: str = "/workspace"
    env: dict[str, str] = {}
    ids: tuple[int, int] = (0, 0)
    memory_bytes: int = Container.memory_bytes
    disk_bytes: int = Container.disk_bytes

    @classmethod
    def of(cls, image: Image) -> Self:
        root = [layers.path(image.layer)]
        ids, home = _user(root, image.user)
        return cls(
            layers=(image.layer,),
            image=True,
            workdir=image.workdir,
            workspace="/plasticity" if changes.find(root, "workspace") else "/workspace",
            env={"HOME": home} | image.env,
            ids=ids,
        )

    def plus(self, *more: str) -> Self:
        return self.model_copy(update={"layers": (*self.layers, *more)})

    def folders(self) -> list[Path]:
        return [layers.path(layer) for layer in self.layers]

    def container(self, written: Path, *above: str | Path, network: bool = False) -> Container:
        settings: dict[str, Any] = dict(self) | {"layers": (*self.layers, *above)}
        return Container(changes=written, network=network, **settings)


@dataclass(frozen=True)
class Host:
    """What the study gives from this machine, to the agent and to the tests."""

    python_env: Path | None
    mounts: tuple[Path, ...]
    tools: tuple[str, ...]

    @property
    def version(self) -> str:
        """Changes when the packages or the tools do, so that cases are tried again."""
        paths = [*self.mounts, *host_tools.find_programs(self.tools).values()]
        paths += self.python_env.glob("lib/*/site-packages") if self.python_env else []
        return layers.name_for(sys.version, [(path, path.stat().st_mtime_ns) for path in paths])

    def spec(self, container: Container) -> Spec:
        return Spec(python_env=self.python_env, mounts=self.mounts, container=container)

    def run(
        self,
        container: Container,
        script: str,
        seconds: float,
        env: Mapping[str, str] | None = None,
    ) -> Result:
        with open_sandbox(self.spec(container)) as box:
            return run_script(box, script, seconds, env or {})

    def set_up(self, environment: Environment, command: str) -> str:
        """The layer of what the study's `setup` changes. It has the network."""
        name = layers.name_for("setup", command, environment.model_dump(), self.version)

        def fill(root: Path) -> None:
            with layers.draft(f"{name}-run") as home, changes.Changes(home) as written:
                container = environment.container(written, network=True)
                container = replace(container, memory_bytes=max(container.memory_bytes, 8 << 30))
                result = self.run(container, f"set -e\n{command}", SETUP_SECONDS)
                if result.failed:
                    raise BrokenCaseError(f"`setup` failed:\n{result.output}")
                changes.undo(written, DOWNLOAD_CACHES)
                written.replace(root)

        return layers.make(name, fill)


def run_script(box: sandbox.Sandbox, script: str, seconds: float, env: Mapping[str, str]) -> Result:
    """Run shell commands where the work is."""
    result = box.run(["bash", "-c", f'cd "$PLASTICITY_PROJECT" || exit\n{script}'], seconds, env)
    if result.killed:
        raise InterruptedEpisodeError("a case's script was killed; is memory short?")
    return result


def require_containers(host: Host, source: Path) -> None:
    """Refuse a machine that cannot run containers, or that would show them the task's `source`."""
    if sandbox.require() != "bubblewrap":
        raise InputError(
            "Cases and repositories need a file system of their own, which only the bubblewrap "
            "sandbox gives. See docs/reference/sandbox.md for how to let it start."
        )
    for program in ("git", "mount", "tar", "unshare"):
        if not shutil.which(program):
            raise InputError(f"Cases and repositories need {program}, which is not installed")
    for secret in (layers.cache().resolve() / "layers", source):
        for path in (*host.mounts, *host_tools.paths_for(host.tools)):
            if secret.is_relative_to(path) or path.is_relative_to(secret):
                raise InputError(f"{path} would show the agent the answers in {secret}")
    _try_a_container()


@once
def _try_a_container() -> None:
    try:
        with changes.Changes() as written:
            open_sandbox(Spec(container=Container((), written))).close()
    except InterruptedEpisodeError as error:
        raise InputError(
            f"{error}\nCases need an overlay file system, whose changes go under TMPDIR. Within "
            "Docker, point TMPDIR and PLASTICITY_CACHE at a volume. See docs/reference/sandbox.md."
        ) from None


def _user(root: list[Path], user: str) -> tuple[tuple[int, int], str]:
    """The ids and the home of a Dockerfile's USER."""
    name = user.partition(":")[0] or "0"
    for row in os.fsdecode(changes.read(root, "etc/passwd", 1 << 20) or b"").splitlines():
        match row.split(":"):
            case [login, _, uid, gid, _, home, _] if name in (login, uid):
                return (int(uid), int(gid)), home
    if name in ("0", "root"):
        return (0, 0), "/root"
    if not name.isdecimal():
        raise BrokenCaseError(f"the image has no user {name!r}")
    return (int(name), 0), "/"
