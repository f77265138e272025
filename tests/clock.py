"""A clock that runs like the real one, and can also jump ahead."""

import asyncio
from contextlib import suppress
from datetime import timedelta

from summons_core.clock import Clock


class SkippingClock(Clock):
    def __init__(self):
        self._ahead = timedelta()
        self._skipped = asyncio.Event()

    def now(self):
        return super().now() + self._ahead

    async def sleep(self, seconds):
        until = self.now() + timedelta(seconds=seconds)
        await asyncio.sleep(0)
        while (left := (until - self.now()).total_seconds()) > 0:
            with suppress(TimeoutError):
                async with asyncio.timeout(left):
                    await self._skipped.wait()

    def skip(self, **span):
        """Takes timedelta's keywords."""
        self._ahead += timedelta(**span)
        self._skipped.set()
        self._skipped = asyncio.Event()
