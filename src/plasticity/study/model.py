"""A model, with its address, settings and price."""

from typing import Any, Literal

from pydantic import (
    model_validator,
)

from plasticity.study.settings import (
    Dollars,
    Positive,
    Settings,
)

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class Price(Settings):
    """Dollars a million tokens. A cache price that is left out follows from `input`."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    cache_write_1h: Dollars | None = None
    long_context_tokens: Positive | None = None
    """A call with more input tokens than this is priced by `long_context`."""
    long_context: "Price | None" = None


class ModelSpec(Settings):
    """All that is needed to call a model: a player's, a learner's or a judge's."""

    name: str = ""
    """Whose calls these are, in the ledger and in results."""
    model: str
    effort: Effort | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    max_output_tokens: Positive | None = None
    price: Price | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_after_model(cls, data: Any) -> Any:
        if isinstance(data, dict) and not data.get("name"):
            return data | {"name": str(data.get("model", "")).rpartition("/")[2]}
        return data

    @property
    def title(self) -> str:
        """For messages, since several agents may share a model."""
        own_name = self.name != self.model.rpartition("/")[2]
        return f"{self.name} ({self.model})" if own_name else self.model
