"""Turning a Dockerfile, or an image's name, into a layer, with whichever engine is installed."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from plasticity.errors import InputError
from plasticity.sandbox import layers

ENGINES = ("buildah", "podman", "docker")
CHOICE = "PLASTICITY_ENGINE"
SHOWN_CHARACTERS = 2_000


class BuildError(InputError):
    """One image could not be built, though another may."""


@dataclass(frozen=True)
class Image:
    layer: str
    env: dict[str, str]
    workdir: str
    user: str


def load(source: Path | str, context: Path | None = None) -> Image:
    """A Dockerfile is built once for each content, and a name means what it did at first use.

    `context` holds the files that a Dockerfile can copy, if its own folder does not.
    """
    if isinstance(source, Path):
        context = context or source.parent
        files = layers.digest_of(context, with_git=True)
        layer = layers.name_for("dockerfile", source.read_bytes(), files)
    elif re.fullmatch(r"\w[\w./:@-]*", source) and "Dockerfile" not in source:
        layer = layers.name_for("image", source)
    else:
        raise BuildError(f"{source!r} is neither a Dockerfile nor the name of an image")

    def fill(root: Path) -> None:
        with layers.draft(f"{layer}-build") as folder:
            dockerfile = source if isinstance(source, Path) else folder / "Dockerfile"
            if isinstance(source, str):
                dockerfile.write_text(f"FROM {source}\n", encoding="utf-8")
            config = _build(dockerfile, context or folder, layer, folder / "root.tar")
            # Devices need privileges to make, and the sandbox brings its own.
            options = ["--no-same-owner", "--anchored", "--exclude=dev/*", "--exclude=./dev/*"]
            _run("tar", *options, "-xpf", folder / "root.tar", "-C", root)
        env = dict(entry.partition("=")[::2] for entry in config.get("Env") or [])
        image = Image(layer, env, config.get("WorkingDir") or "/", config.get("User") or "")
        layers.remember(layer, asdict(image))

    layers.make(layer, fill)
    if not (known := layers.recall(layer)):
        raise InputError(f"the cache has lost part of an image; delete {layers.path(layer)}")
    return Image(**known)


def _build(dockerfile: Path, context: Path, layer: str, archive: Path) -> dict[str, Any]:
    """Write the image's files to `archive`, and return its configuration."""
    engine, tag = _engine(), f"localhost/plasticity:{layer}"
    build: list[str | Path] = [engine, "build", "-t", tag, "-f", dockerfile]
    if engine == "buildah":
        if not any(map(shutil.which, ("runc", "crun"))):
            build += ["--isolation", "chroot"]
        _run(*build, "-o", f"type=tar,dest={archive}", context)
        found = json.loads(_run(engine, "inspect", "--type", "image", tag))["OCIv1"]["config"]
    else:
        _run(*build, context)
        found = json.loads(_run(engine, "image", "inspect", tag))[0]["Config"]
        container = _run(engine, "create", tag, "true").strip()
        try:
            _run(engine, "export", "-o", archive, container)
        finally:
            _run(engine, "rm", container)
    _run(engine, "rmi", tag)
    return dict(found or {})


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


def _run(*command: str | Path) -> str:
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode:
        said = "\n".join(part[-SHOWN_CHARACTERS:].strip() for part in (done.stdout, done.stderr))
        raise BuildError(f"`{command[0]} {command[1]}` failed:\n{said.strip()}")
    return done.stdout
