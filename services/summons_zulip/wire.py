"""The parts of Zulip's answers and events that Summons reads."""

from datetime import UTC, datetime
from typing import Any

from msgspec import Struct, field


class Recipient(Struct):
    id: int


class Message(Struct):
    id: int
    sender_id: int
    sender_full_name: str
    content: str
    timestamp: int
    display_recipient: str | list[Recipient] = ""
    stream_id: int = 0  # 0 in a direct message
    subject: str = ""
    flags: list[str] = []  # an event has these beside the message instead

    @property
    def sent_at(self) -> datetime:
        return datetime.fromtimestamp(self.timestamp, UTC)


class OneMessage(Struct):
    message: Message


class Messages(Struct):
    messages: list[Message]


class Page(Struct):
    """Read one by one, so that a message that cannot be read spoils no other."""

    messages: list[dict[str, Any]]
    found_newest: bool


class Created(Struct):
    id: int


class Upload(Struct):
    url: str = ""
    uri: str = ""  # its name before Zulip 9


class TemporaryLink(Struct):
    url: str


class Channel(Struct):
    stream_id: int
    invite_only: bool


class OneChannel(Struct):
    stream: Channel


class User(Struct):
    user_id: int
    full_name: str
    is_bot: bool


class Membership(Struct):
    is_user_group_member: bool


class Queue(Struct):
    queue_id: str
    last_event_id: int


class Organisation(Queue):
    user_id: int
    realm_users: list[User]
    subscriptions: list[Channel] = []
    max_message_length: int = 10_000
    max_topic_length: int = 60
    event_queue_longpoll_timeout_seconds: int = 90
    realm_non_active_users: list[User] = []


class Group(Struct):
    id: int
    members: list[int]
    direct_subgroup_ids: list[int] = []


class Groups(Queue):
    realm_user_groups: list[Group]


class Events(Struct):
    events: list[dict[str, Any]]


class MessageEvent(Struct, tag="message"):
    message: Message
    flags: list[str]


class UpdateEvent(Struct, tag="update_message"):
    message_ids: list[int]
    stream_id: int = 0
    new_stream_id: int = 0
    orig_subject: str | None = None  # present only in a move
    subject: str | None = None
    propagate_mode: str = ""


class DeleteEvent(Struct, tag="delete_message"):
    message_ids: list[int]
    stream_id: int = 0
    topic: str = ""


class ReactionEvent(Struct, tag="reaction"):
    op: str
    message_id: int
    user_id: int
    emoji_name: str
    emoji_code: str
    reaction_type: str


class UserChange(Struct):
    user_id: int
    full_name: str = ""
    is_bot: bool = False


class UserEvent(Struct, tag="realm_user"):
    op: str
    person: UserChange


class ChannelEvent(Struct, tag="stream"):
    stream_id: int = 0
    property: str = ""
    value: object = None


class SubscriptionEvent(Struct, tag="subscription"):
    op: str
    subscriptions: list[dict[str, Any]] = []


RosterEvent = UserEvent | ChannelEvent | SubscriptionEvent
Event = MessageEvent | UpdateEvent | DeleteEvent | ReactionEvent | RosterEvent


class Failure(Struct):
    msg: str
    retry_after: float | None = field(name="retry-after", default=None)
