"""What the conformance suite needs of a platform: people's side of it, and its faults.

A driver wraps a stand-in server. Its actions are coroutines that return once the platform has
taken the action, whether or not the bot is connected. It never reaches into Summons.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from tests.standins.server import Record

# All three are in every chat. Only the member is in `Driver.group`.
Person = Literal["member", "stranger", "bot"]

Capability = Literal[
    "buttons",
    "history",  # context is fetched from the platform; otherwise it is stored as it arrives
    "opens_threads",  # a Post with `opens` gets a thread of its own
    "reconciles",  # a post with an unknown outcome is not repeated
    "replies",  # a message can answer one particular message, and so address the bot
    "seen",  # a mention gets 👀
    "visibility_lookup",  # a chat's visibility is asked for, and not part of the event
]

Call = Literal["post", "member", "visibility", "history"]

Fault = Literal[
    "rate_limit",  # a 429 that asks for RETRY_AFTER seconds; the call has no effect
    "server_error",  # a 502; the call has no effect
    "dropped",  # the call takes effect, and the connection closes with no response
]

RETRY_AFTER = 30


@dataclass(frozen=True)
class Place:
    chat: str  # the platform's id, as `channels` lists it
    thread: str = ""  # empty at the top of a chat


@dataclass(frozen=True)
class Said:
    """A person's message."""

    id: str
    place: Place  # where it was written
    conversation: Place  # where the answer belongs: the thread that a top-level mention starts


@dataclass
class Shown:
    """One message by the bot, as people see it. An edit changes it in place."""

    id: str
    place: Place
    text: str = ""  # with the markup read and gone, code included, so it starts "main:"
    size: int = 0  # as the platform counts it against its limit
    bold: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)  # the addresses behind labels
    code: list[str] = field(default_factory=list)  # each code block, without its last newline
    tables: int = 0  # drawn by the platform itself
    pings: list[str] = field(default_factory=list)  # whom its text would notify, in any form
    files: list[bytes] = field(default_factory=list)  # attached or linked uploads
    buttons: list[str] = field(default_factory=list)  # their labels


class Driver(ABC):
    """Made with no arguments, and entered to start its stand-in."""

    platform: ClassVar[str]
    can: ClassVar[frozenset[Capability]]
    message_limit: ClassVar[int]

    posts: Record  # of Shown, in the order of posting
    seen: Record  # the ids of messages that the bot gave 👀
    group: str  # a user group or role, as in allow = "group:..."
    secrets: list[str]  # every credential, the wrong ones included; none may be logged
    pinging: str  # Markdown that tries every way to ping the member, the group and everyone
    wrong_token_advice: str  # words that the complaint about a wrong token must hold

    @abstractmethod
    async def __aenter__(self): ...

    @abstractmethod
    async def __aexit__(self, *exception):
        """Stop, and fail if the bot made a request that the platform's spec does not allow."""

    @abstractmethod
    def room(self, *, wrong_token: bool = False) -> str:
        """The TOML lines of a room that are the platform's own: platform, credentials and URLs."""

    @abstractmethod
    def user(self, person: Person) -> str:
        """The platform's id, as in allow = "user:..."."""

    @abstractmethod
    async def chat(self, *, public: bool = False) -> Place:
        """A new channel or group with the bot in it. The suite makes these before it starts."""

    @abstractmethod
    async def thread(self, chat: Place) -> Place:
        """A new thread or topic, opened by the member without addressing the bot."""

    @abstractmethod
    async def direct(self, person: Person) -> Place:
        """That person's direct messages with the bot."""

    @abstractmethod
    async def say(
        self,
        place: Place,
        text: str,
        *,
        by: Person = "member",
        reply_to: Shown | None = None,
        images: tuple[bytes, ...] = (),
    ) -> Said:
        """`{bot}` in `text` becomes what the platform makes of a mention typed there.

        That is a real mention, except between backticks. `images` are PNG files.
        """

    @abstractmethod
    async def edit(self, message: Said, text: str) -> None:
        """`text` is as for `say`."""

    @abstractmethod
    async def react(self, message: Said | Shown, *, by: Person = "member") -> None:
        """Add a thumbs-up."""

    async def press(self, message: Shown, label: str) -> None:
        """As the member. Returns once the bot has acknowledged it. Needs "buttons"."""
        raise NotImplementedError

    @abstractmethod
    async def replay(self, message: Said) -> None:
        """Deliver its event again."""

    @abstractmethod
    async def leave_group(self, person: Person) -> None: ...

    @abstractmethod
    async def make_public(self, chat: Place) -> None: ...

    @abstractmethod
    def fail(self, call: Call, fault: Fault, *, times: int = 1, chat: Place | None = None) -> None:
        """Spoil the next calls of this kind. `chat` is given only for "post"."""

    @abstractmethod
    def faults_left(self) -> int:
        """How many of the faults asked for have not been met yet."""

    @abstractmethod
    def revoke_token(self, revoked: bool = True) -> None:
        """Refuse calls with the bot's token, or take them again. Open connections stay."""

    @abstractmethod
    async def cut(self) -> None:
        """Drop the connection that events arrive on, and refuse new ones until `mend`.

        Whatever the platform would forget in a long outage, such as a session, is forgotten.
        """

    @abstractmethod
    async def mend(self) -> None: ...

    @abstractmethod
    def caught_up(self) -> bool:
        """The bot is connected, and has acknowledged (or, with no acks, been sent) every event."""
