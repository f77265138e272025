"""Turns Discord's events into what the router reads. Nothing here shows in the chat."""

from collections.abc import Callable
from contextlib import suppress

import discord
from discord.http import Route

from summons_adapter.inlet import Inlet
from summons_adapter.reactions import Answer
from summons_core.chat import Address, Sender
from summons_core.errors import SummonsError
from summons_core.messages import Inbound, Verb
from summons_discord.api import Api
from summons_discord.directory import Directory, is_direct, sender
from summons_discord.history import History
from summons_discord.payloads import Channel, Message, Press, Reaction, User, parse
from summons_discord.text import Reader


class Events:
    """Each method may be called again after TryAgain."""

    def __init__(
        self,
        inlet: Inlet,
        api: Api,
        directory: Directory,
        history: History,
        reader: Reader,
        expect_thread: Callable[[int, str], None],
    ) -> None:
        self._inlet = inlet
        self._api = api
        self._directory = directory
        self._history = history
        self._reader = reader
        self._expect_thread = expect_thread

    async def message(self, channel: Channel, message: Message) -> None:
        if not message.is_spoken or message.author.id == self._reader.bot:
            return
        is_reply = message.type == discord.MessageType.reply.value
        replied = await self._history.referenced(message) if is_reply else None
        ours = replied if replied and replied.author.id == self._reader.bot else None
        # At the top of a channel, a reply to the first message of a thread of ours is for it.
        root = ours if ours and self._has_thread(ours) else message
        address = self._address(channel, root.id)
        top_level = channel.starts_threads and root is message
        direct = is_direct(address)

        verb: Verb = "message"
        text = self._reader.request(message)
        if message.author.bot or message.webhook_id or message.message_snapshots:
            verb, text = "relayed", self._reader.everything(message)
        elif direct or ours or self._reader.mentions_bot(message):
            verb = "mention"
        if top_level:
            self._expect_thread(message.id, text)
        await self._inlet.publish(
            Inbound(
                address=address,
                id=str(message.id),
                channel=str(channel.top),
                sender=sender(message.author),
                verb=verb,
                text=text,
                sent_at=message.timestamp,
                direct=direct,
                top_level=top_level,
                audience="private" if direct else None,
                # Not their URLs, which expire, and let anyone who has one download.
                images=tuple(
                    f"{channel.id}/{message.id}/{attachment.id}"
                    for attachment in message.attachments
                    if attachment.content_type.startswith("image/")
                ),
                replies_to=self._history.quote(replied) if replied else None,
                show_seen=True,
                fetch_history=not top_level,
            )
        )

    async def reaction(self, channel: Channel, reaction: Reaction) -> None:
        bot = self._reader.bot
        if reaction.user_id == bot or reaction.message_author_id not in (bot, None):
            return
        chat = self._directory.jid(channel)
        if answer := await Answer.find(self._inlet, chat, str(reaction.message_id)):
            emoji, direct = reaction.emoji, is_direct(answer.address)
            inbound = answer.reaction(
                f":{emoji.name or emoji.id}:" if emoji.id else str(emoji.name),
                await self._reactor(reaction),
                self._inlet.clock.now(),
                channel=str(channel.top),
                direct=direct,
                audience="private" if direct else None,
            )
            await self._inlet.publish(inbound)

    async def press(self, channel: Channel, press: Press) -> None:
        user = press.member.user if press.member else press.user
        if user is None:
            return
        opened = self._has_thread(press.message)
        address = self._address(channel, press.message.id if opened else None)
        direct = is_direct(address)
        await self._inlet.publish(
            Inbound(
                address=address,
                id=str(press.id),
                channel=str(channel.top),
                sender=sender(user),
                verb="button",
                text=press.data.custom_id,
                sent_at=discord.utils.snowflake_time(press.id),
                direct=direct,
                audience="private" if direct else None,
            )
        )
        route = Route("POST", "/interactions/{id}/{token}/callback", id=press.id, token=press.token)
        quietly = discord.InteractionResponseType.deferred_message_update.value
        with suppress(SummonsError):  # Discord waits three seconds, so there is no second try
            await self._api.request(route, json={"type": quietly})

    def _has_thread(self, message: Message) -> bool:
        """Flags are optional, and a thread has the id of its first message."""
        return message.has_thread or self._directory.cache.channel(message.id) is not None

    def _address(self, channel: Channel, root: int | None) -> Address:
        """`root` names the thread of something at the top of a channel."""
        if channel.top != channel.id:
            root = channel.id
        elif not channel.starts_threads:
            root = None
        return self._inlet.address(self._directory.jid(channel), str(root or ""))

    async def _reactor(self, reaction: Reaction) -> Sender:
        if reaction.member:
            return sender(reaction.member.user)
        return sender(parse(await self._api.get_user(reaction.user_id), User))
