"""What a request may ask of a provider: tokens at the list price, and nothing else."""

import re
from typing import Any

from plasticity.models.gateway.dialect import Dialect
from plasticity.models.replies.reader import Body
from plasticity.store.records import Usage

FRAMING_TOKENS = 2_000
MEDIA_TOKENS = 40_000
"""A picture that compresses well has more tokens than bytes."""

_ONLY: dict[str, tuple[object, ...]] = {
    "store": (False,),
    "background": (False,),
    "modalities": (["text"],),
    "speed": ("standard",),
    "inference_geo": ("global",),
    "n": (1,),
    "service_tier": ("auto", "default", "standard_only"),
}
_ADDRESSES = ("url", "image_url", "file_url")
_MEDIA = ("image", "input_image", "image_url")
# Documents and sound are billed by the page or the second, which their size does not bound.
_REFUSED_BLOCKS = re.compile(r"item_reference|document|(input_)?(file|audio)|video_url|compact_\d+")
# These hold the program's own data, in which any name may occur.
_OPAQUE = {"input_schema", "input_examples", "parameters", "schema", "metadata", "client_metadata"}


class RefusedError(Exception):
    """A request that the gateway does not pass on."""

    def __init__(self, reason: str, status: int = 400) -> None:
        super().__init__(reason)
        self.status = status


def check(dialect: Dialect, body: Body) -> None:
    for name, value in body.items():
        if value is None:
            continue
        if name not in dialect.fields:
            raise RefusedError(f"the field {name!r:.60} is not allowed")
        if value not in _ONLY.get(name, (value,)):
            raise RefusedError(f"{name} may only be {_ONLY[name][0]!r}")
    if (body.get("prompt_cache_options") or {}).get("ttl") not in (None, "30m"):
        raise RefusedError("the cache's ttl may only be '30m', which the list price is for")
    items = body.get("input") if dialect.limits else None
    if isinstance(items, list) and any(not item.keys() & {"type", "role"} for item in items):
        raise RefusedError("stored items are not allowed")


def limit_output(dialect: Dialect, body: Body, most: int | None, name: str) -> int:
    """Make sure that a request has an output limit, under `name` if it had none."""
    given = {key: body[key] for key in dialect.limits if body.get(key) is not None}
    if any(type(value) is not int or not 0 < value < 2**31 for value in given.values()):
        raise RefusedError("the output limit must be a positive whole number")
    asked: int = min(given.values(), default=most or dialect.default_limit)
    limit = min(asked, most or asked)
    body.update(dict.fromkeys(given or [name], limit))
    return limit


class RequestScan:
    """Checks and counts a request's tools and attachments, which may lie at any depth."""

    def __init__(self, dialect: Dialect, body: Body) -> None:
        self._tool_types = re.compile(dialect.tool_types)
        self._pictures = 0
        self._hour_cache = False
        self._visit(body)

    def usages(self, size: int, output: int) -> list[Usage]:
        """The ways that the request could be billed. No token is shorter than a byte."""
        tokens = size + FRAMING_TOKENS + self._pictures * MEDIA_TOKENS
        return [
            Usage(input=tokens, output=output),
            Usage(input=tokens, output=output, cache_write=tokens),
            Usage(input=tokens, output=output, cache_write_1h=tokens * self._hour_cache),
        ]

    def _visit(self, node: Body) -> None:
        kind = node.get("type")
        if isinstance(kind, str) and _REFUSED_BLOCKS.fullmatch(kind):
            raise RefusedError(f"{kind!r} is not allowed")
        self._pictures += kind in _MEDIA
        for name, value in node.items():
            if isinstance(value, str):
                self._check_text(name, value)
            elif name not in _OPAQUE and (kind, name) != ("tool_use", "input"):
                for child in value if isinstance(value, list) else [value]:
                    self._check_child(name, child)

    def _check_text(self, name: str, value: str) -> None:
        if name == "file_id" or (name in _ADDRESSES and not value.startswith("data:")):
            raise RefusedError("the provider may not fetch an address or a stored file")
        if name == "ttl" and value == "1h":
            self._hour_cache = True

    def _check_child(self, name: str, child: Any) -> None:
        if not isinstance(child, dict):
            return
        if name in ("tools", "tool"):
            kind = child.get("type") or "custom"
            local_search = kind == "tool_search" and child.get("execution") == "client"
            if not (local_search or self._tool_types.fullmatch(kind)):
                raise RefusedError(f"the provider's own tool {kind!r:.60} is not allowed")
        self._visit(child)
