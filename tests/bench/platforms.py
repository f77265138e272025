"""A first mention in a thread that has 1 or 200 messages before it."""

import asyncio
import pkgutil
from functools import partial
from time import perf_counter

from tests.bench.rig import UNLIMITED, database_of, median, running, sampled
from tests.conformance.registry import DRIVERS
from tests.instance import until


async def measure():
    for name, kind in DRIVERS.items():
        async with pkgutil.resolve_name(kind)() as driver:
            chat = await driver.chat()
            async with running(room(driver, chat)) as (daemon, model), database_of(daemon) as db:
                for history in (1, 200):
                    times = await sampled(partial(_mention, driver, chat, model, db, history), 30)
                    case = f"{name.title()}, history of {history}"
                    if "seen" in driver.can:
                        yield case, "mention to 👀, median", median([seen for seen, _ in times])
                    yield case, "mention to answer, median", median([done for _, done in times])


def room(driver, *chats):
    channels = [chat.chat for chat in chats]
    own = f'allow = "everyone"\nchannels = {channels}\npace = false\n{UNLIMITED}'
    return f"[rooms.team]\n{driver.room()}\n{own}"


async def _mention(driver, chat, model, db, history):
    thread = await driver.thread(chat)
    for number in range(history):
        last = await driver.say(thread, f"Note {number}: checkout shows dollars since the deploy.")
    await until(lambda: db.fetch("SELECT FROM messages WHERE id = $1", last.id))
    await until(driver.caught_up)
    await asyncio.sleep(0.05)

    posts, seen = len(driver.posts), len(driver.seen)
    began = perf_counter()
    await driver.say(thread, "{bot} look into this")
    if "seen" in driver.can:
        await driver.seen.first(after=seen)
    seen_after = perf_counter() - began
    await driver.posts.first(lambda post: "Noted." in post.text, after=posts)
    answered_after = perf_counter() - began
    assert model.requests[-1].text.count("checkout shows dollars") == history
    return seen_after, answered_after
