"""In order per key, concurrent across keys: the one way that services consume."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import count
from typing import Generic, TypeVar

import msgspec
import structlog
from nats.aio.msg import Msg

from summons_bus.bus import KEY_HEADER, LARGE_HEADER, Bus, Envelope, bus_errors
from summons_bus.feed import feed
from summons_bus.streams import LARGE_MESSAGES
from summons_core.clock import Clock
from summons_core.errors import Conflict, FixSetup, GiveUp, NotYet, TryAgain
from summons_core.tasks import cancel

T = TypeVar("T")

Park = Callable[[Envelope, str], Awaitable[None]]

_PATIENCE = timedelta(hours=24)  # with an outage
_ATTEMPTS = 4  # with a fault of our own
_STOP_SECONDS = 3

log = structlog.get_logger()

# A stream that was lost and made again reuses sequence numbers, but not with the same time.
_Identity = tuple[int, datetime]
_Lane = tuple[str, str]  # a key; and a thread, for a side lane


class OrderedConsumer(Generic[T]):
    """A message is acknowledged once `handle` has returned or the message is parked.

    `handle` may see a message twice, and may raise: TryAgain and Conflict repeat it while its
    key waits, GiveUp and FixSetup park it. NotYet moves it to a side lane, where only the messages
    with the same `thread_of` queue behind it.
    """

    def __init__(
        self,
        bus: Bus,
        clock: Clock,
        decoder: msgspec.json.Decoder[T],
        handle: Callable[[T], Awaitable[None]],
        park: Park,
        thread_of: Callable[[T], str] | None = None,
    ) -> None:
        self._bus = bus
        self._clock = clock
        self._decoder = decoder
        self._handle = handle
        self._park = park
        self._thread_of = thread_of
        self._unacknowledged: dict[_Identity, Msg] = {}
        self._lanes: dict[_Lane, deque[_Identity]] = {}
        self._workers: set[asyncio.Task[None]] = set()
        self._stopping = False

    async def run(self, subject: str) -> None:
        try:
            await feed(self._bus, subject, self._enqueue)
        finally:
            # Cutting a post short would leave its outcome unknown, so handlers may finish.
            self._stopping = True
            try:
                if self._workers:
                    await asyncio.wait(self._workers, timeout=_STOP_SECONDS)
            finally:
                await cancel(self._workers)

    def _enqueue(self, message: Msg) -> None:
        identity = (message.metadata.sequence.stream, message.metadata.timestamp)
        waiting = identity in self._unacknowledged
        self._unacknowledged[identity] = message  # only the latest delivery can be acknowledged
        if not waiting:
            self._line_up(((message.headers or {}).get(KEY_HEADER, ""), ""), identity)

    def _line_up(self, lane: _Lane, identity: _Identity) -> None:
        if lane not in self._lanes:
            self._lanes[lane] = deque()
            worker = asyncio.create_task(self._drain(lane))
            self._workers.add(worker)
            worker.add_done_callback(self._workers.discard)
        self._lanes[lane].append(identity)

    async def _drain(self, lane: _Lane) -> None:
        waiting = self._lanes[lane]
        while waiting and not self._stopping:
            identity = waiting.popleft()
            if await self._settle(lane, identity):
                await self._acknowledge(self._unacknowledged.pop(identity))
        del self._lanes[lane]

    async def _settle(self, lane: _Lane, identity: _Identity) -> bool:
        """Handle or park the message. False if it is left for a side lane or the next holder."""
        message = self._unacknowledged[identity]
        body: bytes | None = None
        give_up_at = self._clock.now() + _PATIENCE
        failures, faults = count(1), count(1)
        while not self._stopping:
            try:
                body = body or await self._bus.unpack(message, LARGE_MESSAGES)
                return await self._attempt(lane, identity, self._decoder.decode(body))
            except (TryAgain, Conflict) as error:
                log.info("message.retrying", subject=message.subject, error=str(error))
                failure: Exception = error
                hopeless = self._clock.now() > give_up_at
            except (GiveUp, FixSetup, msgspec.DecodeError) as error:
                failure, hopeless = error, True
            except Exception as error:
                log.exception("message.failed", subject=message.subject)
                failure, hopeless = error, next(faults) >= _ATTEMPTS
            if hopeless:
                with suppress(TryAgain, Conflict):
                    envelope = Envelope(message.subject, lane[0], body or b"")
                    await self._park(envelope, str(failure) or repr(failure))
                    return True
            await self._clock.back_off(next(failures), failure)
        return False

    async def _attempt(self, lane: _Lane, identity: _Identity, value: T) -> bool:
        aside = (lane[0], self._thread_of(value)) if self._thread_of else lane
        if aside == lane:
            await self._handle(value)
            return True
        if aside not in self._lanes:
            with suppress(NotYet):
                await self._handle(value)
                return True
        self._line_up(aside, identity)
        return False

    async def _acknowledge(self, message: Msg) -> None:
        # A lost acknowledgement means a repeat, which every handler recognises.
        with suppress(TryAgain), bus_errors():
            if name := (message.headers or {}).get(LARGE_HEADER):
                await message.ack_sync()
                await (await self._bus.jetstream.object_store(LARGE_MESSAGES)).delete(name)
            else:
                await message.ack()
