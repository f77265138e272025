"""Carries the outbox to the bus: straight after each commit, and by sweep after a crash."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from msgspec import msgpack

from summons_bus.bus import Bus, Envelope
from summons_core.clock import Clock
from summons_core.errors import Conflict, TryAgain
from summons_core.ids import new_id
from summons_core.tasks import together
from summons_store import outbox
from summons_store.store import Store, Write

_TIDY_SECONDS = 1
_ABANDONED_SECONDS = 5  # by then a live process has published and removed its own entry
_BATCH = 500

_decoder = msgpack.Decoder(list[Envelope])


class Relay:
    """Publishes in the order of commit, and holds later messages back while one is stuck."""

    def __init__(self, store: Store, bus: Bus, clock: Clock) -> None:
        self._store = store
        self._bus = bus
        self._clock = clock
        self._queue: asyncio.Queue[tuple[str, Sequence[Envelope]]] = asyncio.Queue()
        self._ours: set[str] = set()  # being committed, queued, or published and not yet removed
        self._published: list[str] = []

    async def commit(self, writes: Sequence[Write], envelopes: Sequence[Envelope]) -> None:
        entry = outbox.Entry(new_id(), msgpack.encode(envelopes))
        self._ours.add(entry.id)
        try:
            await self._store.commit(*writes, outbox.add(entry))
        except BaseException:
            self._ours.discard(entry.id)  # if it did commit after all, a sweep finds it
            raise
        self._queue.put_nowait((entry.id, envelopes))

    async def sweep(self, *, older_than: float = 0) -> None:
        """Queue what others left. A new lease holder does so first, which keeps the order."""
        for entry in await outbox.left(self._store, older_than=older_than, but=list(self._ours)):
            if entry.id not in self._ours:
                self._ours.add(entry.id)
                self._queue.put_nowait((entry.id, _decoder.decode(entry.envelopes)))

    async def run(self) -> None:
        await together(self._publish(), self._tidy())

    async def _publish(self) -> None:
        while True:
            batch = [await self._queue.get()]
            while len(batch) < _BATCH and not self._queue.empty():
                batch.append(self._queue.get_nowait())
            envelopes = [envelope for _, entry in batch for envelope in entry]
            await self._clock.insist(partial(self._bus.publish, envelopes))
            self._published.extend(id for id, _ in batch)

    async def _tidy(self) -> None:
        while True:
            await asyncio.sleep(_TIDY_SECONDS)
            with suppress(TryAgain, Conflict):
                if published := self._published[:]:
                    await self._store.commit(outbox.remove(published))
                    del self._published[: len(published)]
                    self._ours.difference_update(published)
                await self.sweep(older_than=_ABANDONED_SECONDS)
