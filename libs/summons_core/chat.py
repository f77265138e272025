"""Who said what, and where."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

Audience = Literal["public", "private"]

FOLDER = r"[a-z0-9_-]++(?:/[a-z0-9_-]++)*"
TOPIC = r"\w[\w-]*"


class Address(Struct, frozen=True):
    """One conversation, as its platform names it."""

    platform: str
    room: str  # empty for chat links and hooks
    chat: str  # the JID
    thread: str = ""  # empty where the whole chat is one conversation


class Sender(Struct, frozen=True, omit_defaults=True):
    id: str  # the principal in a grant, such as telegram:user/42
    name: str
    bot: bool = False

    @property
    def user(self) -> str:
        """The platform's own id."""
        return self.id.partition("/")[2]


class Bot(Struct, frozen=True):
    """How a newcomer finds a room's bot."""

    name: str
    place: str  # the platform, with the workspace where there are several
    start_link: str = ""  # with a word appended, it offers to send the bot that word


class Quote(Struct, frozen=True):
    """A message given to an agent as context."""

    id: str
    author: str
    text: str
    sent_at: datetime


class File(Struct, frozen=True):
    name: str
    data: bytes


def image_type(data: bytes) -> str | None:
    """The media type, if `data` is in one of the four formats that models and browsers take."""
    if data.startswith(b"\x89PNG\r\n\x1a\n"):
        return "image/png"
    if data.startswith(b"\xff\xd8\xff"):
        return "image/jpeg"
    if data.startswith((b"GIF87a", b"GIF89a")):
        return "image/gif"
    if data.startswith(b"RIFF") and data[8:12] == b"WEBP":
        return "image/webp"
    return None


def handle(folder: str) -> str:
    """What an agent is called in chat."""
    return folder.rpartition("/")[2]
