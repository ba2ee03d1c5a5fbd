"""A small command agent, and one game played by it."""

import json

from plasticity.models import prices
from tests.support import doubling

PATHS = {
    "anthropic": "/v1/messages",
    "openai": "/v1/responses",
    "openai-chat": "/v1/chat/completions",
    "openrouter": "/v1/chat/completions",
}
CLIENT = """
import json, os, sys, time, urllib.error, urllib.request
from game_client import game

PROMPT, seen = sys.stdin.read(), []

def post(path=PATH, **fields):
    history = "input" if "responses" in path else "messages"
    body = {"model": os.environ["PLASTICITY_MODEL"], history: [{"role": "user", "content": PROMPT}]}
    url = os.environ["PLASTICITY_GATEWAY"] + path
    try:
        return urllib.request.urlopen(url, json.dumps(body | fields).encode())
    except urllib.error.HTTPError as error:
        return error

def ask(**fields):
    response = post(**fields)
    seen.append([response.status, response.read().decode()])

def win():
    json.dump(seen, open("scratch/seen.json", "w"))
    game.submit_action(2 * game.get_state()["number"])
"""


class Played:
    def __init__(self, server, out, code, provider="anthropic", task=None, agent=None, **top):
        command = ["python3", "-c", f"PATH = {PATHS[provider]!r}\n{CLIENT}\n{code}"]
        agent = {"harness": "command", "command": command} | (agent or {})
        task = {"games": {"train": 1, "id": 0, "ood": 0}} | (task or {})
        self.run = doubling.run(server, out, provider=provider, agent=agent, task=task, **top)
        self.checkpoint = self.run.lineages()[0].checkpoint(0)
        [self.episode] = self.checkpoint.episodes()
        self.turns = self.checkpoint.transcript(self.episode).turns
        self.seen = json.loads(
            self.checkpoint.attachments(self.episode).get("scratch/seen.json", "0")
        )
        self.charges = list(self.run.ledger.charges())
        self.billed = sum(prices.bill(c, self.run.ledger.tariff_of(c)) for c in self.charges)
