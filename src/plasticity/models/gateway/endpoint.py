"""Which of a program's requests may go to its provider, and in what form."""

import logging
import re
from dataclasses import dataclass

from pydantic_core import from_json, to_json

from plasticity.errors import InputError
from plasticity.models import prices
from plasticity.models.endpoint import SERVICE_TIER, Endpoint, routing, takes_newer_limit
from plasticity.models.gateway import policy
from plasticity.models.gateway.anthropic import MESSAGES
from plasticity.models.gateway.dialect import Dialect, HttpRequest, NewMessages
from plasticity.models.gateway.openai import CHAT, EMBEDDINGS, RESPONSES
from plasticity.models.gateway.policy import RefusedError
from plasticity.models.meter import Meter
from plasticity.models.replies.reader import Body
from plasticity.models.requests import Outgoing
from plasticity.study import ModelSpec, Price

DIALECTS = {
    "anthropic": (MESSAGES,),
    "openai": (RESPONSES, CHAT, EMBEDDINGS),
    "openrouter": (CHAT, EMBEDDINGS),
    "openai-chat": (CHAT, EMBEDDINGS),
}
_PASSED_HEADERS = re.compile(
    r"anthropic-(version|beta)|user-agent|originator|x-app|(session|thread)-id"
    r"|x-(codex|claude-code|openai-internal-codex)-[a-z-]+"
)
_SEARCHES_THE_WEB = re.compile(r"search|sonar|compound|:online", re.IGNORECASE)


log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Admitted(Outgoing):
    """A program's request that has passed the checks."""

    endpoint: Endpoint
    new_messages: NewMessages
    is_turn: bool
    """False for embeddings, which are paid for and are no part of the conversation."""


class GatewayEndpoint(Endpoint):
    def __init__(self, agent: ModelSpec, meter: Meter, concurrency: int) -> None:
        super().__init__(agent, meter, concurrency)
        self.orphans: set[str] = set()
        """Items of broken replies, which a program keeps in its history."""
        self._efforts = {"", agent.effort, getattr(agent, "reflection_effort", None)}
        self._embedder: GatewayEndpoint | None = None
        if spec := agent.embedding_model:
            spec = spec.model_copy(update={"name": f"{agent.name} embeddings"})
            self._embedder = GatewayEndpoint(spec, meter, concurrency)

    async def close(self) -> None:
        await super().close()
        if self._embedder:
            await self._embedder.close()

    def note_effort(self, model: str, effort: str) -> None:
        """Say once if the program chose an effort that the study did not."""
        if model == self.agent.model and effort not in self._efforts:
            self._efforts.add(effort)
            given = self.agent.effort
            why = f"in place of {given!r}" if given else "its default, since `effort` is not set"
            said = "%s: its program thinks with the effort '%s', %s. The run records this"
            log.warning(said, self.agent.title, effort, why)

    def admit(self, request: HttpRequest) -> Admitted:
        """Raises `RefusedError` for all but a plain model call with a known price."""
        path = request.path.partition("?")[0].removeprefix("/v1")
        target = self._embedder if path == EMBEDDINGS.path and self._embedder else self
        for dialect in DIALECTS.get(target.name, ()):
            if request.method == "POST" and path == dialect.path.removeprefix("/v1"):
                try:
                    body = from_json(request.body, allow_inf_nan=False, cache_strings="keys")
                    policy.check(dialect, body)
                    if target is not self:  # the study's choice, whatever a library's default
                        body["model"] = target.agent.model.partition("/")[2]
                    return target._admit(dialect, body, request)
                except (ValueError, LookupError, TypeError, AttributeError) as error:
                    raise RefusedError(f"the request is malformed: {error!r:.200}") from None
        hint = "; give the agent an embedding_model" if path == EMBEDDINGS.path else ""
        raise RefusedError(f"{request.path!r:.60} is not a model call of {target.name}{hint}", 404)

    def _admit(self, dialect: Dialect, body: Body, request: HttpRequest) -> Admitted:
        scan = policy.RequestScan(dialect, body)
        model = self.name + "/" + body["model"]
        is_turn = dialect is not EMBEDDINGS
        price = self._price(model, is_turn)
        new_messages, output = dialect.new_messages(body), 0
        if is_turn:
            name = dialect.limits[-1 if takes_newer_limit(body["model"]) else 0]
            output = policy.limit_output(dialect, body, self.agent.max_output_tokens, name)
            self._impose(dialect, body, price)
        if model == self.agent.model:
            body = self.customise(body)
        data = to_json(body)
        worst = max(scan.usages(len(data), output), key=lambda u: prices.billed_usd(u, price))
        url, headers = self.address + dialect.path, self._headers_for(request)
        return Admitted(
            model, url, headers, body, data, worst, dialect.reader, self, new_messages, is_turn
        )

    def _impose(self, dialect: Dialect, body: Body, price: Price) -> None:
        body |= dialect.imposed(body)
        if self.orphans and isinstance(body.get("input"), list):
            body["input"] = [item for item in body["input"] if item.get("id") not in self.orphans]
        if self.name == "openai":
            body["service_tier"] = SERVICE_TIER
        if self.name == "openrouter":
            body["provider"] = routing(price)

    def _price(self, model: str, is_turn: bool) -> Price:
        if model not in self.prices:
            if _SEARCHES_THE_WEB.search(model):
                raise RefusedError(f"{model!r:.80} searches the web")
            # The agent's own price says nothing of another model's, but for embeddings on a
            # server that no table lists.
            spec = self.agent
            if prices.listing(model):
                spec = spec.model_copy(update={"price": None})
            elif is_turn or self.name != "openai-chat":
                hint = "" if is_turn else "; give the agent an embedding_model with a price"
                raise RefusedError(f"{model!r:.80} has no known price{hint}")
            try:
                self.prices[model] = self.meter.tariff(spec, model).price
            except InputError as error:
                raise RefusedError(str(error)) from None
        return self.prices[model]

    def _headers_for(self, request: HttpRequest) -> dict[str, str]:
        headers = {
            name: value
            for name, value in request.headers.items()
            if _PASSED_HEADERS.fullmatch(name) and value.isascii() and value.isprintable()
        }
        return self.with_headers(self.plain_headers() | headers)
