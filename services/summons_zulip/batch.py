"""Turns one poll's events, or one page of missed messages, into messages for the router."""

from typing import assert_never

from msgspec import structs

from summons_adapter.reactions import Answer
from summons_core.chat import Address, Quote
from summons_core.messages import ForRouter, Inbound, Moved
from summons_zulip import reading, wire
from summons_zulip.link import Link
from summons_zulip.locating import place_of
from summons_zulip.places import Direct, InChannel
from summons_zulip.topics import Mark


class Batch:
    """It never calls Zulip, so no chat can hold up another here."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._said: list[Inbound] = []

    async def add(self, event: wire.Event) -> None:
        link = self._link
        match event:
            case wire.MessageEvent():
                self.add_message(structs.replace(event.message, flags=event.flags))
            case wire.UpdateEvent():
                self._follow(event)
            case wire.DeleteEvent():
                link.topics.deleted(set(event.message_ids), InChannel(event.stream_id, event.topic))
            case wire.ReactionEvent():
                await self._add_reaction(event)
            case wire.ChannelEvent():
                link.roster.apply(event)
                link.inlet.audiences.clear()
            case wire.UserEvent() | wire.SubscriptionEvent():
                link.roster.apply(event)
            case _:
                assert_never(event)

    def add_message(self, message: wire.Message) -> None:
        link, roster = self._link, self._link.roster
        if message.sender_id == roster.me:
            self._address(message, "post")
            return
        sender = roster.sender(message.sender_id, message.sender_full_name)
        reply, content = reading.split_reply(message.content)
        me = (roster.me, roster.my_name)
        addressed = (
            len(self._others(message)) == 1
            or (reply is not None and reply.user == roster.me)
            or ("mentioned" in message.flags and reading.mentions(content, *me))
        )
        address = self._address(message, "mention" if addressed and not sender.bot else "latest")
        direct = not message.stream_id
        self._said.append(
            Inbound(
                address=address,
                id=str(message.id),
                channel=_channel(address),
                sender=sender,
                verb="mention" if addressed else "message",
                text=reading.readable(reading.without_mention(content, *me)),
                sent_at=message.sent_at,
                direct=direct,
                audience="private" if direct else None,
                images=reading.images(message.content, link.api.site),
                replies_to=reply and Quote(reply.message, reply.name, reply.text, message.sent_at),
                movable=True,
                show_seen=True,
                fetch_history=True,
            )
        )

    async def publish(self) -> None:
        """Moves go first, and messages go to where their conversation has ended up."""
        link = self._link
        moved = [t for t in link.topics.changed.values() if t.place.channel != t.routed_in]
        messages: list[ForRouter] = [
            Moved(
                former=self._in_channel(topic.routed_in, topic.anchor),
                address=self._in_channel(topic.place.channel, topic.anchor),
                audience=link.roster.audience(topic.place.channel),
            )
            for topic in moved
        ]
        if messages := messages + [self._readdressed(said) for said in self._said]:
            await link.inlet.publish(*messages)
        for topic in moved:
            topic.routed_in = topic.place.channel

    def _follow(self, event: wire.UpdateEvent) -> None:
        if event.orig_subject is None:
            return
        former = InChannel(event.stream_id, event.orig_subject)
        name = former.topic if event.subject is None else event.subject
        place = InChannel(event.new_stream_id or former.channel, name)
        whole = event.propagate_mode == "change_all"
        self._link.topics.moved(set(event.message_ids), former, place, whole)

    async def _add_reaction(self, event: wire.ReactionEvent) -> None:
        link = self._link
        if event.op != "add" or event.user_id == link.roster.me:
            return
        chat = await link.posted_in(event.message_id)
        if chat and (answer := await Answer.find(link.inlet, chat, str(event.message_id))):
            direct = isinstance(link.jids.parse(chat), Direct)
            self._said.append(
                answer.reaction(
                    _emoji(event),
                    link.roster.sender(event.user_id),
                    link.inlet.clock.now(),
                    channel=_channel(answer.address),
                    direct=direct,
                    audience="private" if direct else None,
                )
            )

    def _address(self, message: wire.Message, role: Mark) -> Address:
        link = self._link
        if not message.stream_id:
            return link.inlet.address(link.jids.direct(self._others(message)))
        topic = link.topics.heard(message.id, place_of(message), role)
        return self._in_channel(topic.place.channel, topic.anchor)

    def _readdressed(self, said: Inbound) -> Inbound:
        topic = self._link.topics.get(int(said.address.thread or 0))
        if topic is None:
            return said
        address = self._in_channel(topic.place.channel, topic.anchor)
        return structs.replace(said, address=address, channel=_channel(address))

    def _in_channel(self, channel: int, anchor: int) -> Address:
        return self._link.inlet.address(self._link.jids.channel(channel), str(anchor))

    def _others(self, message: wire.Message) -> list[int]:
        """The people in a direct message, apart from the bot."""
        if isinstance(message.display_recipient, str):
            return []
        return [each.id for each in message.display_recipient if each.id != self._link.roster.me]


def _channel(address: Address) -> str:
    return address.chat.rpartition("/")[2]


def _emoji(event: wire.ReactionEvent) -> str:
    if event.reaction_type != "unicode_emoji":
        return f":{event.emoji_name}:"
    return "".join(chr(int(point, 16)) for point in event.emoji_code.split("-"))
