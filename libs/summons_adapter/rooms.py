"""Runs a platform's rooms: each under the lease of its credential, and none minding another."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

import msgspec
import structlog

from summons_adapter.inlet import Inlet
from summons_adapter.lookups import Lookups
from summons_adapter.pacing import Pacer
from summons_adapter.platform import Platform, WrongToken
from summons_adapter.posting import Poster
from summons_bus.asking import answer
from summons_core.errors import FixSetup, SummonsError, TryAgain
from summons_core.ids import digest
from summons_core.messages import Post, Seen, adapter_subject
from summons_core.resources import Room
from summons_core.tasks import together
from summons_service.health import STARTING
from summons_service.runtime import Runtime
from summons_service.sharing import share
from summons_store.leases import Lease

R = TypeVar("R", bound=Room)
M = TypeVar("M")
T = TypeVar("T")

_FIX_SETUP_SECONDS = 120  # Discord resets a token after 1,000 logins in a day
_STEADY = timedelta(minutes=2)

_outgoing: msgspec.json.Decoder[Post | Seen] = msgspec.json.Decoder(Post | Seen)

log = structlog.get_logger()


async def serve_rooms(
    runtime: Runtime, kind: type[R], make: Callable[[Inlet, R], Platform]
) -> None:
    def rooms() -> dict[str, tuple[str, R]]:
        return {
            digest(room.credential): (name, room)
            for name, room in runtime.settings.config.rooms.items()
            if isinstance(room, kind)
        }

    async def work(lease: Lease, job: tuple[str, R]) -> None:
        name, room = job
        inlet = Inlet(runtime, lease, room.platform, name)
        await serve_room(inlet, lambda: make(inlet, room), pace=room.pace)

    await share(runtime, str(kind.__struct_config__.tag), rooms, work)


async def serve_room(inlet: Inlet, make: Callable[[], Platform], *, pace: bool) -> None:
    async def connect() -> None:
        platform = make()
        paces = (platform.chat_pace, platform.room_pace) if pace else ((), ())
        lookups = Lookups(inlet, platform)
        poster = Poster(inlet, platform, Pacer(inlet.clock, *paces), lookups)
        runtime, place = inlet.runtime, (inlet.platform, inlet.room)
        token = _TokenWatch()
        look_up, post = partial(token.guard, lookups.answer), partial(token.guard, poster.handle)
        async with platform.connect():
            await together(
                answer(runtime.bus, adapter_subject("ask", *place), look_up),
                runtime.consume(inlet.lease, adapter_subject("out", *place), _outgoing, post),
                _keep_up(inlet, platform.receive),
                token.run(),
            )

    inlet.deaf(STARTING)
    try:
        while True:
            try:
                await _keep_up(inlet, connect)
            except FixSetup as error:
                # Posts wait on the bus meanwhile. A changed config restarts the room at once.
                inlet.deaf(str(error))
                await inlet.clock.sleep(_FIX_SETUP_SECONDS)
    finally:
        inlet.runtime.health.problems.pop(inlet.part, None)


class _TokenWatch:
    """A socket can outlive its token, so a post or a look-up may be the first to find it gone."""

    def __init__(self) -> None:
        self._refusals: asyncio.Queue[WrongToken] = asyncio.Queue()

    async def run(self) -> None:
        raise await self._refusals.get()

    async def guard(self, handle: Callable[[M], Awaitable[T]], message: M) -> T:
        try:
            return await handle(message)
        except WrongToken as error:
            self._refusals.put_nowait(error)
            raise TryAgain(str(error)) from None  # a FixSetup would park the message


async def _keep_up(inlet: Inlet, attempt: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Repeat `attempt` with backoff, until it needs an operator."""
    failures = 0
    while True:
        began, failure = inlet.clock.now(), None
        try:
            await attempt()
            inlet.deaf("the connection closed")
        except FixSetup:
            raise
        except SummonsError as error:
            inlet.deaf(str(failure := error))
        except Exception as error:
            log.exception("room.failed", room=inlet.room)
            inlet.deaf(f"the adapter failed with {type(error).__name__}; see the log")
        failures = 1 if inlet.clock.now() - began > _STEADY else failures + 1
        await inlet.clock.back_off(failures, failure)
