"""An agent's way to its provider, which the built-in clients and the gateway both take."""

import os
import re
from weakref import WeakValueDictionary

from plasticity.errors import InputError
from plasticity.models.keys import key_name, provider_of, read_key
from plasticity.models.meter import Meter
from plasticity.models.throttle import Throttle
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

_throttles: "WeakValueDictionary[object, Throttle]" = WeakValueDictionary()


class Endpoint:
    """Building one checks the provider, key, price and address, and makes no call."""

    def __init__(self, agent: ModelSpec, meter: Meter, concurrency: int) -> None:
        self.agent = agent
        self.meter = meter
        self.name = provider_of(agent)
        self.key = read_key(agent)
        self.price = meter.tariff(agent).price
        self.address = self._address()
        self._concurrency = concurrency
        self._throttles: dict[str, Throttle] = {}

    def throttle(self, model: str) -> Throttle:
        """Providers limit each key's use of each model, however many agents share them."""
        if model not in self._throttles:
            limited = (self.meter, model, self.address, key_name(self.agent))
            self._throttles[model] = _throttles.setdefault(limited, Throttle(0))
            self._throttles[model].widen(self._concurrency)
        return self._throttles[model]

    def _address(self) -> str:
        usual = os.environ.get(ADDRESS_NAMES.get(self.name, "")) or ADDRESSES.get(self.name)
        if not (address := self.agent.base_url or usual):
            raise InputError(f"{self.agent.model} needs base_url, such as http://localhost:8080/v1")
        if not re.match(r"https?://[^/\s]+\S*$", address):
            raise InputError(f"{self.agent.model}: base_url must start with http:// or https://")
        return address.rstrip("/")


def takes_newer_limit(model: str) -> bool:
    """OpenAI's own models demand `max_completion_tokens`, which other servers may ignore."""
    return re.match(r"gpt-\d|o\d", model) is not None


def routing(price: Price) -> dict[str, dict[str, float]]:
    """For OpenRouter, where a dearer route would cost more than was reserved."""
    while price.long_context:
        price = price.long_context
    return {"max_price": {"prompt": price.input, "completion": price.output}}
