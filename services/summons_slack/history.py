"""Reading channels and threads. A channel's history leaves out the replies in its threads."""

from collections.abc import AsyncIterator, Callable
from functools import partial
from operator import attrgetter
from typing import Any

from summons_adapter.inlet import Inlet
from summons_core import limits
from summons_core.chat import Address
from summons_core.errors import GiveUp
from summons_slack.api import Api, Request
from summons_slack.directory import channel_of
from summons_slack.wire import Message
from summons_store import threads

_PAGE = 500


class History:
    """Every list is oldest first, and every bound is exclusive."""

    def __init__(self, inlet: Inlet, api: Api) -> None:
        self._inlet = inlet
        self._api = api

    async def between(self, address: Address, after: str, before: str, limit: int) -> list[Message]:
        """The newest messages of one conversation."""
        channel, bounds = channel_of(address), {"oldest": after or None, "latest": before}
        if address.thread:
            found = await self._thread(channel, address.thread, **bounds)
        else:
            found = await self._channel(channel, lambda read: len(read) >= limit, **bounds)
        # A thread's root comes along whatever the bounds.
        return [m for m in found if after < m.ts < before and m.is_spoken][-limit:]

    async def latest(self, address: Address, after: str) -> list[Message]:
        """The end of a conversation, with metadata, reaching back at least to `after`."""
        channel = channel_of(address)
        if address.thread:
            return await self._thread(channel, address.thread, include_all_metadata=True)
        return await self._channel(
            channel, lambda read: read[-1].ts <= after, include_all_metadata=True
        )

    async def known_channels(self) -> list[str]:
        inlet = self._inlet
        chats = await inlet.clock.insist(partial(threads.chats, inlet.runtime.store, inlet.room))
        return [channel_of(inlet.address(chat)) for chat in chats]

    async def missed(self, chat: Address, after: str) -> list[Message]:
        """All that a chat gained after a moment, in its threads too. Outlasts rate limits.

        No call lists threads by activity. The newest roots each say when their last reply came,
        and of older threads only those in which the bot has worked are read.
        """
        channel, insist = channel_of(chat), self._inlet.clock.insist

        def enough(read: list[Message]) -> bool:
            return read[-1].ts <= after and len(read) >= limits.SLACK_CATCH_UP_ROOTS

        tops = {
            message.ts: message for message in await self._channel(channel, enough, patient=True)
        }
        worked_in = await insist(
            partial(
                threads.last_active,
                self._inlet.runtime.store,
                chat.room,
                chat.chat,
                limits.SLACK_CATCH_UP_THREADS,
            )
        )
        latest_replies = {ts: top.latest_reply for ts, top in tops.items() if top.latest_reply}
        roots = [ts for ts, latest in latest_replies.items() if latest > after]
        found = dict(tops)
        for root in roots + [root for root in worked_in if root not in latest_replies]:
            try:
                replies = await self._thread(channel, root, oldest=after, patient=True)
            except GiveUp:  # deleted
                continue
            found |= {reply.ts: reply for reply in replies}
        return [found[ts] for ts in sorted(found) if ts > after]

    async def _channel(
        self, channel: str, enough: Callable[[list[Message]], bool], **arguments: Any
    ) -> list[Message]:
        """Pages back from the newest message, until `enough` has been read."""
        read: list[Message] = []
        async for page in self._pages(self._api.web.conversations_history, channel, **arguments):
            read += page
            if read and enough(read):
                break
        return read[::-1]

    async def _thread(self, channel: str, root: str, **arguments: Any) -> list[Message]:
        pages = self._pages(self._api.web.conversations_replies, channel, ts=root, **arguments)
        read = {message.ts: message async for page in pages for message in page}
        return sorted(read.values(), key=attrgetter("ts"))

    def _pages(
        self, method: Callable[..., Request], channel: str, **arguments: Any
    ) -> AsyncIterator[list[Message]]:
        return self._api.pages(
            method, "messages", list[Message], channel=channel, limit=_PAGE, **arguments
        )
