"""Keeps one run stepping while it has work. Between turns there is no task."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import structlog

from summons_core.errors import Conflict, TryAgain
from summons_core.tasks import cancel
from summons_run.desk import Desk
from summons_run.steps import Next, step
from summons_store import runs

_ATTEMPTS = 3  # with a fault of our own; an outage is waited out

log = structlog.get_logger()


class Worker:
    def __init__(self, desk: Desk, on_closed: Callable[[], object]) -> None:
        self._desk = desk
        self._on_closed = on_closed
        self._woken = False
        self._task: asyncio.Task[None] | None = None

    @property
    def busy(self) -> bool:
        return self._task is not None and not self._task.done()

    def wake(self, *, interrupt: bool = False) -> None:
        self._woken = True
        if interrupt or not self.busy:
            self._task = asyncio.create_task(self._work(replacing=self._task))

    async def stop(self) -> None:
        await cancel([self._task] if self._task else [])
        await self._desk.leave()

    async def _work(self, replacing: asyncio.Task[None] | None) -> None:
        await cancel([replacing] if replacing else [])
        desk, failures, faults = self._desk, 0, 0
        while True:
            self._woken = False
            try:
                after = await step(desk)
            except (TryAgain, Conflict) as error:
                log.info("run.retrying", run=desk.run_id, error=str(error))
                failures += 1
                await desk.clock.back_off(failures, error)
                continue
            except Exception as error:
                log.exception("run.failed", run=desk.run_id)
                if (faults := faults + 1) >= _ATTEMPTS:
                    with suppress(TryAgain, Conflict):
                        await desk.commit(runs.end(desk.run_id, "failed"))
                await desk.clock.back_off(faults, error)
                continue
            failures = faults = 0
            if after is Next.CLOSED:
                self._on_closed()
                await desk.leave(for_good=True)
                return
            if after is Next.WAIT and not self._woken:
                return
