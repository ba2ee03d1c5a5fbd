"""Turning a Dockerfile, or an image's name, into a layer, with whichever engine is installed."""

import json
import logging
import os
import re
import shutil
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Any

from plasticity.errors import InputError
from plasticity.sandbox import layers

ENGINES = ("buildah", "podman", "docker")
CHOICE = "PLASTICITY_ENGINE"
SHOWN_CHARACTERS = 2_000

log = logging.getLogger(__name__)


class BuildError(InputError):
    """One image could not be built, though another may."""


@dataclass(frozen=True)
class Image:
    layer: str
    env: dict[str, str]
    workdir: str
    user: str


def digest(source: Path | str, context: Path | None = None) -> str:
    """A digest of a Dockerfile and what it copies, or of the image that a name now stands for.

    `context` holds the files that a Dockerfile can copy, if its own folder does not.
    """
    if isinstance(source, str):
        return layers.name_for("image", _image_id(source))
    text = source.read_text(encoding="utf-8-sig", errors="replace")
    files = layers.digest_of(context or source.parent, with_git=True, only=_copied(text))
    return layers.name_for("dockerfile", text, files)


def load(source: Path | str, context: Path | None = None) -> Image:
    """Build or pull an image, unless the cache has one with the same `digest`."""
    layer = digest(source, context)

    def fill(root: Path) -> None:
        with layers.draft(f"{layer}-build") as folder:
            archive = folder / "root.tar"
            if isinstance(source, Path):
                config = _build(source, context or source.parent, layer, archive)
            elif _engine() == "buildah":  # It exports only what it builds.
                (folder / "Dockerfile").write_text(f"FROM {_inspect(source)[0]}", encoding="utf-8")
                config = _build(folder / "Dockerfile", folder, layer, archive)
            else:
                image_id, config = _inspect(source)
                _export(image_id, archive)
            # Devices need privileges to make, and the sandbox brings its own.
            options = ["--no-same-owner", "--anchored", "--exclude=dev/*", "--exclude=./dev/*"]
            _run("tar", *options, "-xpf", archive, "-C", root)
        env = dict(entry.partition("=")[::2] for entry in config.get("Env") or [])
        image = Image(layer, env, config.get("WorkingDir") or "/", config.get("User") or "")
        layers.remember(layer, asdict(image))

    layers.make(layer, fill)
    if not (known := layers.recall(layer)):
        raise InputError(f"the cache has lost part of an image; delete {layers.path(layer)}")
    return Image(**known)


def _copied(dockerfile: str) -> list[str]:
    """Patterns for the top entries of a context that a build can read, or all if in doubt.

    The rest of its folder, such as a study and its runs, may change without a new build.
    """
    lines = re.sub(r"\\\s*\n", " ", re.sub(r"(?m)^\s*#.*\n", "", dockerfile))
    patterns = ["*.dockerignore", "*.containerignore"]
    for rest in re.findall(r"(?im)^\s*(?:COPY|ADD)\s(.*)", lines):
        patterns += [os.path.normpath(f"./{path}").split("/")[0] for path in rest.split()[:-1]]
        if re.search(r"""[$"'[\\]""", rest):
            return ["*"]
    whole = {".", ".."}.intersection(patterns) or re.search(r"(?i)--mount|escape *=", dockerfile)
    return ["*"] if whole else patterns


def _image_id(name: str) -> str:
    """As with `docker run`, the engine's own copy is used, and an image that it lacks is pulled."""
    if not re.fullmatch(r"\w[\w./:@-]*", name) or "Dockerfile" in name:
        raise BuildError(f"{name!r} is neither a Dockerfile nor the name of an image")
    fact = layers.name_for("image name", name)
    with layers.lock(fact):
        last: str | None = layers.recall(fact)
        try:
            found = _inspect(name)[0]
        except InputError:
            if last and layers.exists(layers.name_for("image", last)):
                return last  # The engine has dropped it, and we have its files.
            _run(_engine(), "pull", name)
            found = _inspect(name)[0]
        if found != last:
            layers.remember(fact, found)
            if last:
                log.warning("the image %s has changed since it was last used", name)
        return found


def _inspect(name: str) -> tuple[str, dict[str, Any]]:
    """An image's id and its configuration."""
    if (engine := _engine()) == "buildah":
        found = json.loads(_run(engine, "inspect", "--type", "image", name))
        return found["FromImageID"], found["OCIv1"].get("config") or {}
    [found] = json.loads(_run(engine, "image", "inspect", name))
    return found["Id"].removeprefix("sha256:"), found.get("Config") or {}


def _build(dockerfile: Path, context: Path, layer: str, archive: Path) -> dict[str, Any]:
    """Write the image's files to `archive`, and return its configuration."""
    engine, tag = _engine(), f"localhost/plasticity:{layer}"
    options = []
    if engine == "buildah":
        # Without a step after FROM, such as this label, it leaves a container behind.
        options = ["--label", "plasticity=1", "-o", f"type=tar,dest={archive}"]
        if not any(map(shutil.which, ("runc", "crun"))):
            options += ["--isolation", "chroot"]
    _run(engine, "build", *options, "-t", tag, "-f", dockerfile, context)
    try:
        if engine != "buildah":
            _export(tag, archive)
        return _inspect(tag)[1]
    finally:
        _run(engine, "rmi", tag)


def _export(image: str, archive: Path) -> None:
    """With Podman or Docker."""
    engine = _engine()
    container = _run(engine, "create", image, "true").strip()
    try:
        with archive.open("wb") as file:
            _run(engine, "export", container, stdout=file)
    finally:
        _run(engine, "rm", "--volumes", container)


def _engine() -> str:
    forced = os.environ.get(CHOICE, "").strip().lower()
    if forced and forced not in ENGINES:
        raise InputError(f"{CHOICE} is {forced!r}; it may be {', '.join(ENGINES)}")
    for name in filter(shutil.which, [forced] if forced else ENGINES):
        return name
    raise InputError(
        f"building an image needs {forced or 'Buildah, Podman or Docker'}, which is not installed "
        "(`sudo apt-get install buildah`)"
    )


def _run(*command: str | Path, stdout: IO[bytes] | int = subprocess.PIPE) -> str:
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=subprocess.PIPE,
        # Only Docker's default builder puts what it builds where `docker create` finds it.
        env={name: value for name, value in os.environ.items() if name != "BUILDX_BUILDER"},
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode:
        parts = (part[-SHOWN_CHARACTERS:].strip() for part in (done.stdout, done.stderr) if part)
        raise BuildError("\n".join([f"`{command[0]} {command[1]}` failed:", *parts]))
    return done.stdout
