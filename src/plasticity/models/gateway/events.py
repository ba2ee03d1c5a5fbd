"""A stream's events, and the errors that providers report under status 200."""

import re

from pydantic_core import from_json

from plasticity.models.errors import classify
from plasticity.models.gateway.dialect import Body

END = re.compile(rb"\r?\n\r?\n")

# The status that goes with an error's `code` or `type`, where the provider sends one.
_STATUSES = {
    "rate_limit|slow_down": 429,
    "authentication_error": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "invalid_|image_": 400,
}


def parse(text: bytes) -> Body:
    """One event's data. A comment and the closing mark have none."""
    lines = [line[5:] for line in text.splitlines() if line.startswith(b"data:")]
    data = b"\n".join(lines).strip()
    return {} if data in (b"", b"[DONE]") else dict(from_json(data))


def error_in(event: Body) -> Body | None:
    """The error in an event or in a whole body, wherever its API puts it."""
    for part in (event, event.get("response") or {}, *(event.get("choices") or [])):
        if error := part.get("error"):
            return error if isinstance(error, dict) else {"message": error}
        if part.get("type") == "error":
            return part
        if part.get("status") == "failed":
            return {"message": "the reply failed, and no reason was given"}
    return None


def status_of(error: Body) -> int:
    if isinstance(code := error.get("code"), int) and 400 <= code < 600:
        return code
    for pattern, status in _STATUSES.items():
        if any(re.match(pattern, str(error.get(name))) for name in ("code", "type")):
            return status
    # Otherwise only its words can show that a retry is of no use.
    return 400 if classify(400, str(error)) in ("overflow", "refusal", "credit") else 500
