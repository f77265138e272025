"""A strict Telegram Bot API for one bot.

async with Telegram() as telegram:
    group = telegram.group()
    await start(telegram.toml(group))
    group.say("{bot} why are EU prices in USD?")
    answer = await telegram.posted("Noted.")
"""

from tests.standins.telegram.chats import BOT, MEMBER, OTHER_BOT, STRANGER, Chat, Posted
from tests.standins.telegram.server import Telegram

__all__ = ["BOT", "MEMBER", "OTHER_BOT", "STRANGER", "Chat", "Posted", "Telegram"]
