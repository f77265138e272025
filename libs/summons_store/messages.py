"""Every message that reached the router, with its fate."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from summons_core.messages import Inbound
from summons_store.store import Store, Write, write

Fate = Literal["started", "joined", "command", "observed", "refused"]


class Decided(Struct):
    chat: str
    id: str
    sender: str
    fate: Fate
    rule: str
    run: str | None
    duplicates: int
    decided_at: datetime


def record(
    message: Inbound,
    fate: Fate,
    rule: str,
    now: datetime,
    *,
    conversation: str | None,
    run: str | None,
) -> Write:
    """The text is kept only for a message that is part of a conversation."""
    return write(
        """INSERT INTO messages
               (room, chat, id, conversation, run, sender, fate, rule, body, decided_at)
           VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)""",
        message.address.room,
        message.address.chat,
        message.id,
        conversation,
        run,
        message.sender.id,
        fate,
        rule,
        message if conversation else None,
        now,
    )


def count_duplicate(message: Inbound) -> Write:
    return write(
        """UPDATE messages SET duplicates = duplicates + 1
           WHERE room = $1 AND id = $2 AND (chat = $3 OR $4)""",
        message.address.room,
        message.id,
        message.address.chat,
        message.movable,
    )


async def newest(store: Store, limit: int) -> list[Decided]:
    return await store.rows(
        Decided,
        """SELECT chat, id, sender, fate, rule, run, duplicates, decided_at
           FROM messages ORDER BY position DESC LIMIT $1""",
        limit,
    )
