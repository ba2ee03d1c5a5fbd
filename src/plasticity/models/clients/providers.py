"""Each provider's client and settings. A provider's SDK is imported only when it is used."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic_ai.models import Model

from plasticity.errors import InputError
from plasticity.models import prices
from plasticity.models.clients.transport import http_client
from plasticity.models.endpoint import SERVICE_TIER, Endpoint, routing, takes_newer_limit
from plasticity.models.replies.anthropic import MessageReader
from plasticity.models.replies.google import GeminiReader
from plasticity.models.replies.openai import CompletionReader, ResponseReader
from plasticity.models.replies.reader import Reader
from plasticity.study import AgentSpec, Effort

if TYPE_CHECKING:
    from openai import AsyncOpenAI

Settings = dict[str, Any]

UNSTREAMED_CLAUDE_TOKENS = 8_192

# Models before Claude 4.6 take a thinking budget. Later ones, and so unknown ones, take an effort.
# A cloud puts its own words around the name.
_TAKES_BUDGET = r"claude-(3|4-|(haiku|sonnet|opus)-4([-.][015]\b|[-@]\d{8}|-v\d|$))"


@dataclass(frozen=True)
class Client:
    model: Model
    settings: Callable[[Effort | None, int], Settings]
    """From an effort and the most output tokens, to the provider's own settings."""
    streams: bool = False


def connect(endpoint: Endpoint) -> Client:
    """Build the client, with the SDK's own retries off, since an `Exchange` makes them."""
    own = {"anthropic": _anthropic, "openai": _openai, "google": _google, "openrouter": _openrouter}
    return own.get(endpoint.name, _compatible)(endpoint.agent.model.partition("/")[2], endpoint)


def _openai_sdk(endpoint: Endpoint, reader: Callable[[], Reader]) -> "AsyncOpenAI":
    from openai import AsyncOpenAI

    key, http = endpoint.key or "no-key", http_client(endpoint, reader)
    return AsyncOpenAI(api_key=key, base_url=endpoint.address, max_retries=0, http_client=http)


def _send_verbatim(resource: Any, history: str) -> None:
    """Pass the history and tools as `extra_body`, which the SDK does not walk type by type.

    It wraps a public method of our own client. Without it, a call to the Responses API takes
    1.2 times the CPU in a game of 8 turns, and 1.5 times in one of 32.
    """
    create = resource.create

    async def create_verbatim(**fields: Any) -> Any:
        bulk = {name: fields[name] for name in (history, "tools") if fields.get(name)}
        extra = bulk | (fields.get("extra_body") or {})
        return await create(**fields | {name: [] for name in bulk} | {"extra_body": extra})

    resource.create = create_verbatim


def _anthropic(name: str, endpoint: Endpoint) -> Client:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel, AnthropicStaleThinkingBlockWarning
    from pydantic_ai.profiles.anthropic import ANTHROPIC_THINKING_BUDGET_MAP, AnthropicModelProfile
    from pydantic_ai.providers.anthropic import AnthropicProvider

    def thinking(effort: Effort | None, max_tokens: int) -> Settings:
        if effort is None:
            return {}
        if effort == "none":
            return {"thinking": False}
        if re.search(_TAKES_BUDGET, name.lower()):
            budget = max(1024, min(ANTHROPIC_THINKING_BUDGET_MAP[effort], max_tokens * 3 // 4))
            explicit = {"type": "enabled", "budget_tokens": budget}
            return {"thinking": effort, "anthropic_thinking": explicit}
        return {
            "anthropic_thinking": {"type": "adaptive", "display": "summarized"},
            "anthropic_effort": "low" if effort == "minimal" else effort,
        }

    http = http_client(endpoint, MessageReader)
    sdk = AsyncAnthropic(
        api_key=endpoint.key, base_url=endpoint.address, max_retries=0, http_client=http
    )
    # New models refuse thinking whose history we have cut. The library then has it dropped.
    profile = AnthropicModelProfile(anthropic_binds_thinking_blocks=True)
    warnings.filterwarnings("ignore", category=AnthropicStaleThinkingBlockWarning)
    model = AnthropicModel(name, provider=AnthropicProvider(anthropic_client=sdk), profile=profile)
    cache = {"anthropic_cache_instructions": True, "anthropic_cache_messages": True}
    limit = endpoint.agent.max_output_tokens
    short = limit and limit <= UNSTREAMED_CLAUDE_TOKENS
    return Client(model, lambda *how: cache | thinking(*how), streams=not short)


def _openai(name: str, endpoint: Endpoint) -> Client:
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    profile = OpenAIModelProfile(
        json_schema_transformer=None, openai_responses_supports_prompt_cache_diagnostics=False
    )
    agent = endpoint.agent
    thinks = agent.effort or (isinstance(agent, AgentSpec) and agent.reflection_effort)
    if thinks or not prices.listing(agent.model):
        profile["openai_supports_encrypted_reasoning_content"] = True
    sdk = _openai_sdk(endpoint, ResponseReader)
    _send_verbatim(sdk.responses, "input")
    model = OpenAIResponsesModel(name, provider=OpenAIProvider(openai_client=sdk), profile=profile)
    fixed = {"openai_store": False, "openai_service_tier": SERVICE_TIER}
    return Client(model, lambda effort, _: fixed | _effort(effort))


def _compatible(name: str, endpoint: Endpoint) -> Client:
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    profile = OpenAIModelProfile(
        openai_chat_supports_max_completion_tokens=takes_newer_limit(name),
        openai_chat_function_tools_require_reasoning_off=False,
        openai_supports_strict_tool_definition=False,
        json_schema_transformer=None,
    )
    sdk = _openai_sdk(endpoint, CompletionReader)
    _send_verbatim(sdk.chat.completions, "messages")
    model = OpenAIChatModel(name, provider=OpenAIProvider(openai_client=sdk), profile=profile)
    return Client(model, lambda effort, _: _effort(effort))


def _effort(effort: Effort | None) -> Settings:
    return {"openai_reasoning_effort": effort} if effort else {}


def _openrouter(name: str, endpoint: Endpoint) -> Client:
    from pydantic_ai.models.openrouter import OpenRouterModel
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    if "/" not in name:
        raise InputError(f"model: write openrouter/MAKER/NAME, not 'openrouter/{name}'")
    fixed: Settings = {
        "openrouter_usage": {"include": True},
        "openrouter_cache_instructions": True,
        "openrouter_cache_messages": True,
        "openrouter_provider": routing(endpoint.price),
    }

    def settings(effort: Effort | None, _: int) -> Settings:
        return fixed | ({"openrouter_reasoning": {"effort": effort}} if effort else {})

    sdk = _openai_sdk(endpoint, CompletionReader)
    _send_verbatim(sdk.chat.completions, "messages")
    model = OpenRouterModel(name, provider=OpenRouterProvider(openai_client=sdk))
    return Client(model, settings)


def _google(name: str, endpoint: Endpoint) -> Client:
    from google.genai.types import HttpRetryOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    def settings(effort: Effort | None, _: int) -> Settings:
        return {"thinking": effort != "none" and effort} if effort else {}

    provider = GoogleProvider(
        api_key=endpoint.key,
        base_url=endpoint.address,
        http_client=http_client(endpoint, GeminiReader),
        retry_options=HttpRetryOptions(attempts=1),
    )
    model = GoogleModel(name, provider=provider, profile={"supports_thinking": True})
    return Client(model, settings)
