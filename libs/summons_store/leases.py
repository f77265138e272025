"""A lease is an advisory lock on its holder's own connection, so it ends when that does."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import asyncpg

from summons_store.store import Write, require, store_errors

# Postgres ends the session of a holder that has stopped, and a holder that hears nothing back
# gives up well before that.
_SILENCE_SECONDS = 30
_ANSWER_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Lease:
    name: str
    epoch: int

    def fence(self) -> Write:
        """Fails the commit of a former holder. A new holder waits for commits under way."""
        return require(
            "SELECT FROM leases WHERE name = $1 AND epoch = $2 FOR SHARE", self.name, self.epoch
        )


class Holder:
    """One member of a group of replicas that share a set of leases."""

    def __init__(self, connection: "asyncpg.Connection[Any]", group: str) -> None:
        self._connection = connection
        self._group = group

    @classmethod
    @asynccontextmanager
    async def join(cls, url: str, group: str) -> AsyncIterator["Holder"]:
        with store_errors():
            connection = await asyncpg.connect(
                url, timeout=_ANSWER_SECONDS, command_timeout=_ANSWER_SECONDS
            )
        try:
            holder = cls(connection, group)
            await holder._ask(f"SET idle_session_timeout = '{_SILENCE_SECONDS}s'")
            await holder._ask("SELECT pg_advisory_lock_shared(1, hashtext($1))", group)
            yield holder
        finally:
            connection.terminate()

    async def heartbeat(self) -> int:
        """Keep the leases, and count the group's members."""
        return int(
            await self._ask(
                """SELECT count(*) FROM pg_locks
                   WHERE locktype = 'advisory' AND objsubid = 2
                     AND classid = 1 AND objid = hashtext($1)::oid
                     AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
                """,
                self._group,
            )
        )

    async def acquire(self, name: str) -> Lease | None:
        name = f"{self._group}/{name}"
        if not await self._ask("SELECT pg_try_advisory_lock(hashtextextended($1, 0))", name):
            return None
        epoch = await self._ask(
            """INSERT INTO leases VALUES ($1, 1)
               ON CONFLICT (name) DO UPDATE SET epoch = leases.epoch + 1 RETURNING epoch""",
            name,
        )
        return Lease(name, epoch)

    async def release(self, lease: Lease) -> None:
        await self._ask("SELECT pg_advisory_unlock(hashtextextended($1, 0))", lease.name)

    async def _ask(self, sql: str, *arguments: object) -> Any:
        with store_errors():
            return await self._connection.fetchval(sql, *arguments)
