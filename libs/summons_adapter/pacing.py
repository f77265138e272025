"""Keeps posts under a platform's rate limits, so that one chat's limit delays no other."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar

from summons_core.clock import Clock
from summons_core.errors import RateLimited
from summons_core.rate import RateLimit

T = TypeVar("T")


class Pace(NamedTuple):
    posts: int
    seconds: float


class Pacer:
    def __init__(self, clock: Clock, per_chat: Sequence[Pace], per_room: Sequence[Pace]) -> None:
        self._clock = clock
        self._per_chat = [RateLimit(*pace) for pace in per_chat]
        self._per_room = [RateLimit(*pace) for pace in per_room]
        self._refused_until: dict[str, datetime] = {}

    async def call(self, chat: str, send: Callable[[], Awaitable[T]]) -> T:
        """Call `send` when the chat's turn comes, and again for as long as it is rate-limited."""
        while True:
            await self._wait(chat)
            try:
                return await send()
            except RateLimited as error:
                self._refused_until[chat] = self._clock.now() + timedelta(seconds=error.after or 1)

    async def _wait(self, chat: str) -> None:
        limits = [(limit, chat) for limit in self._per_chat]
        limits += [(limit, "") for limit in self._per_room]
        while True:
            now = self._clock.now()
            refusal = (self._refused_until.get(chat, now) - now).total_seconds()
            seconds = max([refusal, *(limit.wait(key, now) for limit, key in limits)])
            if seconds <= 0:
                break
            await self._clock.sleep(seconds)
        self._refused_until.pop(chat, None)
        for limit, key in limits:
            limit.take(key, now)
