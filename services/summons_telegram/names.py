"""Telegram's chats and people, as the rest of Summons names them."""

from aiogram.types import Chat, User

from summons_adapter.inlet import Inlet
from summons_core.chat import Address, Audience, Sender
from summons_core.messages import Moved

_GROUP = "telegram:group/"
_USER = "telegram:user/"


def jid(chat_id: int) -> str:
    return f"{_GROUP}{-chat_id}" if chat_id < 0 else f"{_USER}{chat_id}"


def chat_id_of(address: Address) -> int:
    number = int(address.chat.partition("/")[2])
    return -number if address.chat.startswith(_GROUP) else number


def person(user: User) -> Sender:
    return Sender(jid(user.id), user.full_name, user.is_bot)


def is_direct(chat: Chat) -> bool:
    return chat.type == "private"


def audience_of(chat: Chat) -> Audience:
    """Anyone can find and read a group that has a username."""
    return "public" if chat.username and not is_direct(chat) else "private"


def migration(inlet: Inlet, former: int, current: int, audience: Audience | None) -> Moved:
    return Moved(
        address=inlet.address(jid(current)),
        former=inlet.address(jid(former)),
        former_channel=str(former),
        audience=audience,
    )
