"""When a schedule is due. cronsim follows Debian's cron across daylight-saving changes."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim


def last_due(schedule: str, timezone: str, now: datetime) -> datetime | None:
    # With a fraction of a second, cronsim counts the current second as past.
    local = now.replace(microsecond=1).astimezone(ZoneInfo(timezone))
    times = (due.astimezone(UTC) for due in CronSim(schedule, local, reverse=True))
    return next((due for due in times if due <= now), None)


def next_due(schedule: str, timezone: str, now: datetime) -> datetime | None:
    # In a repeated hour, cronsim offers a time of day that came in the hour's first pass.
    times = (due.astimezone(UTC) for due in CronSim(schedule, now.astimezone(ZoneInfo(timezone))))
    return next((due for due in times if due > now), None)
