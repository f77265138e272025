"""What only a platform knows, asked of its adapter by request-reply."""

from typing import ClassVar, Generic, TypeVar

from msgspec import Struct

from summons_core.chat import Address, Audience, Bot, Quote

T = TypeVar("T")


class Ask(Struct, Generic[T], frozen=True, kw_only=True, tag=str.lower):
    answer_type: ClassVar[object]
    seconds: ClassVar[float] = 15

    address: Address


class AskAudience(Ask[Audience], frozen=True, kw_only=True):
    answer_type = Audience


class AskBot(Ask[Bot], frozen=True, kw_only=True):
    answer_type = Bot


class AskMember(Ask[bool], frozen=True, kw_only=True):
    """Is `user` in this user group, role or (on Telegram) group chat?"""

    answer_type = bool

    user: str
    group: str


class AskPrivateMember(Ask[bool], frozen=True, kw_only=True):
    """Is `user` in any of these channels that is private?"""

    answer_type = bool

    user: str
    channels: tuple[str, ...]


class AskHistory(Ask[list[Quote]], frozen=True, kw_only=True):
    """The newest `limit` messages strictly between two ids, oldest first."""

    answer_type = list[Quote]
    seconds = 60

    after: str  # empty: from the start of the conversation
    before: str
    limit: int


class AskImage(Ask[bytes], frozen=True, kw_only=True):
    answer_type = bytes
    seconds = 60

    reference: str


class AskChannel(Ask[str], frozen=True, kw_only=True):
    """The JID of the channel with this id. `address` names only the room."""

    answer_type = str

    channel: str


class AskLink(Ask[str], frozen=True, kw_only=True):
    """A thread's permalink. Empty where the platform has none."""

    answer_type = str


AnyAsk = (
    AskAudience
    | AskBot
    | AskMember
    | AskPrivateMember
    | AskHistory
    | AskImage
    | AskChannel
    | AskLink
)
