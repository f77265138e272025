"""Ordered consumers, large payloads, parking and request-reply, on a real NATS."""

import asyncio
import os
import random
import signal
from contextlib import asynccontextmanager

import msgspec
import pytest

from summons_bus.asking import answer, ask
from summons_bus.bus import Bus, Envelope
from summons_bus.ordered import OrderedConsumer
from summons_bus.streams import LARGE_MESSAGES
from summons_cli.private import server_pid
from summons_core.asks import AskImage
from summons_core.chat import Address
from summons_core.errors import FixSetup, GiveUp, RateLimited, TryAgain
from summons_core.tasks import cancel, forever
from tests.instance import until
from tests.standins.server import Record

SUBJECT = "summons.in.0"


@pytest.fixture
async def bus(nats_url):
    async with Bus.connect(nats_url) as bus:
        yield bus


@pytest.fixture
def parked():
    return Record()


@pytest.fixture
def consuming(bus, clock, parked):
    async def park(envelope, reason):
        parked.append((envelope.body, reason))

    @asynccontextmanager
    async def consuming(handle):
        consumer = OrderedConsumer(bus, clock, msgspec.json.Decoder(str), handle, park)
        task = asyncio.create_task(consumer.run(SUBJECT))
        try:
            yield
        finally:
            await cancel([task])

    return consuming


async def send(bus, *texts):
    """A text's first letter is its key."""
    await bus.publish([Envelope(SUBJECT, text[0], msgspec.json.encode(text)) for text in texts])


async def drained(bus):
    async def empty():
        return not (await bus.jetstream.stream_info("SUMMONS_IN")).state.messages

    await until(empty)


def recorder():
    handled = Record()

    async def handle(text):
        handled.append(text)

    return handled, handle


async def test_each_key_keeps_its_order_through_retries(bus, consuming, clock):
    chance = random.Random(1)
    texts = [f"{chance.choice('abcde')}{number}" for number in range(300)]
    handled = []

    async def handle(text):
        await asyncio.sleep(0)
        if chance.random() < 0.3:
            raise TryAgain("not now", after=0)
        handled.append(text)

    async with consuming(handle):
        await send(bus, *texts)
        await drained(bus)
    assert sorted(handled, key=lambda text: text[0]) == sorted(texts, key=lambda text: text[0])


async def test_a_stuck_key_with_a_backlog_delays_no_other(bus, consuming):
    handled, released = Record(), asyncio.Event()

    async def handle(text):
        if text.startswith("a"):
            await released.wait()
        handled.append(text)

    async with consuming(handle):
        await send(bus, *(f"a{number}{' ' * 2000}" for number in range(5000)), "b")
        assert await handled.first() == "b"
        released.set()
        await drained(bus)


async def test_the_next_holder_starts_with_what_was_interrupted(bus, consuming):
    tried = Record()

    async def refuse(text):
        tried.append(text)
        raise TryAgain("not now")

    async with consuming(refuse):
        await send(bus, "a1", "a2")
        await tried.first()
    await send(bus, "a3")
    handled, handle = recorder()
    async with consuming(handle):
        await drained(bus)
    assert handled == ["a1", "a2", "a3"]


async def test_a_killed_server_neither_loses_nor_repeats_what_is_being_handled(
    bus, consuming, nats_data, clock
):
    begun, released = Record(), asyncio.Event()

    async def handle(text):
        begun.append(text)
        await released.wait()

    async with consuming(handle):
        await send(bus, "a1", "a2")
        await begun.first()
        os.kill(server_pid(nats_data, "nats"), signal.SIGKILL)
        await until(lambda: bus.client.stats["reconnects"])
        await clock.insist(lambda: send(bus, "b1"))
        await begun.first(lambda text: text == "b1")
        released.set()
        await drained(bus)
    assert begun == ["a1", "b1", "a2"]


async def test_what_cannot_be_handled_is_parked_and_the_rest_flows(bus, consuming, parked, clock):
    handled = []

    async def handle(text):
        if text == "a-bug":
            raise ZeroDivisionError("oops")
        if text == "a-never":
            raise GiveUp("never")
        handled.append(text)

    async with consuming(handle):
        await bus.publish([Envelope(SUBJECT, "a", b"{not json")])
        await send(bus, "a-bug", "a-never", "a-fine")
        await until(lambda: handled, each_time=lambda: clock.skip(seconds=1))
        await drained(bus)
    assert [body for body, _ in parked] == [b"{not json", b'"a-bug"', b'"a-never"']
    assert [reason for _, reason in parked[1:]] == ["oops", "never"]


async def test_an_outage_is_waited_out_for_a_day(bus, consuming, parked, clock):
    tries = Record()

    async def handle(text):
        tries.append(text)
        raise TryAgain("down")

    async with consuming(handle):
        await send(bus, "a")
        await until(lambda: len(tries) > 20, each_time=lambda: clock.skip(seconds=15))
        assert not parked
        clock.skip(hours=24)
        await until(lambda: parked, each_time=lambda: clock.skip(seconds=15))


async def test_a_large_message_travels_by_reference_and_keeps_its_place(bus, consuming):
    large = "a" + "x" * 3_000_000
    handled, handle = recorder()
    async with consuming(handle):
        await send(bus, "a1", large, "a2")
        await drained(bus)

        async def removed():
            return all(o.deleted for o in await (await store).list())

        store = asyncio.ensure_future(bus.jetstream.object_store(LARGE_MESSAGES))
        await until(removed)
    assert handled == ["a1", large, "a2"]


async def test_asks_carry_large_answers_and_the_kind_of_error(bus, clock):
    outcomes = {
        "large": os.urandom(3_000_000),
        "limited": RateLimited("slow down", after=7),
        "scope": FixSetup("add a scope"),
        "bug": KeyError("detail"),
    }

    async def handle(question):
        if question.reference == "hangs":
            await forever()
        if isinstance(outcome := outcomes[question.reference], Exception):
            raise outcome
        return outcome

    def image(reference):
        return ask(bus, AskImage(address=Address("chat", "room", "chat:1"), reference=reference))

    with pytest.raises(TryAgain, match="no responders"):
        await image("large")
    tasks = [asyncio.create_task(answer(bus, "summons.ask.chat.room", handle))]
    assert await clock.insist(lambda: image("large")) == outcomes["large"]
    tasks.append(asyncio.create_task(image("hangs")))
    with pytest.raises(TryAgain, match="slow down") as limited:
        await image("limited")
    assert limited.value.after == 7
    with pytest.raises(FixSetup, match="add a scope"):
        await image("scope")
    with pytest.raises(GiveUp, match="see its log"):
        await image("bug")
    await cancel(tasks)
