"""Who and what Slack's ids stand for."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from summons_adapter.inlet import Inlet
from summons_adapter.remembered import Remembered
from summons_core import limits
from summons_core.chat import Address, Audience
from summons_core.errors import GiveUp, SummonsError
from summons_slack.api import Api
from summons_slack.wire import Channel, Identity, Kind, User

_NAME_SECONDS = 1  # an event is to be acknowledged within three

_KINDS: dict[str, Kind] = {"channel": "channel", "group": "channel", "mpim": "group", "im": "dm"}


def channel_of(address: Address) -> str:
    return address.chat.rpartition("/")[2]


def is_direct(address: Address) -> bool:
    return "/dm/" in address.chat


def principal(user: str) -> str:
    return f"slack:user/{user}"


class Directory:
    def __init__(self, inlet: Inlet, api: Api, identity: Identity) -> None:
        self.me = identity.user_id
        self.users = Remembered(inlet.clock, self._user)
        self._inlet = inlet
        self._api = api
        self._team = identity.team_id
        self._names = Remembered(inlet.clock, self._name)
        self._kinds: Remembered[Kind] = Remembered(inlet.clock, self._kind)

    def note_type(self, channel: str, channel_type: str) -> None:
        """An event's word for it saves a look-up. To Slack, a private channel is a "group"."""
        if channel_type in _KINDS:
            self._kinds.put(channel, _KINDS[channel_type])

    async def address(self, channel: str, thread: str = "") -> Address:
        kind = await self._kinds.get(channel)
        return self._inlet.address(f"slack:{self._team}/{kind}/{channel}", thread)

    async def joined_channels(self) -> list[str]:
        pages = self._api.pages(
            self._api.web.users_conversations,
            "channels",
            list[Channel],
            types="public_channel,private_channel,mpim,im",
            exclude_archived=True,
            limit=200,
            patient=True,
        )
        channels = [channel async for page in pages for channel in page]
        for channel in channels:
            self._kinds.put(channel.id, channel.kind)
        return [channel.id for channel in channels]

    async def audience(self, address: Address) -> Audience:
        if is_direct(address):
            return "private"
        channel = await self._channel(channel_of(address))
        has_outsiders = channel.is_ext_shared or channel.is_pending_ext_shared
        return (
            "private" if (channel.is_private or channel.is_mpim) and not has_outsiders else "public"
        )

    async def learn_names(self, ids: Iterable[str]) -> None:
        """As far as Slack tells them promptly: no message waits long for a name."""
        unknown = (id for id in dict.fromkeys(ids) if self._names.known(id) is None)
        if wanted := list(islice(unknown, limits.SLACK_NAMES_AT_ONCE)):
            with suppress(TimeoutError):
                async with asyncio.timeout(_NAME_SECONDS):
                    await asyncio.gather(*map(self._learn_name, wanted))

    def name(self, id: str) -> str:
        """Of a person or a channel. Until it is learnt, the id stands in."""
        return self._names.known(id) or id

    async def _learn_name(self, id: str) -> None:
        with suppress(SummonsError):
            await self._names.get(id)

    async def _name(self, id: str) -> str:
        try:
            if id.startswith(("U", "W")):
                return (await self.users.get(id)).shown_name
            return (await self._channel(id)).name
        except GiveUp:  # hidden from the bot, so not worth asking again
            return id

    async def _user(self, id: str) -> User:
        return await self._api.get(self._api.web.users_info(user=id), "user", User)

    async def _kind(self, id: str) -> Kind:
        return "dm" if id.startswith("D") else (await self._channel(id)).kind

    async def _channel(self, id: str) -> Channel:
        request = self._api.web.conversations_info(channel=id)
        return await self._api.get(request, "channel", Channel)
