"""A model, with its address, settings and price."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from plasticity.study.request import ExtraBody, Headers, Temperature, surcharged
from plasticity.study.settings import Dollars, Positive, Settings

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
ACCESS = frozenset({"base_url", "api_key_env", "headers"})
"""The keys that say how a model is reached, which may change while a run goes on."""
NameOrTable = BeforeValidator(lambda given: {"model": given} if isinstance(given, str) else given)
"""For an option whose model may be given by its name alone."""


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
    """Prices are frozen under this name, so each caller in a run needs its own."""
    model: str
    effort: Effort | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    max_output_tokens: Positive | None = None
    price: Price | None = None
    temperature: Temperature | None = None
    extra_body: ExtraBody = {}
    """Merged into every request."""
    headers: Headers = Field(default={}, repr=False)
    """Sent with every request. `${NAME}` in a value stands for an environment variable."""
    embedding_model: Annotated["ModelSpec | None", NameOrTable] = None
    """Answers a program's requests for embeddings, in place of this model's provider."""

    @model_validator(mode="before")
    @classmethod
    def _name_after_model(cls, data: Any) -> Any:
        if isinstance(data, dict) and not data.get("name"):
            return data | {"name": str(data.get("model", "")).rpartition("/")[2]}
        return data

    @model_validator(mode="after")
    def _surcharges_are_priced(self) -> Self:
        if not self.price and (key := surcharged(self.extra_body)):
            raise ValueError(f"extra_body: {key} changes what a token costs, so give `price` too")
        return self

    @property
    def title(self) -> str:
        """For messages, since several agents may share a model."""
        own_name = self.name != self.model.rpartition("/")[2]
        return f"{self.name} ({self.model})" if own_name else self.model
