"""One app's connection to one Slack workspace."""

from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from datetime import datetime

import structlog

from summons_adapter.inlet import Inlet
from summons_adapter.pacing import Pace
from summons_adapter.platform import Part, Platform, Sent
from summons_core.chat import Address, Audience, Bot, Quote, Sender
from summons_core.resources import SlackRoom
from summons_slack.api import Api
from summons_slack.directory import Directory, channel_of
from summons_slack.formatting import splitter
from summons_slack.history import History
from summons_slack.reading import Reader
from summons_slack.receiving import Receiver
from summons_slack.sending import Courier
from summons_slack.sockets import Socket
from summons_slack.wire import Reference

log = structlog.get_logger()


class Slack(Platform):
    chat_pace = (Pace(4, 4),)  # a message a second, of which a short burst is tolerated

    _directory: Directory
    _courier: Courier
    _site: str

    def __init__(self, inlet: Inlet, room: SlackRoom) -> None:
        self._inlet = inlet
        self._api = Api(room, inlet.clock)
        self._history = History(inlet, self._api)

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[None]:
        async with aclosing(self._api):
            me = await self._api.identify()
            log.info("slack.connected", room=self._inlet.room, team=me.team_id, bot=me.user_id)
            self._site = me.url
            self.bot = Bot(f"@{me.user}", f"Slack ({me.team})")
            self._directory = Directory(self._inlet, self._api, me)
            self._courier = Courier(self._inlet, self._api, self._history, me.user_id)
            yield

    async def receive(self) -> None:
        async with Socket.open(self._inlet, self._api) as socket:
            await Receiver(self._inlet, socket, self._directory, self._history).run()

    def split(self, markdown: str, signature: str) -> Sequence[str]:
        return splitter.split(markdown, signature)

    async def send(self, part: Part) -> Sent:
        return await self._courier.send(part)

    async def edit(self, message: str, part: Part) -> None:
        await self._courier.edit(message, part)

    async def find(self, part: Part, since: datetime) -> Sent | None:
        return await self._courier.find(part, since)

    async def seen(self, address: Address, message: str) -> None:
        channel = channel_of(address)
        request = self._api.web.reactions_add(channel=channel, timestamp=message, name="eyes")
        await self._api.call(request)

    async def audience(self, address: Address) -> Audience:
        return await self._directory.audience(address)

    async def is_member(self, user: str, group: str) -> bool:
        request = self._api.web.usergroups_users_list(usergroup=group)
        return user in await self._api.get(request, "users", list[str])

    async def history(self, address: Address, after: str, before: str, limit: int) -> list[Quote]:
        messages = await self._history.between(address, after, before, limit)
        return await Reader(self._inlet, self._directory).quotes(messages)

    async def image(self, reference: str) -> bytes:
        return await self._api.download(reference)

    async def channel_jid(self, channel: str) -> str:
        return (await self._directory.address(channel)).chat

    async def link(self, thread: Address) -> str:
        return f"{self._site}archives/{channel_of(thread)}/p{thread.thread.replace('.', '')}"

    async def direct_address(self, person: Sender) -> Address:
        request = self._api.web.conversations_open(users=person.user)
        channel = await self._api.get(request, "channel", Reference)
        return await self._directory.address(channel.id)
