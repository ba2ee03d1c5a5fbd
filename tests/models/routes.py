"""One call to a scripted server, by our own client or through the gateway, with no sandbox."""

import asyncio
import json

from plasticity.models.clients.hosted import HostedModel
from plasticity.models.contract import Tool
from plasticity.models.errors import fatal
from plasticity.models.gateway.dialect import HttpRequest
from plasticity.models.gateway.endpoint import GatewayEndpoint
from plasticity.models.gateway.relay import Relay
from plasticity.models.meter import Meter
from plasticity.models.throttle import Backoff
from plasticity.store.ledger import Ledger
from plasticity.store.records import Account, Transcript
from plasticity.study import AgentSpec, Price
from tests.agents.programs import PATHS
from tests.support.server import ModelServer

PRICE = Price(input=3, output=15)
ACCOUNT = Account(id="x", agent="a", task="hex", lineage=0, checkpoint=0, purpose="train")


def spec(provider, base_url, **keys):
    name = "maker/m" if provider == "openrouter" else "m"
    usual = {"model": f"{provider}/{name}", "price": PRICE, "api_key_env": "TEST_KEY"}
    return AgentSpec(name="a", base_url=base_url, **usual | keys)


def in_order(*replies):
    """A script that repeats its last reply."""
    left = list(replies)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]


class Route:
    def __init__(self, folder):
        self.ledger = Ledger(folder)
        self.meter = Meter(self.ledger, 100)

    def __call__(self, *replies, provider="openai-chat", prompt="Your move.", **keys):
        with ModelServer(in_order(*replies)) as self.server:
            return self.ask(spec(provider, self.server.base_url(provider), **keys), prompt)

    def ask(self, agent, prompt="Your move."):
        return asyncio.run(self.asking(agent, prompt))

    @property
    def tokens(self):
        return [c.usage and (c.usage.input, c.usage.output) for c in self.ledger.charges()]


class Client(Route):
    async def asking(self, agent, prompt):
        model = HostedModel(agent, self.meter, 4)
        chat = model.chat([Tool("bash", "command", "Run a command.")], agent.effort, ACCOUNT)
        try:
            return await chat.reply(Transcript(prompt=prompt))
        finally:
            await model.close()


class Gateway(Route):
    async def asking(self, agent, prompt):
        provider, _, model = agent.model.partition("/")
        history = {"input" if provider == "openai" else "messages": [user(prompt)]}
        relayed = await self.post(agent, PATHS[provider], {"model": model} | history)
        if relayed.error:
            raise fatal(agent, relayed.error)
        return relayed.turn

    async def post(self, agent, path, fields):
        async def listening(_):
            return True

        gateway = GatewayEndpoint(agent, self.meter, 4)
        try:
            request = gateway.admit(HttpRequest("POST", path, {}, json.dumps(fields).encode()))
            return await Relay(gateway, request, ACCOUNT, listening).relay(Backoff(agent))
        finally:
            await gateway.close()


def user(content):
    return {"role": "user", "content": content}
