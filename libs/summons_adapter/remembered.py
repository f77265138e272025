"""Facts that seldom change and decide nothing about access, such as people's names."""

from collections.abc import Callable, Coroutine
from datetime import timedelta
from functools import partial
from typing import Any, Generic, TypeVar

from summons_core.clock import Clock
from summons_core.recent import Recent
from summons_core.tasks import Shared

T = TypeVar("T")

_LIFETIME = timedelta(hours=1)


class Remembered(Generic[T]):
    """Keeps each answer for an hour. Concurrent askers share a look-up; a failure is not kept."""

    def __init__(self, clock: Clock, look_up: Callable[[str], Coroutine[Any, Any, T]]) -> None:
        self._look_up = look_up
        self._answers: Recent[T] = Recent(clock, _LIFETIME)
        self._calls: Shared[T] = Shared()

    def known(self, key: str) -> T | None:
        return self._answers.get(key)

    def put(self, key: str, answer: T) -> None:
        self._answers.put(key, answer)

    async def get(self, key: str) -> T:
        if (answer := self.known(key)) is not None:
            return answer
        return await self._calls.call(key, partial(self._fetch, key))

    async def _fetch(self, key: str) -> T:
        self.put(key, answer := await self._look_up(key))
        return answer
