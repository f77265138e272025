"""The one status message of a turn that lasts, edited in place."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from msgspec import structs

from summons_core.clock import Clock
from summons_core.errors import Conflict, TryAgain
from summons_core.messages import Message, Post
from summons_core.tasks import cancel
from summons_core.text import duration, plain
from summons_run.posts import post
from summons_store.runs import Run

_FIRST_SECONDS = 5
_EVERY_SECONDS = 10  # edits count against a Telegram group's 20 posts a minute


class Status:
    def __init__(self, clock: Clock, send: Callable[[Post], Awaitable[None]]) -> None:
        self._clock = clock
        self._send = send
        self._ticker: asyncio.Task[None] | None = None
        self._began = clock.now()
        self._activity = ""
        self._shown = False

    def show(self, run: Run, activity: str | None) -> None:
        """Note what the agent is doing. None leaves the last activity standing."""
        if self._ticker is None and run.announced:
            self._began, self._activity = self._clock.now(), "Thinking"
            self._shown = run.turn_steps > 0  # a resumed turn may have posted it
            self._ticker = asyncio.create_task(self._tick(run))
        self._activity = activity or self._activity

    async def end(self, run: Run) -> list[Message]:
        """The last edit, to commit with the end of the turn."""
        await self.stop()
        shown, self._shown = self._shown, False
        took = duration(self._clock.now() - self._began)
        return [_edit(run, f"Worked for {took}.")] if shown else []

    async def stop(self) -> None:
        ticker, self._ticker = self._ticker, None
        if ticker and self._shown:
            await cancel([ticker])
        elif ticker:
            ticker.cancel()  # it is asleep, and the answer need not wait for it to wake

    async def _tick(self, run: Run) -> None:
        await self._clock.sleep(_FIRST_SECONDS)
        self._shown = True
        said = None
        while True:
            if (activity := self._activity) != said:
                text = f"⏳ {plain(activity)}…"
                first = structs.replace(post(run, "status", text), id=_id(run))
                with suppress(TryAgain, Conflict):
                    await self._send(_edit(run, text) if said else first)
                    said = activity
            await self._clock.sleep(_EVERY_SECONDS)


def _id(run: Run) -> str:
    """The same after a crash, so that a resumed turn finds its message."""
    return f"{run.id}-status-{run.turns}"


def _edit(run: Run, text: str) -> Post:
    return structs.replace(post(run, "status", text), edits=_id(run))
