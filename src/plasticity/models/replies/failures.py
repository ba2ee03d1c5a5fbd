"""What a provider's error means, whichever provider sent it.

It is read from its status, its codes and the provider's own sentence. An error may also quote the
agent, whose words mean nothing, so other fields and all quotations are left out.
"""

import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from plasticity.models.errors import CallError, Kind, hide, quote
from plasticity.models.replies.reader import Body, parse_json

LONGEST_MESSAGE = 4_000

_CODE_FIELDS = ("code", "type", "status", "reason", "error_code", "error_type", "quotaId")
_NESTING_FIELDS = ("error", "details", "metadata", "violations", "innererror", "inner_error")

_TOOL = (
    r"tool_use_failed|output_parse_failed|^(error parsing tool call|tool call validation failed"
    r"|failed to call a function|failed to parse input at pos)"
)
# Google words a passing rate limit much as OpenAI words spent credit, so a 429 needs a firmer sign.
_SURELY_CREDIT = (
    r"insufficient[ _](quota|balance|credit|funds)|perday|per-day|credits are depleted"
    r"|credit[ _]balance|spend(ing)?[ _](limit|cap)|(usage|billing_hard)_limit|billing_not_active"
    r"|budget_exceeded"
)
_CREDIT = rf"{_SURELY_CREDIT}|\bcredits\b|\bbilling|\bquota\b|(usage|key|budget) limit"
_RATE = r"per[ -]min|\b[io]?tpm\b|rate[ _]limit|throttling|please wait before trying"
_BLOCKED = (
    r"\b(account|resource|organi[sz]ation|project|access|user|subscription|workspace|key)\b"
    r"[^.]{0,40}\b(blocked|suspended|deactivated|terminated|banned|disabled|flagged|restricted)"
    r"|account_deactivated|access_terminated|consumer_suspended"
)
_KEY = r"api[ _-]?key[ _](is )?(not valid|invalid|expired)|(invalid|incorrect)[ _](x-)?api[ _-]?key"
_MODEL = (
    r"model_not_found|not a valid model|(unknown|invalid) model|model \S+ (does not exist|not f)"
)
_OVERFLOW = (
    r"context[ _](length|window|size|limit)|(prompt|input)( is)? too long|request[ _]too[ _]large"
    r"|input token count.*exceeds|max(imum)?[ _](model|prompt|input|sequence)[ _](len|token)"
    r"|reduce the length of the (messages|prompt|input)|too many (input )?tokens"
    r"|(input|prompt) (length|tokens?)[^.]{0,40}exceed|exceeds? max length|model token limit"
    r"|range of input length|tokens \+ \S+ must be <="
)
_REFUSAL = (
    r"content_(policy|filter)|(cyber|bio)_policy|policy_?violation|invalid_prompt"
    r"|data_inspection_failed|(input|prompt) was flagged|^output blocked by content filter"
    r"|moderation_blocked|^content exists risk"
)
# The status that goes with an error's code, for one that came under status 200.
_STATUSES = {
    "rate_limit|slow_down|too_many_requests": 429,
    "authentication_error": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "invalid_|image_": 400,
}


def failure(status: int, data: bytes, secrets: Sequence[str], retry_after: str = "") -> CallError:
    """Read an error's body. With status 200, the error itself must say what kind it is."""
    error = _error_in(data.decode(errors="replace"))
    if status == 200:
        status = _status_of(error)
    found = CallError(
        _classify(status, error),
        quote(f"HTTP {status}: {': '.join(_messages(error)) or json.dumps(error)}", *secrets),
        _seconds(retry_after) or _retry_delay(error),
    )
    found.status, found.body = status, hide(data.decode(errors="replace"), secrets).encode()
    found.generation = str(error.get("failed_generation") or "")
    return found


