"""`/hook/<token>`, as plain ASGI. It works from memory and the bus, and never asks Postgres."""

import asyncio
import math
from collections import Counter
from collections.abc import Sequence

import msgspec
from litestar.types import HTTPScope, Receive, Send

from summons_bus.bus import Envelope
from summons_core import limits
from summons_core.errors import TryAgain
from summons_core.ids import digest, new_id
from summons_core.messages import Message
from summons_core.rate import RateLimit
from summons_core.responses import hook_message
from summons_hooks.bodies import Allowance, receive_body
from summons_hooks.deliveries import Reader
from summons_hooks.rejections import Rejections
from summons_hooks.request import Refusal, Request, malformed, too_large, unavailable
from summons_service.runtime import Runtime
from summons_service.settings import Settings

_LARGE_BYTES = 128 * limits.KIB  # reading more would keep the event loop from everyone else
_UTF8_BYTES = 4
_RETRY_ID_HEADERS = ("idempotency-key", "webhook-id", "x-github-delivery")


class _Endpoints:
    """By the digest of their token, so that the time of a look-up says nothing about tokens."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.readers = {
            digest(response.token.reveal()): Reader(name, response, settings.redact)
            for name, response in settings.config.responses.items()
            if response.token and response.source
        }
        self.hooks = {
            digest(hook.token.reveal()): (name, hook.agent)
            for name, hook in settings.config.hooks.items()
            if hook.token
        }


class Ingest:
    def __init__(self, runtime: Runtime, rejections: Rejections) -> None:
        self._runtime = runtime
        self._rejections = rejections
        self._endpoints = _Endpoints(runtime.settings)
        self._held: Counter[str] = Counter()
        self._reading_large = asyncio.Lock()
        self._hook_limit = RateLimit(limits.HOOK_MESSAGES_PER_MINUTE, 60)

    async def handle(self, scope: HTTPScope, receive: Receive, send: Send) -> None:
        try:
            accepted = await self._accept(scope, receive)
        except Refusal as refusal:
            await _answer(send, refusal.status, {"detail": refusal.reason}, refusal.headers)
        else:
            await _answer(send, 202, accepted)

    async def _accept(self, scope: HTTPScope, receive: Receive) -> dict[str, str]:
        if scope["method"] != "POST":
            raise Refusal(405, "Send a POST.", (b"allow", b"POST"))
        if self._endpoints.settings is not self._runtime.settings:
            self._endpoints = _Endpoints(self._runtime.settings)
        endpoint = digest(scope["path"].strip("/"))
        request = Request(dict(scope["headers"]), bytearray())
        if reader := self._endpoints.readers.get(endpoint):
            try:
                with Allowance(self._held, endpoint) as memory:
                    await receive_body(request, receive, reader.sender.body_bytes, memory)
                    return await self._deliver(reader, request)
            except Refusal as refusal:
                self._rejections.note(reader.name, refusal)
                raise
        if hook := self._endpoints.hooks.get(endpoint):
            self._limit_rate(endpoint)
            with Allowance(self._held, endpoint) as memory:
                most = _UTF8_BYTES * limits.MESSAGE_CHARACTERS
                await receive_body(request, receive, most, memory)
                return await self._say(*hook, request)
        raise Refusal(404, "No response or hook has this URL.")

    async def _deliver(self, reader: Reader, request: Request) -> dict[str, str]:
        now = self._runtime.clock.now()
        if len(request.body) < _LARGE_BYTES:
            delivery = reader.read(request, now)
        else:
            async with self._reading_large:  # parsed, a body takes many times its size
                delivery = await asyncio.to_thread(reader.read, request, now)
        await self._publish(delivery)
        reading = delivery.reading
        return {"status": reading.status, "title": reading.title, "key": reading.key}

    def _limit_rate(self, endpoint: str) -> None:
        now = self._runtime.clock.now()
        if not self._hook_limit.take(endpoint, now):
            seconds = math.ceil(self._hook_limit.wait(endpoint, now))
            reason = f"A hook takes {limits.HOOK_MESSAGES_PER_MINUTE} requests a minute."
            raise Refusal(429, reason, (b"retry-after", b"%d" % seconds))

    async def _say(self, name: str, agent: str, request: Request) -> dict[str, str]:
        text = self._runtime.settings.redact(request.body.decode(errors="replace"))
        if len(text) > limits.MESSAGE_CHARACTERS:
            raise too_large(limits.MESSAGE_CHARACTERS, "characters")
        if not text.strip():
            raise malformed("The body is empty.")
        retry_id = next(filter(None, map(request.header, _RETRY_ID_HEADERS)), None)
        id = digest(retry_id) if retry_id else new_id()
        now = self._runtime.clock.now()
        await self._publish(hook_message(name, agent, id=id, text=text, now=now))
        return {"id": id}

    async def _publish(self, message: Message) -> None:
        try:
            await self._runtime.bus.publish([Envelope.of(message)])
        except TryAgain:
            raise unavailable("The request could not be stored; try again.") from None


async def _answer(
    send: Send, status: int, content: dict[str, str], extra: Sequence[tuple[bytes, bytes]] = ()
) -> None:
    body = msgspec.json.encode(content)
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": [*headers, *extra]})
    await send({"type": "http.response.body", "body": body, "more_body": False})
