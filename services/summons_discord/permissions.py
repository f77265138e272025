"""What the bot must be allowed to do: one table for the invite link and for advice."""

from enum import IntFlag
from urllib.parse import urlencode


class Permission(IntFlag):
    """Named as in Discord's settings."""

    ADD_REACTIONS = 1 << 6
    VIEW_CHANNEL = 1 << 10
    SEND_MESSAGES = 1 << 11
    ATTACH_FILES = 1 << 15
    READ_MESSAGE_HISTORY = 1 << 16
    CREATE_PUBLIC_THREADS = 1 << 35
    SEND_MESSAGES_IN_THREADS = 1 << 38


ALL = Permission(sum(Permission))


def invite_url(application: str, guild: str = "") -> str:
    query = {"client_id": application, "scope": "bot", "permissions": str(ALL.value)}
    if guild:
        query["guild_id"] = guild
    return f"https://discord.com/oauth2/authorize?{urlencode(query)}"


def advice(channel: object, granted: int = 0) -> str:
    """`granted` is what the bot holds in the channel, if that is known."""
    missing = ALL & ~granted or ALL
    names = ", ".join(str(each.name).replace("_", " ").title() for each in missing)
    return (
        f"the bot needs these permissions in channel {channel}: {names.replace(' In ', ' in ')}; "
        "give them to its role, and check the channel's own overrides"
    )
