"""One part of a post, as REST calls. A thread is made only when a post needs it."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from io import BytesIO
from typing import Any

import discord
from discord.http import MultipartParameters, Route, handle_message_parameters

from summons_adapter.inlet import Inlet
from summons_adapter.platform import Part, Sent
from summons_core.chat import Address, handle
from summons_core.errors import GiveUp, TryAgain
from summons_core.messages import Button
from summons_core.text import shorten
from summons_discord.api import (
    THREAD_ARCHIVED,
    THREAD_EXISTS,
    UNKNOWN_CHANNEL,
    UNKNOWN_MESSAGE,
    Api,
    Rejected,
)
from summons_discord.directory import Directory, channel_of, is_direct, place_of
from summons_discord.history import History
from summons_discord.payloads import Message, Threads, parse
from summons_discord.text import Reader, signed

_TITLE_CHARACTERS = 100
_LABEL_CHARACTERS = 80
_TITLES_KEPT = 1000
_CLOCK_SKEW = timedelta(minutes=5)


class Outlet:
    def __init__(
        self, inlet: Inlet, api: Api, directory: Directory, history: History, reader: Reader
    ) -> None:
        self._inlet = inlet
        self._api = api
        self._directory = directory
        self._history = history
        self._reader = reader
        self._unopened: OrderedDict[int, str] = OrderedDict()

    def expect_thread(self, message: int, title: str) -> None:
        """Saves two calls, should a post come for the thread that this message would start."""
        self._unopened[message] = _title(title)
        if len(self._unopened) > _TITLES_KEPT:
            self._unopened.popitem(last=False)

    async def send(self, part: Part) -> Sent:
        address = part.address
        if part.opens and await self._is_forum(address):
            return await self._open_in_forum(part)
        place = place_of(address)
        if place in self._unopened:
            await self._open_thread(channel_of(address), place)
        try:
            message = await self._post(part)
        except Rejected as error:
            if error.code != UNKNOWN_CHANNEL or not address.thread:
                raise
            await self._open_thread(channel_of(address), place)
            message = await self._post(part)
        return await self._sent(part, message)

    async def find(self, part: Part, since: datetime) -> Sent | None:
        """A nonce guards only for a few minutes, and history does not show it.

        So look for a message of ours that says the same and is not on record as another post's.
        """
        after = discord.utils.time_snowflake(since - _CLOCK_SKEW)
        if part.opens and await self._is_forum(part.address):
            return await self._find_in_forum(part, after)
        async for message in self._history.since(place_of(part.address), after):
            if await self._is_part(message, part):
                return await self._sent(part, message.id)
        return None

    async def edit(self, message: int, part: Part) -> None:
        home = await self._home(part.address, message)
        edit = partial(self._api.edit_message, home, message, params=_parameters(part, nonce=None))
        try:
            await self._unarchiving(home, edit)
        except Rejected as error:
            if error.code not in (UNKNOWN_CHANNEL, UNKNOWN_MESSAGE):
                raise

    async def react(self, address: Address, message: int, emoji: str) -> None:
        home = await self._home(address, message)
        try:
            await self._unarchiving(home, partial(self._api.add_reaction, home, message, emoji))
        except Rejected as error:
            if error.code != UNKNOWN_MESSAGE or not address.thread:
                raise
            # It reached the thread as a reply, at the top of the channel, to the first message.
            await self._api.add_reaction(channel_of(address), message, emoji)

    async def _unarchiving(self, thread: int, call: Callable[[], Awaitable[object]]) -> None:
        """A post reopens an archived thread by itself, but an edit or a reaction does not."""
        try:
            await call()
        except Rejected as error:
            if error.code != THREAD_ARCHIVED:
                raise
            await self._api.edit_channel(thread, archived=False)
            await call()

    async def _post(self, part: Part) -> int:
        params = _parameters(part, nonce=part.key)
        return int((await self._api.send_message(place_of(part.address), params=params))["id"])

    async def _sent(self, part: Part, message: int) -> Sent:
        channel = channel_of(part.address)
        if not part.opens or not (await self._directory.channel(channel)).starts_threads:
            return Sent(str(message))
        self.expect_thread(message, part.opens)
        # The message is out, so this must not fail it. The next post opens the thread if need be.
        with suppress(TryAgain):
            await self._open_thread(channel, message)
        return Sent(str(message), thread=str(message))

    async def _open_thread(self, channel: int, message: int) -> None:
        title = self._unopened.get(message)
        if title is None:
            if (first := await self._history.message(channel, message)) is None:
                raise GiveUp("the thread, or the message that was to start it, is deleted")
            title = _title(self._reader.request(first))
        try:
            await self._api.start_thread_with_message(
                channel, message, name=title, auto_archive_duration=1440
            )
        except Rejected as error:
            # A thread outlives its first message. If there is none, the post says so.
            if error.code not in (THREAD_EXISTS, UNKNOWN_MESSAGE):
                raise
        self._unopened.pop(message, None)

    async def _open_in_forum(self, part: Part) -> Sent:
        params = _parameters(part, nonce=None, channel_payload={"name": _title(part.opens)})
        # The SDK's own call adds a parameter that Discord does not document.
        route = Route("POST", "/channels/{channel_id}/threads", channel_id=channel_of(part.address))
        thread = await self._api.request(route, json=params.payload, form=params.multipart)
        return Sent(str(thread["id"]), thread=str(thread["id"]))

    async def _find_in_forum(self, part: Part, after: int) -> Sent | None:
        active = parse(await self._api.get_active_threads(self._directory.cache.guild), Threads)
        ours = (channel_of(part.address), self._reader.bot)
        for thread in active.threads:
            if thread.id > after and (thread.parent_id, thread.owner_id) == ours:
                first = await self._history.message(thread.id, thread.id)
                if first and await self._is_part(first, part):
                    return Sent(str(thread.id), thread=str(thread.id))
        return None

    async def _is_part(self, message: Message, part: Part) -> bool:
        sizes = [len(part.file.data)] if part.file else []
        return (
            (message.author.id, message.content) == (self._reader.bot, _content(part))
            and [attachment.size for attachment in message.attachments] == sizes
            and await self._inlet.own_message(part.address.chat, str(message.id)) is None
        )

    async def _home(self, address: Address, message: int) -> int:
        """The channel that holds a message of this conversation."""
        if message == place_of(address) and not await self._is_forum(address):
            return channel_of(address)
        return place_of(address)

    async def _is_forum(self, address: Address) -> bool:
        if is_direct(address):
            return False
        return (await self._directory.channel(channel_of(address))).is_forum


def _title(text: str) -> str:
    return shorten(text, _TITLE_CHARACTERS) or "Request"


def _content(part: Part) -> str:
    return signed(handle(part.post.agent)) if part.file else part.text


class _Buttons(discord.ui.View):
    def __init__(self, buttons: Sequence[Button]) -> None:
        super().__init__(timeout=None)
        for button in buttons:
            label = shorten(button.label, _LABEL_CHARACTERS)
            self.add_item(discord.ui.Button(label=label, custom_id=button.command))


def _parameters(part: Part, *, nonce: str | None, **more: Any) -> MultipartParameters:
    if part.file:
        more["file"] = discord.File(BytesIO(part.file.data), shorten(part.file.name, 255))
    # The message that starts a thread is not in it.
    if nonce and part.reply_to.isdecimal() and part.reply_to != part.address.thread:
        more["message_reference"] = {"message_id": part.reply_to, "fail_if_not_exists": False}
    return handle_message_parameters(
        _content(part),
        nonce=nonce,
        view=_Buttons(part.buttons) if part.buttons else None,
        allowed_mentions=discord.AllowedMentions.none(),
        # For a preview Discord would fetch the link, and with it whatever the link carries.
        flags=discord.MessageFlags(suppress_embeds=True),
        **more,
    )
