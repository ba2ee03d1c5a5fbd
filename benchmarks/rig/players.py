"""A scripted model that plays any built-in task badly, through any harness, and takes one note."""

import json
from collections.abc import Callable

from tests.support import doubling
from tests.support.server import Call, Reply, Request

FIRST_MOVES = """\
while not game.get_state()["done"]:
    game.submit_action(game.get_legal_actions()[0])
"""
MOVES = {
    "nethack": """\
for _ in range(50):
    if not game.get_state()["done"]:
        game.submit_action("<esc>hjkl")
game.submit_action("<esc><esc>#quit<enter>y<esc><esc><esc>")
""",
    "sql": 'import random; game.submit_action(f"SELECT {random.random()}")',
    "desk": 'while not game.get_state()["done"]: game.submit_action("close X")',
    "data": 'game.submit_action("queue 1")',
    "cases": 'game.submit_action("done")',
}
NOTE = doubling.writing({"notes.md": "Look before each move."} | doubling.indexes(["notes.md"]))

PROGRAM = """\
import json, os, subprocess, sys, urllib.request
messages = [{"role": "user", "content": sys.stdin.read()}]
body = json.dumps({"model": os.environ["PLASTICITY_MODEL"], "messages": messages}).encode()
key = os.environ["OPENAI_API_KEY"]
headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key}"}
request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)
reply = json.load(urllib.request.urlopen(request))
subprocess.run(reply["choices"][0]["message"]["content"], shell=True)
"""
"""The least agent for the `command` harness: it asks the model once, and runs the answer."""


def script(task: str) -> Callable[[Request], Reply]:
    """A game takes one call, and a reflection two."""
    moves = MOVES.get(task, FIRST_MOVES)

    def reply(request: Request) -> Reply:
        if request.turn:
            return Reply("Done.")
        if "improve the inventory" in request.text:
            return _shell(request, NOTE)
        if "python" in request.tools:
            return doubling.python(moves)
        return _shell(request, f"python3 - <<'END'\nfrom game_client import game\n{moves}\nEND")

    return reply


def _shell(request: Request, command: str) -> Reply:
    if not request.tools:
        return Reply(command)
    for name in {"bash", "Bash"}.intersection(request.tools):
        return Reply(calls=[Call(name, {"command": command})])
    arguments = json.dumps({"cmd": command, "yield_time_ms": 30_000})
    return Reply(calls=[Call("exec", f"text((await tools.exec_command({arguments})).output)")])
