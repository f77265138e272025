"""Answers the router's and the run service's questions about a platform."""

from collections.abc import Awaitable, Callable, Hashable
from datetime import timedelta
from functools import partial
from typing import TypeVar, assert_never, cast

from summons_adapter.inlet import Inlet
from summons_adapter.platform import Platform
from summons_core.asks import (
    AnyAsk,
    AskAudience,
    AskBot,
    AskChannel,
    AskHistory,
    AskImage,
    AskLink,
    AskMember,
    AskPrivateMember,
)
from summons_core.chat import Address, Audience
from summons_core.errors import RateLimited
from summons_core.recent import Recent
from summons_core.tasks import Shared

_STALE_AFTER = timedelta(minutes=1)

T = TypeVar("T")


class Lookups:
    def __init__(self, inlet: Inlet, platform: Platform) -> None:
        self._platform = platform
        self._audiences = inlet.audiences
        self._calls: Shared[object] = Shared()
        self._answers: Recent[object] = Recent(inlet.clock, _STALE_AFTER)

    async def answer(self, ask: AnyAsk) -> object:
        platform = self._platform
        match ask:
            case AskAudience():
                return await self.audience(ask.address)
            case AskBot():
                return platform.bot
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
            case AskChannel():
                return await platform.channel_jid(ask.channel)
            case AskLink():
                return await platform.link(ask.address)
            case _:
                assert_never(ask)

    async def audience(self, address: Address) -> Audience:
        audience = await self._live(address, partial(self._platform.audience, address))
        self._audiences.put(address.chat, audience)
        return audience

    async def _live(self, key: Hashable, look_up: Callable[[], Awaitable[T]]) -> T:
        """Concurrent askers share one call. An older answer stands in only under a rate limit."""
        return cast(T, await self._calls.call(key, partial(self._refresh, key, look_up)))

    async def _refresh(self, key: Hashable, look_up: Callable[[], Awaitable[T]]) -> T:
        try:
            self._answers.put(key, answer := await look_up())
            return answer
        except RateLimited:
            if (older := self._answers.get(key)) is None:
                raise
            return cast(T, older)
