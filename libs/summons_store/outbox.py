"""Messages that were committed with a decision and may not have reached the bus yet."""

from collections.abc import Collection

from msgspec import Struct

from summons_store.store import Store, Write, write


class Entry(Struct):
    id: str
    envelopes: bytes


def add(entry: Entry) -> Write:
    return write("INSERT INTO outbox (id, envelopes) VALUES ($1, $2)", entry.id, entry.envelopes)


def remove(ids: Collection[str]) -> Write:
    return write("DELETE FROM outbox WHERE id = ANY($1)", ids)


async def left(store: Store, *, older_than: float, but: Collection[str]) -> list[Entry]:
    return await store.rows(
        Entry,
        """SELECT id, envelopes FROM outbox
           WHERE written_at <= now() - make_interval(secs => $1) AND id <> ALL($2)
           ORDER BY position""",
        older_than,
        but,
    )
