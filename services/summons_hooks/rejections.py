"""Tells the delivery log of refused requests, at a cost that a flood of them cannot raise."""

import asyncio
from collections import Counter
from functools import partial

import structlog

from summons_bus.bus import Envelope
from summons_core.ids import new_id
from summons_core.rate import RateLimit
from summons_core.responses import Rejected
from summons_hooks.request import Refusal
from summons_service.runtime import Runtime

_SECONDS_BETWEEN_REPORTS = 10

log = structlog.get_logger()


class Rejections:
    """The first of a kind is reported at once; those close behind it, as one count."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._counts: Counter[tuple[str, int, str]] = Counter()
        self._waiting = asyncio.Event()
        self._limit = RateLimit(1, _SECONDS_BETWEEN_REPORTS)

    def note(self, response: str, refusal: Refusal) -> None:
        self._counts[response, refusal.status, refusal.reason] += 1
        self._waiting.set()

    async def run(self) -> None:
        clock = self._runtime.clock
        while True:
            await self._waiting.wait()
            for kind in list(self._counts):
                if self._limit.take(repr(kind), clock.now()):
                    await self._report(*kind, self._counts.pop(kind))
            if self._counts:
                await clock.sleep(1)
            else:
                self._waiting.clear()

    async def _report(self, response: str, status: int, reason: str, count: int) -> None:
        clock = self._runtime.clock
        log.info("request.rejected", response=response, reason=reason, count=count)
        rejected = Rejected(
            response=response,
            id=new_id(),
            received_at=clock.now(),
            http_status=status,
            reason=reason,
            count=count,
        )
        await clock.insist(partial(self._runtime.bus.publish, [Envelope.of(rejected)]))
