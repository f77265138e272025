"""Fires each schedule once for each time that it is due.

A firing is a row keyed by its due time, committed with its message. Replicas therefore need no
lease, and a clock that steps back finds those times already taken.
"""

from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from summons_core import limits
from summons_core.errors import Conflict, TryAgain
from summons_core.ids import digest
from summons_core.resources import Response
from summons_core.responses import Card, Delivery, Reading
from summons_core.text import duration
from summons_hooks.cron import last_due
from summons_service.runtime import Runtime
from summons_store import schedules

_ON_TIME_SECONDS = 60


async def keep_schedules(runtime: Runtime) -> None:
    """Looks at the wall clock each second, as it may step; works once a minute, as cron does."""
    done = None
    while True:
        now = runtime.clock.now()
        moment = (now.replace(second=0, microsecond=0), runtime.settings.version)
        if moment != done:
            with suppress(TryAgain, Conflict):
                await _fire_due(runtime, now)
                done = moment
        await runtime.clock.sleep(1 - runtime.clock.now().microsecond / 1e6)


async def _fire_due(runtime: Runtime, now: datetime) -> None:
    settings = await runtime.refresh()
    responses = settings.config.responses
    rules = {name: (r.schedule, r.timezone) for name, r in responses.items() if r.schedule}
    current = schedules.configured_at(settings.version)
    written = {name: " ".join(rule) for name, rule in rules.items()}
    await runtime.commit(None, current, *schedules.follow(written, now))
    times = {name: due for name, rule in rules.items() if (due := last_due(*rule, now))}
    for name in await schedules.owed(runtime.store, times):
        firing = _firing(name, responses[name], times[name], now)
        await runtime.commit(None, current, *schedules.fire(name, times[name]), send=[firing])


def _firing(name: str, response: Response, due: datetime, now: datetime) -> Delivery:
    """One that is too late to be of use is still delivered, as ignored, for the log."""
    late = now - due
    missed = late.total_seconds() > limits.SCHEDULE_LATE_SECONDS
    local = f"{due.astimezone(ZoneInfo(response.timezone)):%Y-%m-%d %H:%M %Z}"
    fields = [("schedule", f"{response.schedule} ({response.timezone})")]
    if late.total_seconds() > _ON_TIME_SECONDS:
        fields.append(("late by", duration(late)))
    key = due.isoformat()
    return Delivery(
        response=name,
        id=digest("schedule", key),
        received_at=now,
        reading=Reading(
            status="ignore" if missed else "firing",
            title=f"{name}, {local}",
            key=key,
            event="schedule.missed" if missed else "schedule",
        ),
        news=digest(key),
        card=Card(fields=tuple(fields)),
    )
