"""What a model costs, and tokens turned into dollars."""

import difflib
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from plasticity.errors import InputError
from plasticity.store.records import Charge, Tariff, Usage
from plasticity.study import ModelSpec, Price

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

MILLION = 1_000_000
CACHE_WRITE_FACTOR = 1.25
CACHE_WRITE_1H_FACTOR = 2
_RATES = ("input", "output", "cache_read", "cache_write", "cache_write_1h")


def tariff(agent: ModelSpec, model: str | None = None) -> Tariff:
    """The price of the agent's model, or of another one that the agent calls."""
    model = model or agent.model
    if model.startswith("reference/"):
        return Tariff(price=agent.price or Price(input=3, output=15), nominal=True)
    price = agent.price if model == agent.model else None
    if price := price or _list_price(model) or agent.price:
        return Tariff(price=price)
    raise InputError(
        f"no known price for {model!r}; {_suggestion(model)}give agent {agent.name!r} "
        "price = { input = ..., output = ... }, in dollars a million tokens, in a study file "
        "(or --price INPUT,OUTPUT, where the command has it)"
    )


def costs_money(tariff: Tariff) -> bool:
    return not tariff.nominal and bool(tariff.price.input or tariff.price.output)


def list_usd(usage: Usage, price: Price) -> float:
    """The paper's cost: list prices, with no cache discount or surcharge."""
    price = _tier(usage, price)
    return (usage.input * price.input + usage.output * price.output) / MILLION


def billed_usd(usage: Usage, price: Price) -> float:
    """What the provider charges."""
    price = _tier(usage, price)
    total = usage.input * price.input + usage.output * price.output
    for tokens, rate, factor in (
        (usage.cache_read, price.cache_read, 1),
        (usage.cache_write, price.cache_write, CACHE_WRITE_FACTOR),
        (usage.cache_write_1h, price.cache_write_1h, CACHE_WRITE_1H_FACTOR),
    ):
        if tokens:  # these were counted above at the input price
            total += tokens * ((price.input * factor if rate is None else rate) - price.input)
    return total / MILLION


def bill(charge: Charge, tariff: Tariff) -> float:
    """The dollars that one call is known to have cost."""
    if tariff.nominal or charge.usage is None:
        return 0.0
    if charge.reported_usd is not None:
        return charge.reported_usd
    return billed_usd(charge.usage, tariff.price)


def listing(model: str) -> "ModelInfo | None":
    """The price table's entry for `provider/name`."""
    from genai_prices.data_snapshot import get_snapshot

    provider, _, name = model.partition("/")
    for entry in get_snapshot().providers:
        if entry.id == provider:
            return entry.find_model(name.lower())
    return None


def _tier(usage: Usage, price: Price) -> Price:
    while price.long_context and usage.input > (price.long_context_tokens or usage.input):
        price = price.long_context
    return price


def _list_price(model: str) -> Price | None:
    if not (entry := listing(model)):
        return None
    listed = vars(entry.get_prices(datetime.now(UTC)))
    rates = {rate: listed[key] for rate in _RATES if listed.get(key := f"{rate}_mtok") is not None}
    if "embed" in model and "input" in rates:
        rates.setdefault("output", 0)
    if not rates and model.endswith(":free"):
        return Price(input=0, output=0)
    return _price_above(0, rates) if {"input", "output"} <= rates.keys() else None


def _price_above(tokens: int, rates: dict[str, Any]) -> Price:
    """The table tiers each rate apart. Ours chains whole prices."""
    fields: dict[str, Any] = {}
    later = []
    for name, rate in rates.items():
        fields[name] = float(getattr(rate, "base", rate))
        for tier in getattr(rate, "tiers", ()):
            if tier.start <= tokens:
                fields[name] = float(tier.price)
            else:
                later.append(tier.start)
    if later:
        fields["long_context_tokens"] = min(later)
        fields["long_context"] = _price_above(min(later), rates)
    return Price(**fields)


def _suggestion(model: str) -> str:
    from genai_prices.data_snapshot import get_snapshot

    known = [
        f"{provider.id}/{entry.id}"
        for provider in get_snapshot().providers
        if provider.id in ("anthropic", "openai", "google", "openrouter")
        for entry in provider.models
    ]
    close = difflib.get_close_matches(model.lower(), known, n=1)
    if not close or close == [model] or model.startswith("openai-chat/"):
        return ""
    return f"did you mean {close[0]!r}? If not, "
