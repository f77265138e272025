"""One bot in one Zulip organisation."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import datetime
from urllib.parse import quote

from summons_adapter.inlet import Inlet
from summons_adapter.pacing import Pace
from summons_adapter.platform import Part, Platform, Sent
from summons_core.chat import Address, Audience, Bot, Quote, Sender
from summons_core.resources import ZulipRoom
from summons_zulip import formatting, reading, wire
from summons_zulip.api import Api
from summons_zulip.groups import Groups
from summons_zulip.link import Link
from summons_zulip.locating import locate, said_before
from summons_zulip.places import Direct, Jids
from summons_zulip.progress import Progress
from summons_zulip.receiving import ORGANISATION, Receiver
from summons_zulip.roster import Roster
from summons_zulip.sending import Sending


class Zulip(Platform):
    # Zulip allows a bot 200 calls a minute. A post takes up to three, and look-ups need the rest.
    room_pace = (Pace(50, 60),)

    def __init__(self, inlet: Inlet, room: ZulipRoom) -> None:
        self._inlet = inlet
        self._api = Api(room)
        self._site = room.site.rstrip("/")
        self._jids = Jids(room.site)
        self._groups = Groups(self._api)

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[None]:
        inlet, api, jids = self._inlet, self._api, self._jids
        async with api.open():
            organisation = await api.snapshot(wire.Organisation, *ORGANISATION)
            progress = Progress(inlet, jids, await inlet.cursors())
            self._link = Link(inlet, api, jids, organisation, Roster(organisation), progress.topics)
            self.bot = Bot(self._link.roster.my_name, f"Zulip ({jids.host})")
            self._receiver = Receiver(self._link, progress)
            self._sending = Sending(self._link)
            yield

    async def receive(self) -> None:
        await self._receiver.run()

    def split(self, markdown: str, signature: str) -> Sequence[str]:
        return formatting.split(markdown, signature, self._link.organisation.max_message_length)

    async def send(self, part: Part) -> Sent:
        return await self._sending.send(part)

    async def edit(self, message: str, part: Part) -> None:
        await self._sending.edit(int(message), part)

    async def find(self, part: Part, since: datetime) -> Sent | None:
        return await self._sending.find(part, since)

    async def seen(self, address: Address, message: str) -> None:
        await self._api.call(object, "POST", f"messages/{message}/reactions", emoji_name="eyes")

    async def audience(self, address: Address) -> Audience:
        chat = self._jids.parse(address.chat)
        is_private = isinstance(chat, Direct) or await self._api.is_private(chat)
        return "private" if is_private else "public"

    async def is_member(self, user: str, group: str) -> bool:
        return await self._groups.has(group, int(user))

    async def history(self, address: Address, after: str, before: str, limit: int) -> list[Quote]:
        first = int(after) if after.isdecimal() else 0
        return [
            Quote(str(said.id), said.sender_full_name, reading.readable(said.content), said.sent_at)
            for said in await said_before(self._link, address, before, limit)
            if said.id > first
        ]

    async def image(self, reference: str) -> bytes:
        return await self._api.download(reference)

    async def channel_jid(self, channel: str) -> str:
        return self._jids.channel(int(channel))

    async def link(self, thread: Address) -> str:
        """Zulip follows `near` to wherever that message is by then."""
        place = await locate(self._link, thread)
        if isinstance(place, Direct):
            return ""
        topic = quote(place.topic, safe="").replace(".", "%2E").replace("%", ".")
        return f"{self._site}/#narrow/stream/{place.channel}/topic/{topic}/near/{thread.thread}"

    async def direct_address(self, person: Sender) -> Address:
        return self._inlet.address(self._jids.direct([int(person.user)]))
