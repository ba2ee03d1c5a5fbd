"""A scripted model server on loopback, which speaks and checks each provider's wire format.

    def script(request):
        return Reply("done") if request.results else Reply(calls=[Call("bash", {"command": "ls"})])

    with ModelServer(script) as server:
        ...  # point a client at server.base_url("anthropic"), with the key "test-key"
        assert not server.rejected

It is stricter than the providers in one way: it always issues signed reasoning, and wants it back
with every tool call of the history.
"""

import asyncio
import contextlib
import json
import threading
from functools import partial

from aiohttp import web

from tests.support.wire.anthropic import Anthropic
from tests.support.wire.chat import OPENROUTER_PRICE, Chat, OpenRouter
from tests.support.wire.embeddings import embeddings
from tests.support.wire.google import Google
from tests.support.wire.neutral import Answer, Call, Fault, RejectedError, Reply, Request, Usage
from tests.support.wire.openai import Responses

__all__ = [
    "OPENROUTER_PRICE",
    "PROVIDERS",
    "Call",
    "Fault",
    "ModelServer",
    "Reply",
    "Request",
    "Usage",
]

PROVIDERS = {
    "anthropic": Anthropic,
    "openai": Responses,
    "openai-chat": Chat,
    "openrouter": OpenRouter,
    "google": Google,
}
REASONING_TOKENS = 12
BLOCKED = "Your resource has been temporarily blocked: its use may violate our content policy."


class ModelServer:
    """Calls `script` for one request at a time. What the script raises is raised again on exit."""

    def __init__(self, script, key="test-key", models=None, delay=0):
        self.script, self.key, self.models, self.delay = script, key, models, delay
        self.requests = []
        """Each `Request` that reached the script."""
        self.rejected = []
        """Why each of the others did not."""
        self.bill = []
        """The `Usage` of each reply, whether or not the client stayed to read it."""
        self.embedded = []
        """The body of each request for embeddings. These do not reach the script."""
        self.embedding_tokens = 0
        """Kept apart from `bill`, since they have a price of their own."""
        self._crashes = []

    def base_url(self, provider):
        """What the provider's own client library takes as its base URL."""
        return f"http://127.0.0.1:{self.port}/{provider}{PROVIDERS[provider].base}"

    def bill_usd(self, price):
        return sum(usage.usd(price) for usage in self.bill)

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        if self._crashes:
            raise self._crashes[0]

    async def _start(self):
        app = web.Application(client_max_size=32 * 2**20)
        for provider, wire in PROVIDERS.items():
            path = f"/{provider}{wire.base}{wire.route}"
            app.router.add_post(path, partial(self._handle, provider, wire()))
            if wire.route != Anthropic.route and wire is not Google:
                app.router.add_post(
                    f"/{provider}{wire.base}/embeddings", partial(self._embed, wire())
                )
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.port = self._runner.addresses[0][1]

    async def _handle(self, provider, wire, http):
        try:
            request = self._read(provider, wire, http, await http.read())
        except RejectedError as error:
            self.rejected.append(error.message)
            return refuse(wire, error)
        self.requests.append(request)
        serial = len(self.requests)
        try:
            reply = self.script(request)
        except Exception as error:
            self._crashes.append(error)
            return refuse(wire, RejectedError(f"The test's script failed: {error!r}"))
        if isinstance(reply, Fault):
            await asyncio.sleep(self.delay)
            return await fail(wire, http, request, reply)
        usage = reply.usage or count(request, reply, wire.caching(request.body))
        self.bill.append(usage)
        await asyncio.sleep(self.delay)
        whole = wire.whole(Answer(request, reply, usage, serial))
        return await send(http, request, pieces(wire, request, whole), reply.pause)

    async def _embed(self, wire, http):
        try:
            if wire.key(http.headers) != self.key:
                raise wire.refusal("key", None)
            reply = embeddings(body := await http.json())
        except RejectedError as error:
            self.rejected.append(error.message)
            return refuse(wire, error)
        self.embedded.append(body)
        self.embedding_tokens += reply["usage"]["prompt_tokens"]
        return web.json_response(reply)

    def _read(self, provider, wire, http, raw):
        if wire.key(http.headers) != self.key:
            raise wire.refusal("key", None)
        try:
            body = json.loads(raw)
            wire.check(body, http.headers)
            messages, tools = wire.messages(body), wire.tools(body)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise RejectedError(f"The request body is not valid: {error!r}") from error
        model = http.match_info.get("model") or body["model"]
        if self.models is not None and model not in self.models:
            raise wire.refusal("model", model)
        stream = bool(body.get("stream")) or http.path.endswith(":streamGenerateContent")
        return Request(provider, model, messages, tools, stream, body, http.headers)


