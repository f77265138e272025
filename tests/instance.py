"""Summons inside the test's own process, on real NATS and Postgres, with a skipping clock."""

import asyncio
import inspect
import os
from contextlib import AsyncExitStack

import aiohttp

from summons_cli import config as configs
from summons_cli.hosting import host
from summons_cli.registry import SERVICES
from summons_core.tasks import cancel
from summons_service.http import bind, url_of
from summons_service.runtime import Deployment, Runtime
from summons_store import messages, parking
from tests.standins.server import PATIENCE

KEY = "a key for tests, long enough to be taken"
ADMIN_TOKEN = "admin-token-for-tests"


async def until(condition, *, each_time=lambda: None):
    """Wait for `condition`, plain or async, to give something true, and return that."""
    loop = asyncio.get_running_loop()
    deadline = loop.time() + PATIENCE
    while True:
        result = condition()
        if result := await result if inspect.isawaitable(result) else result:
            return result
        assert loop.time() < deadline, f"never came true: {inspect.getsource(condition).strip()}"
        each_time()
        await asyncio.sleep(0.01)


class Instance:
    def __init__(self, folder, database_url, nats_url, clock, model):
        self.folder = folder
        self.database_url = database_url
        self.nats_url = nats_url
        self.clock = clock
        self.url = ""
        self.runtime = None
        self._model = model
        self._listen = "127.0.0.1:0"
        self._stack = AsyncExitStack()

    def replica(self):
        """Another process on the same servers, with a disk of its own. Stop it yourself."""
        folder = self.folder / os.urandom(4).hex()
        folder.mkdir()
        return Instance(folder, self.database_url, self.nats_url, self.clock, self._model)

    async def start(self, toml=None, *, services=SERVICES, ready=True):
        """`toml` gets the scripted model, unless it has a [models] table of its own."""
        listener = self._stack.enter_context(bind(self._listen))
        self.url = url_of(listener)
        self._listen = self.url.removeprefix("http://")
        deployment = Deployment(
            database_url=self.database_url,
            nats_url=self.nats_url,
            key=KEY,
            data=self.folder / "data",
            listen_url=self.url,
            admin_token=ADMIN_TOKEN,
        )
        self.runtime = await self._stack.enter_async_context(Runtime.open(deployment, self.clock))
        if toml is not None:
            await self.apply(toml)
        self._task = asyncio.create_task(host(self.runtime, services, listener))
        self._stack.push_async_callback(cancel, [self._task])
        if ready:
            await until(self.is_ready)
        return self

    async def stop(self):
        await self._stack.aclose()

    async def restart(self, toml=None, **options):
        await self.stop()
        await self.start(toml, **options)

    async def apply(self, toml):
        file = self.folder / "summons.toml"
        file.write_text(toml if "[models" in toml else f"{toml}\n{self._model.toml}")
        await self.runtime.apply(configs.load(file, {}))

    async def problems(self):
        """What /readyz says."""
        asking = asyncio.create_task(self._get_problems())
        await asyncio.wait([asking, self._task], return_when=asyncio.FIRST_COMPLETED)
        if self._task.done():
            await cancel([asking])
            self._task.result()
        return await asking

    async def _get_problems(self):
        async with aiohttp.request("GET", f"{self.url}/readyz") as response:
            problems = (await response.json())["problems"]
            assert response.status == (503 if problems else 200)
            return problems

    async def is_ready(self):
        return not await self.problems()

    async def hurry(self, condition, *, seconds=1):
        """`until`, with the clock jumping ahead meanwhile: for backoff, pacing and the like."""
        return await until(condition, each_time=lambda: self.clock.skip(seconds=seconds))

    async def fates(self, count):
        """Once `count` messages are decided: each one's fate, with its rule, oldest first."""

        async def decided():
            found = await messages.newest(self.runtime.store, 10_000)
            return found if len(found) >= count else None

        return [f"{m.fate} {m.rule}".strip() for m in reversed(await until(decided))]

    async def parked(self):
        return await parking.newest(self.runtime.store, 100)

    async def sql(self, query, *arguments):
        return [tuple(row) for row in await self.runtime.store.pool.fetch(query, *arguments)]

    async def settle(self):
        """Wait until nothing is on its way, so that a test can say what did not happen."""

        async def at_rest():
            if await self.sql("SELECT FROM runs WHERE state <> 'closed' AND deadline IS NULL"):
                return False
            for stream in ("SUMMONS_IN", "SUMMONS_RUN", "SUMMONS_ONBOARD", "SUMMONS_OUT"):
                if (await self.runtime.bus.jetstream.stream_info(stream)).state.messages:
                    return False
            return True

        async def twice():  # a message may be between two of the places just looked at
            return await at_rest() and await at_rest()

        await until(twice)
