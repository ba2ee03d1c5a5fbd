"""Cases with a Dockerfile or an image, built by a real engine."""

import os
import shutil
import subprocess

import pytest

from plasticity import InputError
from plasticity.sandbox import images
from tests.agents.test_clis import CLIS, only_game, run, shell, skill
from tests.support import doubling
from tests.support.cases import REWARD, add_image, cases, judged, play, write
from tests.support.server import ModelServer, Reply
from tests.support.tasks import deal

TEST = f"""#!/bin/bash
[ "$(cat made.txt) $GREETING $(cat /etc/answer)" = "built hello 42" ] && R=1 || R=0
echo $R > {REWARD}"""
PROJECT = {
    "srv/job/CLAUDE.md": "rule-of-the-case",
    "srv/job/AGENTS.md": "rule-of-the-case",
    "root/.claude/skills/theirs/SKILL.md": skill("theirs"),
    "root/.agents/skills/theirs/SKILL.md": skill("theirs"),
}
WORK = "echo 42 > /etc/answer"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    cases(folder, TEST, {"solution/solve.sh": WORK})
    add_image(folder / "cases/one/environment")
    write(folder / "cases/one/environment/system", PROJECT)
    return folder


def test_an_image_is_built_once_and_each_episode_gets_a_fresh_one(folder, monkeypatch):
    task = cases(folder, TEST)
    output, finished = play(task, f"pwd; id -u; echo $GREETING; ls -d /tests /solution; {WORK}")
    assert output.startswith("/srv/job\n0\nhello\n") and output.count("No such file") == 2
    assert finished.play.outcome.score == 100
    assert finished.attachments["changes.diff"].count(b"diff --git") == 1
    monkeypatch.setenv("PLASTICITY_ENGINE", "none")
    assert judged(cases(folder, f"{TEST}\n")) == (0, "no_change")


@pytest.mark.parametrize("cli", CLIS)
def test_each_coding_cli_works_in_an_image_and_loads_its_instructions(cli, folder, tmp_path):
    instructions = CLIS[cli][2]
    files = {instructions: "learned-rule", "skills/mine/SKILL.md": skill("mine")}
    write(tmp_path / "start", files | {"read.md": "", "unread.md": ""})
    work = f"cat made.txt $PLASTICITY_WORKSPACE/inventory/read.md && {WORK} && game submit done"
    with ModelServer(lambda request: shell(request, work)) as server:
        task, agent = {"name": str(folder / "cases")}, {"inventory": str(tmp_path / "start")}
        result = run(server, tmp_path / "run", cli, task, agent)
    episode, played, _ = only_game(result)
    assert (episode.score, episode.forfeit, played.used) == (100, None, [instructions, "read.md"])
    marks = "rule-of-the-case", "learned-rule", "about-mine", "about-theirs"
    assert [server.requests[0].text.count(mark) for mark in marks] == [1, 1, 1, 1]
    diff = result.lineages()[0].checkpoint(0).attachments(episode)["changes.diff"]
    assert diff.count(b"diff --git") == 1


@pytest.mark.parametrize(("work", "ending"), [(WORK, (100, None)), ("true", (0, "quit"))])
def test_a_cli_that_ends_its_turn_after_working_has_handed_in(work, ending, folder, tmp_path):
    with ModelServer(lambda r: Reply("All done.") if r.turn else shell(r, work)) as server:
        result = run(server, tmp_path / "run", "claude-code", {"name": str(folder / "cases")})
    episode, _, _ = only_game(result)
    assert (episode.score, episode.forfeit) == ending


def test_python_agents_need_no_python_in_the_image(folder, tmp_path):
    code = "import ssl; open('/etc/answer', 'w').write('42'); game.submit_action('done')"
    command = ["python3", "-c", f"from game_client import game; {code}"]
    task = {"name": str(folder / "cases"), "games": {"train": 1, "id": 0}}
    for name, agent in {"builtin": {}, "command": {"command": command}}.items():
        with ModelServer(lambda _: doubling.python(code)) as server:
            done = doubling.run(server, tmp_path / name, task=task, agent=agent | {"harness": name})
        assert only_game(done)[0].score == 100


def test_a_named_image_gets_the_cases_files_its_user_and_its_own_workspace(tmp_path):
    more = "RUN mkdir /etc /workspace; echo 'ann:x:7:8::/home/ann:/bin/sh' > /etc/passwd\nUSER ann"
    dockerfile = add_image(tmp_path / "image", more.replace("/etc /w", "-p /etc /w"))
    build = ["buildah", "build", "-q", "--isolation=chroot", "-t", "localhost/named"]
    subprocess.run([*build, dockerfile.parent], check=True)
    files = {"task.toml": "environment.docker_image = 'localhost/named'", "environment/a": "given"}
    task = cases(tmp_path, "test -e /workspace/out", files)
    output, finished = play(task, "cat /srv/job/a; id -u; echo ~; touch /workspace/out")
    assert (output, finished.play.outcome.score) == ("given7\n/home/ann\n", 100)
    (dockerfile.parent / "system/new").write_text("rebuilt")
    subprocess.run([*build, dockerfile.parent], check=True)
    assert play(cases(tmp_path, "test -e /workspace/out"), "cat /new")[0] == "rebuilt"
    subprocess.run(["buildah", "rmi", "localhost/named"], check=True)
    assert play(cases(tmp_path, "test -e /workspace/out"), "cat /new")[0] == "rebuilt"
    (tmp_path / "cases/one/task.toml").unlink()
    assert (
        play(cases(tmp_path, image=str(dockerfile)), "cat /app/a /srv/job/m*")[0] == "givenbuilt\n"
    )


@pytest.mark.parametrize(
    ("line", "reads_notes"),
    [
        ("RUN make notes", False),
        ("COPY src/a.py b* .", False),
        ("copy --chown=1 src \\\n# why\n ./notes/a /app/", True),
        ("ADD no* /app/", True),
        ('COPY ["notes","/app"]', True),
        ("COPY . /app", True),
        ("COPY $FOLDER /app", True),
        ("RUN --mount=type=bind,target=/src make", True),
    ],
)
def test_an_images_digest_follows_the_files_that_its_build_can_read(tmp_path, line, reads_notes):
    write(tmp_path, {"Dockerfile": f"FROM scratch\n{line}\n", "src/a.py": "", "notes/a": "1"})
    before = images.digest(tmp_path / "Dockerfile")
    write(tmp_path, {"notes/a": "2"})
    assert (images.digest(tmp_path / "Dockerfile") != before) == reads_notes


def test_a_build_that_fails_or_has_no_engine_says_so(tmp_path, monkeypatch):
    task = cases(tmp_path, files={"environment/Dockerfile": "FROM scratch\nCOPY absent /"})
    with pytest.raises(InputError, match=r"(?s)case one: `buildah build` failed.*absent"):
        deal(task)
    monkeypatch.setenv("PATH", os.path.dirname(shutil.which("pytest") or "/nowhere/x"))
    with pytest.raises(InputError, match="needs buildah, which is not installed"):
        deal(cases(tmp_path))
