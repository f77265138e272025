"""Gates, and the people who wait at them."""

from datetime import date

from msgspec import Struct

from summons_core.onboarding import Caller
from summons_store.store import Store, Write, write


class Gate(Struct):
    spec: str
    folder: str
    keeper: str
    per_day: int
    enabled: bool
    admitted: int  # on the day asked about
    waiting: int

    @property
    def has_room(self) -> bool:
        return self.enabled and self.admitted < self.per_day


_GATES = """SELECT spec, folder, keeper, per_day, enabled,
                   (SELECT count(*) FROM admissions WHERE gate = spec AND day = $1) AS admitted,
                   (SELECT count(*) FROM gate_queue WHERE gate = spec) AS waiting
            FROM gates"""


async def every(store: Store, day: date) -> list[Gate]:
    return await store.rows(Gate, f"{_GATES} ORDER BY position", day)


async def get(store: Store, spec: str, day: date) -> Gate | None:
    return await store.row(Gate, f"{_GATES} WHERE spec = $2", day, spec)


async def enabled_specs(store: Store) -> list[str]:
    return await store.values(str, "SELECT spec FROM gates WHERE enabled ORDER BY position")


def put(spec: str, folder: str, keeper: str, per_day: int, *, enabled: bool) -> Write:
    return write(
        """INSERT INTO gates (spec, folder, keeper, per_day, enabled) VALUES ($1, $2, $3, $4, $5)
           ON CONFLICT (spec) DO UPDATE SET keeper = $3, per_day = $4, enabled = $5""",
        spec,
        folder,
        keeper,
        per_day,
        enabled,
    )


def switch(gate: Gate, keeper: str, *, enabled: bool) -> Write:
    return put(gate.spec, gate.folder, keeper, gate.per_day, enabled=enabled)


def remove(spec: str) -> Write:
    """With its queue."""
    return write("DELETE FROM gates WHERE spec = $1", spec)


def enqueue(spec: str, caller: Caller) -> Write:
    sql = "INSERT INTO gate_queue (gate, sender, caller) VALUES ($1, $2, $3)"
    return write(sql, spec, caller.sender.id, caller)


def dequeue(spec: str, sender: str) -> Write:
    return write("DELETE FROM gate_queue WHERE gate = $1 AND sender = $2", spec, sender)


async def queue(store: Store, spec: str, limit: int) -> list[Caller]:
    """Oldest first."""
    sql = "SELECT caller FROM gate_queue WHERE gate = $1 ORDER BY position LIMIT $2"
    return await store.values(Caller, sql, spec, limit)


async def place(store: Store, spec: str, sender: str) -> int:
    """From 1; or 0 for someone who is not waiting."""
    sql = """SELECT count(*) FROM gate_queue WHERE gate = $1
             AND position <= (SELECT position FROM gate_queue WHERE gate = $1 AND sender = $2)"""
    return await store.value(int, sql, spec, sender) or 0
