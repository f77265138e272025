"""Dollars spent per UTC day, by agent and by origin."""

from collections.abc import Collection
from datetime import date

from summons_store.store import Store, Write, write


def add(spenders: Collection[str], day: date, dollars: float) -> Write:
    return write(
        """INSERT INTO spending SELECT unnest($1::text[]), $2, $3 ON CONFLICT (spender, day)
           DO UPDATE SET dollars = spending.dollars + excluded.dollars""",
        sorted(spenders),
        day,
        dollars,
    )


async def spent(store: Store, spender: str, day: date) -> float:
    sql = "SELECT dollars FROM spending WHERE spender = $1 AND day = $2"
    return await store.value(float, sql, spender, day) or 0
