"""Who changed what others may do, and who was refused."""

from datetime import datetime

from msgspec import Struct

from summons_core.text import shorten
from summons_store.store import Store, Write, write

_SUBJECT_CHARACTERS = 500


class Entry(Struct):
    id: int
    at: datetime
    actor: str
    action: str
    subject: str
    refused: str
    chat: str


def record(
    now: datetime, actor: str, action: str, *subjects: str, refused: str = "", chat: str = ""
) -> Write:
    """One entry per subject.

    `action` is a word such as grant, revoke, command or tool, and `refused` the reason, if it was.
    """
    return write(
        """INSERT INTO audit (at, actor, action, subject, refused, chat)
           SELECT $1, $2, $3, unnest($4::json[]), $5, $6""",
        now,
        actor,
        action,
        [shorten(subject, _SUBJECT_CHARACTERS) for subject in subjects],
        refused,
        chat,
    )


async def newest(store: Store, limit: int) -> list[Entry]:
    return await store.rows(Entry, "SELECT * FROM audit ORDER BY id DESC LIMIT $1", limit)
