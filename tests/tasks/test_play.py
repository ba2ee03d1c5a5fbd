"""`plasticity play`."""

import os
import pty

from tests.support.doubling import cli, launch, run, save, study, submit
from tests.support.server import ModelServer, Reply
from tests.support.tasks import EXAMPLES, deal, load

RELEASE = EXAMPLES / "release.py"


def test_a_pipe_sees_what_an_agent_does(tmp_path):
    (tmp_path / "rows.csv").write_text("input,target\nfirst,hidden\nsecond,hidden\n")
    with ModelServer(lambda request: submit("guess")) as server:
        task = {"name": str(tmp_path / "rows.csv"), "games": {"train": 1, "id": 0}}
        run(server, tmp_path / "run", task=task)
    (request,) = server.requests
    ended = cli("play", tmp_path / "rows.csv", input="guess\n")
    assert ended.stdout.startswith(f"{request.system}\n\n{request.prompt}")
    assert ended.stdout.endswith("Score: 0 (wrong)\n") and "hidden" not in ended.stdout


def test_a_person_at_a_terminal_can_err_and_win():
    order = deal(load(RELEASE), "id", 2, seed=5).setup["order"]
    ours, theirs = pty.openpty()
    process = launch("play", RELEASE, "--split", "id", "--game", 2, "--seed", 5, stdin=theirs)
    os.write(ours, "\n".join(["dance", *order, ""]).encode())
    output, _ = process.communicate()
    os.close(ours)
    os.close(theirs)
    assert "> Illegal action: the steps left" in output and "Score: 100" in output


def test_the_agents_tools_work_on_files():
    tidy = "cat scratch/* | tr A-Z a-z | sort -u > /tmp/t; mv /tmp/t scratch/tidy.txt"
    typed = f"/python print('\\x1b[2J', 6 * 7)\r\n/bash {tidy}\r\n\r\ndone\r\n"
    output = cli("play", EXAMPLES / "cases.toml", input=typed).stdout
    assert "\ufffd[2J 42" in output and "Score: 100" in output


def test_leaving_forfeits_and_a_missing_split_is_refused():
    assert cli("play", RELEASE, input="").stdout.endswith("Score: 0 (forfeit)\n")
    ended = cli("play", RELEASE, "--split", "ood")
    assert ended.returncode == 2 and "has no ood games" in ended.stderr


def test_a_study_shows_its_agents_prompt_and_inventory_and_then_the_right_answer(tmp_path):
    (tmp_path / "rows.csv").write_text("input,target\nfirst,[oak]\nsecond,[oak]\n")
    (tmp_path / "start").mkdir()
    (tmp_path / "start" / "prompt.md").write_text("Name a tree.")
    task = {"name": str(tmp_path / "rows.csv"), "games": {"train": 1, "id": 0}}
    agent = {"harness": "chat", "learner": "none", "inventory": str(tmp_path / "start")}
    with ModelServer(lambda _: Reply("elm")) as server:
        run(server, tmp_path / "run", task=task, agent=agent)
        file = save(study(server, task, agent), tmp_path / "study.toml")
    (request,) = server.requests
    ended = cli("play", file, input="elm\n")
    assert ended.stdout.startswith(f"{request.system}\n\n{request.prompt}")
    assert "Name a tree." in ended.stdout and "The right answer: [oak]" in ended.stderr
