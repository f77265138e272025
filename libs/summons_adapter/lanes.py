"""Handles a platform's events in order within a chat, and side by side across chats."""

import asyncio
from collections.abc import Awaitable, Callable

from summons_core import limits
from summons_core.tasks import cancel

Job = Callable[[], Awaitable[None]]


class Lanes:
    """Good for one connection: the first job that fails ends `run`, and its lane with it."""

    def __init__(self) -> None:
        self._jobs: set[asyncio.Task[None]] = set()
        self._last: dict[str, asyncio.Task[None]] = {}
        self._room = asyncio.Semaphore(limits.WAITING_EVENTS)
        self._failures: asyncio.Queue[BaseException] = asyncio.Queue()

    async def run(self) -> None:
        try:
            raise await self._failures.get()
        finally:
            await cancel(self._jobs)

    async def add(self, chat: str, job: Job) -> None:
        """Return once the job has its place, which takes time only if too many are waiting."""
        await self._room.acquire()
        task = asyncio.create_task(self._after(self._last.get(chat), job), name=chat)
        self._last[chat] = task
        self._jobs.add(task)
        task.add_done_callback(self._ended)

    async def finished(self) -> None:
        """Return once every job added so far has succeeded."""
        await asyncio.gather(*self._last.values())

    async def _after(self, previous: asyncio.Task[None] | None, job: Job) -> None:
        if previous:
            # A plain await would hand a cancellation down the whole lane, by recursion.
            await asyncio.shield(previous)
        await job()

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._jobs.remove(task)
        self._room.release()
        if task.cancelled():
            return
        if failure := task.exception():
            self._failures.put_nowait(failure)
        elif self._last[task.get_name()] is task:
            del self._last[task.get_name()]
