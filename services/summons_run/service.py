"""The run daemon: wakes runs when the router says so, or when their deadline comes."""

import asyncio
from contextlib import suppress
from datetime import timedelta

import msgspec
import structlog

from summons_core import limits
from summons_core.errors import SummonsError, TryAgain
from summons_core.messages import Wake
from summons_core.tasks import together
from summons_run.desk import Desk, Office
from summons_run.mcp.endpoint import endpoint
from summons_run.worker import Worker
from summons_service.health import STARTING
from summons_service.runtime import Runtime
from summons_service.service import Service
from summons_service.sharing import share_shards
from summons_store import runs
from summons_store.leases import Lease

_SWEEP_SECONDS = 1
_TIDY_EVERY = timedelta(hours=1)

_wakes = msgspec.json.Decoder(Wake)

log = structlog.get_logger()


def create(runtime: Runtime) -> Service:
    service = _RunService(runtime)
    return Service(service.run, [endpoint(runtime, service.office)])


class _Shard:
    def __init__(self, office: Office, lease: Lease) -> None:
        self._office = office
        self._lease = lease
        self._workers: dict[str, Worker] = {}

    async def on_wake(self, wake: Wake) -> None:
        """Returns at once: the run's row outlives this process, and the sweep finds it."""
        self._worker(wake.run).wake(interrupt=wake.interrupt)

    def on_due(self, run: str) -> None:
        if not (worker := self._worker(run)).busy:
            worker.wake()

    async def stop(self) -> None:
        await asyncio.gather(*(worker.stop() for worker in self._workers.values()))

    async def forget_longest_waiting(self) -> None:
        """Their histories and sandboxes are caches, and any number of runs may be waiting."""
        waiting = [run for run, worker in self._workers.items() if not worker.busy]
        surplus = [self._workers.pop(run) for run in waiting[: -limits.WAITING_RUNS_PER_SHARD]]
        await asyncio.gather(*(worker.stop() for worker in surplus))

    def _worker(self, run: str) -> Worker:
        """Moves it to the end, so that the workers are in the order of their last use."""
        worker = self._workers.pop(run, None)
        if worker is None:
            desk = Desk(self._office, self._lease, run)
            worker = Worker(desk, lambda: self._workers.pop(run, None))
        self._workers[run] = worker
        return worker


class _RunService:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._shards: dict[int, _Shard] = {}
        self._office: Office | None = None

    def office(self) -> Office:
        if self._office is None:
            raise TryAgain("the run service is starting")
        return self._office

    async def run(self) -> None:
        runtime = self._runtime
        runtime.health.report("run", STARTING)
        async with Office.open(runtime) as office:
            self._office = office

            async def work(lease: Lease, number: int) -> None:
                self._shards[number] = shard = _Shard(office, lease)
                try:
                    await runtime.consume(lease, f"summons.run.{number}", _wakes, shard.on_wake)
                finally:
                    del self._shards[number]
                    await shard.stop()

            await together(share_shards(runtime, "run", work), self._sweep(office))

    async def _sweep(self, office: Office) -> None:
        """Finds runs whose quiet time is over, and those that a crash left with work to do."""
        store, clock = self._runtime.store, self._runtime.clock
        tidy_at = clock.now()
        while True:
            await clock.sleep(_SWEEP_SECONDS)
            await asyncio.gather(*(s.forget_longest_waiting() for s in self._shards.values()))
            with suppress(SummonsError):
                for run in await runs.due(store, list(self._shards), clock.now()):
                    if shard := self._shards.get(run.shard):
                        shard.on_due(run.id)
                if clock.now() >= tidy_at:
                    tidy_at = clock.now() + _TIDY_EVERY
                    await office.discard_closed_workbenches()
