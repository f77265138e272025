"""The pool, typed reads, and commits that take one round trip."""

import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import asyncpg
import msgspec

from summons_core.errors import Conflict, FixSetup, TryAgain, reason_of

T = TypeVar("T")

_PARAMETER = re.compile(r"\$(\d+)")
_QUERY_SECONDS = 60
_NOT_UP = (OSError, asyncpg.PostgresConnectionError, asyncpg.OperatorInterventionError)


class Write(NamedTuple):
    """One statement of a commit.

    The statements of a commit all see the state before it, so no two may change the same row.
    """

    sql: str
    arguments: tuple[object, ...]
    required: bool


def write(sql: str, *arguments: object) -> Write:
    return Write(sql, arguments, required=False)


def require(sql: str, *arguments: object) -> Write:
    """A compare-and-set: the commit is a Conflict unless `sql` returns a row.

    Required statements run first, in the order given.
    """
    return Write(sql, arguments, required=True)


@contextmanager
def store_errors() -> Iterator[None]:
    try:
        yield
    except (asyncpg.UniqueViolationError, asyncpg.TransactionRollbackError) as error:
        raise Conflict(error.args[0]) from error
    except asyncpg.DataError:
        raise
    except (
        OSError,
        asyncpg.InterfaceError,
        asyncpg.InternalClientError,
        asyncpg.PostgresConnectionError,
        asyncpg.OperatorInterventionError,
        asyncpg.InsufficientResourcesError,
        asyncpg.ReadOnlySQLTransactionError,
    ) as error:
        raise TryAgain(f"Postgres: {reason_of(error)}") from error


class Store:
    def __init__(self, url: str, pool: "asyncpg.Pool[asyncpg.Record]") -> None:
        self.url = url
        self.pool = pool

    @classmethod
    @asynccontextmanager
    async def connect(cls, url: str) -> AsyncIterator["Store"]:
        try:
            pool = await asyncpg.create_pool(
                url,
                min_size=0,  # with more, the pool logs a traceback for each try in an outage
                max_size=6,
                command_timeout=_QUERY_SECONDS,
                init=_prepare_connection,
                reset=_keep_session,
            )
            await pool.execute("SELECT")
        except (OSError, ValueError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
            kind = TryAgain if isinstance(error, _NOT_UP) else FixSetup
            reason = reason_of(error)
            raise kind(f"Cannot use Postgres at SUMMONS_DATABASE_URL: {reason}") from error
        try:
            yield cls(url, pool)
        finally:
            pool.terminate()

    async def rows(self, shape: type[T], sql: str, *arguments: object) -> list[T]:
        return [msgspec.convert(dict(row), shape) for row in await self._fetch(sql, arguments)]

    async def row(self, shape: type[T], sql: str, *arguments: object) -> T | None:
        return next(iter(await self.rows(shape, sql, *arguments)), None)

    async def one(self, shape: type[T], sql: str, *arguments: object) -> T:
        (row,) = await self.rows(shape, sql, *arguments)
        return row

    async def values(self, shape: type[T], sql: str, *arguments: object) -> list[T]:
        """The first column."""
        return [msgspec.convert(row[0], shape) for row in await self._fetch(sql, arguments)]

    async def value(self, shape: type[T], sql: str, *arguments: object) -> T | None:
        return next(iter(await self.values(shape, sql, *arguments)), None)

    async def commit(self, *writes: Write) -> None:
        """All or nothing. Raises Conflict if a requirement or a unique index says no."""
        sql = _compose(tuple((w.sql, len(w.arguments), w.required) for w in writes))
        await self._fetch(sql, tuple(argument for w in writes for argument in w.arguments))

    async def _fetch(self, sql: str, arguments: tuple[object, ...]) -> list[asyncpg.Record]:
        with store_errors():
            return await self.pool.fetch(sql, *arguments)


@lru_cache(maxsize=1024)
def _compose(statements: tuple[tuple[str, int, bool], ...]) -> str:
    """One statement with a WITH query per write, so a commit needs no BEGIN and no COMMIT."""
    queries, checks, offset = [], [], 0
    for number, (sql, parameters, required) in enumerate(statements):
        queries.append(f"w{number} AS ({_renumber(sql, offset)})")
        if required:
            checks.append(f"must(EXISTS (SELECT FROM w{number}))")
        offset += parameters
    return f"WITH {', '.join(queries)} SELECT {', '.join(checks)}"


def _renumber(sql: str, offset: int) -> str:
    return _PARAMETER.sub(lambda found: f"${int(found[1]) + offset}", sql)


async def _prepare_connection(connection: "asyncpg.Connection[Any]") -> None:
    await connection.set_type_codec(
        "json",
        schema="pg_catalog",
        encoder=msgspec.json.encode,
        decoder=msgspec.json.decode,
        format="binary",
    )


async def _keep_session(_: "asyncpg.Connection[Any]") -> None:
    """Nothing here leaves session state behind, and the default reset costs a round trip."""
