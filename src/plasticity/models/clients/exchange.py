"""One request over the wire: what came back, and what it cost."""

import asyncio
import re
import time
from dataclasses import dataclass
from typing import Any, cast

from pydantic_ai import direct, exceptions
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage

from plasticity.models.clients.providers import Client, Settings
from plasticity.models.clients.replies import (
    mend,
    reported_usd,
    require_whole,
    stop_reason,
    usage_of,
)
from plasticity.models.errors import (
    PROMPT_ERROR_SECONDS,
    CallError,
    Kind,
    classify,
    quote,
    retry_after,
)
from plasticity.models.meter import MeteredCall
from plasticity.models.throttle import seconds_from_env
from plasticity.store.records import Usage

STREAM_STALL_SECONDS = 10 * 60
WHOLE_STALL_SECONDS = 30 * 60
STALLS_A_CALL = 6
"""Keep-alive bytes hide a stall, so a whole call is limited too."""


@dataclass(frozen=True)
class ClientRequest:
    messages: list[ModelMessage]
    settings: Settings
    tools: ModelRequestParameters


class Wire:
    """Sends requests. It settles a failed call where the cost is known, and raises CallError."""

    def __init__(self, client: Client, key: str | None) -> None:
        self._client = client
        self._key = key
        stall = STREAM_STALL_SECONDS if client.streams else WHOLE_STALL_SECONDS
        self._stall = seconds_from_env("PLASTICITY_STALL_SECONDS", stall) or stall

    async def send(self, request: ClientRequest, call: MeteredCall) -> ModelResponse:
        started = time.monotonic()
        try:
            async with asyncio.timeout(self._stall * STALLS_A_CALL):
                response = await self._receive(request)
        except exceptions.ModelAPIError as error:
            if usage := _usage_in(error.body):
                await call.settle(usage, used=False)
            elif _cost_nothing(error, time.monotonic() - started):
                await call.refund()
            raise self._explain(error) from None
        except exceptions.UserError as error:  # the library would not send it
            await call.refund()
            raise CallError("rejected", quote(str(error), self._key)) from None
        except Exception as error:  # the SDKs raise all sorts on a garbled or stalled reply
            raise CallError("outage", quote(f"{type(error).__name__} {error}", self._key)) from None
        try:
            require_whole(response)
        except CallError:
            # A cut stream has reported only its first tokens, so its worst case stands.
            cut = self._client.streams and not stop_reason(response)
            if not cut and not response.usage.unmeasured_requests:
                usage = usage_of(response.usage)
                await call.settle(usage, False, response.model_name or "", reported_usd(response))
            raise
        return mend(response)

    async def _receive(self, request: ClientRequest) -> ModelResponse:
        options: dict[str, Any] = {
            "model_settings": cast(ModelSettings, request.settings | {"timeout": self._stall}),
            "model_request_parameters": request.tools,
        }
        if not self._client.streams:
            return await direct.model_request(self._client.model, request.messages, **options)
        began = False
        try:
            async with direct.model_request_stream(
                self._client.model, request.messages, **options
            ) as stream:
                async for _ in stream:
                    began = True
                return stream.get()
        except exceptions.ModelAPIError as error:
            error.in_stream = began  # an error before any content is the provider declining
            raise

    def _explain(self, error: exceptions.ModelAPIError) -> CallError:
        text = _message_in(error.body) or error.message
        kind: Kind = "outage"
        wait = error.retry_after
        if isinstance(error, exceptions.ModelHTTPError):
            wait = retry_after(error.headers or {}) or wait or _retry_delay(error.body)
            kind = classify(error.status_code, f"{error.body}")
            text = f"HTTP {error.status_code}: {text}"
        elif isinstance(error, exceptions.ModelQuotaExceededError):
            kind = "credit"
        elif isinstance(error, exceptions.ModelRequestRejectedError):
            kind = classify(400, f"{text} {error.body}")
        elif isinstance(error.body, dict) and error.body.get("choices") and "validation" in text:
            kind = "misshapen"
        return CallError(kind, quote(text, self._key), wait)


def _cost_nothing(error: exceptions.ModelAPIError, seconds: float) -> bool:
    """Whether the request never left, or the provider turned it down before the model ran."""
    if isinstance(error, exceptions.ModelHTTPError) and not error.in_stream:
        return error.status_code < 500 or seconds < PROMPT_ERROR_SECONDS
    if isinstance(error, exceptions.ModelConnectionError):
        return error.phase in ("pool", "connect")
    if isinstance(error, exceptions.ModelRequestRejectedError):
        return not error.in_stream
    stated = error.provider_error_code or error.provider_error_type or _message_in(error.body)
    return bool(stated) and not error.in_stream and seconds < PROMPT_ERROR_SECONDS


def _message_in(body: object) -> str:
    if not isinstance(body, dict):
        return ""
    error = body.get("error") or body
    return str(error.get("message") or "") if isinstance(error, dict) else str(error)


def _retry_delay(body: object) -> float | None:
    """Google says how long to wait in the body, and sends no Retry-After."""
    found = re.search(r"'retryDelay': '(\d+(\.\d+)?)s'", str(body))
    return float(found[1]) if found else None


def _usage_in(body: object) -> Usage | None:
    """The tokens of a chat completion that the library turned down for having no choices."""
    usage = body.get("usage") if isinstance(body, dict) else None
    if not isinstance(usage, dict) or usage.get("prompt_tokens") is None:
        return None
    read = RequestUsage.extract(
        body, provider="openai", provider_url="", provider_fallback="openai", api_flavor="chat"
    )
    return usage_of(read) if read.input_tokens == usage["prompt_tokens"] else None
