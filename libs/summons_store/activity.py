"""Counts of what the whole instance is doing."""

from msgspec import Struct

from summons_store.store import Store


class Runs(Struct):
    runs: int
    turns: int


async def of_runs(store: Store) -> Runs:
    return await store.one(
        Runs,
        """SELECT count(*) AS runs,
                  count(*) FILTER (WHERE turn_steps > 0 OR received > taken) AS turns
           FROM runs WHERE outcome IS NULL""",
    )


async def parked_chats(store: Store) -> int:
    return await store.value(int, "SELECT count(DISTINCT key) FROM parked") or 0
