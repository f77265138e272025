"""Commits, the outbox, leases and sealed resources, on a real Postgres."""

import asyncio
import os
import signal
from dataclasses import replace

import pytest
from msgspec import msgpack

from summons_bus.bus import Envelope
from summons_cli.private import server_pid
from summons_core.errors import Conflict, FixSetup
from summons_core.tasks import cancel, forever
from summons_service.runtime import Runtime
from summons_service.sharing import share_shards
from summons_store import cursors, outbox
from summons_store.leases import Holder
from summons_store.migrate import migrate
from summons_store.store import require
from tests.instance import until
from tests.standins.server import Record

ROOM = """
[rooms.team]
platform = "telegram"
token = "1234:a-token-that-is-secret"
api_url = "http://127.0.0.1:1"
allow = "everyone"
[chat_links.lobby]
"""


@pytest.fixture
async def runtime(start):
    return (await start(ROOM, services=[])).runtime


@pytest.fixture
async def events(runtime):
    events = Record()

    async def on_event(message):
        events.append(message.subject)

    async with runtime.bus.listen("summons.event.>", on_event):
        yield events


async def test_a_commit_that_loses_writes_and_sends_nothing(runtime, summons, events):
    with pytest.raises(Conflict):
        await runtime.commit(
            None,
            cursors.save("team", {"at": "1"}),
            require("SELECT WHERE $1::int > 1", 0),
            send=[runtime.event("lost")],
        )
    await runtime.commit(None, send=[runtime.event("won")])
    assert await events.first() == "summons.event.won"
    assert await cursors.load(runtime.store, "team") == {}

    async def outbox_is_empty():
        return not await summons.sql("SELECT FROM outbox")

    await until(outbox_is_empty)


async def test_a_new_holder_first_sends_what_a_crash_left_in_the_outbox(runtime, events):
    for name in ("first", "second"):
        envelopes = msgpack.encode([Envelope.of(runtime.event(name), id=name)])
        await runtime.store.commit(outbox.add(outbox.Entry(name, envelopes)))

    async def work(lease, shard):
        await runtime.commit(lease, send=[runtime.event("later")])
        await forever()

    task = asyncio.create_task(share_shards(runtime, "group", work))
    await events.first(after=2)
    await cancel([task])
    assert events[:3] == [f"summons.event.{name}" for name in ("first", "second", "later")]


async def test_a_lease_ends_with_its_connection_and_fences_its_former_holder(runtime):
    async with Holder.join(runtime.store.url, "group") as second:
        async with Holder.join(runtime.store.url, "group") as first:
            former = await first.acquire("job")
            assert await second.acquire("job") is None
        current = await until(lambda: second.acquire("job"))
        with pytest.raises(Conflict):
            await runtime.commit(former, cursors.save("team", {"by": "former"}))
        await runtime.commit(current, cursors.save("team", {"by": "current"}))
    assert await cursors.load(runtime.store, "team") == {"by": "current"}


async def test_replicas_share_shards_and_take_over(runtime):
    holders = {}

    def replica(name):
        async def work(_, shard):
            assert holders.setdefault(shard, name) == name
            try:
                await forever()
            finally:
                del holders[shard]

        return asyncio.create_task(share_shards(runtime, "group", work))

    first = replica("first")
    await until(lambda: len(holders) == 8)
    second = replica("second")
    await until(lambda: sorted(holders.values()) == ["first"] * 4 + ["second"] * 4)
    await cancel([first])
    await until(lambda: list(holders.values()) == ["second"] * 8)
    await cancel([second])


async def test_secrets_are_sealed_and_open_only_with_their_key(runtime, summons, clock):
    config = runtime.settings.config
    assert config.rooms["team"].token.reveal() == "1234:a-token-that-is-secret"
    stored = b"".join(sealed for (sealed,) in await summons.sql("SELECT sealed FROM resources"))
    assert stored
    assert b"a-token-that-is-secret" not in stored
    with pytest.raises(FixSetup, match="not the key"):
        async with Runtime.open(replace(runtime.deployment, key="another" * 8), clock):
            pass


async def test_a_generated_link_is_the_same_after_a_restart(runtime, summons):
    token = runtime.settings.config.chat_links["lobby"].token
    await summons.restart(ROOM, services=[])
    assert len(token.reveal()) == 32
    assert summons.runtime.settings.config.chat_links["lobby"].token == token


async def test_services_may_race_to_migrate_an_empty_database(summons):
    await summons.start(services=[])
    await summons.sql("DROP SCHEMA public CASCADE")
    await summons.sql("CREATE SCHEMA public")
    await asyncio.gather(*(migrate(summons.runtime.store) for _ in range(4)))
    assert await summons.sql("SELECT version FROM config_version") == [(0,)]


async def test_a_room_that_another_process_just_applied_is_not_ready(start):
    summons = await start("")
    applier = await summons.replica().start(services=[])
    try:
        for name in ("team", "second"):  # a platform's first room, and a later one
            await applier.apply(ROOM.replace("team", name))
            while f"rooms.{name}" not in (problems := await summons.problems()):
                assert problems
    finally:
        await applier.stop()


async def test_a_nats_that_has_stopped_is_not_ready(runtime, summons, nats_data):
    os.kill(pid := server_pid(nats_data, "nats"), signal.SIGSTOP)
    try:
        assert await summons.problems() == {"nats": "no answer in time"}
    finally:
        os.kill(pid, signal.SIGCONT)
    await until(summons.is_ready)
