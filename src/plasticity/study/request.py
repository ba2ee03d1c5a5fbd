"""What a study adds to each request: a temperature, fields of the body, and headers."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer

VARIABLE = re.compile(r"\$\{(\w+)\}")

# Names are compared without case or underscores, since Google takes both spellings.
_SETS_LENGTH = re.compile(
    r"max(new|output|completion)?tokens|max(gen)?len(gth)?|(n|num)predict"
    r"|n|ncmpl|bestof|candidatecount|numreturnsequences"
)
_OURS = re.compile(
    r"models?|messages|input|contents|prompt|system(instruction)?|instructions|tools|functions"
    r"|stream(options)?|usage|background|previousresponseid|conversation|cachedcontent"
)
_BILLED_APART = re.compile(
    r"plugins|(web)?search(options|parameters)|enablesearch|mcpservers|container|prediction"
    r"|fallbacks|route|preset|cachecontrol|audio|modalities|contextmanagement"
)
_SURCHARGED = re.compile(r"servicetier|speed|inferencegeo|promptcacheoptions")
_SCHEMAS = ("schema", "properties", "responseschema", "responsejsonschema")
_FRAMING_HEADERS = ("host", "content-length", "content-type", "transfer-encoding", "connection")


def surcharged(extra_body: dict[str, Any]) -> str | None:
    """The first field that selects another price than the list's."""
    return next((key for key in extra_body if _SURCHARGED.fullmatch(_plain(key))), None)


def _plain(key: str) -> str:
    return key.replace("_", "").lower()


def _keys(table: dict[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        yield key
        if isinstance(value, dict) and _plain(key) not in _SCHEMAS:
            yield from _keys(value)


def _check_body(body: dict[str, Any]) -> dict[str, Any]:
    """Refuse what would let a call cost more than the meter reserves for it."""
    try:
        json.dumps(body, allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError("JSON has no dates, inf or nan; write such a value in quotes") from None
    for key in body:
        if _OURS.fullmatch(_plain(key)):
            raise ValueError(f"{key} is set by the harness, and cannot be replaced")
        if _BILLED_APART.fullmatch(_plain(key)):
            raise ValueError(f"{key} can add to the bill in a way that the cap cannot bound")
    # OpenRouter's `reasoning.max_tokens` is a share of the output limit.
    for key in _keys({key: value for key, value in body.items() if key != "reasoning"}):
        if _SETS_LENGTH.fullmatch(_plain(key)):
            raise ValueError(f"{key} would let a reply pass the cap; use max_output_tokens")
        if _plain(key) == "maxprice":
            raise ValueError(f"{key} follows from the model's price; use `price`")
    return body


def _check_headers(headers: object) -> object:
    """No message quotes a value, which may be a secret."""
    if not isinstance(headers, dict):
        raise ValueError('write a table, such as { x-team = "research", x-token = "${TOKEN}" }')
    for name, value in headers.items():
        if not re.fullmatch(r"[\w.-]+", str(name), re.ASCII):
            raise ValueError("a header's name has only letters, digits, dots and dashes")
        if name.lower() in _FRAMING_HEADERS:
            raise ValueError(f"{name} is set by the client, and cannot be replaced")
        if not (isinstance(value, str) and value.isascii() and value.isprintable()):
            raise ValueError(f"the value of {name} must be one line of ASCII text, in quotes")
    return headers


def _without_secrets(headers: dict[str, str]) -> dict[str, str]:
    """As stored and shown: a value that was written out gives way to a variable's name."""
    return {
        name: value
        if re.fullmatch(rf"((Bearer|Basic) )?{VARIABLE.pattern}", value)
        else "${PLASTICITY_HEADER_" + re.sub(r"\W", "_", name).upper() + "}"
        for name, value in headers.items()
    }


Temperature = Annotated[float, Field(ge=0, le=2, strict=True)]
ExtraBody = Annotated[dict[str, Any], AfterValidator(_check_body)]
Headers = Annotated[
    dict[str, str],
    BeforeValidator(_check_headers),
    PlainSerializer(_without_secrets, when_used="json"),
]
