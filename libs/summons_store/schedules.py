"""Since when each schedule has stood, and the times for which it has fired."""

from collections.abc import Mapping
from datetime import datetime

from summons_store.store import Store, Write, require, write

_FIRINGS_KEPT = 2000  # more than a day of a schedule that fires each minute


def configured_at(version: int) -> Write:
    """Fails the commit of a replica that has yet to see a change."""
    return require("SELECT FROM config_version WHERE version = $1 FOR SHARE", version)


def follow(rules: Mapping[str, str], now: datetime) -> tuple[Write, ...]:
    """Start new and changed schedules now. A start in the future was read off a wrong clock."""
    return (
        write("DELETE FROM schedules WHERE response <> ALL($1)", list(rules)),
        write(
            """INSERT INTO schedules SELECT *, $3 FROM unnest($1::text[], $2::text[])
               ON CONFLICT (response) DO UPDATE SET rule = excluded.rule, since = excluded.since
               WHERE schedules.rule <> excluded.rule OR schedules.since > excluded.since""",
            list(rules),
            list(rules.values()),
            now,
        ),
    )


async def owed(store: Store, times: Mapping[str, datetime]) -> list[str]:
    """The responses that have yet to fire for their time."""
    return await store.values(
        str,
        """SELECT response FROM unnest($1::text[], $2::timestamptz[]) AS due (response, due_at)
           JOIN schedules USING (response)
           WHERE since <= due_at AND NOT EXISTS (
               SELECT FROM schedule_firings AS fired
               WHERE (fired.response, fired.due_at) = (due.response, due.due_at))""",
        list(times),
        list(times.values()),
    )


def fire(response: str, due_at: datetime) -> tuple[Write, ...]:
    """A Conflict if it has fired for that time."""
    return (
        require(
            "INSERT INTO schedule_firings VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING 1",
            response,
            due_at,
        ),
        write(
            """DELETE FROM schedule_firings WHERE response = $1 AND due_at <= (
                   SELECT due_at FROM schedule_firings WHERE response = $1
                   ORDER BY due_at DESC OFFSET $2 LIMIT 1)""",
            response,
            _FIRINGS_KEPT,
        ),
    )
