"""What the stand-ins share: a loopback server, and a record that a test can wait on."""

import asyncio

from aiohttp import web

PATIENCE = 30


class Server:
    def __init__(self):
        self.app = web.Application(client_max_size=2**27)
        self.origin = ""

    async def __aenter__(self):
        self._runner = web.AppRunner(
            self.app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024).start()
        self.origin = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()


class Record(list):
    """A list whose entries, past or future, can be awaited."""

    def __init__(self):
        super().__init__()
        self._grown = asyncio.Event()

    def append(self, entry):
        super().append(entry)
        self._grown.set()
        self._grown = asyncio.Event()

    async def first(self, matches=lambda _: True, *, after=0):
        """The first matching entry at or past the index `after`."""
        try:
            async with asyncio.timeout(PATIENCE):
                while True:
                    for entry in self[after:]:
                        if matches(entry):
                            return entry
                    after = max(after, len(self))
                    await self._grown.wait()
        except TimeoutError:
            raise AssertionError(f"nothing matched among {self[-10:]}") from None
