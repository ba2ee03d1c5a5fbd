"""Requests, replies and faults in words that belong to no provider."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

ISSUED = "loop"
"""Marks the ids of this server's tool calls, whose reasoning must come back with them."""


@dataclass(frozen=True)
class Message:
    """A piece of the conversation. An assistant's turn is one message, its calls included."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str


@dataclass(frozen=True)
class Request:
    provider: str
    model: str
    messages: list[Message]
    tools: list[str]
    stream: bool
    body: dict[str, Any] = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)

    def _said(self, role):
        return [message.text for message in self.messages if message.role == role]

    @property
    def system(self):
        return "\n".join(self._said("system"))

    @property
    def prompt(self):
        """The first user message. A coding CLI may put its own context there: see `text`."""
        return next(iter(self._said("user")), "")

    @property
    def text(self):
        return "\n".join(message.text for message in self.messages)

    @property
    def results(self):
        return self._said("tool")

    @property
    def turn(self):
        return len(self._said("assistant"))


@dataclass(frozen=True)
class Usage:
    """Input includes cache reads and both kinds of write; output includes reasoning."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0
    reasoning: int = 0

    @property
    def uncached(self):
        return self.input - self.cache_read - self.cache_write - self.cache_write_1h

    def usd(self, price):
        """At dollars a million tokens. Unpriced cache writes cost 1.25 and 2 times the input."""
        given = {name: rate for name, rate in dict(price).items() if rate is not None}
        base = given["input"]
        rates = {"cache_read": base, "cache_write": 1.25 * base, "cache_write_1h": 2 * base} | given
        counts = {
            "input": self.uncached,
            "output": self.output,
            "cache_read": self.cache_read,
            "cache_write": self.cache_write,
            "cache_write_1h": self.cache_write_1h,
        }
        return sum(n * rates[name] for name, n in counts.items()) / 1e6


@dataclass(frozen=True)
class Call:
    """A string is sent as it is: broken JSON, or the input of a free-form tool."""

    name: str
    arguments: dict | str

    @property
    def raw(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: Sequence[Call] = ()
    stop: str = "end"
    """Or "length", "refusal", or a provider's own word."""
    usage: Usage | None = None
    model: str | None = None
    """The id that is reported as served, if not the one asked for."""
    pause: float = 0
    """Seconds between a stream's first event and the rest."""


@dataclass(frozen=True)
class Fault:
    """A call that goes wrong, and is not billed: `Fault(429, retry_after=1)`, `Fault("cut")`.

    - a number: that HTTP status, with the provider's error body
    - "error_body": status 200 with an error for a body, or for the stream's only event
    - "no_choices": status 200 with nothing in it
    - "cut": the connection drops half way through a reply
    - "stall": no answer until the server closes
    - "overflow", "credit": the provider's words for a full context and for spent credit
    - "empty": status 200 with a finished reply that has no content and no tokens
    - "blocked": status 403, for an account that is blocked over a content policy

    With a status, `body` is sent in place of the provider's own: a table, or a stream's text.
    """

    kind: int | str = 500
    retry_after: float | None = None
    message: str = "The server had an error while processing your request."
    body: dict | list | str | None = None


@dataclass(frozen=True)
class Answer:
    """A reply with all that a wire format needs to send it."""

    request: Request
    reply: Reply
    usage: Usage
    serial: int

    @property
    def model(self):
        return self.reply.model or self.request.model

    @property
    def thought(self):
        if not self.serial:  # a fault
            return ""
        return f"Thinking it over ({self.serial:08})."

    def id(self, prefix, index=0):
        return f"{prefix}{ISSUED}{self.serial:08}n{index}"


class RejectedError(Exception):
    """What the provider would refuse."""

    def __init__(self, message, status=400, code=None, retry_after=None):
        super().__init__(message)
        self.message, self.status, self.code = message, status, code
        self.retry_after = retry_after


def require(condition, message, code=None):
    if not condition:
        raise RejectedError(message, code=code)


def require_known(given, known, message, code=None):
    for name in given:
        require(name in known.split(), message.format(name), code)


def sign(text):
    return base64.b64encode(hashlib.sha256(f"signed {text}".encode()).digest()).decode()


def text_of(content):
    """The text of a string or of a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content or [] if "text" in block)


def halves(text):
    """Streams send text in pieces, which a client has to join."""
    middle = len(text) // 2
    return [piece for piece in (text[:middle], text[middle:]) if piece]


def breakpoints(body):
    """The cache markers of a request, in the order of the prompt."""
    blocks = list(body.get("tools") or [])
    for content in [body.get("system"), *(m.get("content") for m in body.get("messages", []))]:
        blocks += content if isinstance(content, list) else []
    return [block["cache_control"] for block in [*blocks, body] if block.get("cache_control")]