def _classify(status: int, error: Body) -> Kind:
    signs = "\n".join([*_codes(error), *map(_unquoted, _messages(error))])

    def says(pattern: str) -> bool:
        return re.search(pattern, signs, re.IGNORECASE | re.MULTILINE) is not None

    if says(_TOOL):
        return "tool"
    if status == 407:
        return "network"
    if status == 402 and says("in_flight_budget"):  # OpenRouter, until other calls have landed
        return "rate"
    if status == 429 or (status == 413 and says(_RATE)):
        if says(_SURELY_CREDIT):
            return "credit"
        return "tier" if status == 413 or says("request too large") else "rate"
    if status >= 500 or status in (408, 409, 424, 425, 498, 499):
        return "overflow" if says(_OVERFLOW) and not says(f"{_RATE}|out of memory") else "outage"
    if says(_BLOCKED):
        return "blocked"
    if status == 401 or says(_KEY):
        return "key"
    if says(_RATE):
        return "rate"
    if status == 402 or says(_SURELY_CREDIT):
        return "credit"
    if status == 413 or (status != 403 and says(_OVERFLOW)):
        return "overflow"
    if status == 404 or says(_MODEL):
        return "model"
    if says(_CREDIT):
        return "credit"
    if status == 403:  # it is about the account, unless it points to this request's text
        if says("(input|prompt) was flagged") or "flagged_input" in _table(error.get("metadata")):
            return "refusal"
        return "blocked" if says("policy|blocked") else "key"
    return "refusal" if says(_REFUSAL) else "rejected"


def _table(value: Any) -> Body:
    return value if isinstance(value, dict) else {}


def _error_in(text: str) -> Body:
    """The error's own table, out of the wrappings that servers put around it."""
    error: Any = text
    with suppress(ValueError, RecursionError):
        error = parse_json(text)
    if isinstance(error, list) and error:
        error = error[0]
    if isinstance(inner := _table(error).get("error"), dict):
        return inner
    return error if isinstance(error, dict) else {"message": str(error)}


def _upstream(error: Body) -> Body:
    """The error that a router passes on: in a field of its own, or at the end of its message."""
    if isinstance(raw := _table(error.get("metadata")).get("raw"), str):
        return _error_in(raw)
    wrapped = re.search(r'(?s)Exception - (\{\s*"(error|type|message)".*\})', _message(error))
    return _error_in(wrapped[1]) if wrapped else {}


def _message(error: Body) -> str:
    given = (error.get(name) for name in ("message", "Message", "detail", "error"))
    return next((text for text in given if isinstance(text, str)), "")[:LONGEST_MESSAGE]


def _messages(error: Body) -> list[str]:
    return [text for text in (_message(error), _message(_upstream(error))) if text]


def _codes(error: Any) -> Iterator[str]:
    for part in map(_table, error if isinstance(error, list) else [error]):
        yield from (part[name] for name in _CODE_FIELDS if isinstance(part.get(name), str))
        for inner in filter(None, [*map(part.get, _NESTING_FIELDS), _upstream(part)]):
            yield from _codes(inner)


def _unquoted(message: str) -> str:
    """Quoted code has quotes of its own, so all from the first one to the last goes."""
    message = re.sub(r"""(?<!\w)(['"`])[\w./:@\[\]-]+\1""", "_", message)
    return re.sub(r"""(?s)(?<!\w)['"`{](.*['"`}](?!\w)|.*)""", "_", message, count=1)


def _status_of(error: Body) -> int:
    for name in ("code", "status_code"):
        if re.fullmatch(r"[45]\d\d", str(error.get(name))):
            return int(error[name])
    for pattern, status in _STATUSES.items():
        if any(re.match(pattern, code) for code in _codes(error)):
            return status
    # Otherwise only its words can show that a retry is of no use.
    return 500 if _classify(400, error) == "rejected" else 400


def _seconds(retry_after: str) -> float | None:
    """The header is a number or a date."""
    if re.fullmatch(r"\d+(\.\d+)?", retry_after):
        return float(retry_after)
    return max(0, mktime_tz(date) - time.time()) if (date := parsedate_tz(retry_after)) else None


def _retry_delay(error: Body) -> float | None:
    """Google says how long to wait in the body, and sends no Retry-After."""
    found = re.search(r"'retryDelay': '(\d+(\.\d+)?)s'", str(error.get("details")))
    return float(found[1]) if found else None
