"""Which of a program's requests may go to its provider, and in what form."""

import re
import urllib.request
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

import aiohttp
from pydantic_core import from_json, to_json

from plasticity.errors import InputError
from plasticity.models import prices
from plasticity.models.endpoint import SERVICE_TIER, Endpoint, routing, takes_newer_limit
from plasticity.models.gateway import policy
from plasticity.models.gateway.dialect import Body, Dialect, HttpRequest, NewMessages
from plasticity.models.gateway.messages import MESSAGES
from plasticity.models.gateway.openai import CHAT, RESPONSES
from plasticity.models.gateway.policy import RefusedError
from plasticity.models.meter import Meter
from plasticity.models.throttle import seconds_from_env
from plasticity.store.records import Usage
from plasticity.study import ModelSpec, Price

STALL_SECONDS = 30 * 60
CONNECT_SECONDS = 30

DIALECTS = {
    "anthropic": (MESSAGES,),
    "openai": (RESPONSES, CHAT),
    "openrouter": (CHAT,),
    "openai-chat": (CHAT,),
}
_PASSED_HEADERS = re.compile(
    r"anthropic-(version|beta)|user-agent|originator|x-app|(session|thread)-id"
    r"|x-(codex|claude-code|openai-internal-codex)-[a-z-]+"
)
_SEARCHES_THE_WEB = re.compile(r"search|sonar|:online", re.IGNORECASE)


@dataclass(frozen=True)
class Admitted:
    """A request that may be sent, as it will be sent."""

    dialect: Dialect
    model: str
    headers: dict[str, str]
    body: bytes
    worst: Usage
    new_messages: NewMessages


class Provider(Endpoint):
    def __init__(self, agent: ModelSpec, meter: Meter, concurrency: int) -> None:
        super().__init__(agent, meter, concurrency)
        self.stall_seconds = (
            seconds_from_env("PLASTICITY_STALL_SECONDS", STALL_SECONDS) or STALL_SECONDS
        )
        self.orphans: set[str] = set()
        """Items of broken replies, which a program keeps in its history."""
        self._prices = {agent.model: self.price}

    @cached_property
    def http(self) -> aiohttp.ClientSession:
        address = urlsplit(self.address)
        direct = urllib.request.proxy_bypass(address.netloc)
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=None if direct else urllib.request.getproxies().get(address.scheme),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS, sock_read=self.stall_seconds),
        )

    async def close(self) -> None:
        if "http" in vars(self):
            await self.http.close()

    def admit(self, request: HttpRequest) -> Admitted:
        """Raises `RefusedError` for all but a plain model call with a known price."""
        path = request.path.partition("?")[0]
        for dialect in DIALECTS[self.name]:
            if request.method == "POST" and path in (dialect.path, f"/v1{dialect.path}"):
                try:
                    return self._admit(dialect, request)
                except (ValueError, LookupError, TypeError, AttributeError) as error:
                    raise RefusedError(f"the request is malformed: {error!r:.200}") from None
        raise RefusedError(f"{path!r:.60} is not a model call of {self.name}", 404)

    def _admit(self, dialect: Dialect, request: HttpRequest) -> Admitted:
        body: Body = from_json(request.body, allow_inf_nan=False, cache_strings="keys")
        policy.check(dialect, body)
        survey = policy.Survey(dialect, body)
        model = self.name + "/" + body["model"]
        price = self._price(model)
        name = dialect.limits[-1 if takes_newer_limit(body["model"]) else 0]
        output = policy.limit_output(dialect, body, self.agent.max_output_tokens, name)
        body |= dialect.imposed(body)
        if self.orphans and isinstance(body.get("input"), list):
            body["input"] = [item for item in body["input"] if item.get("id") not in self.orphans]
        if self.name == "openai":
            body["service_tier"] = SERVICE_TIER
        if self.name == "openrouter":
            body["provider"] = routing(price)
        data = to_json(body)
        worst = max(survey.usages(len(data), output), key=lambda u: prices.billed_usd(u, price))
        return Admitted(
            dialect, model, self._headers(request), data, worst, dialect.new_messages(body)
        )

    def _price(self, model: str) -> Price:
        if model not in self._prices:
            if _SEARCHES_THE_WEB.search(model):
                raise RefusedError(f"{model!r:.80} searches the web")
            if not prices.listing(model):
                raise RefusedError(f"{model!r:.80} has no known price")
            try:
                # The agent's own price says nothing of another model's.
                unpriced = self.agent.model_copy(update={"price": None})
                self._prices[model] = self.meter.tariff(unpriced, model).price
            except InputError as error:
                raise RefusedError(str(error)) from None
        return self._prices[model]

    def _headers(self, request: HttpRequest) -> dict[str, str]:
        headers = {
            name: value
            for name, value in request.headers.items()
            if _PASSED_HEADERS.fullmatch(name) and value.isascii() and value.isprintable()
        }
        headers["content-type"] = "application/json"
        if self.name == "anthropic":
            return {"anthropic-version": "2023-06-01"} | headers | {"x-api-key": self.key or ""}
        return headers | {"authorization": f"Bearer {self.key or 'no-key'}"}
