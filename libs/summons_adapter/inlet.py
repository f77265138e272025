"""An adapter's way in: onto the bus, and to what is stored about its room."""

from collections.abc import Mapping
from datetime import timedelta
from functools import partial

from summons_bus.bus import Envelope
from summons_core.chat import Address, Audience
from summons_core.ids import new_id
from summons_core.messages import ForRouter, Inbound, Moved, Transit
from summons_core.recent import Recent
from summons_service.runtime import Runtime
from summons_store import cursors, posts
from summons_store.leases import Lease

UNREADABLE = "unreadable"  # starts the subject of a parked event that never reached the bus

# A quick answer follows the check that admitted its mention, and needs no second one.
# An adapter that hears of a change in visibility clears `audiences`.
_AUDIENCE_TRUSTED = timedelta(seconds=5)


class Inlet:
    """Every call outlasts an outage of NATS or Postgres, so none raises TryAgain."""

    def __init__(self, runtime: Runtime, lease: Lease, platform: str, room: str) -> None:
        self.runtime = runtime
        self.clock = runtime.clock
        self.lease = lease
        self.platform = platform
        self.room = room
        self.part = f"rooms.{room}" if room else platform
        self.audiences: Recent[Audience] = Recent(self.clock, _AUDIENCE_TRUSTED)  # by chat

    def address(self, chat: str, thread: str = "") -> Address:
        return Address(self.platform, self.room, chat, thread)

    async def publish(self, *messages: ForRouter) -> None:
        """Return once they are durable, in order. Only then acknowledge, or move a cursor."""
        envelopes = [Envelope.of(each) for message in messages for each in _in_order(message)]
        for message in messages:
            if isinstance(message, Inbound) and message.audience:
                self.audiences.put(message.address.chat, message.audience)
        await self.clock.insist(partial(self.runtime.bus.publish, envelopes))

    async def park(self, event: bytes, reason: str) -> None:
        """Keep an event that cannot be parsed, so that the rest can flow."""
        envelope = Envelope(f"{UNREADABLE}.{self.platform}.{self.room}", "", event)
        await self.clock.insist(partial(self.runtime.park, self.lease, envelope, reason))

    async def cursors(self) -> dict[str, str]:
        return await self.clock.insist(partial(cursors.load, self.runtime.store, self.room))

    async def save_cursors(self, values: Mapping[str, str]) -> None:
        save = cursors.save(self.room, values)
        await self.clock.insist(partial(self.runtime.commit, self.lease, save))

    async def own_message(self, chat: str, message: str) -> posts.OwnMessage | None:
        """The post that a platform message is part of, if we sent it."""
        find = partial(posts.own_message, self.runtime.store, self.room, chat, message)
        return await self.clock.insist(find)

    def listening(self) -> None:
        self.runtime.health.clear(self.part)

    def deaf(self, reason: str) -> None:
        """Fails /readyz until `listening` is called."""
        self.runtime.health.report(self.part, reason)


def _in_order(message: ForRouter) -> list[ForRouter]:
    """The router keeps order only within a chat."""
    if not isinstance(message, Moved) or message.former.chat == message.address.chat:
        return [message]
    id = new_id()
    return [Transit(address=end, id=id, move=message) for end in (message.former, message.address)]
