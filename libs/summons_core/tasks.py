"""Running tasks side by side, and really stopping them."""

import asyncio
from collections.abc import Coroutine, Iterable
from typing import Any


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
