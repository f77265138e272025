"""Who has been let in, by an invite or a gate."""

from datetime import date
from typing import NamedTuple

from summons_store.store import Store, Write, write


class Slot(NamedTuple):
    """One of a gate's admissions of a day. Taking it twice is a Conflict."""

    gate: str
    day: date
    number: int


def add(sender: str, folder: str, slot: Slot | None) -> Write:
    return write(
        """INSERT INTO admissions VALUES ($1, $2, $3, $4, $5)
           ON CONFLICT (sender, folder) DO NOTHING""",
        sender,
        folder,
        *(slot or (None, None, None)),
    )


async def exists(store: Store, sender: str, folder: str) -> bool:
    sql = "SELECT true FROM admissions WHERE sender = $1 AND folder = $2"
    return bool(await store.value(bool, sql, sender, folder))
