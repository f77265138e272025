"""Posts the deliveries that go to no agent: the first at once, a storm in ever rarer batches.

Each is a row until its post is committed, so the next holder of the lease posts what is left.
"""

import asyncio
from functools import partial

import structlog

from summons_core import limits
from summons_core.errors import Conflict, TryAgain
from summons_core.ids import new_id
from summons_core.messages import Post, shard_of
from summons_core.responses import origin_of
from summons_core.tasks import cancel
from summons_router.responses import wording
from summons_router.responses.arrival import Unpostable
from summons_router.responses.places import require_private
from summons_service.runtime import Runtime
from summons_store import alerts, deliveries
from summons_store.deliveries import Logged
from summons_store.leases import Lease

_FIRST_PAUSE_SECONDS = 1
_LONGEST_PAUSE_SECONDS = 60

log = structlog.get_logger()


class Lists:
    def __init__(self, runtime: Runtime, lease: Lease) -> None:
        self._runtime = runtime
        self._lease = lease
        self._lists: dict[tuple[str, str], _List] = {}
        self._new: asyncio.Queue[tuple[str, str]] = asyncio.Queue()

    def owe(self, response: str, conversation: str) -> None:
        if (key := (response, conversation)) not in self._lists:
            self._lists[key] = _List(self._runtime, self._lease, *key)
            self._new.put_nowait(key)
        self._lists[key].owes = True

    async def catch_up(self, response: str, conversation: str) -> None:
        """Before any other post there, so that a thread never ends on stale news."""
        if waiting := self._lists.get((response, conversation)):
            await waiting.post()

    async def run(self, shard: int) -> None:
        runtime = self._runtime
        debts = await runtime.clock.insist(partial(deliveries.debts, runtime.store))
        for response, thread in debts:
            if shard_of(origin_of(response)) == shard:
                self.owe(response, thread)
        tasks: set[asyncio.Task[None]] = set()
        try:
            while True:
                tasks.add(task := asyncio.create_task(self._keep_posting(await self._new.get())))
                task.add_done_callback(tasks.discard)
        finally:
            await cancel(tasks)

    async def _keep_posting(self, key: tuple[str, str]) -> None:
        waiting, pause = self._lists[key], _FIRST_PAUSE_SECONDS
        while waiting.owes or waiting.posting.locked():
            try:
                await waiting.post()
            except (TryAgain, Conflict) as error:
                log.info("list.retrying", response=key[0], error=str(error))
            except Exception:
                log.exception("list.failed", response=key[0])
            await self._runtime.clock.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        del self._lists[key]


class _List:
    """What one response owes one conversation."""

    def __init__(self, runtime: Runtime, lease: Lease, response: str, conversation: str) -> None:
        self._runtime = runtime
        self._lease = lease
        self._response = response
        self._conversation = conversation
        self.owes = False
        self.posting = asyncio.Lock()

    async def post(self) -> None:
        async with self.posting:
            more, self.owes = self.owes, False
            try:
                while more:
                    more = await self._post_batch() == limits.ALERTS_PER_LIST
            finally:
                self.owes |= more

    async def _post_batch(self) -> int:
        runtime, name = self._runtime, self._response
        owed = await deliveries.owed(
            runtime.store, name, self._conversation, limits.ALERTS_PER_LIST
        )
        if owed is None or not owed.entries:
            return 0
        try:
            if owed.address.room not in ("", *runtime.settings.config.rooms):
                raise Unpostable("unconfigured")
            await require_private(runtime, owed.address)
        except Unpostable as refusal:
            await self._refuse(owed.entries, refusal)
            return len(owed.entries)
        text, files = wording.listing(owed.entries)
        post = Post(
            id=new_id(),
            address=owed.address,
            conversation=self._conversation,
            kind="notice",
            text=text,
            files=files,
            audience="private",
            # With no room, a run's page is the only place to read it.
            run="" if owed.address.room else owed.last_run or "",
        )
        await runtime.commit(self._lease, deliveries.settle(owed.entries[-1]), send=[post])
        return len(owed.entries)

    async def _refuse(self, entries: list[Logged], refusal: Unpostable) -> None:
        runtime, name, rule = self._runtime, self._response, refusal.rule
        await runtime.commit(
            self._lease,
            deliveries.settle(entries[-1], refusal=rule),
            alerts.forget_news(name, [entry.key for entry in entries]),
            send=[runtime.event("delivery.refused", response=name, rule=rule, count=len(entries))],
        )
        log.warning("delivery.refused", response=name, rule=rule, cause=refusal.cause)
