"""What an adapter implements. It speaks its platform and decides nothing.

Every method raises only the errors in `summons_core.errors`: RateLimited for a refusal that had no
effect, TryAgain for any other passing fault, FixSetup for a missing permission, and GiveUp for what
can never work. For a wrong credential it raises WrongToken.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar

from summons_adapter.pacing import Pace
from summons_core.chat import Address, Audience, Bot, File, Quote, Sender
from summons_core.errors import FixSetup, GiveUp
from summons_core.messages import Button, Post


class WrongToken(FixSetup):
    """No call of the room's can work, so the room stops and its messages wait."""


@dataclass(frozen=True, slots=True)
class Part:
    """One platform message of a post: some text or one file."""

    key: str  # 24 hex digits, the same on every attempt: a nonce, or a mark to find it by
    post: Post
    address: Address  # where it goes, which for a new thread or a private post is not post.address
    text: str = ""  # one of the pieces from `Platform.split`
    file: File | None = None
    buttons: tuple[Button, ...] = ()
    reply_to: str = ""
    opens: str = ""  # open a thread with this title; `address.thread` is then empty


@dataclass(frozen=True, slots=True)
class Sent:
    id: str  # as an Inbound or a Quote would name this message
    thread: str = ""  # the new thread, if the part opened one
    chat: str = ""  # the chat's new JID, if it turned out to have moved


class Platform(ABC):
    """One room's connection. Made anew for each attempt to connect."""

    chat_pace: ClassVar[Sequence[Pace]] = ()
    room_pace: ClassVar[Sequence[Pace]] = ()

    bot: Bot  # set by `connect`, on a platform that has rooms

    @abstractmethod
    def connect(self) -> AbstractAsyncContextManager[object]:
        """Check the credentials and hold the SDK's clients. All other calls happen inside."""

    @abstractmethod
    async def receive(self) -> None:
        """Publish events through the Inlet, until cancelled. Called again if it ends or raises."""

    @abstractmethod
    def split(self, markdown: str, signature: str) -> Sequence[str]:
        """Pieces that each fit one message, signed unless `signature` is empty. Deterministic."""

    @abstractmethod
    async def send(self, part: Part) -> Sent:
        """Post once, in native formatting, pinging nobody. Never retries."""

    @abstractmethod
    async def edit(self, message: str, part: Part) -> None:
        """Replace a sent message's text and buttons."""

    @abstractmethod
    async def audience(self, address: Address) -> Audience: ...

    @abstractmethod
    async def image(self, reference: str) -> bytes:
        """Download an image, giving up past `limits.IMAGE_BYTES`."""

    async def find(self, part: Part, since: datetime) -> Sent | None:
        """Look for a part whose earlier sending has no known outcome. None sends it again."""
        return None

    async def seen(self, address: Address, message: str) -> None:
        """Mark a mention as taken up."""
        return

    async def is_member(self, user: str, group: str) -> bool:
        return False

    async def is_private_member(self, user: str, channel: str) -> bool:
        return False

    async def history(self, address: Address, after: str, before: str, limit: int) -> list[Quote]:
        """See AskHistory. Called only for messages published with `fetch_history`."""
        return []

    async def channel_jid(self, channel: str) -> str:
        """From the platform's own id, as a config has it."""
        raise GiveUp("this platform has no channels")

    async def link(self, thread: Address) -> str:
        """Its permalink, if the platform has them."""
        return ""

    async def direct_address(self, person: Sender) -> Address:
        raise GiveUp("this platform has no direct messages")
