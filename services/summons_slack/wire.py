"""The parts of Slack's payloads that we read."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

# A message's id within its channel, and its time. Being of fixed width, they sort as strings.
Ts = Annotated[str, Meta(pattern=r"^[0-9]{10}\.[0-9]{6}$")]

Kind = Literal["channel", "group", "dm"]

# Any other subtype is an edit, a deletion or a notice, such as that someone joined.
_SPOKEN = (None, "bot_message", "file_share", "me_message", "thread_broadcast")
_SLACKBOT = "USLACKBOT"


def time_of(ts: str) -> datetime:
    return datetime.fromtimestamp(float(ts), UTC)


def ts_of(time: datetime) -> str:
    return f"{time.timestamp():.6f}"


class Identity(Struct):
    team_id: str
    user_id: str
    team: str = "a workspace"
    user: str = "summons"
    url: str = "https://slack.com/"  # the workspace's, with its final slash


class Upload(Struct):
    id: str
    name: str | None = None
    mimetype: str = ""
    size: int = 0
    url_private: str = ""
    is_external: bool = False

    @property
    def is_image(self) -> bool:
        return self.mimetype.startswith("image/") and not self.is_external


class BotProfile(Struct):
    name: str = ""


class Metadata(Struct):
    event_payload: dict[str, Any] | None = None


class Message(Struct):
    ts: Ts
    text: str = ""
    subtype: str | None = None
    user: str | None = None
    bot_id: str | None = None
    username: str | None = None
    bot_profile: BotProfile | None = None
    thread_ts: Ts | None = None
    latest_reply: str = ""
    # Other apps choose the shape of these two, so none of it may fail a whole page of history.
    blocks: Any = None
    attachments: Any = None
    files: tuple[Upload, ...] = ()
    metadata: Metadata | None = None

    @property
    def is_spoken(self) -> bool:
        return self.subtype in _SPOKEN

    @property
    def by_bot(self) -> bool:
        return bool(self.bot_id) or self.user in (None, _SLACKBOT)

    @property
    def root(self) -> str:
        """The thread that it is a reply in, if any."""
        return "" if self.thread_ts in (None, self.ts) else str(self.thread_ts)


class MessageEvent(Message, kw_only=True):
    channel: str
    channel_type: str = ""


class Item(Struct):
    channel: str = ""  # a file has none
    ts: str = ""


class Reaction(Struct):
    user: str
    reaction: str
    item: Item
    item_user: str | None = None


class Reference(Struct):
    id: str


class Action(Struct):
    value: str
    action_ts: str


class Press(Struct):
    user: Reference
    channel: Reference
    message: Message
    actions: tuple[Action]


class Channel(Struct):
    id: str
    name: str = ""
    is_im: bool = False
    is_mpim: bool = False
    is_private: bool = False
    is_ext_shared: bool = False
    is_pending_ext_shared: bool = False

    @property
    def kind(self) -> Kind:
        return "dm" if self.is_im else "group" if self.is_mpim else "channel"


class Profile(Struct):
    display_name: str = ""
    real_name: str = ""


class User(Struct):
    id: str
    name: str = ""
    is_bot: bool = False
    profile: Profile | None = None

    @property
    def shown_name(self) -> str:
        profile = self.profile or Profile()
        return profile.display_name or profile.real_name or self.name or self.id
