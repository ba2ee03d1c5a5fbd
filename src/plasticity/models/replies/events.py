"""A stream's events, and the errors that providers report under status 200."""

import re

from plasticity.models.replies.reader import Body, parse_json

END = re.compile(rb"\r?\n\r?\n")
DONE: Body = {"type": "done"}
"""Stands for the mark that closes a stream of chat completions."""


def parse(text: bytes) -> Body:
    """One event's data. A comment has none."""
    lines = [line[5:] for line in text.splitlines() if line.startswith(b"data:")]
    data = b"\n".join(lines).strip()
    return DONE if data == b"[DONE]" else dict(parse_json(data or b"{}"))


def error_in(event: Body) -> Body | None:
    """The error in an event or in a whole body, wherever its API puts it."""
    for part in (event, event.get("response") or {}, *(event.get("choices") or [])):
        if error := part.get("error"):
            return error if isinstance(error, dict) else {"message": error}
        if "error" in (part.get("type"), part.get("object")):
            return part
        if part.get("status") == "failed":
            return {"message": "the reply failed, and no reason was given"}
    return None
