"""The tutorials, followed as they are written, with a script in place of the model."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import plasticity
from examples.practice_repository import FUNCTION, METRES
from tests.support import doubling
from tests.support.doubling import ROOT
from tests.support.server import Call, ModelServer, Reply, Usage

STEP = re.compile(
    r"Save this as `(?P<name>[^`]+)`.*?```\w+\n(?P<text>.*?)```|```sh\n(?P<commands>.*?)```", re.S
)


@pytest.fixture
def follow(tmp_path):
    """Saves a page's files and runs its `sh` blocks in one shell. Returns what they print."""

    def run(page, model):
        script = "".join(
            step["commands"] or f"cat > {step['name']} <<'END'\n{step['text']}END\n"
            for step in STEP.finditer((ROOT / "docs/start" / page).read_text(encoding="utf-8"))
        )
        with ModelServer(model) as server:
            env = os.environ | {
                "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
                "CLONE": str(ROOT),
                "ANTHROPIC_API_KEY": server.key,
                "ANTHROPIC_BASE_URL": server.base_url("anthropic"),
                "XDG_STATE_HOME": str(tmp_path / "state"),
            }
            done = subprocess.run(
                ["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True
            )
        assert done.returncode == 0, done.stdout + done.stderr
        assert not server.rejected
        return done.stdout

    return run


QUEUES = {
    "oncall": "URGENT",
    "amber": "refund|invoice|charge|payment|card",
    "birch": "login|password|account|sign|code",
    "cedar": "export|dashboard|report|chart|filter",
    "delta": "",
}


def test_improving_a_prompt(follow, tmp_path):
    usage = Usage(input=1000, output=200)  # so that the budget ends the race early

    def model(request):
        if "You keep a playbook" in request.text:
            return Reply("ADD: Go by the subject.")
        if not request.turn and "Go by the subject" not in request.system:
            return Reply("amber", usage=usage)
        ticket = request.messages[-1].text
        queue = next(queue for queue, words in QUEUES.items() if re.search(words, ticket))
        return Reply(queue, usage=usage)

    shown = follow("prompt.md", model)
    assert "label, of 5 labels" in shown
    assert "Better: the score went from" in shown
    run = tmp_path / "first-prompt/runs/tickets"
    assert "Route the support ticket" in (run / "verdicts/1/handover/prompt.md").read_text()
    assert (run / "report.html").exists()


def test_teaching_a_coding_agent(follow):
    lesson = "Round each length to millimetres."

    def model(request):
        if "You keep a playbook" in request.text:
            return Reply(f"ADD: {lesson}")
        if request.results:
            return Reply("Done.")
        unit = re.search(r"Make this change:\s+Convert (\w+)", request.text)[1]
        function = FUNCTION.format(unit=unit, factor=METRES[unit])
        fix = f"echo '{function}' >> /app/units.py; " if lesson in request.text else ""
        return Reply(calls=[Call("Bash", {"command": f"{fix}game submit done"})])

    shown = follow("repository.md", model)
    assert "Better: the score went from 0 to 100" in shown
    assert f"\n+- {lesson}\n" in shown


def test_comparing_models(follow, tmp_path):
    def model(request):
        if doubling.reflecting(request):
            files = {"notes.md": "Take the centre."} | doubling.indexes(["notes.md"])
            return Reply("Noted.") if request.turn else doubling.bash(doubling.writing(files))
        return doubling.python(
            "while not game.get_state()['done']: game.submit_action(game.get_legal_actions()[0])"
        )

    shown = follow("models.md", model)
    assert "Claude Fable 5" in shown
    assert "cannot tell" in shown.lower()
    games = plasticity.frame(tmp_path / "first-study/runs/hex")
    assert games.agent.value_counts().to_dict() == {"claude-haiku-4-5": 30, "claude-sonnet-5": 30}
    assert games.forfeit.isna().all()
