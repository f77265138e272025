"""Finds what was said while nobody was listening. Discord replays nothing to a new session."""

from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

import discord
import structlog
from msgspec import UNSET

from summons_adapter.inlet import Inlet
from summons_adapter.pacing import Pace, Pacer
from summons_core.resources import DiscordRoom
from summons_discord.api import Api, NotPermitted, Rejected, Unserved
from summons_discord.directory import Cache
from summons_discord.history import PAGE, History
from summons_discord.payloads import Channel, Guild, Threads, parse
from summons_discord.permissions import Permission, advice

T = TypeVar("T")

_PACE = Pace(25, 1)  # half of what a bot may ask, leaving the rest to answers

log = structlog.get_logger()


class Backlog:
    """Outlasts rate limits and outages. A channel that cannot be read is logged and left out."""

    def __init__(
        self, inlet: Inlet, room: DiscordRoom, api: Api, cache: Cache, history: History
    ) -> None:
        self._inlet = inlet
        self._listed = {*(room.channels or ()), *room.targets}
        self._api = api
        self._cache = cache
        self._history = history
        self._pacer = Pacer(inlet.clock, (), [_PACE] if room.pace else ())

    def readable(self, guild: Guild) -> list[Channel]:
        channels = []
        for channel in guild.channels:
            granted = self._cache.granted(channel.id)
            if channel.type == discord.ChannelType.category.value:
                continue
            if granted & Permission.VIEW_CHANNEL and granted & Permission.READ_MESSAGE_HISTORY:
                channels.append(channel)
            elif granted & Permission.VIEW_CHANNEL or str(channel.id) in self._listed:
                self._leave_out(advice(channel.id, granted))
        return channels

    async def places(self, guild: Guild, channel: Channel, after: int) -> list[Channel]:
        """The channel and its threads, where they have messages past `after`."""
        places = {} if channel.is_forum else {channel.id: channel}
        places |= {thread.id: thread for thread in guild.threads if thread.top == channel.id}
        if channel.starts_threads or channel.is_forum:
            places |= {thread.id: thread async for thread in self._archived(channel, after)}
        return [place for _, place in sorted(places.items()) if _may_have_more(place, after)]

    async def messages(self, channel: int, after: int) -> AsyncIterator[Any]:
        """As JSON, oldest first."""
        while page := await self._call(partial(self._history.page_after, channel, after)):
            for message in page:
                yield message
            if len(page) < PAGE:
                return
            after = int(page[-1]["id"])

    async def direct_channel(self, user: str) -> Channel | None:
        """Opening it shows the person nothing."""
        opened = await self._if_served(partial(self._api.start_private_message, user))
        return parse(opened, Channel) if opened else None

    async def _archived(self, channel: Channel, after: int) -> AsyncIterator[Channel]:
        since = discord.utils.snowflake_time(after)
        before = None
        # The latest to be archived come first, and one archived earlier has nothing new.
        while page := await self._threads(self._api.get_public_archived_threads, channel, before):
            for thread in page.threads:
                yield thread
            last = page.threads[-1].thread_metadata
            archived = last.archive_timestamp if last else None
            if not page.has_more or archived is None or archived < since:
                break
            before = archived.isoformat()
        if channel.type != discord.ChannelType.text.value:
            return
        before = None
        joined = self._api.get_joined_private_archived_threads
        while page := await self._threads(joined, channel, before):
            for thread in page.threads:
                yield thread
            if not page.has_more:
                break
            before = str(page.threads[-1].id)

    async def _threads(
        self, list_them: Callable[..., Awaitable[object]], channel: Channel, before: str | None
    ) -> Threads | None:
        listing = await self._if_served(partial(list_them, channel.id, before, PAGE))
        page = parse(listing, Threads) if listing else None
        return page if page and page.threads else None

    async def _if_served(self, call: Callable[[], Awaitable[T]]) -> T | None:
        """Waiting for it would hold up the channel's live messages for good."""

        async def attempt() -> T | None:
            try:
                return await call()
            except Unserved as error:
                self._leave_out(str(error))
                return None

        return await self._call(attempt)

    async def _call(self, call: Callable[[], Awaitable[T]]) -> T | None:
        async def patiently() -> T:
            return await self._inlet.clock.insist(call)

        try:
            return await self._pacer.call("", patiently)
        except (NotPermitted, Rejected) as error:
            self._leave_out(str(error))
            return None

    def _leave_out(self, reason: str) -> None:
        log.warning("discord.not_caught_up", room=self._inlet.room, reason=reason)


def _may_have_more(channel: Channel, after: int) -> bool:
    return channel.last_message_id is UNSET or newest_in(channel) > after


def newest_in(channel: Channel) -> int:
    return channel.last_message_id or channel.id
