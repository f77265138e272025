"""One room's connection to Discord."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import datetime

import structlog
from discord.http import Route

from summons_adapter.download import check_size, download
from summons_adapter.inlet import Inlet
from summons_adapter.pacing import Pace
from summons_adapter.platform import Part, Platform, Sent
from summons_core.chat import Address, Audience, Bot, Quote, Sender
from summons_core.errors import GiveUp
from summons_core.resources import DiscordRoom
from summons_discord import text
from summons_discord.api import Api, new_session
from summons_discord.catching_up import Backlog
from summons_discord.directory import Cache, Directory, direct_jid, place_of
from summons_discord.events import Events
from summons_discord.gateway import Gateway, new_client
from summons_discord.history import History
from summons_discord.payloads import User, parse
from summons_discord.receiving import Receiver
from summons_discord.sending import Outlet

log = structlog.get_logger()


class Discord(Platform):
    # Of a bot's 50 calls a second. Each channel's own limit comes in headers, which Api follows.
    room_pace = (Pace(25, 1),)

    def __init__(self, inlet: Inlet, room: DiscordRoom) -> None:
        self._inlet = inlet
        self._room = room

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[None]:
        inlet, room = self._inlet, self._room
        async with new_session() as session, new_client() as client:
            cache = Cache(client, int(room.guild))
            api = self._api = Api(session, room, inlet.clock, cache.granted)
            me = parse(await api.request(Route("GET", "/users/@me")), User)
            log.info("discord.connected", room=inlet.room, bot=me.username)
            self.bot = Bot(me.username, "Discord")
            reader = text.Reader(cache, me.id)
            directory = self._directory = Directory(api, cache)
            history = self._history = History(api, reader)
            outlet = self._outlet = Outlet(inlet, api, directory, history, reader)
            self._gateway = Gateway(client, api, room, inlet.clock)
            self._events = Events(inlet, api, directory, history, reader, outlet.expect_thread)
            self._backlog = Backlog(inlet, room, api, cache, history)
            yield

    async def receive(self) -> None:
        await Receiver(
            self._inlet, self._room, self._gateway, self._directory, self._events, self._backlog
        ).run()

    def split(self, markdown: str, signature: str) -> Sequence[str]:
        return text.split(markdown, signature)

    async def send(self, part: Part) -> Sent:
        return await self._outlet.send(part)

    async def find(self, part: Part, since: datetime) -> Sent | None:
        return await self._outlet.find(part, since)

    async def edit(self, message: str, part: Part) -> None:
        await self._outlet.edit(int(message), part)

    async def seen(self, address: Address, message: str) -> None:
        await self._outlet.react(address, int(message), "👀")

    async def audience(self, address: Address) -> Audience:
        return await self._directory.audience(address)

    async def is_member(self, user: str, group: str) -> bool:
        return await self._directory.has_role(user, group)

    async def history(self, address: Address, after: str, before: str, limit: int) -> list[Quote]:
        return await self._history.between(place_of(address), int(after or 0), int(before), limit)

    async def image(self, reference: str) -> bytes:
        channel, id, wanted = map(int, reference.split("/"))
        message = await self._history.message(channel, id)
        for attachment in message.attachments if message else ():
            if attachment.id == wanted:
                check_size(attachment.size)
                return await download(self._api.session, attachment.url)
        raise GiveUp("the image has been deleted")

    async def channel_jid(self, channel: str) -> str:
        return self._directory.jid(await self._directory.channel(int(channel)))

    async def link(self, thread: Address) -> str:
        return f"https://discord.com/channels/{self._room.guild}/{place_of(thread)}"

    async def direct_address(self, person: Sender) -> Address:
        channel = await self._api.start_private_message(person.user)
        return self._inlet.address(direct_jid(int(channel["id"])))
