"""Facts that seldom change and decide nothing about access, such as people's names."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Coroutine
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar

from summons_core.clock import Clock

T = TypeVar("T")

_LIFETIME = timedelta(hours=1)


class Remembered(Generic[T]):
    """Keeps each answer for an hour. Concurrent askers share a look-up; a failure is not kept."""

    def __init__(self, clock: Clock, look_up: Callable[[str], Coroutine[Any, Any, T]]) -> None:
        self._clock = clock
        self._look_up = look_up
        self._answers: OrderedDict[str, tuple[datetime, T]] = OrderedDict()
        self._under_way: dict[str, asyncio.Task[T]] = {}

    def known(self, key: str) -> T | None:
        entry = self._answers.get(key)
        return entry[1] if entry and entry[0] > self._clock.now() else None

    def put(self, key: str, answer: T) -> None:
        now = self._clock.now()
        self._answers[key] = (now + _LIFETIME, answer)
        self._answers.move_to_end(key)
        while next(iter(self._answers.values()))[0] <= now:
            self._answers.popitem(last=False)

    async def get(self, key: str) -> T:
        if (answer := self.known(key)) is not None:
            return answer
        if key not in self._under_way:
            self._under_way[key] = asyncio.create_task(self._fetch(key))
        return await asyncio.shield(self._under_way[key])

    async def _fetch(self, key: str) -> T:
        try:
            self.put(key, answer := await self._look_up(key))
            return answer
        finally:
            del self._under_way[key]
