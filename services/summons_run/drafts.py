"""Shows an answer as it is written, where someone can see that."""

import asyncio

from summons_core.chat import handle
from summons_core.messages import Draft, live_subject
from summons_service.runtime import Runtime
from summons_store.runs import Run

_EVERY_SECONDS = 0.04


def can_be_watched(run: Run) -> bool:
    """Streaming doubles the cost of a model call, and only our own pages can show it."""
    return run.address.platform == "web" and not run.side


class Drafts:
    def __init__(self, runtime: Runtime, run: Run) -> None:
        self._runtime = runtime
        self._run = run
        self._offset = 0
        self._unsent = ""
        self._sender: asyncio.Task[None] | None = None

    async def __call__(self, text: str | None) -> None:
        if text is None:
            return await self.withdraw()
        self._unsent += text
        if self._sender is None or self._sender.done():
            self._sender = asyncio.create_task(self._keep_sending())
        return None

    def stop(self) -> None:
        """No piece may follow the post that replaces the draft."""
        if self._sender:
            self._sender.cancel()
            self._sender = None

    async def withdraw(self) -> None:
        self.stop()
        shown, self._offset, self._unsent = self._offset, 0, ""
        if shown:
            await self._send()

    async def _keep_sending(self) -> None:
        while self._unsent:
            await self._send()
            await self._runtime.clock.sleep(_EVERY_SECONDS)

    async def _send(self) -> None:
        draft = Draft(handle(self._run.agent), self._offset, self._unsent)
        self._offset, self._unsent = self._offset + len(self._unsent), ""
        await self._runtime.bus.broadcast(live_subject(self._run.address), draft)
