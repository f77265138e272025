"""Publishes one gateway session's events, after whatever was missed before it.

Discord takes no acknowledgements, so cursors say how far we have come. Ids grow with time, which
lets one cursor stand for a whole server, its empty and its future channels included. Direct
messages cannot be listed, so each that we know has a cursor of its own.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import discord
import msgspec

from summons_adapter.inlet import Inlet
from summons_adapter.lanes import Lanes
from summons_adapter.trailing import TrailingCursor
from summons_core import limits
from summons_core.errors import GiveUp
from summons_core.resources import DiscordRoom
from summons_core.tasks import together
from summons_discord.api import NotPermitted
from summons_discord.catching_up import Backlog, newest_in
from summons_discord.directory import Directory
from summons_discord.events import Events
from summons_discord.gateway import Gateway
from summons_discord.payloads import Channel, Guild, Message, Press, Reaction, parse
from summons_discord.permissions import invite_url
from summons_service.health import STARTING

T = TypeVar("T")
Publish = Callable[[Channel, T], Awaitable[None]]

_DIRECT = "dm/"
_PRESS = discord.InteractionType.component.value
_STRAGGLER_SECONDS = 10  # channels' events may overtake each other by this much


class Receiver:
    def __init__(
        self,
        inlet: Inlet,
        room: DiscordRoom,
        gateway: Gateway,
        directory: Directory,
        events: Events,
        backlog: Backlog,
    ) -> None:
        self._inlet = inlet
        self._room = room
        self._gateway = gateway
        self._directory = directory
        self._events = events
        self._backlog = backlog
        self._lanes = Lanes()  # one for each channel with its threads
        self._cursor = f"guild/{room.guild}"
        self._cursors: dict[str, str] = {}
        self._trail = TrailingCursor(self._lanes, 0)
        self._application = ""
        self._absence: str | None = STARTING  # why the server's events are not coming
        self._connected = True
        self._settling = asyncio.Event()

    async def run(self) -> None:
        self._cursors = await self._inlet.cursors()
        listen = self._gateway.run(self._handle, self._dropped)
        keep_cursor = self._trail.run(self._await_stragglers, partial(self._save, self._cursor))
        await together(listen, self._lanes.run(), keep_cursor, self._report_readiness())

    async def _handle(self, event: str, payload: Any) -> None:
        match event:
            case "MESSAGE_CREATE" if self._is_ours(payload):
                await self._take_message(payload)
            case "MESSAGE_REACTION_ADD" if self._is_ours(payload):
                await self._take(payload, Reaction, self._events.reaction)
            case "INTERACTION_CREATE" if payload["type"] == _PRESS and self._is_ours(payload):
                # Discord allows three seconds, and the channel's lane may be catching up.
                await self._take(payload, Press, self._events.press, lane="presses")
            case "GUILD_CREATE" | "GUILD_DELETE" if payload["id"] == self._room.guild:
                if payload.get("unavailable"):
                    self._absent(f"Discord has an outage on server {self._room.guild}")
                elif event == "GUILD_DELETE":
                    self._uninvited()
                else:
                    await self._catch_up_on_guild(parse(payload, Guild))
            case "CHANNEL_UPDATE" | "GUILD_ROLE_UPDATE":
                self._inlet.audiences.clear()
            case "READY":
                self._application, self._connected = payload["application"]["id"], True
                if all(guild["id"] != self._room.guild for guild in payload["guilds"]):
                    self._uninvited()
                if self._takes_direct_messages():
                    await self._catch_up_on_direct_messages()
            case "RESUMED":
                self._connected = True
                self._settling.set()

    def _is_ours(self, payload: Any) -> bool:
        guild = payload.get("guild_id")
        return guild == self._room.guild if guild else self._takes_direct_messages()

    def _takes_direct_messages(self) -> bool:
        """They belong to no server. Of the rooms that share a bot, the first by name has them."""
        rooms = self._inlet.runtime.settings.config.rooms
        sharing = (name for name, room in rooms.items() if room.token == self._room.token)
        return self._inlet.room == min(sharing, default=None)

    async def _take_message(self, payload: Any) -> None:
        await self._take(payload, Message, self._events.message)
        if not payload.get("guild_id"):
            await self._note_direct(int(payload["channel_id"]), int(payload["id"]))
        elif not self._absence:
            self._trail.advance(int(payload["id"]))

    async def _take(self, payload: Any, kind: type[T], publish: Publish[T], lane: str = "") -> None:
        id = int(payload["channel_id"])
        in_guild = payload.get("guild_id")
        channel = self._directory.cache.channel(id) if in_guild else _direct_channel(id)
        job = partial(self._publish, channel or id, payload, kind, publish)
        await self._lanes.add(lane or str(channel.top if channel else id), job)

    async def _publish(
        self, channel: Channel | int, payload: Any, kind: type[T], publish: Publish[T]
    ) -> None:
        async def attempt() -> None:
            known = await self._directory.channel(channel) if isinstance(channel, int) else channel
            await publish(known, parse(payload, kind))

        try:
            await self._inlet.clock.insist(attempt)
        except (msgspec.ValidationError, GiveUp, NotPermitted) as error:
            payload.pop("token", None)  # a press's, which can post as the bot
            await self._inlet.park(msgspec.json.encode(payload), str(error))

    async def _read(self, channel: Channel, after: int) -> int:
        """Returns how far it came."""
        async for payload in self._backlog.messages(channel.id, after):
            await self._publish(channel, payload, Message, self._events.message)
            after = int(payload["id"])
        return after

    async def _catch_up_on_guild(self, guild: Guild) -> None:
        """After a login, an invitation, or an outage of this one server."""
        channels = self._backlog.readable(guild)
        newest = max(map(newest_in, (*guild.channels, *guild.threads)), default=guild.id)

        async def catch_up(channel: Channel, after: int) -> None:
            for place in await self._backlog.places(guild, channel, after):
                await self._read(place, after)

        async def start_here() -> None:
            """An archived thread may hold something newer still, and that is old too."""
            found = [await self._backlog.places(guild, channel, newest) for channel in channels]
            await self._save(self._cursor, max(map(newest_in, chain(*found)), default=newest))

        if cursor := self._cursors.get(self._cursor):
            for channel in channels:
                await self._lanes.add(str(channel.id), partial(catch_up, channel, int(cursor)))
        else:
            await self._save(self._cursor, newest)
            await self._lanes.add(self._cursor, start_here)
        self._trail.advance(newest)
        self._absence = None
        self._settling.set()

    async def _catch_up_on_direct_messages(self) -> None:
        async def catch_up(channel: int, after: int) -> None:
            reached = await self._read(_direct_channel(channel), after)
            await self._save(f"{_DIRECT}{channel}", reached)

        async def get_to_know(user: str) -> None:
            """So that even a listed person's first direct message can be caught up on."""
            if channel := await self._backlog.direct_channel(user):
                if f"{_DIRECT}{channel.id}" not in self._cursors:
                    await self._note_direct(channel.id, newest_in(channel))
                await self._save(f"user:{user}", channel.id)

        known = sorted(
            (int(after), int(name.removeprefix(_DIRECT)))
            for name, after in self._cursors.items()
            if name.startswith(_DIRECT)
        )
        for after, channel in known[-limits.DISCORD_DIRECT_CHATS :]:
            await self._lanes.add(str(channel), partial(catch_up, channel, after))
        for entry in self._room.allow:
            kind, _, user = entry.partition(":")
            if kind == "user" and entry not in self._cursors:
                await self._lanes.add(_DIRECT, partial(get_to_know, user))

    async def _note_direct(self, channel: int, message: int) -> None:
        await self._lanes.add(str(channel), partial(self._save, f"{_DIRECT}{channel}", message))

    async def _await_stragglers(self) -> None:
        await self._inlet.clock.sleep(_STRAGGLER_SECONDS)
        await self._gateway.next_frame()

    async def _save(self, cursor: str, id: int) -> None:
        if id > int(self._cursors.get(cursor, 0)):
            self._cursors[cursor] = str(id)
            await self._inlet.save_cursors({cursor: str(id)})

    def _uninvited(self) -> None:
        link = invite_url(self._application, self._room.guild)
        self._absent(f"the bot is not in server {self._room.guild}; invite it with {link}")

    def _absent(self, reason: str) -> None:
        self._absence = reason
        self._inlet.deaf(reason)

    def _dropped(self, reason: str) -> None:
        self._connected = False
        self._inlet.deaf(reason)

    async def _report_readiness(self) -> None:
        """Ready means connected and caught up."""
        while True:
            await self._settling.wait()
            self._settling.clear()
            await self._lanes.finished()
            if self._connected and self._absence:
                self._inlet.deaf(self._absence)
            elif self._connected:
                self._inlet.listening()


def _direct_channel(id: int) -> Channel:
    return Channel(id, discord.ChannelType.private.value)
