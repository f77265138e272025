"""Time, behind one object so that tests can skip it."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from itertools import count
from typing import TypeVar

from summons_core.errors import TryAgain

T = TypeVar("T")


class Clock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def back_off(self, failures: int, error: Exception | None = None) -> None:
        """Wait as long as the other side asked, else from 0.1 s doubling up to 15 s."""
        asked = error.after if isinstance(error, TryAgain) else None
        await self.sleep(min(0.1 * 2 ** min(failures - 1, 10), 15) if asked is None else asked)

    async def insist(self, call: Callable[[], Awaitable[T]], *, attempts: int | None = None) -> T:
        """Repeat `call` while it says TryAgain."""
        failures = count(1)
        while True:
            try:
                return await call()
            except TryAgain as error:
                if (failed := next(failures)) == attempts:
                    raise
                await self.back_off(failed, error)
