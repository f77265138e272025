"""What travels on the streams. Messages with the same `key` are handled in order."""

import zlib
from datetime import datetime
from typing import Literal

from msgspec import Struct

from summons_core.chat import Address, Audience, File, Quote, Sender
from summons_core.ids import digest

# Part of the stored format: messages waiting on the bus carry their shard in their subject.
SHARDS = 8


def shard_of(key: str) -> int:
    return zlib.crc32(key.encode()) % SHARDS


def adapter_subject(stem: str, platform: str, room: str) -> str:
    """Whatever has no room, such as a hook's answer, is kept by the web chat's adapter."""
    return f"summons.{stem}.{platform}.{room}" if room else f"summons.{stem}.web.-"


class Message(Struct, frozen=True, kw_only=True, omit_defaults=True, tag=str.lower):
    @property
    def key(self) -> str:
        raise NotImplementedError

    @property
    def subject(self) -> str:
        raise NotImplementedError


class ForRouter(Message, frozen=True, kw_only=True):
    address: Address

    @property
    def key(self) -> str:
        return f"{self.address.room}|{self.address.chat}"

    @property
    def subject(self) -> str:
        return f"summons.in.{shard_of(self.key)}"


Verb = Literal[
    "mention",  # addresses the bot: a mention, a reply to it, a direct or web chat message
    "message",  # anything else that the sender typed
    "relayed",  # not the sender's own words, or no known sender: context and nothing more
    "reaction",  # on one of an agent's answers; `text` is the emoji
    "button",  # a press; `text` is the button's command
]


class Inbound(ForRouter, frozen=True, kw_only=True):
    """Something said in a chat. Edits are not published."""

    id: str  # unique within the chat, and the same however often it is delivered
    channel: str  # the platform's own id, as `channels` lists it; or the chat link's name
    sender: Sender
    verb: Verb
    text: str  # Markdown or plain, without the bot's mention or its suffix on a command
    sent_at: datetime
    direct: bool = False
    top_level: bool = False  # typed at the top of a channel whose threads are the conversations
    audience: Audience | None = None  # if the event itself says; otherwise the router asks
    images: tuple[str, ...] = ()  # references for AskImage, holding no credential
    replies_to: Quote | None = None
    movable: bool = False  # its id is unique in the room, and it may come again in another chat
    show_seen: bool = False  # the platform marks a mention that is taken up: send it a Seen
    fetch_history: bool = False  # context comes from AskHistory, not from stored messages

    @property
    def is_typed(self) -> bool:
        """A person's own words: nothing else is ever read as a pin."""
        return self.verb in ("mention", "message") and not self.sender.bot

    @property
    def answerable_id(self) -> str:
        """The platform's message to reply or react to. A reaction or a press has none."""
        return self.id if self.verb in ("mention", "message") else ""


class Moved(ForRouter, frozen=True, kw_only=True):
    """What was at `former` is now at `address`; or, where they are the same, has become public."""

    former: Address
    former_channel: str | None = None  # given when the whole chat moved, with all its threads
    audience: Audience | None = None


class Transit(ForRouter, frozen=True, kw_only=True):
    """A move to another chat. It travels in both chats' order, and `address` says which this is.

    So it comes after all that was said in the former chat, and before all in the new one.
    """

    id: str  # the same in both
    move: Moved


class Errand(ForRouter, frozen=True, kw_only=True):
    """A message from one agent for another, sent by a tool call in `run`."""

    run: str
    message: Inbound
    agent: str = ""  # for a side run; with none, it is for whoever answers at `address`


class Wake(Message, frozen=True, kw_only=True):
    """A run's row has changed. The row says what to do, so a repeat is harmless."""

    conversation: str
    run: str
    interrupt: bool = False  # the run has ended: drop the model call or command under way

    @property
    def key(self) -> str:
        return self.conversation

    @property
    def subject(self) -> str:
        return f"summons.run.{shard_of(self.key)}"


class ForAdapter(Message, frozen=True, kw_only=True):
    address: Address
    conversation: str = ""  # its id, which outlives a move; empty in a chat that is not served

    @property
    def key(self) -> str:
        return self.conversation or self.address.chat

    @property
    def subject(self) -> str:
        return adapter_subject("out", self.address.platform, self.address.room)


class Button(Struct, frozen=True):
    label: str
    command: str  # at most 64 bytes; comes back as the text of an Inbound


PostKind = Literal["answer", "opening", "status", "closing", "notice"]


class Post(ForAdapter, frozen=True, kw_only=True):
    id: str  # the same id is never posted twice
    kind: PostKind
    text: str  # Markdown
    agent: str = ""  # the folder whose handle signs it
    run: str = ""
    audience: Audience = "public"  # a private post is not for a place that has become public
    reply_to: str = ""  # an Inbound's id
    files: tuple[File, ...] = ()
    buttons: tuple[Button, ...] = ()
    edits: str = ""  # the id of the Post whose text and buttons this one replaces
    opens: str = ""  # the title of a new thread; see `unopened_thread`
    only_for: Sender | None = None  # goes to this person's direct messages instead
    sealed: bytes = b""  # the end of its text, sealed under its id: a credential for `only_for`


UNOPENED = "unopened:"


def unopened_thread(post_id: str) -> str:
    """Stands for the thread that the Post with this id opens, until the platform has named it."""
    return UNOPENED + post_id


class Seen(ForAdapter, frozen=True, kw_only=True):
    """Show that a message was taken up, where the platform does that."""

    message: str


class Event(Message, frozen=True, kw_only=True):
    """For dashboards. It holds names and numbers, never what anyone wrote."""

    id: str
    kind: str  # such as run.closed
    at: datetime
    data: dict[str, str | int | float | bool | None]

    @property
    def subject(self) -> str:
        return f"summons.event.{self.kind}"


class Draft(Struct, frozen=True, tag="draft"):
    """Part of an answer being written. Not stored: the Post that follows has all of it."""

    agent: str
    offset: int  # in characters; 0 starts over
    text: str


def live_subject(address: Address) -> str:
    """Where whoever is watching a conversation listens."""
    return f"summons.live.{digest(address.room, address.chat, address.thread)}"
