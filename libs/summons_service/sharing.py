"""Spreads leased work over a service's replicas."""

import asyncio
import math
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import structlog

from summons_core.errors import TryAgain
from summons_core.messages import SHARDS
from summons_core.tasks import cancel
from summons_service.health import STARTING
from summons_service.runtime import Runtime
from summons_store.leases import Holder, Lease

T = TypeVar("T")

Work = Callable[[Lease, T], Coroutine[Any, Any, None]]

_HEARTBEAT_SECONDS = 1
_REJOIN_SECONDS = 0.25

log = structlog.get_logger()


async def share_shards(runtime: Runtime, group: str, work: Work[int]) -> None:
    shards = {str(shard): shard for shard in range(SHARDS)}
    await share(runtime, group, lambda: shards, work)


async def share(
    runtime: Runtime, group: str, jobs: Callable[[], Mapping[str, T]], work: Work[T]
) -> None:
    """Run `work` on a fair part of `jobs()`, each under the lease of its name, until cancelled.

    Work is cancelled when its lease ends, and started again when it fails or its job changes.
    """
    runtime.health.report(group, STARTING)
    while True:
        try:
            async with Holder.join(runtime.store.url, group) as holder:
                await _Share(runtime, group, holder, work).keep(jobs)
        except TryAgain as error:
            runtime.health.report(group, str(error))
            await asyncio.sleep(_REJOIN_SECONDS)


@dataclass
class _Held(Generic[T]):
    lease: Lease
    job: T
    task: asyncio.Task[None]


class _Share(Generic[T]):
    def __init__(self, runtime: Runtime, group: str, holder: Holder, work: Work[T]) -> None:
        self._runtime = runtime
        self._group = group
        self._holder = holder
        self._work = work
        self._held: dict[str, _Held[T]] = {}

    async def keep(self, jobs: Callable[[], Mapping[str, T]]) -> None:
        health, begun = self._runtime.health, jobs()
        health.is_behind[self._group] = lambda: jobs() != begun
        try:
            while True:
                wanted = jobs()
                quota = math.ceil(len(wanted) / await self._holder.heartbeat())
                await self._shed(wanted, quota)
                await self._take(wanted, quota)
                await asyncio.sleep(0)  # new work reports its own health first
                begun = wanted
                health.clear(self._group)
                await asyncio.sleep(_HEARTBEAT_SECONDS)
        finally:
            await cancel(held.task for held in self._held.values())

    async def _shed(self, wanted: Mapping[str, T], quota: int) -> None:
        keep = [
            name
            for name, held in self._held.items()
            if wanted.get(name) == held.job and not held.task.done()
        ]
        shed = {name: held for name, held in self._held.items() if name not in keep[:quota]}
        await cancel(held.task for held in shed.values())
        for name, held in shed.items():
            if not held.task.cancelled():
                log.error("work.failed", lease=held.lease.name, exc_info=held.task.exception())
            await self._holder.release(held.lease)
            del self._held[name]

    async def _take(self, wanted: Mapping[str, T], quota: int) -> None:
        taken: dict[str, Lease] = {}
        for name in wanted:
            room = len(self._held) + len(taken) < quota
            if room and name not in self._held and (lease := await self._holder.acquire(name)):
                taken[name] = lease
        if taken:
            await self._runtime.relay.sweep()
        for name, lease in taken.items():
            task = asyncio.create_task(self._work(lease, wanted[name]))
            self._held[name] = _Held(lease, wanted[name], task)
