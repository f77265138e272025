"""Answers the router's and the run service's questions about a platform."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Coroutine, Hashable
from datetime import datetime, timedelta
from functools import partial
from typing import Any, assert_never

from summons_adapter.platform import Platform
from summons_core.asks import (
    AnyAsk,
    AskAudience,
    AskHistory,
    AskImage,
    AskMember,
    AskPrivateMember,
)
from summons_core.clock import Clock
from summons_core.errors import RateLimited

_STALE_AFTER = timedelta(minutes=1)

LookUp = Callable[[], Coroutine[Any, Any, object]]


class Lookups:
    def __init__(self, platform: Platform, clock: Clock) -> None:
        self._platform = platform
        self._clock = clock
        self._under_way: dict[Hashable, asyncio.Task[object]] = {}
        self._answers: OrderedDict[Hashable, tuple[datetime, object]] = OrderedDict()

    async def answer(self, ask: AnyAsk) -> object:
        platform = self._platform
        match ask:
            case AskAudience():
                return await self._live(ask, partial(platform.audience, ask.address))
            case AskMember():
                look_up = partial(platform.is_member, ask.user, ask.group)
                return await self._live(("group", ask.user, ask.group), look_up)
            case AskPrivateMember():
                for channel in ask.channels:
                    look_up = partial(platform.is_private_member, ask.user, channel)
                    if await self._live(("channel", ask.user, channel), look_up):
                        return True
                return False
            case AskHistory():
                return await platform.history(ask.address, ask.after, ask.before, ask.limit)
            case AskImage():
                return await platform.image(ask.reference)
            case _:
                assert_never(ask)

    async def _live(self, key: Hashable, look_up: LookUp) -> object:
        """Concurrent askers share one call. An older answer stands in only under a rate limit."""
        if key not in self._under_way:
            self._under_way[key] = asyncio.create_task(self._refresh(key, look_up))
        return await asyncio.shield(self._under_way[key])

    async def _refresh(self, key: Hashable, look_up: LookUp) -> object:
        try:
            answer = await look_up()
        except RateLimited:
            self._forget_stale()
            if key not in self._answers:
                raise
            return self._answers[key][1]
        finally:
            del self._under_way[key]
        self._answers[key] = (self._clock.now(), answer)
        self._answers.move_to_end(key)
        self._forget_stale()
        return answer

    def _forget_stale(self) -> None:
        oldest = self._clock.now() - _STALE_AFTER
        while self._answers and next(iter(self._answers.values()))[0] < oldest:
            self._answers.popitem(last=False)
