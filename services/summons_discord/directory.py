"""The room's server: its channels, names, roles and permissions, and what we call them."""

import asyncio

import discord

from summons_core.chat import Address, Audience, Sender
from summons_discord.api import UNKNOWN_MEMBER, UNKNOWN_USER, Api, Rejected, Unserved
from summons_discord.payloads import Channel, Member, Role, User, parse
from summons_discord.permissions import Permission

_DIRECT = "discord:dm/"


def direct_jid(channel: int) -> str:
    return f"{_DIRECT}{channel}"


def is_direct(address: Address) -> bool:
    return address.chat.startswith(_DIRECT)


def channel_of(address: Address) -> int:
    return int(address.chat.partition("/")[2])


def place_of(address: Address) -> int:
    """Where its messages are: the thread, which is a channel too, or else the channel."""
    return int(address.thread) if address.thread else channel_of(address)


def sender(user: User) -> Sender:
    return Sender(f"discord:user/{user.id}", user.name, user.bot)


class Cache:
    """What the gateway has said. Empty until that is up, and stale while it is down."""

    def __init__(self, client: discord.Client, guild: int) -> None:
        self._client = client
        self.guild = guild

    def channel(self, id: int) -> Channel | None:
        if (known := self._channel(id)) is None:
            return None
        parent = known.parent_id if isinstance(known, discord.Thread) else None
        return Channel(id, known.type.value, parent)

    def channel_name(self, id: int) -> str | None:
        return known.name if (known := self._channel(id)) else None

    def role_name(self, id: int) -> str | None:
        return role.name if (role := self._role(id)) else None

    def is_role_of(self, id: int, bot: int) -> bool:
        """Discord makes each bot a role with the bot's name, and autocomplete often picks it."""
        role = self._role(id)
        return bool(role and role.tags and role.tags.bot_id == bot)

    def granted(self, id: int) -> int:
        """The bot's permissions in a channel, or in a thread's channel."""
        channel = self.channel(id)
        top = self._channel(channel.top) if channel else None
        return top.permissions_for(top.guild.me).value if top else 0

    def role_permissions(self, id: int) -> int | None:
        return role.permissions.value if (role := self._role(id)) else None

    def _channel(self, id: int) -> discord.abc.GuildChannel | discord.Thread | None:
        guild = self._client.get_guild(self.guild)
        return guild.get_channel_or_thread(id) if guild else None

    def _role(self, id: int) -> discord.Role | None:
        guild = self._client.get_guild(self.guild)
        return guild.get_role(id) if guild else None


class Directory:
    """Whatever decides access is asked of Discord each time."""

    def __init__(self, api: Api, cache: Cache) -> None:
        self._api = api
        self._guild = cache.guild
        self.cache = cache

    def jid(self, channel: Channel) -> str:
        if channel.type == discord.ChannelType.private.value:
            return direct_jid(channel.id)
        return f"discord:{self._guild}/{channel.top}"

    async def channel(self, id: int) -> Channel:
        """For its type and its parent."""
        return self.cache.channel(id) or parse(await self._api.get_channel(id), Channel)

    async def audience(self, address: Address) -> Audience:
        """A private thread is as public as its channel, since anyone there may make one."""
        if is_direct(address):
            return "private"
        channel, everyone = await asyncio.gather(
            self._api.get_channel(channel_of(address)), self._everyones_permissions()
        )
        allowed = discord.Permissions(everyone)
        if allowed.administrator:
            return "public"
        for overwrite in parse(channel, Channel).permission_overwrites:
            if overwrite.id == self._guild:
                allowed.handle_overwrite(overwrite.allow, overwrite.deny)
        return "public" if allowed.value & Permission.VIEW_CHANNEL else "private"

    async def _everyones_permissions(self) -> int:
        """The role @everyone has its server's id."""
        try:
            return parse(await self._api.get_role(self._guild, self._guild), Role).permissions
        except Unserved:
            if (heard := self.cache.role_permissions(self._guild)) is None:
                raise
            return heard

    async def has_role(self, user: str, role: str) -> bool:
        try:
            member = parse(await self._api.get_member(self._guild, user), Member)
        except Rejected as error:
            if error.code in (UNKNOWN_MEMBER, UNKNOWN_USER):
                return False
            raise
        return role in map(str, (self._guild, *member.roles))
