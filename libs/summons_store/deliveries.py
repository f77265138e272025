"""The delivery log: how each request to a response was read, and what became of it."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, structs

from summons_core.chat import Address
from summons_core.responses import Card, Status
from summons_store.store import Store, Write, require, write

Fate = Literal[
    "started",
    "joined",
    "listed",  # posted in a thread, with no model turn
    "repeat",
    "unmatched",  # a resolution or an update with nothing to join
    "filtered",
    "ignored",
    "refused",  # it could not be posted
    "rejected",  # it was answered with an HTTP error
]


class Entry(Struct, kw_only=True):
    response: str
    id: str
    received_at: datetime
    status: Status | Literal[""] = ""
    title: str = ""
    key: str = ""
    event: str = ""
    fate: Fate
    rule: str = ""
    run: str | None = None
    requests: int = 1  # with its duplicates; or how many were rejected
    owed_to: str | None = None
    card: Card | None = None


class Logged(Entry, kw_only=True):
    position: int


class Owed(Struct):
    address: Address
    last_run: str | None
    entries: list[Logged]


def record(entry: Entry) -> Write:
    """Takes the place of an earlier refusal of the same delivery."""
    columns = structs.asdict(entry)
    places = ", ".join(f"${number + 1}" for number in range(len(columns)))
    return write(
        f"""INSERT INTO deliveries AS d ({", ".join(columns)}) VALUES ({places})
            ON CONFLICT (response, id) DO UPDATE
            SET position = DEFAULT, fate = excluded.fate, rule = excluded.rule, run = excluded.run,
                owed_to = excluded.owed_to, card = excluded.card, requests = d.requests + 1
            WHERE d.fate = 'refused'""",
        *columns.values(),
    )


def count_duplicate(response: str, id: str) -> Write:
    sql = "UPDATE deliveries SET requests = requests + 1 WHERE response = $1 AND id = $2"
    return write(sql, response, id)


async def debts(store: Store) -> list[tuple[str, str]]:
    """Each response and conversation with deliveries that have yet to be listed."""
    return await store.values(
        tuple[str, str],
        """SELECT ARRAY[response, owed_to] FROM deliveries WHERE owed_to IS NOT NULL
           GROUP BY response, owed_to""",
    )


async def owed(store: Store, response: str, conversation: str, limit: int) -> Owed | None:
    return await store.row(
        Owed,
        """SELECT to_json(c) AS address,
                  (SELECT run FROM messages WHERE conversation = $2 AND run IS NOT NULL
                   ORDER BY position DESC LIMIT 1) AS last_run,
                  ARRAY(SELECT to_json(d) FROM deliveries d WHERE response = $1 AND owed_to = $2
                        ORDER BY position LIMIT $3) AS entries
           FROM conversations c WHERE id = $2""",
        response,
        conversation,
        limit,
    )


def settle(last: Logged, *, refusal: str | None = None) -> Write:
    """All up to `last` are listed, unless `refusal` names the rule by which they cannot be."""
    return require(
        """UPDATE deliveries SET owed_to = NULL, card = NULL, rule = coalesce($4, rule),
                                 fate = CASE WHEN $4 IS NULL THEN fate ELSE 'refused' END
           WHERE response = $1 AND owed_to = $2 AND position <= $3 RETURNING id""",
        last.response,
        last.owed_to,
        last.position,
        refusal,
    )


async def newest(store: Store, response: str | None, limit: int) -> list[Entry]:
    return await store.values(
        Entry,
        """SELECT to_json(d) FROM (
               SELECT * FROM deliveries WHERE $1::text IS NULL OR response = $1
               ORDER BY position DESC LIMIT $2) d""",
        response,
        limit,
    )


async def totals(store: Store, response: str | None) -> list[tuple[str, int]]:
    """Each fate with its number of requests, the most frequent first."""
    return await store.values(
        tuple[str, int],
        """SELECT json_build_array(fate, sum(requests)) FROM deliveries
           WHERE $1::text IS NULL OR response = $1 GROUP BY fate ORDER BY sum(requests) DESC""",
        response,
    )