def count(request, reply, caching):
    """Four characters make a token. A cache holds all before the assistant's latest turn."""
    sizes = [len(message.text) // 4 + 3 for message in request.messages]
    turns = [n for n, message in enumerate(request.messages) if message.role == "assistant"]
    read = sum(sizes[: turns[-1]]) if caching and turns else 0
    written = sum(sizes) - read
    said = reply.text + "".join(call.name + call.raw for call in reply.calls)
    return Usage(
        input=sum(sizes) + 3,
        output=len(said) // 4 + 1 + REASONING_TOKENS,
        cache_read=read,
        cache_write=written if caching == "5m" else 0,
        cache_write_1h=written if caching == "1h" else 0,
        reasoning=REASONING_TOKENS,
    )


def refuse(wire, error):
    in_header = error.retry_after is not None and not isinstance(wire, Google)
    headers = {"Retry-After": f"{error.retry_after:g}"} if in_header else {}
    return web.json_response(wire.error(error), status=error.status, headers=headers)


async def fail(wire, http, request, fault):
    if isinstance(fault.body, str):
        kind = "text/event-stream" if "data:" in fault.body else "text/html"
        return web.Response(text=fault.body, status=fault.kind, content_type=kind)
    if fault.body is not None:
        return web.json_response(fault.body, status=fault.kind)
    if fault.kind == "blocked":
        return refuse(wire, RejectedError(BLOCKED, 403))
    if fault.kind == "empty":
        nothing = Answer(request, Reply(), Usage(), 0)
        return await send(http, request, pieces(wire, request, wire.whole(nothing)))
    if isinstance(fault.kind, int):
        return refuse(wire, RejectedError(fault.message, fault.kind, None, fault.retry_after))
    if fault.kind == "stall":
        await asyncio.Event().wait()
    if fault.kind == "error_body":
        error = RejectedError(fault.message, 500)
        if not request.stream:
            return web.json_response(wire.error(error))
        return await send(http, request, [encode(wire.error_event(error))])
    reply = Reply("This reply never arrives whole.")
    answer = Answer(request, reply, count(request, reply, None), 0)
    if fault.kind == "no_choices":
        nothing = Answer(request, reply, Usage(), 0)
        return await send(http, request, pieces(wire, request, wire.empty(nothing)))
    if fault.kind == "cut":
        whole = b"".join(pieces(wire, request, wire.whole(answer)))
        response = await send(http, request, [whole[: len(whole) // 2]])
        http.transport.close()
        return response
    return refuse(wire, wire.refusal(fault.kind, request.model))


def pieces(wire, request, whole):
    if not request.stream:
        return [json.dumps(whole).encode()]
    return [*map(encode, wire.events(whole)), wire.last_line]


def encode(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


async def send(http, request, parts, pause=0):
    response = web.StreamResponse()
    response.content_type = "text/event-stream" if request.stream else "application/json"
    with contextlib.suppress(ConnectionError):
        await response.prepare(http)
        await response.write(parts[0])
        await asyncio.sleep(pause)
        await response.write(b"".join(parts[1:]))
    return response
