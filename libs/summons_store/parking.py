"""Messages that could not be handled, kept for an operator to see and replay."""

from datetime import datetime

from msgspec import Struct

from summons_store.store import Store, Write, require, write


class Parked(Struct):
    id: int
    subject: str
    key: str
    body: bytes
    reason: str
    parked_at: datetime


def add(subject: str, key: str, body: bytes, reason: str, now: datetime) -> Write:
    return write(
        "INSERT INTO parked (subject, key, body, reason, parked_at) VALUES ($1, $2, $3, $4, $5)",
        subject,
        key,
        body,
        reason,
        now,
    )


def remove(id: int) -> Write:
    return require("DELETE FROM parked WHERE id = $1 RETURNING id", id)


async def get(store: Store, id: int) -> Parked | None:
    return await store.row(Parked, "SELECT * FROM parked WHERE id = $1", id)


async def newest(store: Store, limit: int | None) -> list[Parked]:
    """Without their bodies, which may be large."""
    return await store.rows(
        Parked,
        """SELECT id, subject, key, ''::bytea AS body, reason, parked_at
           FROM parked ORDER BY id DESC LIMIT $1""",
        limit,
    )
