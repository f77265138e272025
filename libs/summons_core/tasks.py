"""Running tasks side by side, and really stopping them."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable, Iterable
from functools import partial
from typing import Any, Generic, TypeVar

T = TypeVar("T")


async def cancel(tasks: Iterable[asyncio.Task[Any]]) -> None:
    """Cancel tasks and wait for them to end, even if the caller is cancelled meanwhile."""
    pending = {task for task in tasks if not task.done()}
    interrupted: asyncio.CancelledError | None = None
    while pending:
        for task in pending:
            task.cancel()
        try:
            # Python 3.11's wait_for, which nats-py and asyncpg use, can swallow a cancellation.
            _, pending = await asyncio.wait(pending, timeout=5)
        except asyncio.CancelledError as error:
            interrupted = error
    if interrupted:
        raise interrupted


async def together(*coroutines: Coroutine[Any, Any, object]) -> None:
    """Run until the first of them ends, stop the rest, and raise what the first raised."""
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await cancel(tasks)
    for task in done:
        task.result()


async def forever() -> None:
    await asyncio.Event().wait()


class Shared(Generic[T]):
    """Concurrent callers with the same key share one call, which outlives any one of them."""

    def __init__(self) -> None:
        self._under_way: dict[Hashable, asyncio.Task[T]] = {}

    async def call(self, key: Hashable, start: Callable[[], Coroutine[Any, Any, T]]) -> T:
        task = self._under_way.get(key)
        if task is None or task.done():
            task = self._under_way[key] = asyncio.create_task(start())
            task.add_done_callback(partial(self._forget, key))
        return await asyncio.shield(task)

    def _forget(self, key: Hashable, task: asyncio.Task[T]) -> None:
        if self._under_way.get(key) is task:
            del self._under_way[key]
        if not task.cancelled():
            task.exception()  # every caller may have left, and that is no fault to log
