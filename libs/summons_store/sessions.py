"""An agent's history in one conversation, and the files it has changed there."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Raw

from summons_core.chat import Audience
from summons_store.store import Store, Write, require, write


def add(
    id: str,
    conversation: str,
    agent: str,
    audience: Audience,
    *,
    topic: str = "",
    side: bool = False,
    read: tuple[int, str] = (0, ""),
) -> Write:
    return write(
        """INSERT INTO sessions
               (id, conversation, agent, topic, side, audience, read_position, read_message)
           VALUES ($1, $2, $3, $4, $5, $6, $7, $8)""",
        id,
        conversation,
        agent,
        topic,
        side,
        audience,
        *read,
    )


def end(id: str, now: datetime) -> Write:
    return require("UPDATE sessions SET ended_at = $2 WHERE id = $1 RETURNING id", id, now)


def make_private(id: str) -> Write:
    return write("UPDATE sessions SET audience = 'private' WHERE id = $1", id)


def append(
    session: str,
    run: str,
    number: int,
    step: bytes,
    *,
    compacts: bool = False,
    read: tuple[int, str] | None = None,
) -> list[Write]:
    """Add a step. Its number is a key, so of two writers with the same history one loses."""
    position, message = read or (None, None)
    return [
        write("INSERT INTO steps VALUES ($1, $2, $3, $4)", session, number, run, Raw(step)),
        write(
            """UPDATE sessions SET steps = $2::int + 1,
                   first_step = CASE WHEN $3 THEN $2 ELSE first_step END,
                   read_position = coalesce($4, read_position),
                   read_message = coalesce($5, read_message)
               WHERE id = $1""",
            session,
            number,
            compacts,
            position,
            message,
        ),
    ]


async def steps(store: Store, session: str, first: int, end: int) -> list[str]:
    return await store.values(
        str,
        """SELECT body::text FROM steps WHERE session = $1 AND number >= $2 AND number < $3
           ORDER BY number""",
        session,
        first,
        end,
    )


def save_snapshot(session: str, target: str | None, data: bytes, changed: Sequence[str]) -> Write:
    return write(
        """INSERT INTO snapshots VALUES ($1, $2, $3, $4) ON CONFLICT (session, target)
           DO UPDATE SET data = excluded.data, changed = excluded.changed""",
        session,
        target or "",
        data,
        changed,
    )


async def snapshot(store: Store, session: str, target: str | None) -> bytes | None:
    return await store.value(
        bytes,
        "SELECT data FROM snapshots WHERE session = $1 AND target = $2",
        session,
        target or "",
    )


async def changed_files(store: Store, session: str, target: str | None) -> list[str]:
    sql = "SELECT changed FROM snapshots WHERE session = $1 AND target = $2"
    return await store.value(list[str], sql, session, target or "") or []
