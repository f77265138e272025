"""One cursor for many chats, on a platform whose message ids grow with time."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from summons_adapter.lanes import Lanes

Id = TypeVar("Id", int, str)


class TrailingCursor(Generic[Id]):
    """All that is older has been published. It trails the newest message, as events can be late.

    What is read twice after a restart is recognised by the router.
    """

    def __init__(self, lanes: Lanes, start: Id) -> None:
        self._lanes = lanes
        self._newest: Id = start
        self._moved = asyncio.Event()

    def advance(self, message: Id) -> None:
        if message > self._newest:
            self._newest = message
            self._moved.set()

    async def run(
        self, await_stragglers: Callable[[], Awaitable[None]], save: Callable[[Id], Awaitable[None]]
    ) -> None:
        while True:
            await self._moved.wait()
            self._moved.clear()
            newest = self._newest
            await await_stragglers()
            await self._lanes.finished()
            await save(newest)
