"""Making cases and small images, and playing them with shell commands."""

import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

from plasticity.agents.contract import Use
from plasticity.episodes.session import GameSession, Preload
from plasticity.sandbox import Spec
from tests.support.tasks import deal, load

REWARD = "/logs/verifier/reward.txt"
PROGRAMS = ("bash", "cat", "chmod", "grep", "id", "mkdir", "rm")
DOCKERFILE = """FROM scratch
COPY system/ /
ENV GREETING=hello PATH=/bin
WORKDIR /srv/job
RUN echo built > made.txt
"""


def write(folder, files):
    for name, data in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())


def cases(folder, test="test -e out.txt", files=None, **options):
    """A task of one case."""
    content = {"instruction.md": "Write /app/out.txt.", "tests/test.sh": test} | (files or {})
    write(folder / "cases/one", content)
    return load(folder / "cases", **options)


def add_image(folder, more=""):
    """A Dockerfile for a system of a few of the host's programs. It has no Python."""
    write(folder, {"Dockerfile": DOCKERFILE + more})
    programs = {f"/bin/{name}": shutil.which(name) for name in PROGRAMS}
    listing = subprocess.check_output(["ldd", *programs.values()], text=True)
    libraries = {path: path for path in re.findall(r"(/\S+) \(0x", listing)}
    for name, source in (programs | libraries).items():
        target = Path(f"{folder}/system{name}")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    (folder / "system/bin/sh").symlink_to("bash")
    return folder / "Dockerfile"


def play(task, commands="true", case=None):
    """Run commands where the work is, and hand it in. Returns their output and the game."""
    spec = Spec(python_env=task.python_env, mounts=task.mounts)
    with closing(GameSession(task, case or deal(task), spec, Preload())) as session:
        seen = session.use(Use("bash", f"cd -P scratch\n{commands}", 120, 0))
        session.use(Use("submit_action", "done", 120, 1))
        return seen.output, session.finish()


def judged(task, commands="true", case=None):
    """The score, and the failure if there is one."""
    outcome = play(task, commands, case)[1].play.outcome
    return outcome.score, *outcome.details.values()
