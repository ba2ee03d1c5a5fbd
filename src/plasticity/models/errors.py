"""What a provider's error means, whichever provider sent it."""

import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Literal

from plasticity.errors import InputError, PlasticityError, StoppedError
from plasticity.models.keys import key_name
from plasticity.study import ModelSpec

PROMPT_ERROR_SECONDS = 60
"""A server error later than this may have come after the model ran."""
Kind = Literal[
    "outage", "rate", "credit", "key", "model", "overflow", "refusal", "rejected", "misshapen"
]

# Google words a passing rate limit much as OpenAI words spent credit, so a 429 needs a firmer sign.
_CREDIT_429 = (
    r"insufficient[ _](quota|balance)|perday|per-day|credits are depleted|credit_balance_exhausted"
    r"|spend(ing)?[ _](limit|cap)|(usage|billing_hard)_limit|billing_not_active"
)
_CREDIT = r"credit|billing|balance|quota|usage limit|spend(ing)? limit|key limit|budget limit"
_KEY = r"api[ _-]?key[ _](is )?(not valid|invalid|expired)|(invalid|incorrect)[ _](x-)?api[ _-]?key"
_MODEL = (
    r"model_not_found|not a valid model|(unknown|invalid) model|model \S+ (does not exist|not f)"
)
_OVERFLOW = (
    r"context[ _](length|window|size|limit)|(prompt|input) is too long|request[ _]too[ _]large"
    r"|input token count.*exceeds|maximum model length"
)
_REFUSAL = (
    r"(content|usage|cyber|bio)[ _]policy|content[ _]filter|policy_violation|invalid_prompt|flagged"
)
_UNFINISHED = ("abort", "error", "insufficient_system_resource", "network_error", "server_timeout")


class CallError(Exception):
    """A request that brought no usable reply."""

    def __init__(self, kind: Kind, detail: str, retry_after: float | None = None) -> None:
        super().__init__(detail)
        self.kind = kind
        self.retry_after = retry_after
        self.held_usd = 0.0
        """Its worst case, if it may be billed and reported no tokens."""


def classify(status: int, body: str) -> Kind:
    """The kind of an HTTP error, from its status and the text of its body."""

    def says(pattern: str) -> bool:
        return re.search(pattern, body, re.IGNORECASE) is not None

    if status == 403 and says("flagged_input"):  # it quotes the agent, whose words mean nothing
        return "refusal"
    if status == 402 and says("in_flight_budget"):  # OpenRouter, until other calls have landed
        return "rate"
    if status == 429:
        if says(_CREDIT_429):
            return "credit"
        return "overflow" if says("request too large") else "rate"
    if status >= 500 or status in (408, 409, 425, 499):
        return "overflow" if says(_OVERFLOW) else "outage"
    if status == 401 or says(_KEY):
        return "key"
    if status == 413 or says(_OVERFLOW):
        return "overflow"
    if status == 404 or says(_MODEL):
        return "model"
    if status == 402 or says(_CREDIT):
        return "credit"
    if says(_REFUSAL):
        return "refusal"
    return "key" if status == 403 else "rejected"


def check_stop(reason: str | None) -> None:
    """Raise for a reply that the provider ended, which must not count against the agent."""
    if reason in _UNFINISHED:
        raise CallError("outage", f"the provider broke off the reply ({reason})")
    if reason == "PUP_LIMITED_DISABLED":
        raise CallError("key", f"the provider has limited or disabled the account ({reason})")


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a response asks us to wait, given as a number or as a date."""
    text = next((value for name, value in headers.items() if name.lower() == "retry-after"), "")
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return float(text)
    return max(0, mktime_tz(date) - time.time()) if (date := parsedate_tz(text)) else None


def quote(text: str, key: str | None) -> str:
    """A provider's words as one short, printable line with no key in it, whole or in part."""
    if key:
        text = re.sub(rf"(?<![\w-]){re.escape(key)}(?![\w-])", "[key]", text)
    text = re.sub(r"\b(sk-|AIza)[\w*.-]+|\S+\*{3,}\w*", "[key]", text)
    return " ".join("".join(c if c.isprintable() else " " for c in text[:300]).split())


def fatal(agent: ModelSpec, error: CallError) -> PlasticityError:
    """What to tell the user of an error that no retry will mend."""
    model, key = agent.title, key_name(agent)
    match error.kind:
        case "credit":
            return StoppedError(f"{model}: the account's credit or quota is spent ({error})")
        case "key" if key:
            return InputError(f"{model}: the API key in {key} was refused ({error})")
        case "key":
            return InputError(f"{model}: the server wants an API key; set api_key_env ({error})")
        case "model":
            where = " or base_url" if agent.base_url else ""
            return InputError(f"{model}: model not found; check the model name{where} ({error})")
        case "misshapen":
            return InputError(f"{model}: the server's replies are not in its API's form ({error})")
        case "overflow":
            return InputError(f"{model}: the context window cannot hold the prompt ({error})")
        case _:
            return InputError(f"{model}: the provider rejected the request ({error})")
