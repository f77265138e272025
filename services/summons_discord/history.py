"""Reading what was said before."""

from collections.abc import AsyncIterator
from typing import Any

from discord import MessageType
from msgspec import UNSET

from summons_core.chat import Quote
from summons_discord.api import UNKNOWN_CHANNEL, UNKNOWN_MESSAGE, Api, NotPermitted, Rejected
from summons_discord.payloads import Message, parse
from summons_discord.text import Reader

PAGE = 100


class History:
    def __init__(self, api: Api, reader: Reader) -> None:
        self._api = api
        self._reader = reader

    def quote(self, message: Message) -> Quote:
        text = self._reader.everything(message)
        return Quote(str(message.id), message.author.name, text, message.timestamp)

    async def between(self, channel: int, after: int, before: int, limit: int) -> list[Quote]:
        """The newest `limit`, oldest first."""
        quotes: list[Quote] = []
        while len(quotes) < limit:
            page = parse(await self._page(channel, before=before), list[Message])
            for message in page:
                said: Message | None = message
                # A thread's first message stays in the channel, and the thread holds a stub.
                if message.type == MessageType.thread_starter_message.value:
                    said = await self.referenced(message)
                if said and said.is_spoken and said.id > after:
                    quotes.append(self.quote(said))
            if len(page) < PAGE or (before := page[-1].id) <= after:
                break
        return quotes[:limit][::-1]

    async def page_after(self, channel: int, after: int) -> list[Any]:
        """The oldest messages past `after`, oldest first, as JSON."""
        return (await self._page(channel, after=after))[::-1]

    async def since(self, channel: int, after: int) -> AsyncIterator[Message]:
        while True:
            page = parse(await self.page_after(channel, after), list[Message])
            for message in page:
                yield message
            if len(page) < PAGE:
                return
            after = page[-1].id

    async def message(self, channel: int, id: int) -> Message | None:
        try:
            return parse(await self._api.get_message(channel, id), Message)
        except Rejected as error:
            if error.code in (UNKNOWN_CHANNEL, UNKNOWN_MESSAGE):
                return None
            raise

    async def referenced(self, message: Message) -> Message | None:
        """Discord usually sends it along, but need not."""
        if message.referenced_message is not UNSET:
            return message.referenced_message
        reference = message.message_reference
        if reference is None or reference.message_id is None:
            return None
        try:
            return await self.message(reference.channel_id, reference.message_id)
        except NotPermitted:
            return None

    async def _page(self, channel: int, **bound: int) -> list[Any]:
        """Newest first, whichever the bound."""
        try:
            return await self._api.logs_from(channel, PAGE, **bound)
        except Rejected as error:
            if error.code == UNKNOWN_CHANNEL:  # deleted, or a thread that no post has opened yet
                return []
            raise
