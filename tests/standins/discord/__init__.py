"""A strict stand-in for Discord's REST API and gateway, on loopback."""

from tests.standins.discord.server import Discord
from tests.standins.discord.world import BOT, MEMBER, OTHER_BOT, STRANGER

__all__ = ["BOT", "MEMBER", "OTHER_BOT", "STRANGER", "Discord"]
