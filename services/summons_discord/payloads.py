"""The fields of Discord's objects that the adapter reads. Ids arrive as strings of digits."""

from datetime import datetime
from typing import TypeVar

import msgspec
from discord import ChannelType, MessageFlags, MessageType
from msgspec import UNSET, Struct, UnsetType

T = TypeVar("T")

_SPOKEN = {
    MessageType.default.value,
    MessageType.reply.value,
    MessageType.chat_input_command.value,
    MessageType.context_menu_command.value,
}
_THREADS = {
    ChannelType.news_thread.value,
    ChannelType.public_thread.value,
    ChannelType.private_thread.value,
}


def parse(payload: object, kind: type[T]) -> T:
    return msgspec.convert(payload, kind, strict=False)


class Membership(Struct):
    nick: str | None = None


class User(Struct):
    id: int
    username: str
    global_name: str | None = None
    bot: bool = False
    member: Membership | None = None  # only among a live message's mentions

    @property
    def name(self) -> str:
        return (self.member and self.member.nick) or self.global_name or self.username


class Member(Struct):
    user: User
    roles: list[int]


class Role(Struct):
    permissions: int


class Overwrite(Struct):
    id: int
    allow: int
    deny: int


class ThreadMetadata(Struct):
    archive_timestamp: datetime | None = None


class Channel(Struct):
    id: int
    type: int
    parent_id: int | None = None  # a thread's channel, or a channel's category
    last_message_id: int | UnsetType | None = UNSET  # None while it is empty
    owner_id: int | None = None
    permission_overwrites: list[Overwrite] = []
    thread_metadata: ThreadMetadata | None = None

    @property
    def top(self) -> int:
        """The channel that it is a thread of, or itself."""
        return self.parent_id if self.parent_id and self.type in _THREADS else self.id

    @property
    def starts_threads(self) -> bool:
        """A message here can become the start of a thread, which then has the message's id."""
        return self.type in (ChannelType.text.value, ChannelType.news.value)

    @property
    def is_forum(self) -> bool:
        """It holds only threads, and each holds its own first message."""
        return self.type in (ChannelType.forum.value, ChannelType.media.value)


class Threads(Struct):
    threads: list[Channel]
    has_more: bool = False


class Guild(Struct):
    id: int
    unavailable: bool = False
    channels: list[Channel] = []
    threads: list[Channel] = []  # the active ones


class Attachment(Struct):
    id: int
    filename: str
    size: int
    url: str
    content_type: str = ""


class Caption(Struct):
    """An embed's field, author or footer."""

    name: str = ""
    value: str = ""
    text: str = ""


class Embed(Struct):
    type: str = "rich"  # any other is a link's preview
    title: str = ""
    url: str = ""
    description: str = ""
    author: Caption | None = None
    fields: list[Caption] = []
    footer: Caption | None = None


class Component(Struct):
    content: str = ""
    components: list["Component"] = []


class Body(Struct, kw_only=True):
    content: str = ""
    mentions: list[User] = []
    attachments: list[Attachment] = []
    embeds: list[Embed] = []
    components: list[Component] = []


class Snapshot(Struct):
    message: Body


class Reference(Struct):
    channel_id: int
    message_id: int | None = None


class Message(Body, kw_only=True):
    id: int
    channel_id: int
    type: int
    author: User
    timestamp: datetime
    flags: int = 0
    webhook_id: int | None = None
    message_snapshots: list[Snapshot] = []  # what it forwards
    message_reference: Reference | None = None
    referenced_message: "Message | UnsetType | None" = UNSET  # None once that is deleted

    @property
    def is_spoken(self) -> bool:
        """It is no notice of Discord's own, such as for a pin or a new thread."""
        return self.type in _SPOKEN

    @property
    def has_thread(self) -> bool:
        return bool(self.flags & MessageFlags.has_thread.flag)


class Emoji(Struct):
    id: int | None = None
    name: str | None = None


class Reaction(Struct):
    user_id: int
    channel_id: int
    message_id: int
    emoji: Emoji
    message_author_id: int | None = None
    member: Member | None = None


class Pressed(Struct):
    custom_id: str


class Press(Struct):
    id: int
    token: str
    message: Message
    data: Pressed
    member: Member | None = None  # in a server
    user: User | None = None  # in a direct message


class Logins(Struct):
    total: int
    remaining: int
    reset_after: float  # milliseconds
