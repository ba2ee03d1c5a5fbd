"""A model's address, key, price and rate limit: what our clients and the gateway share."""

import os
import re
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from plasticity.errors import InputError
from plasticity.models.connection import Connection
from plasticity.models.empty_replies import EmptyReplies
from plasticity.models.keys import key_name, provider_of, read_headers, read_key
from plasticity.models.meter import Meter
from plasticity.models.replies.reader import Body
from plasticity.models.requests import drop_blank_blocks, merged
from plasticity.models.throttle import RETRY_SECONDS, Throttle
from plasticity.study import ModelSpec, Price

ADDRESSES = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com/v1",
    "google": "https://generativelanguage.googleapis.com",
    "openrouter": "https://openrouter.ai/api/v1",
}
ADDRESS_NAMES = {
    "anthropic": "ANTHROPIC_BASE_URL",
    "openai": "OPENAI_BASE_URL",
    "google": "GOOGLE_GEMINI_BASE_URL",
}
"""The variables that the providers' own clients read."""
SERVICE_TIER = "default"
"""Left to an OpenAI project's own setting, the tier could be dearer than the list price."""

SHORTEST_SECRET = 6
"""To hide a header's value such as "1" would garble a provider's errors."""

_throttles: "WeakValueDictionary[object, Throttle]" = WeakValueDictionary()


class Endpoint:
    """Building one checks the provider, key, price and address, and makes no call."""

    def __init__(self, agent: ModelSpec, meter: Meter, concurrency: int) -> None:
        self.agent = agent
        self.meter = meter
        self.name = provider_of(agent)
        self.key = read_key(agent)
        self.price = meter.tariff(agent).price
        self.prices = {agent.model: self.price}
        self.address = self._address()
        self.connection = Connection(self.address)
        self.empty_replies = EmptyReplies()
        self.uncounted = False
        """Whether a reply has come without its token counts."""
        self.retry_seconds: float = RETRY_SECONDS
        self._headers = read_headers(agent)
        # The last word of a header is a secret if any is: "Bearer TOKEN".
        words = [value.split()[-1] for value in self._headers.values() if value.strip()]
        self.secrets = [word for word in words if len(word) >= SHORTEST_SECRET]
        self.secrets += [self.key] if self.key else []
        self._concurrency = concurrency
        self._throttles: dict[str, Throttle] = {}

    def throttle(self, model: str) -> Throttle:
        """Providers limit each key's use of each model, however many agents share them."""
        if model not in self._throttles:
            limited = (self.meter, model, self.address, key_name(self.agent))
            self._throttles[model] = _throttles.setdefault(limited, Throttle(0))
            self._throttles[model].widen(self._concurrency)
        return self._throttles[model]

    def customise(self, body: Body) -> Body:
        """A request to the agent's own model, with the study's temperature and fields."""
        if self.name == "anthropic":
            drop_blank_blocks(body)
        if self.agent.temperature is not None:
            setting: Body = {"temperature": self.agent.temperature}
            body = merged(body, {"generationConfig": setting} if self.name == "google" else setting)
        return merged(body, self.agent.extra_body)

    def plain_headers(self) -> dict[str, str]:
        """All that Anthropic's API or OpenAI's needs."""
        headers = {"content-type": "application/json"}
        if self.name == "anthropic":
            return headers | {"anthropic-version": "2023-06-01", "x-api-key": self.key or ""}
        return headers | {"authorization": f"Bearer {self.key or 'no-key'}"}

    def with_headers(self, headers: dict[str, str]) -> dict[str, str]:
        """Add the study's headers to a request's, whose names are in lower case."""
        both = headers | self._headers
        if "anthropic-beta" in headers.keys() & self._headers.keys():  # a list, which both need
            both["anthropic-beta"] += "," + headers["anthropic-beta"]
        return both

    async def close(self) -> None:
        await self.connection.close()

    def _address(self) -> str:
        usual = os.environ.get(ADDRESS_NAMES.get(self.name, "")) or ADDRESSES.get(self.name)
        if not (address := self.agent.base_url or usual):
            raise InputError(f"{self.agent.model} needs base_url, such as http://localhost:8080/v1")
        if not re.match(r"https?://[^/\s]+\S*$", address):
            raise InputError(f"{self.agent.model}: base_url must start with http:// or https://")
        if "@" in urlsplit(address).netloc:
            raise InputError(f"{self.agent.model}: give a login in `headers`, not in base_url")
        return address.rstrip("/")


def takes_newer_limit(model: str) -> bool:
    """OpenAI's own models demand `max_completion_tokens`, which other servers may ignore."""
    return re.match(r"gpt-\d|o\d", model) is not None


def routing(price: Price) -> dict[str, dict[str, float]]:
    """For OpenRouter, where a dearer route would cost more than was reserved."""
    while price.long_context:
        price = price.long_context
    return {"max_price": {"prompt": price.input, "completion": price.output}}
