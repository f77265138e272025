import asyncio
import random
from datetime import UTC, datetime, timedelta

import pytest

from summons_core.clock import Clock
from summons_hooks.cron import last_due, next_due
from tests.hooks.serving import on_bus
from tests.instance import until


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


class WallClock(Clock):
    """Stands still until it is set, in either direction."""

    def __init__(self):
        self.time = utc("2026-01-01")
        self.sleepers = []

    def now(self):
        return self.time

    async def sleep(self, seconds):
        self.sleepers.append(wake := asyncio.Event())
        try:
            await wake.wait()
        finally:
            self.sleepers.remove(wake)

    async def visit(self, *times, schedulers=1):
        """Each scheduler looks at each time twice, in case it lost a race the first time."""

        def all_asleep():
            return sum(not wake.is_set() for wake in self.sleepers) == schedulers

        for time in times:
            for _ in range(2):
                await until(all_asleep)
                self.time = utc(time)
                for wake in self.sleepers:
                    wake.set()
            await until(all_asleep)


@pytest.fixture
def clock():
    return WallClock()


async def begin(summons, time, schedule, timezone="UTC"):
    summons.clock.time = utc(time)
    toml = f'[responses.report]\nschedule = "{schedule}"\ntimezone = "{timezone}"'
    await summons.start(toml, services=["hooks"])
    await summons.clock.visit(time)


async def fired(summons):
    async def published():
        return not await summons.sql("SELECT FROM outbox")

    await until(published)
    return [
        f"{delivery.reading.status} {datetime.fromisoformat(delivery.reading.key):%F %R}"
        for delivery in await on_bus(summons)
    ]


@pytest.mark.parametrize(
    ("friday", "weekend", "early", "monday"),
    [
        ("2026-10-23 07:00", "2026-10-25 12:00", "2026-10-26 07:59", "2026-10-26 08:00"),
        ("2027-03-26 08:00", "2027-03-28 12:00", "2027-03-29 06:59", "2027-03-29 07:00"),
    ],
)
async def test_nine_in_berlin_across_a_change_and_a_restart(
    summons, clock, friday, weekend, early, monday
):
    await begin(summons, friday[:10], "0 9 * * 1-5", "Europe/Berlin")
    await clock.visit(friday)
    await fired(summons)
    clock.time = utc(weekend)
    await summons.restart(services=["hooks"])
    await clock.visit(weekend, early)
    assert await fired(summons) == [f"firing {friday}"]
    await clock.visit(monday)
    assert await fired(summons) == [f"firing {friday}", f"firing {monday}"]


@pytest.mark.parametrize(
    ("schedule", "day", "due"),
    [("30 1 * * *", "2026-11-01", "05:30"), ("30 2 * * *", "2027-03-14", "07:00")],
)
async def test_two_schedulers_fire_once_in_a_repeated_or_missing_hour(
    summons, clock, schedule, day, due
):
    await begin(summons, day, schedule, "America/New_York")
    replica = await summons.replica().start(services=["hooks"])
    try:
        times = (f"{day} {hour:02}:{minute}" for hour in range(4, 10) for minute in ("00", "30"))
        await clock.visit(*times, schedulers=2)
        assert await fired(summons) == [f"firing {day} {due}"]
    finally:
        await replica.stop()


async def test_a_clock_that_steps_repeats_nothing_and_silences_nothing(summons, clock):
    await begin(summons, "2026-05-01 08:30", "0 * * * *")
    await clock.visit("2026-05-01 09:00", "2026-05-01 08:59", "2026-05-01 09:00")
    await clock.visit("2027-05-01 09:10", "2026-05-01 09:30", "2026-05-01 10:00")
    assert await fired(summons) == [
        "firing 2026-05-01 09:00",
        "firing 2027-05-01 09:00",
        "firing 2026-05-01 10:00",
    ]


async def test_after_an_outage_the_last_time_fires_late_or_is_logged_as_missed(summons, clock):
    await begin(summons, "2026-05-01 08:00", "0 9 * * *")
    await clock.visit("2026-05-04 12:00", "2026-05-05 21:01", "2026-05-05 21:02")
    assert await fired(summons) == ["firing 2026-05-04 09:00", "ignore 2026-05-05 09:00"]
    late, missed = await on_bus(summons)
    assert dict(late.card.fields)["late by"] == "180 minutes"
    assert missed.reading.event == "schedule.missed"


async def test_a_new_or_changed_schedule_owes_nothing_for_the_past(summons, clock):
    await begin(summons, "2026-05-01 09:05", "0 9 * * *")
    await summons.apply('[responses.report]\nschedule = "10 9 * * *"')
    await clock.visit("2026-05-01 09:15")
    await summons.apply("")
    await clock.visit("2026-05-01 09:16")
    await summons.apply('[responses.report]\nschedule = "10 9 * * *"')
    await clock.visit("2026-05-02 09:15", "2026-05-03 09:10")
    assert await fired(summons) == ["firing 2026-05-03 09:10"]


@pytest.mark.parametrize(
    ("zone", "change"),
    [
        ("America/New_York", "2026-11-01 06:00"),
        ("America/New_York", "2027-03-14 07:00"),
        ("America/Santiago", "2026-09-06 04:00"),
        ("America/Santiago", "2026-04-05 03:00"),
        ("Europe/Berlin", "2026-10-25 01:00"),
    ],
)
def test_the_times_that_fire_are_the_times_that_were_announced(zone, change):
    chance = random.Random(5)
    start = utc(change) - timedelta(hours=4)
    ticks = [start + timedelta(minutes=15 * number) for number in range(33)]
    for _ in range(40):
        minute = chance.choice(["0", "30", "15,45", "*/15"])
        schedule = f"{minute} {chance.choice(['*', '0', '1', '2', '3', '23', '0-3', '*/2'])} * * *"
        firing = {due for tick in ticks if (due := last_due(schedule, zone, tick)) > start}
        announced = {due for tick in ticks if (due := next_due(schedule, zone, tick)) <= ticks[-1]}
        assert firing == announced, schedule
