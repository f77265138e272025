"""How far each room's adapter has read."""

from collections.abc import Mapping

from msgspec import Struct

from summons_store.store import Store, Write, write


class _Cursor(Struct):
    name: str
    value: str


async def load(store: Store, room: str) -> dict[str, str]:
    rows = await store.rows(_Cursor, "SELECT name, value FROM cursors WHERE room = $1", room)
    return {row.name: row.value for row in rows}


def save(room: str, values: Mapping[str, str]) -> Write:
    return write(
        """INSERT INTO cursors SELECT $1, * FROM unnest($2::text[], $3::text[])
           ON CONFLICT (room, name) DO UPDATE SET value = excluded.value""",
        room,
        list(values),
        list(values.values()),
    )
