"""The hosted providers, and where each one's key is found."""

import os
import re

from plasticity.errors import InputError
from plasticity.study import ModelSpec, nearest
from plasticity.study.request import VARIABLE

KEY_NAMES: dict[str, tuple[str, ...]] = {
    "anthropic": ("ANTHROPIC_API_KEY",),
    "openai": ("OPENAI_API_KEY",),
    "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "openrouter": ("OPENROUTER_API_KEY",),
    "openai-chat": (),  # any server at all, so no key goes to it unasked
}


def provider_of(agent: ModelSpec) -> str:
    """The prefix of a hosted agent's model."""
    provider, _, name = agent.model.partition("/")
    if provider not in KEY_NAMES or not name:
        hint = nearest(provider, [*KEY_NAMES, "reference"])
        raise InputError(
            f"model: {agent.model!r} is not PROVIDER/NAME with a known provider; {hint}"
        )
    return provider


def key_name(agent: ModelSpec) -> str | None:
    """The environment variable that holds the agent's key, or None if it needs no key."""
    if agent.api_key_env:
        return agent.api_key_env
    names = KEY_NAMES.get(agent.model.partition("/")[0], ())
    return next(filter(os.environ.get, names), names[0] if names else None)


def read_key(agent: ModelSpec) -> str | None:
    """The agent's key, or None if it needs no key."""
    if not (name := key_name(agent)):
        return None
    if not (key := os.environ.get(name, "").strip()):
        if not re.fullmatch(r"[A-Z0-9_]+|[a-z_]+", name):  # perhaps a key, so it is not shown
            raise InputError("api_key_env must name an environment variable that holds the key")
        raise InputError(f"{agent.model} needs an API key: set {name}")
    if not re.fullmatch(r"[!-~]+", key):
        raise InputError(f"{name} holds a space or another character that no API key has")
    return key


def read_headers(agent: ModelSpec) -> dict[str, str]:
    """The agent's own headers, with their variables filled in."""

    def value_of(variable: re.Match[str]) -> str:
        value = os.environ.get(variable[1], "").strip()
        if not (value and value.isascii() and value.isprintable()):
            raise InputError(f"{agent.model} needs a header: set {variable[1]} to its value")
        return value

    return {name.lower(): VARIABLE.sub(value_of, text) for name, text in agent.headers.items()}
