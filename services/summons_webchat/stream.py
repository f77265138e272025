"""One watcher's server-sent events. Entries come from Postgres; the bus only says when to look."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial

import msgspec
from litestar.response import ServerSentEventMessage
from msgspec import Struct
from nats.aio.msg import Msg

from summons_bus.bus import Bus
from summons_core.chat import Address
from summons_core.messages import Draft, Post, live_subject
from summons_pages.markdown import render
from summons_service.runtime import Runtime
from summons_store import webchat
from summons_webchat.views import PAGE_ENTRIES, views

_PING_SECONDS = 15  # keeps proxies from hanging up, and makes up for a lost broadcast
# A draft is rendered whole each time, so the longer it is, the less often.
_DRAFT_CHARACTERS_PER_SECOND = 20_000

_live: msgspec.json.Decoder[Post | Draft] = msgspec.json.Decoder(Post | Draft)


async def announce_message(bus: Bus, address: Address) -> None:
    await bus.broadcast(_message_subject(address), Struct())


def _message_subject(address: Address) -> str:
    """Apart from the live subject itself, whose listeners expect only posts and drafts."""
    return f"{live_subject(address)}.message"


class Stream:
    def __init__(self, runtime: Runtime, address: Address, revision: int) -> None:
        self._runtime = runtime
        self._address = address
        self._revision = revision
        self._woken = asyncio.Event()
        self._behind = True
        self._draft = _Draft()

    async def events(self, allowed: Callable[[], bool]) -> AsyncIterator[ServerSentEventMessage]:
        bus, now = self._runtime.bus, asyncio.get_running_loop().time
        ping_at = now()
        bus.on_reconnect.add(self._look_again)
        try:
            # Listen first and read second, so that nothing falls between the two.
            async with (
                bus.listen(live_subject(self._address), self._on_live),
                bus.listen(_message_subject(self._address), self._on_message),
            ):
                while allowed():
                    self._woken.clear()
                    ping = now() >= ping_at
                    if ping or self._behind:
                        async for event in self._entries():
                            yield event
                    if self._draft.due_at <= now():
                        yield await self._draft.event()
                    if ping:
                        ping_at = now() + _PING_SECONDS
                        yield _event("ping", {})
                    with suppress(TimeoutError):
                        async with asyncio.timeout_at(min(ping_at, self._draft.due_at)):
                            await self._woken.wait()
        finally:
            bus.on_reconnect.discard(self._look_again)

    async def _entries(self) -> AsyncIterator[ServerSentEventMessage]:
        self._behind = False
        changed = partial(webchat.changed, self._runtime.store, self._address, limit=PAGE_ENTRIES)
        more = True
        while more:
            entries = await self._runtime.clock.insist(partial(changed, self._revision))
            more = len(entries) == PAGE_ENTRIES
            for view in await views(entries):
                if view.kind in ("answer", "closing"):
                    self._draft.settle()
                self._revision = view.revision
                yield _event("entry", view, view.revision)

    def _look_again(self) -> None:
        self._behind = True
        self._woken.set()

    async def _on_message(self, _: Msg) -> None:
        self._look_again()

    async def _on_live(self, message: Msg) -> None:
        live = _live.decode(message.data)
        if isinstance(live, Post):
            self._look_again()
        else:
            self._draft.extend(live)
            self._woken.set()


class _Draft:
    """The answer being written. One whose start or middle was missed waits for its post."""

    def __init__(self) -> None:
        self._agent = ""
        self._text = ""
        self._unsent = False
        self._rested_at = 0.0

    @property
    def due_at(self) -> float:
        return self._rested_at if self._unsent else math.inf

    def extend(self, piece: Draft) -> None:
        if piece.offset == 0:
            self._agent, self._text, self._rested_at = piece.agent, "", 0
        if piece.offset == len(self._text):
            self._text += piece.text
            self._unsent = True

    def settle(self) -> None:
        """A post took its place. The text stays, in case it is already the next answer's."""
        self._unsent = False

    async def event(self) -> ServerSentEventMessage:
        agent, text, self._unsent = self._agent, self._text, False
        rest = len(text) / _DRAFT_CHARACTERS_PER_SECOND
        self._rested_at = asyncio.get_running_loop().time() + rest
        html = str(await asyncio.to_thread(render, text))
        return _event("draft", {"agent": agent, "text": text, "html": html})


def _event(name: str, data: object, id: int | None = None) -> ServerSentEventMessage:
    return ServerSentEventMessage(msgspec.json.encode(data).decode(), name, id, sep="\n")
