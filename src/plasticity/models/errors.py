"""The kinds of failed call, and what to tell the user of each."""

import re
from collections.abc import Iterable
from typing import Literal

from plasticity.errors import InputError, PlasticityError, StoppedError
from plasticity.models.keys import key_name
from plasticity.study import ModelSpec

Kind = Literal[
    # Retried
    "outage",
    "rate",
    "tier",  # a rate limit that this one request is larger than
    # The end of the run
    "credit",
    "blocked",
    "key",
    "model",
    "network",
    "truncated",
    "silent",  # paid replies that stay empty
    # About this request, for the harness to deal with
    "overflow",
    "refusal",
    "tool",  # the model wrote a tool call that the server could not read
    "rejected",  # not understood
]
TRANSIENT: tuple[Kind, ...] = ("outage", "rate", "tier")
OF_THE_REQUEST: tuple[Kind, ...] = ("overflow", "refusal", "tool", "rejected")

_NO_TOOLS = r"(?i)not support tools|that support tool use|tool.choice requires|--jinja"


class ContextFullError(StoppedError):
    """The model's context cannot hold a `WholePrompt`, or its server cut a prompt unasked."""


class CallError(Exception):
    """A request that brought no usable reply."""

    def __init__(self, kind: Kind, detail: str, retry_after: float | None = None) -> None:
        super().__init__(detail)
        self.kind = kind
        self.retry_after = retry_after
        self.held_usd = 0.0
        """Its worst case, if it may be billed and reported no tokens."""
        self.status = 0
        self.body = b""
        """The provider's error as it came, less any secret."""
        self.generation = ""
        """What the model wrote, where an error about its tool call quotes that."""


def hide(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        whole_word = rf"(?<![\w-]){re.escape(secret)}(?![\w-])"  # a local server's may be "x"
        text = re.sub(re.escape(secret) if len(secret) >= 8 else whole_word, "[key]", text)
    return text


def quote(text: str, *secrets: str | None) -> str:
    """A provider's words as one short, printable line with no key in it, whole or in part."""
    text = hide(text[:2_000], filter(None, secrets))
    text = re.sub(r"\b(sk-|AIza)[\w*.-]+|\S+\*{3,}\w*", "[key]", text)
    return " ".join("".join(c if c.isprintable() else " " for c in text[:300]).split())


def fatal(agent: ModelSpec, error: CallError) -> PlasticityError:
    """What to tell the user of an error that no retry will fix."""
    model, key = agent.title, key_name(agent)
    header = re.search(r"(?i)\b(anthropic|openai|x)(-[a-z]+)+\b(?<!api-key)", str(error))
    if header and error.kind in ("key", "rejected") and re.search("header|require", str(error)):
        return InputError(
            f"{model}: the provider rejected the request ({error}); to send that header, give "
            f'the agent headers = {{ {header[0]} = "..." }} in a study file'
        )
    if error.kind in ("rejected", "model") and re.search(_NO_TOOLS, str(error)):
        return InputError(f'{model} cannot call tools here; use harness = "chat" ({error})')
    match error.kind:
        case "credit":
            return StoppedError(f"{model}: the account's credit or quota is spent ({error})")
        case "blocked":
            return StoppedError(f"{model}: the provider has blocked the account ({error})")
        case "tier":
            return StoppedError(
                f"{model}: one request is larger than the account's rate limit; raise the "
                f"account's tier, or lower max_output_tokens in a new run ({error})"
            )
        case "truncated":
            return ContextFullError(
                f"{model}: the server silently cut the prompt ({error}); raise the server's "
                "context size (OLLAMA_CONTEXT_LENGTH, or llama.cpp's --ctx-size)"
            )
        case "silent":
            return StoppedError(f"{model}: {error}")
        case "network":
            return InputError(f"{model}: {error}")
        case "key" if key:
            return InputError(f"{model}: the API key in {key} was refused ({error})")
        case "key":
            return InputError(f"{model}: the server wants an API key; set api_key_env ({error})")
        case "model" if "max price" in str(error):
            return InputError(f"{model}: every route costs more; give a higher `price` ({error})")
        case "model":
            where = " or base_url" if agent.base_url else ""
            return InputError(f"{model}: model not found; check the model name{where} ({error})")
        case "overflow":
            return InputError(f"{model}: the context window cannot hold the prompt ({error})")
        case _:
            return InputError(f"{model}: the provider rejected the request ({error})")
